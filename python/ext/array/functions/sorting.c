/* Sorting and what is built on it, for Python code to wrap. */
#include "array/call.h"
#include "array/parts.h"

#include <cupola/sort.h>

EXT_FUNCTION(sort) {
    array_call call;
    const cupola_array *array;
    int axis;
    bool descending, positions;
    if (array_call_unpack(&call, args, nargs, kwnames, "aibb", &array, &axis, &descending,
                          &positions) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, (positions ? cupola_array_argsort : cupola_array_sort)(
                                        array, axis, descending, &call.options, &call.result));
}

EXT_FUNCTION(searchsorted) {
    array_call call;
    const cupola_array *sorted, *values, *sorter;
    bool right;
    if (array_call_unpack(&call, args, nargs, kwnames, "aabA", &sorted, &values, &right, &sorter) <
        0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_searchsorted(sorted, values, right, sorter,
                                                              &call.options, &call.result));
}

EXT_FUNCTION(isin) {
    array_call call;
    const cupola_array *array, *candidates;
    bool invert;
    if (array_call_unpack(&call, args, nargs, kwnames, "aab", &array, &candidates, &invert) < 0)
        return array_call_abandon(&call);
    return array_call_finish(
        &call, cupola_array_isin(array, candidates, invert, &call.options, &call.result));
}

/* A list of the values, and of those of the indices, inverse and counts that are wanted. */
EXT_FUNCTION(unique) {
    array_call call;
    const cupola_array *array;
    bool wanted[4] = {true};
    cupola_array *results[4] = {NULL};
    if (array_call_unpack(&call, args, nargs, kwnames, "abbb", &array, &wanted[1], &wanted[2],
                          &wanted[3]) < 0 ||
        ext_check(cupola_array_unique(
            array, &call.options, &results[0], wanted[1] ? &results[1] : NULL,
            wanted[2] ? &results[2] : NULL, wanted[3] ? &results[3] : NULL)) < 0)
        return array_call_abandon(&call);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < EXT_COUNT(results); i++) {
        if (!results[i])
            continue;
        PyObject *result = ext_array_wrap(ext_array_class, results[i], NULL);
        if (list && (!result || PyList_Append(list, result) < 0))
            Py_CLEAR(list);
        Py_XDECREF(result);
    }
    array_call_abandon(&call);
    return list;
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("sort", sort, NULL),
    EXT_KEYWORDS("searchsorted", searchsorted, NULL),
    EXT_KEYWORDS("isin", isin, NULL),
    EXT_KEYWORDS("unique", unique, NULL),
    {NULL},
};

const ext_array_part ext_array_sorting_part = {NULL, functions};
