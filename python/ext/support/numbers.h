/* Integers, dtypes and scalars, between Python and the library. `what` names the argument in
 * error messages. */
#ifndef EXT_SUPPORT_NUMBERS_H
#define EXT_SUPPORT_NUMBERS_H

#include "support/ext.h"

#include <cupola/dtype.h>

/* Reads a plain int below 2^30 in size with no call. False for anything else. */
static inline bool ext_read_small_int(PyObject *object, int64_t *value) {
    if (!PyLong_CheckExact(object))
        return false;
    const PyLongObject *number = (PyLongObject *)object;
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact(number))
        return false;
    *value = PyUnstable_Long_CompactValue(number);
#else
    Py_ssize_t signed_digits = Py_SIZE(object);
    if (signed_digits < -1 || signed_digits > 1)
        return false;
    *value = signed_digits ? signed_digits * (int64_t)number->ob_digit[0] : 0;
#endif
    return true;
}

/* Reads a small int, a float, or one of NumPy's commonest scalars with no call, as ext_to_scalar
 * would. False for anything else. */
static inline bool ext_read_plain_scalar(PyObject *object, cupola_scalar *scalar) {
    const PyTypeObject *type = Py_TYPE(object);
    int64_t small;
    if (type == &PyFloat_Type)
        *scalar = (cupola_scalar){CUPOLA_FLOAT64, true, {.parts = {PyFloat_AS_DOUBLE(object)}}};
    else if (ext_read_small_int(object, &small))
        *scalar = (cupola_scalar){CUPOLA_INT64, true, {.integer = small}};
    else if (type == &PyInt32ArrType_Type)
        *scalar = (cupola_scalar){CUPOLA_INT32, .value.integer = PyArrayScalar_VAL(object, Int32)};
    else if (type == &PyFloatArrType_Type)
        *scalar =
            (cupola_scalar){CUPOLA_FLOAT32, .value.parts = {PyArrayScalar_VAL(object, Float)}};
    else if (type == &PyDoubleArrType_Type)
        *scalar =
            (cupola_scalar){CUPOLA_FLOAT64, .value.parts = {PyArrayScalar_VAL(object, Double)}};
    else if (type == &PyLongArrType_Type)
        *scalar = (cupola_scalar){CUPOLA_INT64, .value.integer = PyArrayScalar_VAL(object, Long)};
    else
        return false;
    return true;
}

/* These take anything with __index__. A NULL `object` leaves the result as it is. */
int ext_to_int64(PyObject *object, const char *what, int64_t *value);
int ext_to_int(PyObject *object, const char *what, int *value);
/* These refuse negative numbers too. A size may also be a float with no fraction. */
int ext_to_size(PyObject *object, const char *what, int64_t *value);
int ext_to_unsigned(PyObject *object, const char *what, unsigned *value);

/* The numeric dtype of `descr`, or CUPOLA_NO_DTYPE for any other, swapped bytes included. */
cupola_dtype ext_numeric_dtype(const PyArray_Descr *descr);
/* The same, but structs and other plain bytes become opaque, and the rest is a TypeError. */
int ext_dtype_from_descr(PyArray_Descr *descr, cupola_dtype *dtype);
/* Whether `descr`, or any field within it, has the byte order that the device lacks. */
bool ext_is_swapped(PyArray_Descr *descr);
/* As ext_numeric_dtype, for either byte order. */
cupola_dtype ext_unswapped_dtype(const PyArray_Descr *descr);
/* Takes whatever numpy.dtype() does, and a name such as "bfloat16", for which it imports ml_dtypes.
 * `descr` gets a new reference. */
int ext_to_descr(PyObject *object, PyArray_Descr **descr);
/* The same, with the library's dtype. `descr` may be NULL; otherwise it gets a new reference. */
int ext_to_dtype(PyObject *object, cupola_dtype *dtype, PyArray_Descr **descr);
/* NumPy's descriptor of a numeric dtype, borrowed; NULL, with no exception, for any other. */
PyArray_Descr *ext_descr_from_dtype(cupola_dtype dtype);
/* Makes sure of that descriptor, for a numeric dtype that did not come from one. */
int ext_load_dtype(cupola_dtype dtype);
/* Whether it is a NumPy scalar or array of bfloat16 or float8, which NumPy takes for no numbers. */
bool ext_is_ml_number(PyObject *object);

/* Reads a Python number (weak), or a NumPy scalar or 0-d array (not weak). Returns 1, or 0 with no
 * exception for anything else, or -1. A Python int beyond 64 bits becomes a weak float. */
int ext_to_scalar(PyObject *object, cupola_scalar *scalar);

#endif
