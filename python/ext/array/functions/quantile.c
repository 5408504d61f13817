/* Order statistics, for Python code to wrap. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/quantile.h>

/* median(x, axis, keepdims, whether to skip NaNs) */
EXT_FUNCTION(median) {
    array_call call;
    const cupola_array *array;
    ext_axes axes;
    bool keepdims, skips_nans;
    if (array_call_unpack(&call, args, nargs, kwnames, "axbb", &array, &axes, &keepdims,
                          &skips_nans) < 0)
        return array_call_abandon(&call);
    call.options.any_cast = true; /* as in NumPy */
    return array_call_finish(
        &call, (skips_nans ? cupola_array_nanmedian : cupola_array_median)(
                   array, axes.count, axes.list, keepdims, &call.options, &call.result));
}

static int find_method(PyObject *given, cupola_quantile_method *method) {
#define NAME(constant, name) #name,
    static const char *const names[] = {CUPOLA_QUANTILE_METHOD_LIST(NAME)};
#undef NAME
    for (size_t i = 0; PyUnicode_Check(given) && i < EXT_COUNT(names); i++) {
        *method = (cupola_quantile_method)i;
        if (PyUnicode_CompareWithASCIIString(given, names[i]) == 0)
            return 0;
    }
#define LISTED(constant, name) " '" #name "'"
    PyErr_Format(PyExc_ValueError,
                 "%R is not a valid method; use one of" CUPOLA_QUANTILE_METHOD_LIST(LISTED), given);
#undef LISTED
    return -1;
}

/* quantile(x, q, the method's name, axis, keepdims, whether to skip NaNs) */
EXT_FUNCTION(quantile) {
    array_call call;
    const cupola_array *array;
    PyObject *given_q, *name;
    cupola_operand q;
    cupola_quantile_method method;
    ext_axes axes;
    bool keepdims, skips_nans;
    if (array_call_unpack(&call, args, nargs, kwnames, "aooxbb", &array, &given_q, &name, &axes,
                          &keepdims, &skips_nans) < 0 ||
        find_method(name, &method) < 0 || array_call_operand(&call, given_q, &q) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, (skips_nans ? cupola_array_nanquantile : cupola_array_quantile)(
                                        array, &q, method, axes.count, axes.list, keepdims,
                                        &call.options, &call.result));
}

/* partition(x, kth as a contiguous buffer of int64, axis, whether to give positions) */
EXT_FUNCTION(partition) {
    array_call call;
    const cupola_array *array;
    PyObject *given_kth;
    Py_buffer kth;
    int axis;
    bool positions;
    if (array_call_unpack(&call, args, nargs, kwnames, "aoib", &array, &given_kth, &axis,
                          &positions) < 0 ||
        PyObject_GetBuffer(given_kth, &kth, PyBUF_SIMPLE) < 0)
        return array_call_abandon(&call);
    cupola_status status = (positions ? cupola_array_argpartition : cupola_array_partition)(
        array, kth.len / (Py_ssize_t)sizeof(int64_t), kth.buf, axis, &call.options, &call.result);
    PyBuffer_Release(&kth);
    return array_call_finish(&call, status);
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("median", median, NULL),
    EXT_KEYWORDS("quantile", quantile, NULL),
    EXT_KEYWORDS("partition", partition, NULL),
    {NULL},
};

const ext_array_part ext_array_quantile_part = {NULL, functions};
