/* Python objects as the arguments of a kernel. */
#ifndef EXT_KERNEL_ARGUMENT_H
#define EXT_KERNEL_ARGUMENT_H

#include "array/array.h"

#include <cupola/kernel.h>

/* A launch follows a chain of pointers from each argument. With many arrays in use the links miss
 * the cache, and one miss after another takes longer than all the checks. */
static inline void ext_prefetch(const void *handle) {
    __builtin_prefetch(handle);
    __builtin_prefetch((const char *)handle + 63);
}

/* The array of a cupola.Array or GPUArray that is no subclass and has no pending layout, else NULL.
 */
static inline const cupola_array *ext_plain_array(PyObject *object) {
    bool is_ours = Py_IS_TYPE(object, ext_gpuarray_class) || Py_IS_TYPE(object, ext_array_class);
    return is_ours ? ((ext_array *)object)->array : NULL;
}

/* What the arguments of one call share. Zero it, fill the first fields, and end with
 * ext_call_finish. */
typedef struct ext_call {
    const char *name;                  /* of the kernel */
    const cupola_signature *signature; /* may be NULL */
    cupola_stream *stream;
    bool pycuda; /* takes arrays with gaps, and integers as addresses */
    /* NULL, or a list of objects that the arguments point into. */
    PyObject *temporaries;
} ext_call;

/* Reads argument number `index`: an array, allocation, number, texture, struct, or None for a null
 * pointer. The result borrows from `object` and from the call. */
int ext_call_argument(ext_call *call, int index, PyObject *object, cupola_argument *argument);

/* The dtype to check argument number `index` by, when it points to the elements of `array`. */
cupola_dtype ext_call_elements(const ext_call *call, int index, PyArrayObject *array);

/* Keeps `object` until the call is finished, taking over the reference. NULL gives -1. */
int ext_call_keep(ext_call *call, PyObject *object);

static inline void ext_call_finish(ext_call *call) {
    Py_CLEAR(call->temporaries);
}

#endif
