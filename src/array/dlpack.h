/* The binary layout of DLPack's tensors, which its specification fixes for major version 1. */
#ifndef CPL_ARRAY_DLPACK_H
#define CPL_ARRAY_DLPACK_H

#include "layout/dtype.h"

enum { CPL_DL_CPU = 1, CPL_DL_CUDA = 2, CPL_DL_CUDA_HOST = 3, CPL_DL_CUDA_MANAGED = 13 };

typedef struct cpl_dl_tensor {
    void *data;
    int32_t device_type, device;
    int32_t ndim;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL means C order */
    uint64_t byte_offset;
} cpl_dl_tensor;

struct DLManagedTensor {
    cpl_dl_tensor tensor;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    cpl_dl_tensor tensor;
};

#endif
