/* The host side of a raw copy: the bytes of a NumPy array, or of any other Python buffer. */
#ifndef EXT_RUNTIME_HOST_BYTES_H
#define EXT_RUNTIME_HOST_BYTES_H

#include "support/ext.h"

typedef struct ext_host_bytes {
    void *data;
    uint64_t size;
    PyArrayObject *array; /* the array, or a contiguous stand-in for it */
    Py_buffer view;       /* of anything else */
} ext_host_bytes;

/* A contiguous array is taken as it lies in memory, and one with gaps in C order. Swapped bytes
 * stay so, with a warning, since a program may be moving them on purpose. */
int ext_host_bytes_open(ext_host_bytes *bytes, PyObject *object, bool writable);
/* The same for elements that a kernel will use: their bytes are in the device's order. */
int ext_host_bytes_open_native(ext_host_bytes *bytes, PyObject *object, bool writable);
/* Whether `object` is a NumPy record or a memoryview whose bytes are swapped. */
bool ext_is_swapped_buffer(PyObject *object);
/* A new reference to `array` or, if it has gaps or swapped bytes, to a copy that has neither. */
PyArrayObject *ext_native_array(PyArrayObject *array, int flags);
/* Passes on what was written to a stand-in, if `status` is success, and else raises for it. */
PyObject *ext_host_bytes_close(ext_host_bytes *bytes, cupola_status status);
/* Lets go without either. Takes zeroed memory too. */
void ext_host_bytes_discard(ext_host_bytes *bytes);

#endif
