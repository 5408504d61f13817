/* Device memory as a Python object: pycuda.driver.DeviceAllocation, and GPUArray.gpudata. */
#ifndef EXT_RUNTIME_ALLOCATION_H
#define EXT_RUNTIME_ALLOCATION_H

#include "support/ext.h"

#include <cupola/buffer.h>

typedef struct ext_allocation {
    PyObject_HEAD
    cupola_pointer pointer; /* holds a reference to its buffer */
    PyObject *dict, *weak_references;
} ext_allocation;

extern PyTypeObject ext_allocation_type, ext_pooled_allocation_type;

static inline bool ext_allocation_check(PyObject *object) {
    return PyObject_TypeCheck(object, &ext_allocation_type);
}

/* A DeviceAllocation at `offset` of `buffer`, which it retains. A NULL buffer is address 0. */
PyObject *ext_allocation_new(cupola_buffer *buffer, int64_t offset);
/* An object of `type` at the start of `buffer`, which it takes over even on failure. */
PyObject *ext_allocation_adopt(PyTypeObject *type, cupola_buffer *buffer);

/* The function pycuda.driver.mem_alloc. */
extern PyObject *ext_mem_alloc;
/* The pool, borrowed, if `allocator` is the `allocate` method of a DeviceMemoryPool, else NULL. */
cupola_pool *ext_pool_of_allocator(PyObject *allocator);
/* The pool of a Pool object, borrowed, or NULL with an exception. */
cupola_pool *ext_to_pool(PyObject *object);

#endif
