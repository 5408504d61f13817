/* Joining, repeating and rearranging, for Python code to wrap. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/rearrange.h>
#include <cupola/view.h>

typedef cupola_status axes_view(const cupola_array *, int, const int *, cupola_array **);

static PyObject *view_by_axes(axes_view *make, PyObject *const *args, Py_ssize_t nargs,
                              PyObject *kwnames) {
    array_call call;
    const cupola_array *array;
    ext_axes axes;
    if (array_call_unpack(&call, args, nargs, kwnames, "ax", &array, &axes) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, make(array, axes.count, axes.list, &call.result));
}

EXT_FUNCTION(flip) {
    return view_by_axes(cupola_array_flip, args, nargs, kwnames);
}

EXT_FUNCTION(expand_dims) {
    return view_by_axes(cupola_array_expand_dims, args, nargs, kwnames);
}

static PyObject *refuse_counts(array_call *call, const char *first, const char *second) {
    PyErr_Format(PyExc_ValueError, "%s and %s must have the same number of entries", first, second);
    return array_call_abandon(call);
}

EXT_FUNCTION(moveaxis) {
    array_call call;
    const cupola_array *array;
    ext_axes sources, destinations;
    if (array_call_unpack(&call, args, nargs, kwnames, "axx", &array, &sources, &destinations) < 0)
        return array_call_abandon(&call);
    if (sources.count != destinations.count)
        return refuse_counts(&call, "source", "destination");
    return array_call_finish(&call, cupola_array_moveaxis(array, sources.count, sources.storage,
                                                          destinations.storage, &call.result));
}

EXT_FUNCTION(broadcast) {
    array_call call;
    const cupola_array *array;
    ext_shape shape;
    if (array_call_unpack(&call, args, nargs, kwnames, "as", &array, &shape) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_broadcast(array, shape.count, shape.values, &call.result));
}

/* join(tuple of arrays, axis, whether the axis is a new one) */
EXT_FUNCTION(join) {
    array_call call;
    PyObject *tuple;
    int axis;
    bool new_axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "oib", &tuple, &axis, &new_axis) < 0)
        return array_call_abandon(&call);
    Py_ssize_t count = PyTuple_Size(tuple);
    const cupola_array **arrays = count < 0 ? NULL : PyMem_New(const cupola_array *, (size_t)count);
    Py_ssize_t done = 0;
    while (arrays && done < count &&
           (arrays[done] = array_call_array(&call, PyTuple_GET_ITEM(tuple, done))))
        done++;
    cupola_status status = CUPOLA_ERROR_OUT_OF_MEMORY; /* unless an exception is set already */
    if (arrays && done == count)
        status = (new_axis ? cupola_array_stack : cupola_array_concat)((int)count, arrays, axis,
                                                                       &call.options, &call.result);
    PyMem_Free((void *)arrays);
    return array_call_finish(&call, status);
}

EXT_FUNCTION(roll) {
    array_call call;
    const cupola_array *array;
    ext_shape shifts;
    ext_axes axes;
    if (array_call_unpack(&call, args, nargs, kwnames, "asx", &array, &shifts, &axes) < 0)
        return array_call_abandon(&call);
    if (axes.list && axes.count != shifts.count)
        return refuse_counts(&call, "shift", "axis");
    return array_call_finish(&call, cupola_array_roll(array, shifts.count, shifts.values, axes.list,
                                                      &call.options, &call.result));
}

EXT_FUNCTION(repeat) {
    array_call call;
    const cupola_array *array;
    int64_t times;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "ali", &array, &times, &axis) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call,
                             cupola_array_repeat(array, times, axis, &call.options, &call.result));
}

EXT_FUNCTION(repeat_each) {
    array_call call;
    const cupola_array *array, *times;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "aai", &array, &times, &axis) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_repeat_each(array, times, axis, &call.options, &call.result));
}

EXT_FUNCTION(tile) {
    array_call call;
    const cupola_array *array;
    ext_shape times;
    if (array_call_unpack(&call, args, nargs, kwnames, "as", &array, &times) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_tile(array, times.count, times.values, &call.options, &call.result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("flip", flip, NULL),         EXT_KEYWORDS("expand_dims", expand_dims, NULL),
    EXT_KEYWORDS("moveaxis", moveaxis, NULL), EXT_KEYWORDS("broadcast", broadcast, NULL),
    EXT_KEYWORDS("join", join, NULL),         EXT_KEYWORDS("roll", roll, NULL),
    EXT_KEYWORDS("repeat", repeat, NULL),     EXT_KEYWORDS("repeat_each", repeat_each, NULL),
    EXT_KEYWORDS("tile", tile, NULL),         {NULL},
};

const ext_array_part ext_array_rearrange_part = {NULL, functions};
