/* Handles that other processes can open. Memory at the start of its allocation has CUDA's own 64
 * bytes, which other libraries understand; any other has its offset appended. */
#include "runtime/allocation.h"
#include "runtime/pointer.h"
#include "runtime/stream.h"

#include <cupola/ipc.h>

/* Reads `(class, handle)`, where the handle is either `least` or `most` bytes long. */
static PyTypeObject *read_handle(PyObject *args, void *handle, Py_ssize_t least, Py_ssize_t most) {
    PyTypeObject *type;
    Py_buffer given;
    if (!PyArg_ParseTuple(args, "O!y*", &PyType_Type, &type, &given))
        return NULL;
    Py_ssize_t bytes = given.len;
    if (bytes == least || bytes == most)
        memcpy(handle, given.buf, (size_t)bytes);
    PyBuffer_Release(&given);
    if (bytes == least || bytes == most)
        return type;
    ext_fail(CUPOLA_ERROR_VALUE, "an IPC handle has %zd bytes, not %zd", least, bytes);
    return NULL;
}

static PyObject *export_memory(PyObject *Py_UNUSED(module), PyObject *object) {
    cupola_pointer pointer;
    cupola_ipc_memory handle;
    if (ext_to_pointer(object, "the memory", &pointer) < 0)
        return NULL;
    EXT_TRY_OBJECT(cupola_ipc_export_memory(pointer, &handle));
    return PyBytes_FromStringAndSize((const char *)&handle,
                                     handle.offset ? sizeof handle : sizeof handle.allocation);
}

static PyObject *open_memory(PyObject *Py_UNUSED(module), PyObject *args) {
    cupola_ipc_memory handle = {0};
    PyTypeObject *type = read_handle(args, &handle, sizeof handle.allocation, sizeof handle);
    if (!type)
        return NULL;
    if (!PyType_IsSubtype(type, &ext_allocation_type))
        return PyErr_Format(PyExc_TypeError, "%s is no DeviceAllocation class", type->tp_name);
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(cupola_ipc_open_memory(&handle, &buffer));
    return ext_allocation_adopt(type, buffer);
}

static PyObject *export_event(PyObject *Py_UNUSED(module), PyObject *object) {
    cupola_event *event = ext_to_event(object);
    cupola_ipc_event handle;
    if (!event)
        return NULL;
    EXT_TRY_OBJECT(cupola_ipc_export_event(event, &handle));
    return PyBytes_FromStringAndSize((const char *)&handle, sizeof handle);
}

static PyObject *open_event(PyObject *Py_UNUSED(module), PyObject *args) {
    cupola_ipc_event handle;
    PyTypeObject *type = read_handle(args, &handle, sizeof handle, sizeof handle);
    if (!type)
        return NULL;
    cupola_event *event;
    EXT_TRY_OBJECT(cupola_ipc_open_event(&handle, &event));
    return ext_event_adopt(type, event);
}

int ext_ipc_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_ONE_ARGUMENT("ipc_export_memory", export_memory, NULL),
        EXT_TUPLE("ipc_open_memory", open_memory, NULL),
        EXT_ONE_ARGUMENT("ipc_export_event", export_event, NULL),
        EXT_TUPLE("ipc_open_event", open_event, NULL),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
