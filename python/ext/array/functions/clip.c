/* clip, as a function and as a method. */
#include "array/creation.h"
#include "array/elementwise.h"
#include "array/parts.h"

#define OPTION_NAMES "out", "stream", "allocator", "dtype", "casting", "order", "where", "subok"
enum { X, MIN, MAX, OUT, STREAM, ALLOCATOR, DTYPE, CASTING, ORDER, WHERE, SUBOK, PARAMETER_COUNT };

/* A Python int at or beyond an end of the dtype's range limits nothing, and may not convert. */
static bool limits_nothing(PyObject *bound, bool is_upper, const PyArray_Descr *descr) {
    if (ext_absent(bound))
        return true;
    if (!PyLong_CheckExact(bound) || !PyDataType_ISINTEGER(descr))
        return false;
    bool is_signed = PyDataType_ISSIGNED(descr);
    uint64_t most = UINT64_MAX >> (64 - 8 * PyDataType_ELSIZE(descr) + is_signed);
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(bound, &overflow);
    if (!is_upper)
        return overflow ? overflow < 0 : value <= (is_signed ? -(long long)most - 1 : 0);
    if (overflow <= 0)
        return !overflow && value >= 0 && (uint64_t)value >= most;
    /* It gives the greatest value for those that do not fit, too. */
    uint64_t large = PyLong_AsUnsignedLongLong(bound);
    PyErr_Clear();
    return large >= most;
}

static PyObject *clip_as_ufunc(PyObject *x, PyObject *min, PyObject *max, PyObject *const *given) {
    static const char *const names[] = {OPTION_NAMES};
    static PyObject *function;
    if (!ext_import(&function, "cupola._arrays.elementwise", "clip_as_ufunc"))
        return NULL;
    PyObject *operands = PyTuple_Pack(3, x, min ? min : Py_None, max ? max : Py_None);
    PyObject *options = operands ? PyDict_New() : NULL;
    for (int i = OUT; options && i < PARAMETER_COUNT; i++)
        if (given[i] && PyDict_SetItemString(options, names[i - OUT], given[i]) < 0)
            Py_CLEAR(options);
    PyObject *result = options ? PyObject_Call(function, operands, options) : NULL;
    Py_XDECREF(operands);
    Py_XDECREF(options);
    return result;
}

static PyObject *clip_array(PyObject *x, PyObject *const *given) {
    const PyArray_Descr *descr = ((ext_array *)x)->descr;
    PyObject *min = limits_nothing(given[MIN], false, descr) ? NULL : given[MIN];
    PyObject *max = limits_nothing(given[MAX], true, descr) ? NULL : given[MAX];
    if (given[DTYPE] || given[CASTING] || given[ORDER] || given[WHERE])
        return clip_as_ufunc(x, min, max, given);
    array_call call;
    array_call_begin(&call);
    if ((!ext_absent(given[OUT]) && array_call_read_out(&call, given[OUT]) < 0) ||
        (!ext_absent(given[STREAM]) && array_call_read_stream(&call, given[STREAM]) < 0) ||
        (!ext_absent(given[ALLOCATOR]) && array_call_read_allocator(&call, given[ALLOCATOR]) < 0))
        return array_call_abandon(&call);
    PyObject *operands[] = {x, min ? min : max, max};
    if (min && max)
        return ext_apply(&call, CUPOLA_OP_CLIP, 3, operands);
    if (min || max)
        return ext_apply(&call, min ? CUPOLA_OP_MAXIMUM : CUPOLA_OP_MINIMUM, 2, operands);
    return ext_apply(&call, CUPOLA_OP_COPY, 1, operands);
}

static PyObject *clip(PyObject *const *given) {
    PyObject *x = ext_as_operand(given[X]), *result = x ? clip_array(x, given) : NULL;
    Py_XDECREF(x);
    return result;
}

EXT_FUNCTION(function) {
    static ext_signature signature = {
        "clip", {"a", "min", "max", OPTION_NAMES}, 1, 7, {"x", "a_min", "a_max"}};
    PyObject *given[PARAMETER_COUNT];
    return ext_parse(&signature, args, nargs, kwnames, given) < 0 ? NULL : clip(given);
}

EXT_FUNCTION(method) {
    static ext_signature signature = {"clip", {"min", "max", OPTION_NAMES}, 0, 7};
    PyObject *given[PARAMETER_COUNT] = {self};
    return ext_parse(&signature, args, nargs, kwnames, given + MIN) < 0 ? NULL : clip(given);
}

#define DOC(first, aliases)                                                                \
    "clip(" first ", min=None, max=None, out=None, *, " aliases "where=True, dtype=None, " \
    "casting='same_kind', order='K', subok=True, stream=None, allocator=None)\n--\n\n"     \
    "Return the elements limited to the range from min to max. Either may be None."

static PyMethodDef methods[] = {EXT_KEYWORDS("clip", method, DOC("$self, /", "")), {NULL}};
static PyMethodDef functions[] = {
    EXT_KEYWORDS("clip", function, DOC("a", "a_min=None, a_max=None, ")),
    {NULL},
};

const ext_array_part ext_array_clip_part = {methods, functions};
