#include "array/host_data.h"

#include "support/numbers.h"

PyArray_Descr *ext_native_descr(PyArray_Descr *descr) {
    bool native = PyArray_ISNBO(descr->byteorder);
    if (PyDataType_HASFIELDS(descr)) {
        PyObject *answer = PyObject_GetAttrString((PyObject *)descr, "isnative");
        if (!answer)
            return NULL;
        native = answer == Py_True;
        Py_DECREF(answer);
    }
    return native ? (PyArray_Descr *)Py_NewRef(descr)
                  : PyArray_DescrNewByteorder(descr, NPY_NATIVE);
}

int ext_check_mask(PyObject *object, bool is_operand) {
    static PyObject *hides_elements;
    if (PyArray_CheckExact(object) || !PyArray_Check(object))
        return 0;
    if (!ext_import(&hides_elements, "cupola._arrays.conversion", "hides_elements"))
        return -1;
    PyObject *answer = PyObject_CallOneArg(hides_elements, object);
    if (!answer)
        return -1;
    bool hides = answer == Py_True;
    Py_DECREF(answer);
    if (!hides)
        return 0;
    if (!is_operand)
        return ext_warn("a device array has no mask, so the values under this one were uploaded; "
                        "pass .filled(value) to replace them, or .data to keep them");
    PyErr_SetString(PyExc_TypeError, "a device array has no mask, so a masked array cannot be an "
                                     "operand; replace its masked elements with .filled(value)");
    return -1;
}

void ext_name_dtype(PyArray_Descr *descr) {
    static PyObject *name_dtype;
    if (!descr || ext_numeric_dtype(descr) != CUPOLA_NO_DTYPE || !PyErr_Occurred())
        return;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (ext_import(&name_dtype, "cupola._arrays.conversion", "name_dtype"))
        Py_XDECREF(PyObject_CallFunctionObjArgs(name_dtype, error, descr, NULL));
    PyErr_Restore(type, error, traceback);
}
