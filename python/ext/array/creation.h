/* Making arrays, for the other files of this folder. */
#ifndef EXT_ARRAY_CREATION_H
#define EXT_ARRAY_CREATION_H

#include "array/call.h"

/* A cupola.Array for whatever cupola.asarray takes. `descr` may be NULL. */
PyObject *ext_array_from_object(PyObject *object, PyArray_Descr *descr, cupola_stream *stream);

/* The same for an operand, which must not be a masked array. */
PyObject *ext_as_operand(PyObject *object);

/* What __init__ does, once the call has its dtype, order and allocator. The last three may be NULL
 * or None. */
int ext_array_construct(ext_array *self, array_call *call, PyObject *shape, PyObject *base,
                        PyObject *gpudata, PyObject *strides);

/* Gives float64 to a call that has no dtype. */
void array_call_default_dtype(array_call *call);

#endif
