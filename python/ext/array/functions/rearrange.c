/* Joining, repeating and rearranging. Python code wraps those that have no docstring. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/rearrange.h>
#include <cupola/view.h>

typedef cupola_status axes_view(const cupola_array *, int, const int *, cupola_array **);

static PyObject *view_by_axes(axes_view *make, PyObject *object, const ext_axes *axes) {
    array_call call;
    array_call_begin(&call);
    const cupola_array *array = array_call_array(&call, object);
    if (!array)
        return array_call_abandon(&call);
    return array_call_finish(&call, make(array, axes->count, axes->list, &call.result));
}

EXT_FUNCTION(flip) {
    static ext_signature signature = {"flip", {"m", "axis"}, .required = 1, .aliases = {"x"}};
    PyObject *given[2];
    ext_axes axes;
    if (ext_parse(&signature, args, nargs, kwnames, given) < 0 || ext_to_axes(given[1], &axes) < 0)
        return NULL;
    return view_by_axes(cupola_array_flip, given[0], &axes);
}

EXT_FUNCTION(expand_dims) {
    static ext_signature signature = {
        "expand_dims", {"a", "axis"}, .required = 1, .aliases = {"x"}};
    PyObject *given[2];
    ext_axes axes = {1, axes.storage};
    if (ext_parse(&signature, args, nargs, kwnames, given) < 0 ||
        (given[1] && ext_to_axes(given[1], &axes) < 0))
        return NULL;
    return view_by_axes(cupola_array_expand_dims, given[0], &axes);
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
    call.inputs = arrays ? &PyTuple_GET_ITEM(tuple, 0) : NULL;
    call.input_count = arrays ? count : 0;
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

/* One shift serves several axes, and one axis several shifts. */
static void broadcast_shifts(ext_shape *shifts, ext_axes *axes) {
    if (shifts->count == 1) {
        for (int i = 1; i < axes->count; i++)
            shifts->values[i] = shifts->values[0];
        shifts->count = axes->count;
    } else if (axes->count == 1) {
        for (int i = 1; i < shifts->count; i++)
            axes->storage[i] = axes->storage[0];
        axes->count = shifts->count;
    }
}

/* With no axis the shifts are added up, so they may come in any shape. */
static int read_shifts(PyObject *given, const ext_axes *axes, ext_shape *shifts) {
    if (axes->list || PyLong_Check(given))
        return ext_to_shape(given, shifts);
    PyObject *array =
        ext_array_check(given) ? PyObject_CallMethod(given, "get", NULL) : PyArray_FROM_O(given);
    PyObject *flat = array ? PyArray_Ravel((PyArrayObject *)array, NPY_CORDER) : NULL;
    int outcome = flat ? ext_to_shape(flat, shifts) : -1;
    Py_XDECREF(flat);
    Py_XDECREF(array);
    return outcome;
}

EXT_FUNCTION(roll) {
    static array_call_signature signature = {
        {"roll", {"a", "shift", "axis"}, .required = 2, .aliases = {"x"}}};
    array_call call;
    PyObject *given[3];
    const cupola_array *array;
    ext_shape shifts;
    ext_axes axes;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        ext_to_axes(given[2], &axes) < 0 || read_shifts(given[1], &axes, &shifts) < 0 ||
        !(array = array_call_array(&call, given[0])))
        return array_call_abandon(&call);
    if (axes.list)
        broadcast_shifts(&shifts, &axes);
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
    EXT_KEYWORDS("flip", flip,
                 "flip(m, axis=None)\n--\n\n"
                 "Return a view with the elements reversed along these axes, or along all."),
    EXT_KEYWORDS("expand_dims", expand_dims,
                 "expand_dims(a, axis=0)\n--\n\n"
                 "Return a view with new axes of length 1 at these positions of the result."),
    EXT_KEYWORDS("roll", roll,
                 "roll(a, shift, axis=None)\n--\n\n"
                 "Rotate the elements along axes, or all of them in C order."),
    EXT_KEYWORDS("moveaxis", moveaxis, NULL),
    EXT_KEYWORDS("broadcast", broadcast, NULL),
    EXT_KEYWORDS("join", join, NULL),
    EXT_KEYWORDS("repeat", repeat, NULL),
    EXT_KEYWORDS("repeat_each", repeat_each, NULL),
    EXT_KEYWORDS("tile", tile, NULL),
    {NULL},
};

const ext_array_part ext_array_rearrange_part = {NULL, functions};
