#include "array/shapes.h"

#include "support/numbers.h"

static int read_integers(PyObject *const *items, Py_ssize_t count, ext_shape *shape) {
    if (count > CUPOLA_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions, not %zd",
                     CUPOLA_MAX_DIMS, count);
        return -1;
    }
    shape->count = (int)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (ext_to_int64(items[i], "a length or axis", &shape->values[i]) == 0)
            continue;
        if (PyErr_ExceptionMatches(PyExc_OverflowError))
            ext_fail(CUPOLA_ERROR_VALUE, "%S is too large for a length or axis", items[i]);
        return -1;
    }
    return 0;
}

int ext_to_shape(PyObject *object, ext_shape *shape) {
    if (PyTuple_Check(object))
        return read_integers(&PyTuple_GET_ITEM(object, 0), PyTuple_GET_SIZE(object), shape);
    if (PyLong_Check(object) || !PySequence_Check(object) || PyUnicode_Check(object))
        return read_integers(&object, 1, shape);
    /* A 0-d array has no length. */
    if (PyIndex_Check(object) && PySequence_Size(object) < 0) {
        PyErr_Clear();
        return read_integers(&object, 1, shape);
    }
    PyObject *tuple = PySequence_Tuple(object);
    int outcome = tuple ? ext_to_shape(tuple, shape) : -1;
    Py_XDECREF(tuple);
    return outcome;
}

int ext_arguments_to_shape(PyObject *const *args, Py_ssize_t nargs, ext_shape *shape) {
    return nargs == 1 ? ext_to_shape(args[0], shape) : read_integers(args, nargs, shape);
}

int ext_to_axes(PyObject *object, ext_axes *axes) {
    axes->count = 0;
    axes->list = NULL;
    if (ext_absent(object))
        return 0;
    ext_shape wide;
    if (ext_to_shape(object, &wide) < 0)
        return -1;
    for (int i = 0; i < wide.count; i++) {
        axes->storage[i] = (int)wide.values[i];
        if (axes->storage[i] != wide.values[i]) {
            ext_fail(CUPOLA_ERROR_AXIS, "axis %lld is out of range", (long long)wide.values[i]);
            return -1;
        }
    }
    axes->count = wide.count;
    axes->list = axes->storage;
    return 0;
}

int ext_to_flag(PyObject *object, bool *flag) {
    int truth = object ? PyObject_IsTrue(object) : 0;
    *flag = truth > 0;
    return truth < 0 ? -1 : 0;
}

PyObject *ext_integer_tuple(int count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

bool ext_same_shape(const cupola_array *a, const cupola_array *b) {
    int ndim = cupola_array_ndim(a);
    return ndim == cupola_array_ndim(b) && memcmp(cupola_array_shape(a), cupola_array_shape(b),
                                                  (size_t)ndim * sizeof(int64_t)) == 0;
}

cupola_order ext_memory_order(const cupola_array *array) {
    return !cupola_array_is_contiguous(array, CUPOLA_ORDER_C) &&
                   cupola_array_is_contiguous(array, CUPOLA_ORDER_F)
               ? CUPOLA_ORDER_F
               : CUPOLA_ORDER_C;
}

/* An insertion sort from the last axis on. An axis that goes nowhere passes no other. */
void ext_axes_by_stride(const cupola_array *array, int *axes) {
    int ndim = cupola_array_ndim(array);
    const int64_t *shape = cupola_array_shape(array), *strides = cupola_array_strides(array);
    for (int axis = ndim - 1; axis >= 0; axis--) {
        int64_t own = shape[axis] > 1 ? llabs(strides[axis]) : 0;
        int place = axis;
        for (int later = axis + 1; own && later < ndim; later++) {
            int64_t other = shape[axes[later]] > 1 ? llabs(strides[axes[later]]) : 0;
            if (other && other <= own)
                break;
            place = other ? later : place;
        }
        for (int moved = axis; moved < place; moved++)
            axes[moved] = axes[moved + 1];
        axes[place] = axis;
    }
}
