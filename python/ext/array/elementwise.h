/* Elementwise operations on Python operands. */
#ifndef EXT_ARRAY_ELEMENTWISE_H
#define EXT_ARRAY_ELEMENTWISE_H

#include "array/call.h"

/* Ends the call with `op` on the operands, in NumPy's way. */
PyObject *ext_apply(array_call *call, cupola_op op, int count, PyObject *const *operands);

/* The same, but the first GPUArray among the operands decides the class and the allocator of the
 * result, and makes it through _new_like_me if it is of a subclass. */
PyObject *ext_apply_following(array_call *call, cupola_op op, int count, PyObject *const *operands);

/* The common case of both, with no array_call: each operand is a number, or an array of numbers
 * whose class is exactly `face` and which needs no attention. `out` is NULL or one of the operands.
 * False if the case is another. Otherwise `*result` is the outcome, or NULL with an exception. */
bool ext_apply_plainly(PyTypeObject *face, cupola_op op, int count, PyObject *const *operands,
                       PyObject *out, cupola_dtype dtype, PyObject **result);

/* A call of one of cupola's elementwise functions, whose parameters are the operands, out, stream
 * and allocator. A ufunc leaves NumPy's other keywords to Python. */
PyObject *ext_call_elementwise(cupola_op op, bool is_ufunc, array_call_signature *signature,
                               PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames);

#endif
