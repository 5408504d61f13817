/* The calls of cupola/linalg.h, for cupola.linalg to wrap. Several results come as a tuple, with
 * None for those that are not wanted. */
#include "array/call.h"
#include "array/parts.h"

#include <cupola/libraries.h>
#include <cupola/linalg.h>

static PyObject *finish_all(array_call *call, cupola_status status, int count,
                            cupola_array *const *results) {
    PyObject *tuple = status == CUPOLA_OK ? PyTuple_New(count) : ext_raise(status);
    for (int i = 0; i < count && status == CUPOLA_OK; i++) {
        PyObject *item =
            results[i] ? ext_array_wrap(ext_array_class, results[i], NULL) : Py_NewRef(Py_None);
        if (tuple && item) {
            PyTuple_SET_ITEM(tuple, i, item);
        } else {
            Py_XDECREF(item);
            Py_CLEAR(tuple);
        }
    }
    array_call_abandon(call);
    return tuple;
}

/* Opens a function whose arguments are a matrix `a` and those that `format` adds. */
#define BEGIN(format, ...)                                                           \
    array_call call;                                                                 \
    const cupola_array *a;                                                           \
    if (array_call_unpack(&call, args, nargs, kwnames, "a" format, __VA_ARGS__) < 0) \
    return array_call_abandon(&call)

EXT_FUNCTION(solve) {
    const cupola_array *b;
    BEGIN("a", &a, &b);
    return array_call_finish(&call, cupola_array_solve(a, b, &call.options, &call.result));
}

EXT_FUNCTION(inv) {
    BEGIN("", &a);
    return array_call_finish(&call, cupola_array_inv(a, &call.options, &call.result));
}

EXT_FUNCTION(det) {
    BEGIN("", &a);
    return array_call_finish(&call, cupola_array_det(a, &call.options, &call.result));
}

EXT_FUNCTION(slogdet) {
    cupola_array *out[2] = {NULL};
    BEGIN("", &a);
    return finish_all(&call, cupola_array_slogdet(a, &call.options, out, out + 1), 2, out);
}

EXT_FUNCTION(cholesky) {
    bool upper;
    BEGIN("b", &a, &upper);
    return array_call_finish(&call, cupola_array_cholesky(a, upper, &call.options, &call.result));
}

EXT_FUNCTION(qr) {
    bool complete, wants_q;
    cupola_array *out[2] = {NULL};
    BEGIN("bb", &a, &complete, &wants_q);
    return finish_all(
        &call, cupola_array_qr(a, complete, &call.options, wants_q ? out : NULL, out + 1), 2, out);
}

EXT_FUNCTION(qr_raw) {
    cupola_array *out[2] = {NULL};
    BEGIN("", &a);
    return finish_all(&call, cupola_array_qr_raw(a, &call.options, out, out + 1), 2, out);
}

EXT_FUNCTION(eigh) {
    bool upper, vectors;
    cupola_array *out[2] = {NULL};
    BEGIN("bb", &a, &upper, &vectors);
    return finish_all(
        &call, cupola_array_eigh(a, upper, &call.options, out, vectors ? out + 1 : NULL), 2, out);
}

EXT_FUNCTION(eig) {
    bool vectors;
    cupola_array *out[2] = {NULL};
    BEGIN("b", &a, &vectors);
    return finish_all(&call, cupola_array_eig(a, &call.options, out, vectors ? out + 1 : NULL), 2,
                      out);
}

EXT_FUNCTION(svd) {
    bool complete, vectors;
    cupola_array *out[3] = {NULL};
    BEGIN("bb", &a, &complete, &vectors);
    return finish_all(&call,
                      cupola_array_svd(a, complete, &call.options, vectors ? out : NULL, out + 1,
                                       vectors ? out + 2 : NULL),
                      3, out);
}

static PyObject *library_version(PyObject *Py_UNUSED(module), PyObject *name) {
    int version[3];
    const char *text = PyUnicode_AsUTF8(name);
    if (!text || ext_check(cupola_library_version(text, version)) < 0)
        return NULL;
    return Py_BuildValue("iii", version[0], version[1], version[2]);
}

#define ENTRY(name) EXT_KEYWORDS(#name, name, NULL)
static PyMethodDef functions[] = {
    ENTRY(solve),
    ENTRY(inv),
    ENTRY(det),
    ENTRY(slogdet),
    ENTRY(cholesky),
    ENTRY(qr),
    ENTRY(qr_raw),
    ENTRY(eigh),
    ENTRY(eig),
    ENTRY(svd),
    EXT_ONE_ARGUMENT("library_version", library_version, NULL),
    {NULL},
};

const ext_array_part ext_array_linalg_part = {NULL, functions};
