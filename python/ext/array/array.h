/* The Python array, as the rest of the extension sees it.
 *
 * cupola.Array derives from the type defined here, and pycuda.gpuarray.GPUArray from that. Both are
 * Python classes, which hold the cold methods and can be patched as PyCUDA's users expect. */
#ifndef EXT_ARRAY_ARRAY_H
#define EXT_ARRAY_ARRAY_H

#include "ext.h"

#include <cupola/array.h>

typedef struct ext_array {
    PyObject_HEAD
    /* NULL before __init__, and while assigned attributes are held in `draft`. */
    cupola_array *array;
    PyArray_Descr *descr; /* tells structs of one size apart, which the library does not */
    PyObject *allocator;  /* NULL: the default one */
    PyObject *base;       /* NULL, or what owns the memory */
    PyObject *gpudata;    /* NULL, or the object that the user or an allocator gave as memory */
    struct ext_draft *draft;
    PyObject *dict, *weak_references;
    bool pycuda;  /* follows PyCUDA's ways where they differ from NumPy's */
    bool is_view; /* `base` is the array that this one was taken from */
    bool read_only;
} ext_array;

extern PyTypeObject ext_array_base_type;
/* cupola.Array, and GPUArray, which is NULL until pycuda.gpuarray is imported. */
extern PyTypeObject *ext_array_class, *ext_gpuarray_class;

static inline bool ext_array_check(PyObject *object) {
    return Py_IS_TYPE(object, ext_gpuarray_class) || Py_IS_TYPE(object, ext_array_class) ||
           PyType_IsSubtype(Py_TYPE(object), &ext_array_base_type);
}

cupola_array *ext_array_settle(ext_array *self);

/* The library's array, borrowed, of an object that passed ext_array_check. NULL with an exception
 * if attributes were assigned that do not fit its memory. */
static inline cupola_array *ext_array_get(PyObject *object) {
    ext_array *self = (ext_array *)object;
    return self->array ? self->array : ext_array_settle(self);
}

/* A new object of one of those two classes, which takes over `array` even on failure.
 * `descr` is borrowed, and may be NULL for a numeric dtype. */
PyObject *ext_array_wrap(PyTypeObject *type, cupola_array *array, PyArray_Descr *descr);

int ext_array_register(PyObject *module);

#endif
