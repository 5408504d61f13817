/* Arrays of one element as Python numbers. */
#include "array/elements.h"
#include "array/host_data.h"
#include "array/parts.h"
#include "support/keywords.h"

#include <cupola/transfer.h>

static PyObject *to_number(const cupola_scalar *scalar) {
    switch (cupola_dtype_kind(scalar->dtype)) {
    case CUPOLA_KIND_BOOL:
        return PyBool_FromLong(scalar->value.integer != 0);
    case CUPOLA_KIND_SIGNED:
        return PyLong_FromLongLong(scalar->value.integer);
    case CUPOLA_KIND_UNSIGNED:
        return PyLong_FromUnsignedLongLong(scalar->value.natural);
    case CUPOLA_KIND_FLOAT:
        return PyFloat_FromDouble(scalar->value.parts[0]);
    default:
        return PyComplex_FromDoubles(scalar->value.parts[0], scalar->value.parts[1]);
    }
}

/* `error` is the class to raise, with `advice`, if there is not exactly one element. */
static PyObject *read_element(PyObject *self, PyObject *error, const char *advice,
                              cupola_status (*read)(const cupola_array *, cupola_scalar *)) {
    cupola_array *array = ext_element_check_on_host(self) < 0 ? NULL : ext_array_get(self);
    if (!array)
        return NULL;
    if (cupola_array_size(array) != 1)
        return PyErr_Format(error, "an array of %lld elements is not one value; %s",
                            (long long)cupola_array_size(array), advice);
    cupola_scalar scalar;
    ((ext_array *)self)->borrowers++;
    cupola_status status = read(array, &scalar);
    ext_array_end_loan((ext_array *)self);
    if (ext_check(status) == 0)
        return to_number(&scalar);
    ext_name_dtype(((ext_array *)self)->descr);
    return NULL;
}

static PyObject *only_element(PyObject *self, PyObject *error, const char *advice) {
    return read_element(self, error, advice, cupola_array_item);
}

static const char use_get[] = ".get() copies all of them to the host";

static PyObject *convert(PyObject *self, PyTypeObject *type) {
    PyObject *number = only_element(self, PyExc_TypeError, use_get);
    if (number && !Py_IS_TYPE(number, type))
        Py_SETREF(number, PyObject_CallOneArg((PyObject *)type, number));
    return number;
}

int ext_array_to_bool(PyObject *self) {
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return -1;
    if (((ext_array *)self)->pycuda && cupola_array_size(array) == 0)
        return 0;
    PyObject *number =
        only_element(self, PyExc_ValueError, "its truth is ambiguous, so use .any() or .all()");
    int truth = number ? PyObject_IsTrue(number) : -1;
    Py_XDECREF(number);
    return truth;
}

PyObject *ext_array_to_int(PyObject *self) {
    return convert(self, &PyLong_Type);
}

PyObject *ext_array_to_float(PyObject *self) {
    return convert(self, &PyFloat_Type);
}

PyObject *ext_array_to_index(PyObject *self) {
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return NULL;
    if (cupola_array_ndim(array) != 0 || !PyDataType_ISINTEGER(((ext_array *)self)->descr))
        return PyErr_Format(PyExc_TypeError, "only a 0-d array of integers is an index");
    return read_element(self, PyExc_TypeError, use_get, cupola_array_peek);
}

static PyObject *to_complex(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return convert(self, &PyComplex_Type);
}

static PyObject *item(PyObject *self, PyObject *const *args, Py_ssize_t nargs) {
    return nargs ? ext_pass_on("item", self, args, nargs, NULL)
                 : only_element(self, PyExc_ValueError, use_get);
}

static PyMethodDef methods[] = {
    EXT_METHOD("item", item, METH_FASTCALL,
               "item($self, /, *args)\n--\n\nWait for the only element, or the one at a flat or "
               "full index, and return it as a Python number."),
    EXT_NO_ARGUMENTS("__complex__", to_complex, "__complex__($self)\n--\n\n"),
    {NULL},
};

const ext_array_part ext_array_conversion_part = {methods};
