/* The methods of ufuncs, counting and interpolation, for Python code to wrap. */
#include "array/functions/indexing.h"
#include "array/parts.h"
#include "array/shapes.h"
#include "array/transfer.h"
#include "support/numbers.h"

#include <cupola/counting.h>
#include <cupola/graph.h>

static int read_values(array_call *call, PyObject *given, const cupola_array *array,
                       cupola_operand *values) {
    if (array_call_operand(call, given, values) < 0)
        return -1;
    /* A Python int beyond 64 bits arrives as a float. */
    if (PyLong_CheckExact(given) && values->scalar.dtype == CUPOLA_FLOAT64 &&
        cupola_dtype_kind(cupola_array_dtype(array)) < CUPOLA_KIND_FLOAT) {
        PyErr_Format(PyExc_OverflowError, "%S does not fit any integer dtype", given);
        return -1;
    }
    return ext_check_real_parts(ext_operand_dtype(values), cupola_array_dtype(array));
}

/* apply_at(op, array, axis, indices, values or None, bounds) */
EXT_FUNCTION(apply_at) {
    array_call call;
    cupola_array *array;
    const cupola_array *indices[CUPOLA_MAX_DIMS];
    PyObject *tuple, *given;
    cupola_operand values;
    int op, axis, bounds, count;
    if (array_call_unpack(&call, args, nargs, kwnames, "iwiooi", &op, &array, &axis, &tuple, &given,
                          &bounds) < 0 ||
        (count = ext_read_axis_arrays(&call, tuple, indices)) < 0 ||
        (given != Py_None && read_values(&call, given, array, &values) < 0))
        return array_call_abandon(&call);
    return array_call_finish_none(&call, cupola_array_apply_at(op, array, axis, count, indices,
                                                               given == Py_None ? NULL : &values,
                                                               bounds, call.options.stream));
}

/* reduce_with(op, array, axes, keepdims, initial or None, mask or None) */
EXT_FUNCTION(reduce_with) {
    array_call call;
    const cupola_array *array, *mask;
    ext_axes axes;
    PyObject *given;
    cupola_scalar initial;
    bool keepdims;
    int op;
    if (array_call_unpack(&call, args, nargs, kwnames, "iaxboA", &op, &array, &axes, &keepdims,
                          &given, &mask) < 0)
        return array_call_abandon(&call);
    if (given != Py_None && ext_to_scalar(given, &initial) <= 0) {
        if (!PyErr_Occurred())
            PyErr_Format(PyExc_TypeError, "initial must be a single number, not %R", given);
        return array_call_abandon(&call);
    }
    call.options.any_cast = true;
    return array_call_finish(&call,
                             cupola_array_reduce_with(op, array, axes.count, axes.list, keepdims,
                                                      given == Py_None ? NULL : &initial, mask,
                                                      &call.options, &call.result));
}

EXT_FUNCTION(accumulate_with) {
    array_call call;
    const cupola_array *array;
    int op, axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "iai", &op, &array, &axis) < 0)
        return array_call_abandon(&call);
    call.options.any_cast = true;
    return array_call_finish(
        &call, cupola_array_accumulate_with(op, array, axis, &call.options, &call.result));
}

EXT_FUNCTION(reduce_segments) {
    array_call call;
    const cupola_array *array, *starts;
    int op, axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "iaai", &op, &array, &starts, &axis) < 0)
        return array_call_abandon(&call);
    call.options.any_cast = true;
    return array_call_finish(
        &call, cupola_array_reduce_segments(op, array, starts, axis, &call.options, &call.result));
}

EXT_FUNCTION(bincount) {
    array_call call;
    const cupola_array *numbers, *weights;
    int64_t length;
    if (array_call_unpack(&call, args, nargs, kwnames, "aAl", &numbers, &weights, &length) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_bincount(numbers, weights, length, &call.options, &call.result));
}

/* histogram(samples, edges, weights or None), where the first two have a vector for each axis. */
EXT_FUNCTION(histogram) {
    array_call call;
    const cupola_array *samples[CUPOLA_MAX_DIMS], *edges[CUPOLA_MAX_DIMS] = {NULL}, *weights;
    PyObject *of_samples, *of_edges;
    int ndim;
    if (array_call_unpack(&call, args, nargs, kwnames, "ooA", &of_samples, &of_edges, &weights) <
            0 ||
        (ndim = ext_read_axis_arrays(&call, of_samples, samples)) < 0 ||
        ext_read_axis_arrays(&call, of_edges, edges) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_histogram(ndim, samples, edges, weights, &call.options, &call.result));
}

EXT_FUNCTION(interp) {
    array_call call;
    const cupola_array *x, *xp, *fp, *left, *right;
    if (array_call_unpack(&call, args, nargs, kwnames, "aaaAA", &x, &xp, &fp, &left, &right) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_interp(x, xp, fp, left, right, &call.options, &call.result));
}

static PyObject *is_capturing(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(cupola_graph_is_capturing());
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("apply_at", apply_at, NULL),
    EXT_KEYWORDS("reduce_with", reduce_with, NULL),
    EXT_KEYWORDS("accumulate_with", accumulate_with, NULL),
    EXT_KEYWORDS("reduce_segments", reduce_segments, NULL),
    EXT_KEYWORDS("bincount", bincount, NULL),
    EXT_KEYWORDS("histogram", histogram, NULL),
    EXT_KEYWORDS("interp", interp, NULL),
    EXT_NO_ARGUMENTS("is_capturing", is_capturing, NULL),
    {NULL},
};

const ext_array_part ext_array_counting_part = {NULL, functions};
