#include "runtime/pointer.h"

#include "runtime/allocation.h"
#include "runtime/host_memory.h"
#include "support/numbers.h"

#include <cupola/stream.h>

ext_array_protocol ext_device_array;

int ext_pointer_address(cupola_pointer pointer, uint64_t *address) {
    *address = 0;
    if (pointer.buffer)
        EXT_TRY(cupola_buffer_address(pointer.buffer, address));
    *address += pointer.offset;
    return 0;
}

void ext_release_owner(void *owner) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF((PyObject *)owner);
    PyGILState_Release(gil);
}

static int read_own_array(PyObject *object, ext_memory *memory) {
    const cupola_array *array = ext_device_array.get(object);
    if (!array)
        return -1;
    *memory = (ext_memory){ext_pointer_of_array(array), cupola_array_dtype(array),
                           !cupola_array_is_contiguous(array, CUPOLA_ORDER_KEEP)};
    return 1;
}

static int read_address(PyObject *object, const char *what, uint64_t *address) {
    PyObject *number = PyIndex_Check(object) ? PyNumber_Index(object) : PyNumber_Long(object);
    if (!number)
        return -1;
    *address = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        ext_fail(CUPOLA_ERROR_VALUE, "%s is %S, which is no address", what, number);
    Py_DECREF(number);
    return PyErr_Occurred() ? -1 : 0;
}

/* Returns 1 with a new reference, or 0 if there is no such attribute, or -1. */
static int find_attribute(PyObject *object, const char *name, PyObject **value) {
    *value = PyObject_GetAttrString(object, name);
    if (*value)
        return 1;
    if (!PyErr_ExceptionMatches(PyExc_AttributeError))
        return -1;
    PyErr_Clear();
    return 0;
}

static int wait_for_producer(unsigned long long handle, cupola_stream *stream) {
    cupola_stream *producer;
    EXT_TRY(cupola_stream_wrap((void *)(uintptr_t)handle, &producer));
    cupola_status status = cupola_stream_wait_stream(stream, producer);
    cupola_stream_release(producer);
    return ext_check(status);
}

/* Takes over `interface`. */
static int read_interface(PyObject *interface, cupola_stream *stream, ext_memory *memory) {
    static PyObject *summarize;
    PyObject *summary = NULL;
    if (ext_import(&summarize, "cupola._foreign", "summarize_interface"))
        summary = PyObject_CallOneArg(summarize, interface);
    Py_DECREF(interface);
    unsigned long long address, producer;
    PyArray_Descr *descr;
    int has_gaps, result = -1;
    if (summary && PyArg_ParseTuple(summary, "KO!pK", &address, &PyArrayDescr_Type, &descr,
                                    &has_gaps, &producer)) {
        *memory = (ext_memory){{NULL, address},
                               ext_numeric_dtype(descr),
                               has_gaps,
                               .is_swapped = ext_is_swapped(descr)};
        if (descr->type_num == NPY_VOID)
            memory->record = cupola_dtype_opaque(PyDataType_ELSIZE(descr));
        result = producer && wait_for_producer(producer, stream) < 0 ? -1 : 1;
    }
    Py_XDECREF(summary);
    return result;
}

/* Takes over `gpudata`. It may be the only owner of its buffer, so only the address is kept. */
static int read_gpudata(PyObject *gpudata, ext_memory *memory) {
    cupola_pointer pointer;
    int result = -1;
    if (Py_EnterRecursiveCall(" while following .gpudata") == 0) {
        if (ext_to_pointer(gpudata, "gpudata", &pointer) == 0 &&
            ext_pointer_address(pointer, &memory->pointer.offset) == 0)
            result = 1;
        Py_LeaveRecursiveCall();
    }
    Py_DECREF(gpudata);
    return result;
}

int ext_find_memory(PyObject *object, cupola_stream *stream, ext_memory *memory) {
    if (!Py_IS_TYPE(object, &ext_allocation_type) &&
        PyObject_TypeCheck(object, ext_device_array.type))
        return read_own_array(object, memory);
    *memory = (ext_memory){0};
    if (ext_allocation_check(object)) {
        memory->pointer = ((ext_allocation *)object)->pointer;
        return 1;
    }
    if (PyLong_CheckExact(object) || PyArray_IsScalar(object, Generic))
        return 0;
    int found = ext_find_host_memory(object, memory);
    if (found || PyArray_CheckExact(object))
        return found;
    PyObject *attribute;
    found = find_attribute(object, "__cuda_array_interface__", &attribute);
    if (found)
        return found < 0 ? -1 : read_interface(attribute, stream, memory);
    found = find_attribute(object, "gpudata", &attribute);
    return found <= 0 ? found : read_gpudata(attribute, memory);
}

bool ext_is_address(PyObject *object) {
    if (PyArray_Check(object) || PyBool_Check(object))
        return false;
    if (PyIndex_Check(object))
        return true;
    const PyNumberMethods *number = Py_TYPE(object)->tp_as_number;
    return number && number->nb_int && !number->nb_float;
}

int ext_to_pointer(PyObject *object, const char *what, cupola_pointer *pointer) {
    ext_memory memory;
    int found = ext_find_memory(object, NULL, &memory);
    if (found < 0)
        return -1;
    *pointer = memory.pointer;
    if (found)
        return 0;
    if (ext_is_address(object))
        return read_address(object, what, &pointer->offset);
    PyErr_Format(PyExc_TypeError,
                 "%s must be device memory (an allocation, an array or an integer address), but a "
                 "%s is no address",
                 what, Py_TYPE(object)->tp_name);
    return -1;
}

int ext_to_buffer(PyObject *object, const char *what, int64_t low, int64_t high,
                  cupola_buffer **buffer, int64_t *offset) {
    cupola_pointer pointer;
    if (ext_to_pointer(object, what, &pointer) < 0)
        return -1;
    *buffer = pointer.buffer ? cupola_buffer_retain(pointer.buffer) : NULL;
    *offset = pointer.buffer ? (int64_t)pointer.offset : -low;
    if (pointer.buffer || high == low)
        return 0;
    PyObject *owner = PyLong_CheckExact(object) ? NULL : Py_NewRef(object);
    cupola_status status =
        cupola_buffer_wrap(pointer.offset + (uint64_t)low, (uint64_t)high - (uint64_t)low, 0,
                           owner ? ext_release_owner : NULL, owner, buffer);
    if (status != CUPOLA_OK)
        Py_XDECREF(owner);
    return ext_check(status);
}
