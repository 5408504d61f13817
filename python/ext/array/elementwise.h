/* Elementwise operations on Python operands. */
#ifndef EXT_ARRAY_ELEMENTWISE_H
#define EXT_ARRAY_ELEMENTWISE_H

#include "array/call.h"

/* Ends the call with `op` on the operands, in NumPy's way. */
PyObject *ext_apply(array_call *call, cupola_op op, int count, PyObject *const *operands);

/* The same, but the first GPUArray among the operands decides the class and the allocator of the
 * result, and makes it through _new_like_me if it is of a subclass. */
PyObject *ext_apply_following(array_call *call, cupola_op op, int count, PyObject *const *operands);

#endif
