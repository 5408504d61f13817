/* Subscripts. Integers, slices, None and the ellipsis are handled here, and the rest by
 * cupola._arrays.indexing. */
#include "array/call.h"
#include "array/elements.h"
#include "array/parts.h"
#include "array/transfer.h"

#include <cupola/view.h>

/* Every axis can be dropped, and as many added. */
enum { MAX_INDICES = 2 * CUPOLA_MAX_DIMS + 1 };

static bool is_integer(PyObject *item) {
    if (PyLong_Check(item))
        return !PyBool_Check(item);
    if (PyArray_Check(item))
        return PyArray_NDIM((PyArrayObject *)item) == 0 && PyArray_ISINTEGER((PyArrayObject *)item);
    return PyIndex_Check(item) && !ext_array_check(item) && !PyArray_IsScalar(item, Bool) &&
           !PySequence_Check(item);
}

/* 1 for a basic index, 0 for any other, or -1. */
static int read_index(PyObject *item, cupola_index *index) {
    *index = (cupola_index){CUPOLA_INDEX_SLICE};
    if (PySlice_Check(item))
        return PySlice_Unpack(item, &index->start, &index->stop, &index->step) < 0 ? -1 : 1;
    if (item == Py_None || item == Py_Ellipsis) {
        index->kind = item == Py_None ? CUPOLA_INDEX_NEW_AXIS : CUPOLA_INDEX_ELLIPSIS;
        return 1;
    }
    if (!is_integer(item))
        return 0;
    index->kind = CUPOLA_INDEX_AT;
    index->start = PyNumber_AsSsize_t(item, PyExc_IndexError);
    return index->start == -1 && PyErr_Occurred() ? -1 : 1;
}

/* The same outcomes, for a whole subscript, or ONLY_INTEGERS. */
enum { ONLY_INTEGERS = 2 };
static int basic_view(PyObject *self, PyObject *key, cupola_array **view) {
    bool is_tuple = PyTuple_Check(key);
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(key) : 1;
    if (count > MAX_INDICES) {
        PyErr_Format(PyExc_IndexError, "%zd indices are too many for any array", count);
        return -1;
    }
    cupola_index indices[MAX_INDICES];
    bool only_integers = true;
    for (Py_ssize_t i = 0; i < count; i++) {
        int outcome = read_index(is_tuple ? PyTuple_GET_ITEM(key, i) : key, &indices[i]);
        if (outcome <= 0)
            return outcome;
        only_integers &= indices[i].kind == CUPOLA_INDEX_AT;
    }
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return -1;
    EXT_TRY(cupola_array_index(array, (int)count, indices, view));
    return only_integers ? ONLY_INTEGERS : 1;
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    static PyObject *read_selection;
    cupola_array *view;
    int outcome = basic_view(self, key, &view);
    if (outcome > 0) {
        PyObject *result =
            ext_array_wrap_view((ext_array *)self, ((ext_array *)self)->pycuda, view, NULL);
        /* Here NumPy gives a number. For a struct it gives a view too. */
        if (result && outcome == ONLY_INTEGERS && cupola_array_ndim(view) == 0 &&
            PyDataType_ISNUMBER(((ext_array *)result)->descr))
            ext_element_watch((ext_array *)result);
        return result;
    }
    if (outcome < 0 || !ext_import(&read_selection, "cupola._arrays.indexing", "read_selection"))
        return NULL;
    return PyObject_CallFunctionObjArgs(read_selection, self, key, NULL);
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    static PyObject *write_selection;
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "elements of an array cannot be deleted");
        return -1;
    }
    cupola_array *view;
    int outcome = ext_array_get_writable(self, "the array") ? basic_view(self, key, &view) : -1;
    if (outcome > 0) {
        outcome = ext_assign(self, view, value, NULL);
        cupola_array_release(view);
        return outcome;
    }
    if (outcome < 0 || !ext_import(&write_selection, "cupola._arrays.indexing", "write_selection"))
        return -1;
    PyObject *none = PyObject_CallFunctionObjArgs(write_selection, self, key, value, NULL);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return -1;
    if (cupola_array_ndim(array) > 0)
        return cupola_array_shape(array)[0];
    PyErr_SetString(PyExc_TypeError, "a 0-d array has no length");
    return -1;
}

PyMappingMethods ext_array_as_mapping = {length, get_item, set_item};
PySequenceMethods ext_array_as_sequence = {.sq_length = length};
