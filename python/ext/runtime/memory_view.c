/* Device addresses in the buffer protocol, for libraries that take them that way. */
#include "runtime/pointer.h"
#include "support/numbers.h"

#include <cupola/profile.h>

typedef struct window {
    PyObject_HEAD
    PyObject *owner;
    uint64_t address;
    Py_ssize_t bytes;
    bool read_only;
} window;

static void dealloc(window *self) {
    Py_DECREF(self->owner);
    PyObject_Free(self);
}

static int get_buffer(window *self, Py_buffer *view, int flags) {
    return PyBuffer_FillInfo(view, (PyObject *)self, (void *)(uintptr_t)self->address, self->bytes,
                             self->read_only, flags);
}

static PyTypeObject window_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.DeviceWindow",
    .tp_basicsize = sizeof(window),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)get_buffer},
};

/* UINT64_MAX for an address that the driver does not know. */
static int bytes_after(cupola_pointer pointer, uint64_t *bytes) {
    if (pointer.buffer) {
        *bytes = cupola_buffer_size(pointer.buffer) - pointer.offset;
        return 0;
    }
    cupola_address_info info = {.size = sizeof info};
    EXT_TRY(cupola_address_describe(pointer.offset, &info));
    *bytes = info.bytes ? info.base + info.bytes - pointer.offset : pointer.offset ? UINT64_MAX : 0;
    return 0;
}

PyObject *ext_memory_view(PyObject *owner, PyObject *size, PyObject *offset, bool read_only) {
    int64_t bytes, start = 0;
    cupola_pointer pointer;
    uint64_t available, address;
    if (ext_to_size(size, "size", &bytes) < 0 || ext_to_size(offset, "offset", &start) < 0 ||
        ext_to_pointer(owner, "the memory", &pointer) < 0 || bytes_after(pointer, &available) < 0)
        return NULL;
    if ((uint64_t)bytes + (uint64_t)start > available)
        return ext_fail(CUPOLA_ERROR_VALUE,
                        "%lld bytes at offset %lld run past the end of an allocation of %llu bytes",
                        (long long)bytes, (long long)start, (unsigned long long)available);
    if (ext_pointer_address(pointer, &address) < 0)
        return NULL;
    window *exporter = PyObject_New(window, &window_type);
    if (!exporter)
        return NULL;
    exporter->owner = Py_NewRef(owner);
    exporter->address = address + (uint64_t)start;
    exporter->bytes = bytes;
    exporter->read_only = read_only;
    if (!read_only)
        cupola_check_note_write(exporter->address, (uint64_t)bytes);
    PyObject *view = PyMemoryView_FromObject((PyObject *)exporter);
    Py_DECREF(exporter);
    return view;
}

static PyObject *memory_view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *owner, *size, *offset;
    int read_only = false;
    if (!PyArg_ParseTuple(args, "OOO|p", &owner, &size, &offset, &read_only))
        return NULL;
    return ext_memory_view(owner, size, offset, read_only);
}

static PyObject *describe_address(PyObject *Py_UNUSED(module), PyObject *object) {
    cupola_pointer pointer;
    uint64_t address;
    if (ext_to_pointer(object, "the address", &pointer) < 0 ||
        ext_pointer_address(pointer, &address) < 0)
        return NULL;
    cupola_address_info info = {.size = sizeof info};
    EXT_TRY_OBJECT(cupola_address_describe(address, &info));
    if (info.kind == CUPOLA_MEMORY_UNKNOWN)
        return ext_fail(CUPOLA_ERROR_VALUE, "%p lies in no device, pinned or managed memory",
                        (void *)(uintptr_t)address);
    return Py_BuildValue("KKK", (unsigned long long)info.base, (unsigned long long)info.bytes,
                         (unsigned long long)info.device_address);
}

int ext_memory_view_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_TUPLE("memory_view", memory_view, NULL),
        EXT_ONE_ARGUMENT("describe_address", describe_address, NULL),
        {0},
    };
    return PyType_Ready(&window_type) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
