/* NumPy's functions on device arrays. As with __array_ufunc__, the Python module that does the work
 * loads on first use. It needs the whole cupola namespace, so it lies above the array class. */
#include "array/parts.h"
#include "support/keywords.h"

EXT_FUNCTION(array_function) {
    static ext_signature signature = {
        "__array_function__", {"function", "types", "args", "kwargs"}, .required = 4};
    static PyObject *call_function;
    PyObject *given[5] = {self};
    if (ext_parse(&signature, args, nargs, kwnames, given + 1) < 0 ||
        !ext_import(&call_function, "cupola._arrays.numpy_protocols", "call_function"))
        return NULL;
    return PyObject_Vectorcall(call_function, given, EXT_COUNT(given), NULL);
}

static PyMethodDef methods[] = {
    EXT_KEYWORDS("__array_function__", array_function,
                 "__array_function__($self, function, types, args, kwargs)\n--\n\n"
                 "Run a NumPy function on the device."),
    {NULL},
};

const ext_array_part ext_array_dispatch_part = {methods};
