#include "host_bytes.h"

#include "array/array.h"

static int open_array(ext_host_bytes *bytes, PyArrayObject *array, bool writable) {
    if (PyDataType_REFCHK(PyArray_DESCR(array))) {
        PyErr_SetString(PyExc_TypeError, "an array of Python objects cannot be copied as bytes");
        return -1;
    }
    if (writable && PyArray_FailUnlessWriteable(array, "the destination") < 0)
        return -1;
    int needs = NPY_ARRAY_C_CONTIGUOUS | (writable ? NPY_ARRAY_WRITEBACKIFCOPY : 0);
    bytes->array =
        (PyArrayObject *)(PyArray_ISONESEGMENT(array) ? Py_NewRef(array)
                                                      : PyArray_FromArray(array, NULL, needs));
    if (!bytes->array)
        return -1;
    bytes->data = PyArray_DATA(bytes->array);
    bytes->size = (uint64_t)PyArray_NBYTES(bytes->array);
    return 0;
}

int ext_host_bytes_open(ext_host_bytes *bytes, PyObject *object, bool writable) {
    bytes->array = NULL;
    bytes->view.obj = NULL;
    if (PyArray_Check(object))
        return open_array(bytes, (PyArrayObject *)object, writable);
    if (!PyObject_CheckBuffer(object) || ext_array_check(object)) {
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
