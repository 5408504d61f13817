/* Shapes, axes and layouts, between Python and the library. */
#ifndef EXT_ARRAY_SHAPES_H
#define EXT_ARRAY_SHAPES_H

#include "support/ext.h"

#include <cupola/array.h>

typedef struct ext_shape {
    int count;
    int64_t values[CUPOLA_MAX_DIMS];
} ext_shape;

typedef struct ext_axes {
    int count;
    const int *list; /* NULL for None, and otherwise `storage` */
    int storage[CUPOLA_MAX_DIMS];
} ext_axes;

/* One integer, or any sequence of them. */
int ext_to_shape(PyObject *object, ext_shape *shape);
/* The same, or None. */
int ext_to_axes(PyObject *object, ext_axes *axes);
/* Integers given as `f(2, 3)` or as `f((2, 3))`. */
int ext_arguments_to_shape(PyObject *const *args, Py_ssize_t nargs, ext_shape *shape);
/* The truth of `object`; false for NULL. */
int ext_to_flag(PyObject *object, bool *flag);

PyObject *ext_integer_tuple(int count, const int64_t *values);

bool ext_same_shape(const cupola_array *a, const cupola_array *b);
/* Fortran order if only that leaves no gaps, and otherwise C. */
cupola_order ext_memory_order(const cupola_array *array);
/* Lists the axes from slowest to fastest in memory, as NumPy's order "K" walks them. */
void ext_axes_by_stride(const cupola_array *array, int *axes);

#endif
