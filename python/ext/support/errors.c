/* Turns statuses into the exceptions of cupola.errors. */
#include "support/ext.h"

#include <string.h>

PyObject *ext_decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

/* Takes over `message` and `log`. */
static PyObject *raise_status(cupola_status status, PyObject *message, PyObject *log, int code) {
    static PyObject *from_status;
    if (message && log && ext_import(&from_status, "cupola.errors", "_from_status")) {
        PyObject *error = PyObject_CallFunction(from_status, "sOOi", cupola_status_name(status),
                                                message, log, code);
        if (error)
            PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_XDECREF(error);
    }
    Py_XDECREF(message);
    Py_XDECREF(log);
    return NULL;
}

PyObject *ext_raise(cupola_status status) {
    if (PyErr_Occurred() || (status == CUPOLA_ERROR_INTERRUPTED && PyErr_CheckSignals() < 0))
        return NULL;
    return raise_status(status, ext_decode(cupola_error_message()), ext_decode(cupola_error_log()),
                        cupola_error_driver_code());
}

PyObject *ext_fail(cupola_status status, const char *format, ...) {
    PyErr_Clear();
    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    return raise_status(status, message, ext_decode(""), 0);
}

int ext_warn(const char *message) {
    static PyObject *category;
    if (!ext_import(&category, "cupola.errors", "CupolaWarning"))
        return -1;
    return PyErr_WarnFormat(category, 1, "%s", message);
}

void *ext_uninitialized(void *self) {
    return ext_fail(CUPOLA_ERROR_STATE, "this %s is empty, because its __init__ has not run",
                    Py_TYPE((PyObject *)self)->tp_name);
}
