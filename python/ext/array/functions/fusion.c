/* The controls of fusion, which cupola.fusion offers. */
#include "array/parts.h"
#include "array/shapes.h"
#include "support/numbers.h"

#include <cupola/fusion.h>

static PyObject *set_enabled(PyObject *Py_UNUSED(module), PyObject *value) {
    bool enabled;
    if (ext_to_flag(value, &enabled) < 0)
        return NULL;
    return ext_none_or_raise(cupola_fusion_set_enabled(enabled));
}

static PyObject *is_enabled(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(cupola_fusion_is_enabled());
}

static PyObject *set_threshold(PyObject *Py_UNUSED(module), PyObject *value) {
    int64_t elements;
    if (ext_to_size(value, "elements", &elements) < 0)
        return NULL;
    cupola_fusion_set_threshold((uint64_t)elements);
    Py_RETURN_NONE;
}

static PyObject *threshold(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(cupola_fusion_threshold());
}

static PyObject *flush(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_fusion_flush());
}

static PyObject *last_source(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const char *source;
    EXT_TRY_OBJECT(cupola_fusion_last_source(&source));
    return PyUnicode_FromString(source);
}

static PyObject *kernel_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(cupola_fusion_kernel_count());
}

static PyMethodDef functions[] = {
    EXT_ONE_ARGUMENT("set_fusion_enabled", set_enabled, NULL),
    EXT_NO_ARGUMENTS("is_fusion_enabled", is_enabled, NULL),
    EXT_ONE_ARGUMENT("set_fusion_threshold", set_threshold, NULL),
    EXT_NO_ARGUMENTS("fusion_threshold", threshold, NULL),
    EXT_NO_ARGUMENTS("flush", flush, NULL),
    EXT_NO_ARGUMENTS("last_source", last_source, NULL),
    EXT_NO_ARGUMENTS("kernel_count", kernel_count, NULL),
    {NULL},
};

const ext_array_part ext_array_fusion_part = {NULL, functions};
