/* A short cut for reading one element: the list of steps that computes it ends with one that writes
 * it to pinned host memory, where the host watches for it. That saves queueing a copy and waiting
 * for the stream, and waits for as much work as they would have. */
#ifndef CPL_ARRAY_READ_BACK_H
#define CPL_ARRAY_READ_BACK_H

#include "array/array.h"
#include "lazy/record/record.h"

/* Fills in the request for the only element of `array`, or gives false. */
bool cpl_read_back_prepare(const cpl_operation *operation, const cupola_array *array,
                           cpl_read_back *request);
/* Gives the element that was sent, if it arrives soon. */
bool cpl_read_back_collect(const cpl_operation *operation, const cpl_read_back *request,
                           void *element);

#endif
