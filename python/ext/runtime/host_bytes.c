#include "runtime/host_bytes.h"

#include "runtime/pointer.h"
#include "support/numbers.h"

/* Takes over `descr`, which may be NULL for the array's own. */
static PyArrayObject *without_gaps(PyArrayObject *array, PyArray_Descr *descr, int flags) {
    if (!descr && PyArray_ISONESEGMENT(array))
        return (PyArrayObject *)Py_NewRef(array);
    flags |= PyArray_ISFORTRAN(array) ? NPY_ARRAY_F_CONTIGUOUS : NPY_ARRAY_C_CONTIGUOUS;
    return (PyArrayObject *)PyArray_FromArray(array, descr, flags);
}

PyArrayObject *ext_native_array(PyArrayObject *array, int flags) {
    if (!ext_is_swapped(PyArray_DESCR(array)))
        return without_gaps(array, NULL, flags);
    PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    return native ? without_gaps(array, native, flags) : NULL;
}

bool ext_is_swapped_buffer(PyObject *object) {
    if (PyArray_IsScalar(object, Void))
        return ext_is_swapped((PyArray_Descr *)((PyVoidScalarObject *)object)->descr);
    Py_buffer view;
    if (!PyMemoryView_Check(object))
        return false;
    /* The caller's own request fails too, and reports why. */
    if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    bool is_swapped = strpbrk(view.format, ">!") != NULL;
    PyBuffer_Release(&view);
    return is_swapped;
}

static int warn_if_swapped(PyArrayObject *array) {
    if (!ext_is_swapped(PyArray_DESCR(array)))
        return 0;
    return ext_warn("the host array's byte order is not the device's, and this copy moves bytes "
                    "as they are; use a.astype(a.dtype.newbyteorder('=')) for the values, or "
                    "a.view(numpy.uint8) if the bytes are meant");
}

static int open_array(ext_host_bytes *bytes, PyArrayObject *array, bool writable, bool native) {
    if (PyDataType_REFCHK(PyArray_DESCR(array))) {
        PyErr_SetString(PyExc_TypeError, "an array of Python objects cannot be copied as bytes");
        return -1;
    }
    if (writable && PyArray_FailUnlessWriteable(array, "the destination") < 0)
        return -1;
    if (!native && warn_if_swapped(array) < 0)
        return -1;
    int flags = writable ? NPY_ARRAY_WRITEBACKIFCOPY : 0;
    bytes->array = native ? ext_native_array(array, flags) : without_gaps(array, NULL, flags);
    if (!bytes->array)
        return -1;
    bytes->data = PyArray_DATA(bytes->array);
    bytes->size = (uint64_t)PyArray_NBYTES(bytes->array);
    return 0;
}

static int open_object(ext_host_bytes *bytes, PyObject *object, bool writable, bool native) {
    bytes->array = NULL;
    bytes->view.obj = NULL;
    if (PyArray_Check(object))
        return open_array(bytes, (PyArrayObject *)object, writable, native);
    if (ext_is_swapped_buffer(object)) {
        PyObject *array = PyArray_FROM_O(object);
        int result = array ? open_array(bytes, (PyArrayObject *)array, writable, native) : -1;
        Py_XDECREF(array);
        return result;
    }
    if (!PyObject_CheckBuffer(object) || PyObject_TypeCheck(object, ext_device_array.type)) {
        PyErr_Format(PyExc_TypeError,
                     "the host side of a copy must be a NumPy array or another buffer, not %s "
                     "(the destination comes first)",
                     Py_TYPE(object)->tp_name);
        return -1;
    }
    int flags = PyBUF_ANY_CONTIGUOUS | (writable ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(object, &bytes->view, flags) < 0)
        return -1;
    bytes->data = bytes->view.buf;
    bytes->size = (uint64_t)bytes->view.len;
    return 0;
}

int ext_host_bytes_open(ext_host_bytes *bytes, PyObject *object, bool writable) {
    return open_object(bytes, object, writable, false);
}

int ext_host_bytes_open_native(ext_host_bytes *bytes, PyObject *object, bool writable) {
    return open_object(bytes, object, writable, true);
}

void ext_host_bytes_discard(ext_host_bytes *bytes) {
    if (bytes->array)
        PyArray_DiscardWritebackIfCopy(bytes->array);
    Py_CLEAR(bytes->array);
    if (bytes->view.obj)
        PyBuffer_Release(&bytes->view);
}

PyObject *ext_host_bytes_close(ext_host_bytes *bytes, cupola_status status) {
    int result = ext_check(status);
    if (result == 0 && bytes->array)
        result = PyArray_ResolveWritebackIfCopy(bytes->array);
    ext_host_bytes_discard(bytes);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}
