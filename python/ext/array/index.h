/* The basic items of a subscript: integers, slices, None and the ellipsis. */
#ifndef EXT_ARRAY_INDEX_H
#define EXT_ARRAY_INDEX_H

#include "array/array.h"

#include <cupola/view.h>

/* Every axis can be dropped, and as many added. */
enum { EXT_MAX_INDICES = 2 * CUPOLA_MAX_DIMS + 1 };

static inline bool ext_is_integer_index(PyObject *item) {
    if (PyLong_Check(item))
        return !PyBool_Check(item);
    if (PyArray_Check(item))
        return PyArray_NDIM((PyArrayObject *)item) == 0 && PyArray_ISINTEGER((PyArrayObject *)item);
    return PyIndex_Check(item) && !ext_array_check(item) && !PyArray_IsScalar(item, Bool) &&
           !PySequence_Check(item);
}

static inline bool ext_is_basic_index(PyObject *item) {
    return PySlice_Check(item) || item == Py_None || item == Py_Ellipsis ||
           ext_is_integer_index(item);
}

/* `item` passed that test. */
static inline int ext_read_index(PyObject *item, cupola_index *index) {
    *index = (cupola_index){CUPOLA_INDEX_SLICE};
    if (PySlice_Check(item))
        return PySlice_Unpack(item, &index->start, &index->stop, &index->step);
    if (item == Py_None || item == Py_Ellipsis) {
        index->kind = item == Py_None ? CUPOLA_INDEX_NEW_AXIS : CUPOLA_INDEX_ELLIPSIS;
        return 0;
    }
    index->kind = CUPOLA_INDEX_AT;
    index->start = PyNumber_AsSsize_t(item, PyExc_IndexError);
    return index->start == -1 && PyErr_Occurred() ? -1 : 0;
}

#endif
