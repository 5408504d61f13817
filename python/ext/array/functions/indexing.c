/* Gathers, scatters and masks, for Python code to wrap. */
#include "array/functions/indexing.h"

#include "array/parts.h"

#include <cupola/indexing.h>

int ext_read_axis_arrays(array_call *call, PyObject *tuple, const cupola_array **indices) {
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) > CUPOLA_MAX_DIMS) {
        PyErr_SetString(PyExc_IndexError, "too many index arrays");
        return -1;
    }
    int count = (int)PyTuple_GET_SIZE(tuple);
    for (int i = 0; i < count; i++)
        if (!(indices[i] = array_call_array(call, PyTuple_GET_ITEM(tuple, i))))
            return -1;
    return count;
}

EXT_FUNCTION(gather) {
    array_call call;
    const cupola_array *array, *indices[CUPOLA_MAX_DIMS];
    PyObject *tuple;
    int axis, bounds, count;
    if (array_call_unpack(&call, args, nargs, kwnames, "aioi", &array, &axis, &tuple, &bounds) <
            0 ||
        (count = ext_read_axis_arrays(&call, tuple, indices)) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_gather(array, axis, count, indices, bounds,
                                                        &call.options, &call.result));
}

EXT_FUNCTION(scatter) {
    array_call call;
    cupola_array *array;
    const cupola_array *values, *indices[CUPOLA_MAX_DIMS];
    PyObject *tuple;
    int axis, bounds, count;
    if (array_call_unpack(&call, args, nargs, kwnames, "wioai", &array, &axis, &tuple, &values,
                          &bounds) < 0 ||
        (count = ext_read_axis_arrays(&call, tuple, indices)) < 0)
        return array_call_abandon(&call);
    return array_call_finish_none(&call, cupola_array_scatter(array, axis, count, indices, values,
                                                              bounds, call.options.stream));
}

EXT_FUNCTION(take) {
    array_call call;
    const cupola_array *array, *indices;
    int bounds;
    if (array_call_unpack(&call, args, nargs, kwnames, "aai", &array, &indices, &bounds) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_take(array, indices, bounds, &call.options, &call.result));
}

EXT_FUNCTION(put) {
    array_call call;
    cupola_array *array;
    const cupola_array *indices, *values;
    int bounds;
    if (array_call_unpack(&call, args, nargs, kwnames, "waai", &array, &indices, &values, &bounds) <
        0)
        return array_call_abandon(&call);
    return array_call_finish_none(
        &call, cupola_array_put(array, indices, values, bounds, call.options.stream));
}

EXT_FUNCTION(take_along_axis) {
    array_call call;
    const cupola_array *array, *indices;
    int axis, bounds;
    if (array_call_unpack(&call, args, nargs, kwnames, "aaii", &array, &indices, &axis, &bounds) <
        0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_take_along_axis(array, indices, axis, bounds,
                                                                 &call.options, &call.result));
}

EXT_FUNCTION(put_along_axis) {
    array_call call;
    cupola_array *array;
    const cupola_array *indices, *values;
    int axis, bounds;
    if (array_call_unpack(&call, args, nargs, kwnames, "waaii", &array, &indices, &values, &axis,
                          &bounds) < 0)
        return array_call_abandon(&call);
    return array_call_finish_none(&call, cupola_array_put_along_axis(array, indices, values, axis,
                                                                     bounds, call.options.stream));
}

EXT_FUNCTION(select_masked) {
    array_call call;
    const cupola_array *array, *mask;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "aia", &array, &axis, &mask) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call,
                             cupola_array_select(array, axis, mask, &call.options, &call.result));
}

EXT_FUNCTION(assign_selected) {
    array_call call;
    cupola_array *array;
    const cupola_array *mask, *values;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "wiaa", &array, &axis, &mask, &values) < 0)
        return array_call_abandon(&call);
    return array_call_finish_none(
        &call, cupola_array_assign_selected(array, axis, mask, values, call.options.stream));
}

EXT_FUNCTION(nonzero) {
    array_call call;
    const cupola_array *array;
    if (array_call_unpack(&call, args, nargs, kwnames, "a", &array) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_nonzero(array, &call.options, &call.result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("gather", gather, NULL),
    EXT_KEYWORDS("scatter", scatter, NULL),
    EXT_KEYWORDS("take", take, NULL),
    EXT_KEYWORDS("put", put, NULL),
    EXT_KEYWORDS("take_along_axis", take_along_axis, NULL),
    EXT_KEYWORDS("put_along_axis", put_along_axis, NULL),
    EXT_KEYWORDS("select", select_masked, NULL),
    EXT_KEYWORDS("assign_selected", assign_selected, NULL),
    EXT_KEYWORDS("nonzero", nonzero, NULL),
    {NULL},
};

const ext_array_part ext_array_indexing_part = {NULL, functions};
