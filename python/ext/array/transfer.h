/* Writing Python values into arrays. */
#ifndef EXT_ARRAY_TRANSFER_H
#define EXT_ARRAY_TRANSFER_H

#include "array/array.h"

/* NumPy's `destination[...] = value`, for a number, host data or a device array. `destination` is
 * the array of `self`, or a view of it. */
int ext_assign(PyObject *self, cupola_array *destination, PyObject *value, cupola_stream *stream);

/* Issues NumPy's ComplexWarning if converting drops imaginary parts. */
int ext_check_real_parts(cupola_dtype from, cupola_dtype to);

#endif
