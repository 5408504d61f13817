/* pycuda.driver's copies and fills of linear memory. */
#include "runtime/context.h"
#include "runtime/host_bytes.h"
#include "runtime/pointer.h"
#include "runtime/stream.h"
#include "support/keywords.h"
#include "support/numbers.h"

#include <cupola/copy.h>

/* Every function has a plain form, and an asynchronous one that takes a stream after the rest. */
typedef PyObject *copy_function(PyObject **given, cupola_stream *stream, bool async, unsigned size);

static PyObject *to_device(PyObject **given, cupola_stream *stream, bool async,
                           unsigned Py_UNUSED(size)) {
    cupola_pointer to;
    ext_host_bytes from;
    if (ext_to_pointer(given[0], "dest", &to) < 0 || ext_host_bytes_open(&from, given[1], false))
        return NULL;
    return ext_host_bytes_close(&from,
                                (async ? cupola_copy_to_device_async
                                       : cupola_copy_to_device)(to, from.data, from.size, stream));
}

static PyObject *to_host(PyObject **given, cupola_stream *stream, bool async,
                         unsigned Py_UNUSED(size)) {
    cupola_pointer from;
    ext_host_bytes to;
    if (ext_to_pointer(given[1], "src", &from) < 0 || ext_host_bytes_open(&to, given[0], true) < 0)
        return NULL;
    return ext_host_bytes_close(&to, (async ? cupola_copy_to_host_async
                                            : cupola_copy_to_host)(to.data, from, to.size, stream));
}

/* Only the peer functions fill the two entries for contexts. */
static PyObject *on_device(PyObject **given, cupola_stream *stream, bool Py_UNUSED(async),
                           unsigned Py_UNUSED(size)) {
    cupola_pointer to, from;
    cupola_context *to_context, *from_context;
    int64_t bytes;
    if (ext_to_pointer(given[0], "dest", &to) < 0 || ext_to_pointer(given[1], "src", &from) < 0 ||
        ext_to_size(given[2], "size", &bytes) < 0 || ext_to_context(given[3], &to_context) < 0 ||
        ext_to_context(given[4], &from_context) < 0)
        return NULL;
    return ext_none_or_raise(
        to_context || from_context
            ? cupola_copy_peer(to, to_context, from, from_context, (uint64_t)bytes, stream)
            : cupola_copy_on_device(to, from, (uint64_t)bytes, stream));
}

/* Takes the element as a signed or an unsigned number. */
static int read_element(PyObject *object, unsigned size, uint32_t *element) {
    int64_t value, range = (int64_t)1 << (8 * size);
    if (ext_to_int64(object, "data", &value) < 0)
        return -1;
    if (value < -range / 2 || value >= range) {
        PyErr_Format(PyExc_OverflowError, "data is %S, which does not fit %u bits", object,
                     8 * size);
        return -1;
    }
    *element = (uint32_t)(value & (range - 1));
    return 0;
}

static PyObject *fill(PyObject **given, cupola_stream *stream, bool Py_UNUSED(async),
                      unsigned size) {
    cupola_pointer to;
    uint32_t element;
    int64_t count;
    if (ext_to_pointer(given[0], "dest", &to) < 0 || read_element(given[1], size, &element) < 0 ||
        ext_to_size(given[2], "count", &count) < 0)
        return NULL;
    return ext_none_or_raise(cupola_memset(to, element, size, (uint64_t)count, stream));
}

static PyObject *fill_rows(PyObject **given, cupola_stream *stream, bool Py_UNUSED(async),
                           unsigned size) {
    cupola_pointer to;
    uint32_t element;
    int64_t pitch, width, height;
    if (ext_to_pointer(given[0], "dest", &to) < 0 || ext_to_size(given[1], "pitch", &pitch) < 0 ||
        read_element(given[2], size, &element) < 0 || ext_to_size(given[3], "width", &width) < 0 ||
        ext_to_size(given[4], "height", &height) < 0)
        return NULL;
    return ext_none_or_raise(cupola_memset_rows(to, (uint64_t)pitch, element, size, (uint64_t)width,
                                                (uint64_t)height, stream));
}

static inline PyObject *call(ext_signature *signature, copy_function *function, bool async,
                             unsigned size, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    PyObject *given[6] = {0};
    cupola_stream *stream = NULL;
    if (ext_parse(signature, args, nargs, kwnames, given) < 0)
        return NULL;
    if (async) {
        if (ext_to_stream(given[signature->count - 1], &stream) < 0)
            return NULL;
        given[signature->count - 1] = NULL;
    }
    return function(given, stream, async, size);
}

/* X(name, function, element size, required arguments, summary, argument names...) */
#define COPIES(X)                                                                           \
    X(memcpy_htod, to_device, 0, 2, "Copy a buffer to the device.", "dest", "src")          \
    X(memcpy_dtoh, to_host, 0, 2, "Fill a buffer from the device.", "dest", "src")          \
    X(memcpy_dtod, on_device, 0, 3, "Copy bytes within the device.", "dest", "src", "size") \
    X(memcpy_peer, on_device, 0, 3, "Copy bytes between contexts.", "dest", "src", "size",  \
      "dest_context", "src_context")                                                        \
    FILLS(X, 8)                                                                             \
    FILLS(X, 16)                                                                            \
    FILLS(X, 32)
#define FILLS(X, bits)                                                                         \
    X(memset_d##bits, fill, (bits) / 8, 3, "Set `count` elements.", "dest", "data", "count")   \
    X(memset_d2d##bits, fill_rows, (bits) / 8, 5, "Set `width` elements in each row.", "dest", \
      "pitch", "data", "width", "height")

#define DEFINE_FORM(name, function, async, size, count, ...)                                    \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs, \
                          PyObject *kwnames) {                                                  \
        static ext_signature signature = {#name, {__VA_ARGS__}, .required = (count)};           \
        return call(&signature, function, async, size, args, nargs, kwnames);                   \
    }
#define DEFINE(name, function, size, count, summary, ...)        \
    DEFINE_FORM(name, function, false, size, count, __VA_ARGS__) \
    DEFINE_FORM(name##_async, function, true, size, count, __VA_ARGS__, "stream")
COPIES(DEFINE)

int ext_copy_register(PyObject *module) {
#define ENTRIES(name, function, size, count, summary, ...) \
    EXT_KEYWORDS(#name, name, summary),                    \
        EXT_KEYWORDS(#name "_async", name##_async, summary " Takes its turn on `stream`."),
    static PyMethodDef functions[] = {COPIES(ENTRIES){0}};
    return PyModule_AddFunctions(module, functions);
}
