/* A subscript is split into a view, for its basic part, and one gather or mask on adjacent axes.
 *
 * This handles what loops use: neighbouring arrays of integers, or one mask.
 * cupola._arrays.indexing has all of NumPy's rules, and takes the rest, with every key that is
 * wrong for the array. */
#include "array/selection.h"

#include "array/call.h"
#include "array/elements.h"
#include "array/index.h"
#include "array/transfer.h"
#include "support/numbers.h"

#include <cupola/indexing.h>

typedef struct selection {
    cupola_array *view;
    cupola_array *made; /* owned: the view, unless that is the array itself */
    int axis, count;
    const cupola_array *indices[CUPOLA_MAX_DIMS];
    bool is_mask;
    cupola_bounds bounds;
} selection;

typedef enum item_kind { OTHER, BASIC, INTEGERS, MASK } item_kind;

static item_kind classify(PyObject *item) {
    if (ext_array_check(item)) {
        const ext_array *array = (ext_array *)item;
        if (!array->array)
            return OTHER;
        if (PyDataType_ISINTEGER(array->descr))
            return INTEGERS;
        return PyDataType_ISBOOL(array->descr) && cupola_array_ndim(array->array) ? MASK : OTHER;
    }
    if (ext_is_basic_index(item))
        return BASIC;
    return PyArray_CheckExact(item) && PyArray_ISINTEGER((PyArrayObject *)item) ? INTEGERS : OTHER;
}

/* Whether the arrays and integers of the key are neighbours, and a mask is the only array. */
static bool is_usual(PyObject *const *items, Py_ssize_t count, item_kind *kinds) {
    int of_kind[MASK + 1] = {0}, runs = 0;
    bool in_run = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        kinds[i] = classify(items[i]);
        of_kind[kinds[i]]++;
        bool selects = kinds[i] != BASIC || ext_is_integer_index(items[i]);
        runs += selects && !in_run;
        in_run = selects;
    }
    int arrays = of_kind[INTEGERS] + of_kind[MASK];
    return !of_kind[OTHER] && runs == 1 && arrays >= 1 &&
           arrays <= (of_kind[MASK] ? 1 : CUPOLA_MAX_DIMS);
}

static bool mask_fits(const selection *chosen) {
    const cupola_array *mask = chosen->indices[0];
    for (int d = 0; d < cupola_array_ndim(mask); d++)
        if (cupola_array_shape(mask)[d] != cupola_array_shape(chosen->view)[chosen->axis + d])
            return false;
    return true;
}

static bool indices_broadcast(const selection *chosen) {
    for (int i = 1; i < chosen->count; i++)
        for (int j = 0; j < i; j++) {
            const cupola_array *a = chosen->indices[i], *b = chosen->indices[j];
            int da = cupola_array_ndim(a), db = cupola_array_ndim(b);
            while (da-- > 0 && db-- > 0) {
                int64_t one = cupola_array_shape(a)[da], other = cupola_array_shape(b)[db];
                if (one != other && one != 1 && other != 1)
                    return false;
            }
        }
    return true;
}

/* The axis of the view that comes of index number `place`. */
static int axis_at(const cupola_index *basic, int count, int place, int ndim) {
    int axis = 0, named = 0;
    bool after_ellipsis = false;
    for (int i = 0; i < count; i++) {
        cupola_index_kind kind = basic[i].kind;
        named += kind == CUPOLA_INDEX_SLICE || kind == CUPOLA_INDEX_AT;
        axis += i < place && (kind == CUPOLA_INDEX_SLICE || kind == CUPOLA_INDEX_NEW_AXIS);
        after_ellipsis |= i < place && kind == CUPOLA_INDEX_ELLIPSIS;
    }
    return after_ellipsis ? axis + ndim - named : axis;
}

/* Returns 1, or 0 to leave the key to Python, or -1. Release `made` in every case. */
static int split(array_call *call, PyObject *self, PyObject *key, selection *chosen) {
    bool is_tuple = PyTuple_Check(key);
    PyObject *const *items = is_tuple ? ((PyTupleObject *)key)->ob_item : &key;
    Py_ssize_t item_count = is_tuple ? PyTuple_GET_SIZE(key) : 1;
    chosen->made = NULL;
    chosen->count = 0;
    chosen->is_mask = false;
    chosen->bounds = CUPOLA_BOUNDS_RAISE_LATER;
    item_kind kinds[EXT_MAX_INDICES];
    if (item_count > EXT_MAX_INDICES || !is_usual(items, item_count, kinds))
        return 0;
    const cupola_array *array = array_call_array(call, self);
    if (!array)
        return -1;

    cupola_index basic[EXT_MAX_INDICES + CUPOLA_MAX_DIMS];
    int count = 0, first = 0;
    for (Py_ssize_t i = 0; i < item_count; i++) {
        if (kinds[i] == BASIC) {
            if (ext_read_index(items[i], &basic[count++]) < 0)
                return -1;
            continue;
        }
        const cupola_array *index = array_call_array(call, items[i]);
        if (!index)
            return -1;
        first = chosen->count ? first : count;
        chosen->indices[chosen->count++] = index;
        chosen->is_mask = kinds[i] == MASK;
        /* Host indices are checked at once. Waiting for others would stall the stream. */
        if (PyArray_CheckExact(items[i]))
            chosen->bounds = CUPOLA_BOUNDS_RAISE;
        for (int axes = chosen->is_mask ? cupola_array_ndim(index) : 1; axes > 0; axes--)
            basic[count++] = (cupola_index){CUPOLA_INDEX_SLICE, 0, INT64_MAX, 1};
    }
    bool is_whole = chosen->count == item_count && count <= cupola_array_ndim(array);
    if (!is_whole && cupola_array_index(array, count, basic, &chosen->made) != CUPOLA_OK)
        return 0;
    chosen->view = is_whole ? (cupola_array *)array : chosen->made;
    chosen->axis = is_whole ? 0 : axis_at(basic, count, first, cupola_array_ndim(array));
    return chosen->is_mask ? mask_fits(chosen) : indices_broadcast(chosen);
}

static cupola_status gather(array_call *call, const selection *chosen) {
    if (chosen->is_mask)
        return cupola_array_select(chosen->view, chosen->axis, chosen->indices[0], &call->options,
                                   &call->result);
    return cupola_array_gather(chosen->view, chosen->axis, chosen->count, chosen->indices,
                               chosen->bounds, &call->options, &call->result);
}

PyObject *ext_selection_read(PyObject *self, PyObject *key) {
    static PyObject *read_selection;
    array_call call;
    array_call_begin(&call);
    array_call_follow(&call, self);
    selection chosen;
    int outcome = split(&call, self, key, &chosen);
    PyObject *result =
        outcome > 0 ? array_call_finish(&call, gather(&call, &chosen)) : array_call_abandon(&call);
    cupola_array_release(chosen.made);
    if (outcome != 0 || !ext_import(&read_selection, "cupola._arrays.indexing", "read_selection"))
        return result;
    return PyObject_CallFunctionObjArgs(read_selection, self, key, NULL);
}

/* A number, or a device array, in the dtype of `view`. NULL with an exception. */
static const cupola_array *read_values(array_call *call, const cupola_array *view,
                                       PyObject *value) {
    cupola_operand operand;
    if (array_call_operand(call, value, &operand) < 0)
        return NULL;
    cupola_dtype from = ext_operand_dtype(&operand);
    call->options.dtype = cupola_array_dtype(view);
    if (operand.array && from == call->options.dtype)
        return operand.array;
    bool is_weak = !operand.array && operand.scalar.weak;
    if ((!operand.array && array_call_move_beside(call, view) < 0) ||
        (!is_weak && ext_check_real_parts(from, call->options.dtype) < 0) ||
        ext_check(cupola_array_apply(CUPOLA_OP_COPY, &operand, &call->options, &call->result)) < 0)
        return NULL;
    return call->result;
}

static int scatter(array_call *call, PyObject *self, const selection *chosen, PyObject *value) {
    const cupola_array *values = read_values(call, chosen->view, value);
    if (!values || ext_elements_may_be_overwritten(self, chosen->view) < 0)
        return -1;
    if (chosen->is_mask)
        return ext_check(cupola_array_assign_selected(chosen->view, chosen->axis,
                                                      chosen->indices[0], values, NULL));
    return ext_check(cupola_array_scatter(chosen->view, chosen->axis, chosen->count,
                                          chosen->indices, values, chosen->bounds, NULL));
}

static bool holds_numbers(PyObject *object) {
    const ext_array *array = (ext_array *)object;
    return ext_array_check(object) && array->array &&
           ext_numeric_dtype(array->descr) != CUPOLA_NO_DTYPE;
}

int ext_selection_write(PyObject *self, PyObject *key, PyObject *value) {
    static PyObject *write_selection;
    cupola_scalar unused;
    int is_usual_value = holds_numbers(value);
    if (!is_usual_value && !PyArray_Check(value) &&
        (is_usual_value = ext_to_scalar(value, &unused)) < 0)
        return -1;
    if (is_usual_value && holds_numbers(self)) {
        array_call call;
        array_call_begin(&call);
        selection chosen;
        int outcome = split(&call, self, key, &chosen);
        if (outcome > 0 && scatter(&call, self, &chosen, value) < 0)
            outcome = -1;
        cupola_array_release(chosen.made);
        array_call_abandon(&call);
        if (outcome != 0)
            return outcome < 0 ? -1 : 0;
    }
    if (!ext_import(&write_selection, "cupola._arrays.indexing", "write_selection"))
        return -1;
    PyObject *none = PyObject_CallFunctionObjArgs(write_selection, self, key, value, NULL);
    Py_XDECREF(none);
    return none ? 0 : -1;
}
