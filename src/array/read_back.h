/* A short cut for reading a reduction's lone result: the kernel also writes it to pinned host
 * memory, where the host can watch for it, which saves queueing a copy and waiting for that. */
#ifndef CPL_ARRAY_READ_BACK_H
#define CPL_ARRAY_READ_BACK_H

#include "array/array.h"
#include "lazy/expression.h"

/* Asks `reduction` for a copy, if the program has been reading such results. */
void cpl_read_back_address(const cpl_operation *operation, cpl_reduction *reduction);
/* Notes that the launch just made sends the copy of `result`. */
void cpl_read_back_expect(const cpl_operation *operation, const cpl_reduction *reduction,
                          const cupola_array *result);
/* Gives the only element of `array` if the context's latest work was the reduction that made it,
 * and that ends soon. So this waits for as much as a copy would have. */
bool cpl_read_back_collect(const cpl_operation *operation, const cupola_array *array,
                           void *element);

#endif
