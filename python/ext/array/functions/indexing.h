/* What the calls that take an array for each of several axes share. */
#ifndef EXT_ARRAY_FUNCTIONS_INDEXING_H
#define EXT_ARRAY_FUNCTIONS_INDEXING_H

#include "array/call.h"

/* Returns how many arrays the tuple holds, which is at most CUPOLA_MAX_DIMS, or -1. */
int ext_read_axis_arrays(array_call *call, PyObject *tuple, const cupola_array **indices);

#endif
