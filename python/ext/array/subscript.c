/* Subscripts. Integers, slices, None and the ellipsis are handled here, and the rest by
 * selection.c. */
#include "array/elements.h"
#include "array/index.h"
#include "array/parts.h"
#include "array/selection.h"
#include "array/transfer.h"
#include "support/numbers.h"

static inline bool read_plain_integer(PyObject *item, int64_t *value) {
    if (ext_read_small_int(item, value))
        return true;
    if (!Py_IS_TYPE(item, &PyLongArrType_Type))
        return false;
    *value = PyArrayScalar_VAL(item, Long);
    return true;
}

/* Reads the usual integers, and slices of them with no step, with no call. */
static inline bool read_plain_index(PyObject *item, cupola_index *index) {
    if (!PySlice_Check(item)) {
        index->kind = CUPOLA_INDEX_AT;
        return read_plain_integer(item, &index->start);
    }
    const PySliceObject *slice = (PySliceObject *)item;
    *index = (cupola_index){CUPOLA_INDEX_SLICE, 0, INT64_MAX, 1};
    return slice->step == Py_None &&
           (slice->start == Py_None || read_plain_integer(slice->start, &index->start)) &&
           (slice->stop == Py_None || read_plain_integer(slice->stop, &index->stop));
}

typedef enum key_kind { FAILED = -1, SELECTION, BASIC, ONLY_INTEGERS } key_kind;

/* Makes the view unless the key is a selection. */
__attribute__((always_inline)) static inline key_kind basic_view(PyObject *self, PyObject *key,
                                                                 cupola_array **view) {
    bool is_tuple = PyTuple_Check(key);
    PyObject *const *items = is_tuple ? ((PyTupleObject *)key)->ob_item : &key;
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(key) : 1;
    if (count > EXT_MAX_INDICES) {
        PyErr_Format(PyExc_IndexError, "%zd indices are too many for any array", count);
        return FAILED;
    }
    cupola_index indices[EXT_MAX_INDICES];
    key_kind kind = ONLY_INTEGERS;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_plain_index(items[i], &indices[i])) {
            if (!ext_is_basic_index(items[i]))
                return SELECTION;
            if (ext_read_index(items[i], &indices[i]) < 0)
                return FAILED;
        }
        if (indices[i].kind != CUPOLA_INDEX_AT)
            kind = BASIC;
    }
    const cupola_array *array = ext_array_get(self);
    if (!array || ext_check(cupola_array_index(array, (int)count, indices, view)) < 0)
        return FAILED;
    return kind;
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    cupola_array *view;
    key_kind kind = basic_view(self, key, &view);
    if (kind < BASIC)
        return kind == SELECTION ? ext_selection_read(self, key) : NULL;
    PyObject *result =
        ext_array_wrap_view((ext_array *)self, ((ext_array *)self)->pycuda, view, NULL);
    /* Here NumPy gives a number. For a struct it gives a view too. */
    if (result && kind == ONLY_INTEGERS && cupola_array_ndim(view) == 0 &&
        ext_unswapped_dtype(((ext_array *)result)->descr) != CUPOLA_NO_DTYPE)
        ext_element_watch((ext_array *)result);
    return result;
}

/* Python's `a[i] += b` ends by assigning the view to itself. */
static bool is_same_view(const ext_array *self, const cupola_array *view, PyObject *value) {
    const ext_array *other = (ext_array *)value;
    if (Py_TYPE(value) != Py_TYPE(self) || !other->array ||
        cupola_array_buffer(other->array) != cupola_array_buffer(view) ||
        cupola_array_offset(other->array) != cupola_array_offset(view) ||
        cupola_array_ndim(other->array) != cupola_array_ndim(view) || other->descr != self->descr ||
        other->overwritten)
        return false;
    for (int axis = 0; axis < cupola_array_ndim(view); axis++)
        if (cupola_array_shape(other->array)[axis] != cupola_array_shape(view)[axis] ||
            cupola_array_strides(other->array)[axis] != cupola_array_strides(view)[axis])
            return false;
    return true;
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "elements of an array cannot be deleted");
        return -1;
    }
    cupola_array *view;
    key_kind kind =
        ext_array_get_writable(self, "the array") ? basic_view(self, key, &view) : FAILED;
    if (kind < BASIC)
        return kind == SELECTION ? ext_selection_write(self, key, value) : -1;
    int outcome = 0;
    if (is_same_view((ext_array *)self, view, value))
        ext_elements_overwritten(self, view, value);
    else
        outcome = ext_assign(self, view, value, NULL);
    cupola_array_release(view);
    return outcome;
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

/* Without this slot PySequence_Check is false, and libraries such as pandas then take anything
 * that converts to a float for one number. */
static PyObject *sequence_item(PyObject *self, Py_ssize_t position) {
    PyObject *key = PyLong_FromSsize_t(position);
    PyObject *item = key ? get_item(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

PyMappingMethods ext_array_as_mapping = {length, get_item, set_item};
PySequenceMethods ext_array_as_sequence = {.sq_length = length, .sq_item = sequence_item};
