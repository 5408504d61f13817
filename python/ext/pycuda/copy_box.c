/* Copies of up to three dimensions between any kinds of memory. */
#include "runtime/context.h"
#include "runtime/host_bytes.h"
#include "runtime/pointer.h"
#include "runtime/stream.h"
#include "runtime/texture.h"
#include "support/numbers.h"

#include <cupola/copy.h>

/* The values of CUmemorytype. */
enum { HOST = 1, DEVICE, ARRAY, UNIFIED };

/* A converter for PyArg_ParseTuple. */
static int to_extent(PyObject *object, void *extent) {
    return ext_to_size(object, "a position or size in a copy", extent) == 0;
}

static int read_memory(int type, PyObject *memory, bool writable, cupola_box_side *side,
                       ext_host_bytes *host) {
    if (type == ARRAY)
        return ext_to_cuda_array(memory, &side->array);
    if (type == DEVICE || (type == UNIFIED && !PyObject_CheckBuffer(memory)))
        return ext_to_pointer(memory, "the device side of a copy", &side->device);
    if (PyArray_Check(memory) && !PyArray_ISONESEGMENT((PyArrayObject *)memory)) {
        ext_fail(CUPOLA_ERROR_VALUE, "the host side of a copy must be contiguous; pass the whole "
                                     "array, and select with the pitch and the offsets");
        return -1;
    }
    if (ext_host_bytes_open(host, memory, writable) < 0)
        return -1;
    if (host->size == 0) {
        ext_fail(CUPOLA_ERROR_VALUE, "the host side of a copy is empty");
        return -1;
    }
    side->unified = type == UNIFIED;
    side->host_bytes = host->size;
    if (side->unified)
        side->device.offset = (uintptr_t)host->data;
    else
        side->host = host->data;
    return 0;
}

static int read_side(PyObject *fields, bool writable, cupola_box_side *side, ext_host_bytes *host) {
    int type;
    PyObject *memory, *context;
    if (!PyArg_ParseTuple(fields, "iOO&O&O&O&O&O", &type, &memory, to_extent, &side->x_bytes,
                          to_extent, &side->y, to_extent, &side->z, to_extent, &side->pitch,
                          to_extent, &side->height, &context) ||
        ext_to_context(context, &side->context) < 0)
        return -1;
    return read_memory(type, memory, writable, side, host);
}

static PyObject *copy_box(PyObject *Py_UNUSED(module), PyObject *args) {
    cupola_box box = {.size = sizeof box};
    PyObject *to, *from, *given_stream, *result = NULL;
    cupola_stream *stream;
    int async;
    if (!PyArg_ParseTuple(args, "O!O!(O&O&O&)Op", &PyTuple_Type, &to, &PyTuple_Type, &from,
                          to_extent, &box.width_bytes, to_extent, &box.height, to_extent,
                          &box.depth, &given_stream, &async) ||
        ext_to_stream(given_stream, &stream) < 0)
        return NULL;
    if (!box.width_bytes || !box.height || !box.depth)
        Py_RETURN_NONE;
    box.async = async;
    ext_host_bytes to_host = {0}, from_host = {0};
    if (read_side(to, true, &box.to, &to_host) == 0 &&
        read_side(from, false, &box.from, &from_host) == 0)
        result = ext_none_or_raise(cupola_copy_box(&box, stream));
    ext_host_bytes_discard(&to_host);
    ext_host_bytes_discard(&from_host);
    return result;
}

int ext_copy_box_register(PyObject *module) {
    static PyMethodDef functions[] = {EXT_TUPLE("copy_box", copy_box, NULL), {0}};
    return PyModule_AddFunctions(module, functions);
}
