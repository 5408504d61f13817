/* Sequences, running totals, variance and matrices, for Python code to wrap. */
#include "array/creation.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/matrix.h>
#include <cupola/numerics.h>
#include <cupola/scan.h>

EXT_FUNCTION(sequence) {
    array_call call;
    cupola_scalar start, step;
    int64_t count;
    if (array_call_unpack(&call, args, nargs, kwnames, "nnl", &start, &step, &count) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_sequence(call.options.dtype, start, step, count,
                                                          &call.options, &call.result));
}

EXT_FUNCTION(linspace) {
    array_call call;
    cupola_scalar start, stop;
    int64_t count;
    bool endpoint;
    if (array_call_unpack(&call, args, nargs, kwnames, "nnlb", &start, &stop, &count, &endpoint) <
        0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_linspace(call.options.dtype, start, stop, count,
                                                          endpoint, &call.options, &call.result));
}

EXT_FUNCTION(accumulate) {
    array_call call;
    const cupola_array *array;
    int reduction, axis;
    bool include_initial;
    if (array_call_unpack(&call, args, nargs, kwnames, "iaib", &reduction, &array, &axis,
                          &include_initial) < 0)
        return array_call_abandon(&call);
    call.options.any_cast = true;
    return array_call_finish(&call, cupola_array_accumulate(reduction, array, axis, include_initial,
                                                            &call.options, &call.result));
}

EXT_FUNCTION(diff) {
    array_call call;
    const cupola_array *array, *prepend, *append;
    int64_t order;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "aliAA", &array, &order, &axis, &prepend,
                          &append) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_diff(array, order, axis, prepend, append, &call.options, &call.result));
}

/* variance(x, axis, keepdims, correction, whether to take the root) */
EXT_FUNCTION(variance) {
    array_call call;
    const cupola_array *array;
    ext_axes axes;
    bool keepdims, root;
    double correction;
    if (array_call_unpack(&call, args, nargs, kwnames, "axbdb", &array, &axes, &keepdims,
                          &correction, &root) < 0)
        return array_call_abandon(&call);
    call.options.any_cast = !root; /* as in NumPy */
    return array_call_finish(&call, (root ? cupola_array_std : cupola_array_var)(
                                        array, axes.count, axes.list, keepdims, correction,
                                        &call.options, &call.result));
}

EXT_FUNCTION(tensordot) {
    array_call call;
    const cupola_array *a, *b;
    ext_axes axes_a, axes_b;
    if (array_call_unpack(&call, args, nargs, kwnames, "aaxx", &a, &b, &axes_a, &axes_b) < 0)
        return array_call_abandon(&call);
    if (axes_a.count != axes_b.count) {
        PyErr_SetString(PyExc_ValueError, "the two lists of axes must be equally long");
        return array_call_abandon(&call);
    }
    return array_call_finish(&call,
                             cupola_array_tensordot(a, b, axes_a.count, axes_a.storage,
                                                    axes_b.storage, &call.options, &call.result));
}

EXT_FUNCTION(vecdot) {
    array_call call;
    const cupola_array *a, *b;
    int axis;
    if (array_call_unpack(&call, args, nargs, kwnames, "aai", &a, &b, &axis) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_vecdot(a, b, axis, &call.options, &call.result));
}

EXT_FUNCTION(eye) {
    array_call call;
    int64_t rows, columns, diagonal;
    if (array_call_unpack(&call, args, nargs, kwnames, "lll", &rows, &columns, &diagonal) < 0)
        return array_call_abandon(&call);
    array_call_default_dtype(&call);
    return array_call_finish(&call, cupola_array_eye(call.options.dtype, rows, columns, diagonal,
                                                     &call.options, &call.result));
}

/* triangle(x, diagonal, whether to keep the upper one) */
EXT_FUNCTION(triangle) {
    array_call call;
    const cupola_array *array;
    int64_t diagonal;
    bool upper;
    if (array_call_unpack(&call, args, nargs, kwnames, "alb", &array, &diagonal, &upper) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, (upper ? cupola_array_triu : cupola_array_tril)(
                                        array, diagonal, &call.options, &call.result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("sequence", sequence, NULL),     EXT_KEYWORDS("linspace", linspace, NULL),
    EXT_KEYWORDS("accumulate", accumulate, NULL), EXT_KEYWORDS("diff", diff, NULL),
    EXT_KEYWORDS("variance", variance, NULL),     EXT_KEYWORDS("tensordot", tensordot, NULL),
    EXT_KEYWORDS("vecdot", vecdot, NULL),         EXT_KEYWORDS("eye", eye, NULL),
    EXT_KEYWORDS("triangle", triangle, NULL),     {NULL},
};

const ext_array_part ext_array_numerics_part = {NULL, functions};
