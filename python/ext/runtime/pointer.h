/* Whatever Python programs pass as an address on the device. */
#ifndef EXT_RUNTIME_POINTER_H
#define EXT_RUNTIME_POINTER_H

#include "support/ext.h"

#include <cupola/array.h>
#include <cupola/buffer.h>

typedef struct ext_memory {
    cupola_pointer pointer; /* its buffer is borrowed from the object */
    cupola_dtype dtype;     /* of the elements, where the object is an array */
    bool has_gaps;          /* an array that is contiguous in neither order */
    /* Only for another library's array. */
    cupola_dtype record; /* opaque, if the elements are records */
    bool is_swapped;
} ext_memory;

/* An array stands for an address, yet arrays are built on this folder: the memory of one may be
 * any object that stands for an address. So the array type announces itself here when it is
 * registered. */
typedef struct ext_array_protocol {
    PyTypeObject *type;
    /* The library's array of an instance, borrowed. NULL with an exception. */
    cupola_array *(*get)(PyObject *object);
} ext_array_protocol;

extern ext_array_protocol ext_device_array;

/* Where the first element lies. */
static inline cupola_pointer ext_pointer_of_array(const cupola_array *array) {
    cupola_buffer *buffer = cupola_array_buffer(array);
    return (cupola_pointer){buffer, buffer ? (uint64_t)cupola_array_offset(array) : 0};
}

/* Finds the memory of an allocation, an array of ours, pinned or managed memory, or an object with
 * `__cuda_array_interface__` or `gpudata`, and makes `stream` wait for a foreign producer. Memory
 * of ours does not have its address exposed. Returns 1, or 0 for any other object, or -1. */
int ext_find_memory(PyObject *object, cupola_stream *stream, ext_memory *memory);

/* Whether `object` has __index__ or __int__, and is no float, bool or NumPy array. */
bool ext_is_address(PyObject *object);

/* Takes what ext_find_memory does, and addresses. */
int ext_to_pointer(PyObject *object, const char *what, cupola_pointer *pointer);

/* The same, as a new reference to a buffer that keeps `object` alive, and an offset into it. An
 * address must be valid from `low` (zero or negative) up to `high` bytes past it. An address with
 * no bytes around it gives a NULL buffer. */
int ext_to_buffer(PyObject *object, const char *what, int64_t low, int64_t high,
                  cupola_buffer **buffer, int64_t *offset);

/* The raw address, which exposes the buffer. */
int ext_pointer_address(cupola_pointer pointer, uint64_t *address);

/* A memoryview of `size` bytes at `offset` (which may be NULL) past the device address of `owner`,
 * which it keeps alive. The checker counts the bytes of a writable one as written. */
PyObject *ext_memory_view(PyObject *owner, PyObject *size, PyObject *offset, bool read_only);

/* A cupola_deleter that drops a reference to a Python object, from any thread. */
void ext_release_owner(void *owner);

#endif
