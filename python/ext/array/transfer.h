/* Writing Python values into arrays. */
#ifndef EXT_ARRAY_TRANSFER_H
#define EXT_ARRAY_TRANSFER_H

#include "array/array.h"

/* NumPy's `destination[...] = value`, for a number, host data or a device array. */
int ext_assign(cupola_array *destination, PyArray_Descr *descr, PyObject *value,
               cupola_stream *stream);

#endif
