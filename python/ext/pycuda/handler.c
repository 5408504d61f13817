#include "pycuda/handler.h"

#include "array/array.h"
#include "runtime/allocation.h"
#include "runtime/host_bytes.h"
#include "runtime/pointer.h"
#include "runtime/stream.h"
#include "support/keywords.h"
#include "support/numbers.h"

#include <cupola/copy.h>

#include <structmember.h>

typedef struct handler_object {
    PyObject_HEAD
    PyObject *array, *memory; /* under the object's lock, as Python's own access to members is */
} handler_object;

static PyTypeObject in_type, out_type, in_out_type;

static int init(handler_object *self, PyObject *args, PyObject *kwargs) {
    static ext_signature signature = {"ArgumentHandler", {"ary"}, .required = 1};
    PyObject *array;
    if (ext_parse_tuple(&signature, args, kwargs, &array) < 0)
        return -1;
    EXT_BEGIN_LOCKED(self);
    Py_XSETREF(self->array, Py_NewRef(array));
    Py_CLEAR(self->memory);
    EXT_END_LOCKED();
    return 0;
}

static PyObject *array_of(PyObject *handler) {
    return ext_read_member(handler, &((handler_object *)handler)->array);
}

static int traverse(handler_object *self, visitproc visit, void *arg) {
    Py_VISIT(self->array);
    Py_VISIT(self->memory);
    return 0;
}

static int clear(handler_object *self) {
    Py_CLEAR(self->array);
    Py_CLEAR(self->memory);
    return 0;
}

static void dealloc(handler_object *self) {
    PyObject_GC_UnTrack(self);
    clear(self);
    Py_TYPE(self)->tp_free(self);
}

/* -1 with an exception for what is no host buffer. */
static Py_ssize_t size_of(PyObject *array) {
    if (PyArray_Check(array))
        return PyArray_NBYTES((PyArrayObject *)array);
    if (ext_array_check(array) || ext_allocation_check(array)) {
        PyErr_Format(PyExc_TypeError, "a %s is on the device already: pass it without In or Out",
                     Py_TYPE(array)->tp_name);
        return -1;
    }
    ext_host_bytes bytes;
    if (ext_host_bytes_open_native(&bytes, array, false) < 0)
        return -1;
    ext_host_bytes_discard(&bytes);
    return (Py_ssize_t)bytes.size;
}

static PyObject *get_device_alloc(handler_object *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *memory = ext_read_member(self, &self->memory);
    if (!ext_absent(memory))
        return memory;
    Py_XDECREF(memory);
    PyObject *array = array_of((PyObject *)self);
    if (!array)
        return ext_uninitialized(self);
    Py_ssize_t bytes = size_of(array);
    Py_DECREF(array);
    if (bytes < 0)
        return NULL;
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(cupola_buffer_allocate(NULL, (uint64_t)bytes, &buffer));
    PyObject *made = ext_allocation_adopt(&ext_allocation_type, buffer);
    if (!made)
        return NULL;
    /* Another thread may have come first, and have uploaded to its memory. */
    EXT_BEGIN_LOCKED(self);
    if (ext_absent(self->memory))
        Py_XSETREF(self->memory, Py_NewRef(made));
    memory = Py_NewRef(self->memory);
    EXT_END_LOCKED();
    Py_DECREF(made);
    return memory;
}

/* The library's own classes cannot be changed, so their methods need no lookup. */
static bool is_built_in(PyObject *handler) {
    return !PyType_HasFeature(Py_TYPE(handler), Py_TPFLAGS_HEAPTYPE);
}

static PyObject *memory_of(PyObject *handler) {
    return is_built_in(handler) ? get_device_alloc((handler_object *)handler, NULL)
                                : PyObject_CallMethod(handler, "get_device_alloc", NULL);
}

static cupola_status copy(cupola_pointer device, const ext_host_bytes *host, bool download,
                          cupola_stream *stream) {
    if (download)
        return stream ? cupola_copy_to_host_async(host->data, device, host->size, stream)
                      : cupola_copy_to_host(host->data, device, host->size, NULL);
    return stream ? cupola_copy_to_device_async(device, host->data, host->size, stream)
                  : cupola_copy_to_device(device, host->data, host->size, NULL);
}

static PyObject *transfer(PyObject *handler, PyObject *given_stream, bool download) {
    PyObject *memory = memory_of(handler), *result = NULL;
    if (!memory)
        return NULL;
    PyObject *array =
        is_built_in(handler) ? array_of(handler) : PyObject_GetAttrString(handler, "array");
    cupola_stream *stream;
    cupola_pointer device;
    ext_host_bytes host;
    if (!array && !PyErr_Occurred())
        ext_uninitialized(handler);
    if (array && ext_to_stream(given_stream, &stream) == 0 &&
        ext_to_pointer(memory, "dev_alloc", &device) == 0 &&
        ext_host_bytes_open_native(&host, array, download) == 0)
        result = ext_host_bytes_close(&host, copy(device, &host, download, stream));
    Py_XDECREF(array);
    Py_DECREF(memory);
    return result;
}

/* The stream of a call of pre_call or post_call, borrowed. */
static PyObject *read_stream(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static ext_signature signature = {"pre_call or post_call", {"stream"}, .required = 1};
    PyObject *stream;
    return ext_parse(&signature, args, nargs, kwnames, &stream) < 0 ? NULL : stream;
}

static PyObject *do_nothing(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t nargs,
                            PyObject *kwnames) {
    return read_stream(args, nargs, kwnames) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *upload(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames) {
    PyObject *stream = read_stream(args, nargs, kwnames);
    return stream ? transfer(self, stream, false) : NULL;
}

static PyObject *download(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames) {
    PyObject *stream = read_stream(args, nargs, kwnames);
    return stream ? transfer(self, stream, true) : NULL;
}

static int discard(PyObject *result) {
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int pre_call(PyObject *handler, PyObject *stream) {
    if (!is_built_in(handler))
        return discard(PyObject_CallMethod(handler, "pre_call", "(O)", stream));
    return PyObject_TypeCheck(handler, &in_type) ? discard(transfer(handler, stream, false)) : 0;
}

int ext_handler_begin(PyObject *handler, PyObject *stream, ext_call *call, int index,
                      cupola_argument *argument) {
    if (pre_call(handler, stream) < 0)
        return -1;
    PyObject *memory = memory_of(handler);
    if (ext_call_keep(call, memory) < 0 || ext_call_argument(call, index, memory, argument) < 0)
        return -1;
    /* The elements of the host array are what the kernel will see. */
    PyObject *array = array_of(handler);
    if (argument->dtype == CUPOLA_NO_DTYPE && array && PyArray_Check(array))
        argument->dtype = ext_call_elements(call, index, (PyArrayObject *)array);
    Py_XDECREF(array);
    return 0;
}

static int post_call(PyObject *handler, PyObject *stream) {
    if (is_built_in(handler))
        return PyObject_TypeCheck(handler, &out_type) ? discard(transfer(handler, stream, true))
                                                      : 0;
    if (!PyObject_HasAttrString(handler, "post_call"))
        return 0;
    /* With no stream, a post_call may count on the kernel having ended. */
    if (stream == Py_None)
        EXT_TRY(cupola_stream_synchronize(NULL));
    return discard(PyObject_CallMethod(handler, "post_call", "(O)", stream));
}

int ext_handlers_finish(PyObject *const *args, Py_ssize_t count, PyObject *stream) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (ext_handler_check(args[i]) && post_call(args[i], stream) < 0)
            return -1;
    return 0;
}

PyTypeObject ext_handler_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pycuda.driver.ArgumentHandler",
    .tp_doc = "ArgumentHandler(ary)\n--\n\n"
              "A host array that stands in for device memory during a launch. A call runs "
              "pre_call(stream), passes get_device_alloc(), then runs any post_call(stream).",
    .tp_basicsize = sizeof(handler_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)init,
    .tp_traverse = (traverseproc)traverse,
    .tp_clear = (inquiry)clear,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_NO_ARGUMENTS("get_device_alloc", get_device_alloc,
                             "Return device memory of the array's size, which is allocated once."),
            EXT_KEYWORDS("pre_call", do_nothing,
                         "pre_call($self, stream)\n--\n\nDo what must come before the launch."),
            {0},
        },
    .tp_members =
        (PyMemberDef[]){
            {"array", T_OBJECT_EX, offsetof(handler_object, array)},
            {"dev_alloc", T_OBJECT, offsetof(handler_object, memory)},
            {0},
        },
};

static PyTypeObject in_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pycuda.driver.In",
    .tp_doc = "In(ary)\n--\n\nCopies a host array to the device before the kernel runs.",
    .tp_base = &ext_handler_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_methods = (PyMethodDef[]){EXT_KEYWORDS("pre_call", upload,
                                               "pre_call($self, stream)\n--\n\nUpload the array."),
                                  {0}},
};

static PyTypeObject out_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pycuda.driver.Out",
    .tp_doc = "Out(ary)\n--\n\nFills a host array from the device after the kernel has run.",
    .tp_base = &ext_handler_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_methods =
        (PyMethodDef[]){EXT_KEYWORDS("post_call", download,
                                     "post_call($self, stream)\n--\n\nDownload the array."),
                        {0}},
};

static PyTypeObject in_out_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pycuda.driver.InOut",
    .tp_doc =
        "InOut(ary)\n--\n\nCopies a host array to the device before the kernel, and back after.",
    .tp_base = &in_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
};

int ext_handler_register(PyObject *module) {
    if (ext_add(module, &ext_handler_type, NULL) < 0 || ext_add(module, &in_type, NULL) < 0 ||
        ext_add(module, &out_type, NULL) < 0)
        return -1;
    in_out_type.tp_bases = PyTuple_Pack(2, &in_type, &out_type);
    return in_out_type.tp_bases ? ext_add(module, &in_out_type, NULL) : -1;
}
