#ifndef CPL_RUNTIME_TEXTURE_CUDA_ARRAY_H
#define CPL_RUNTIME_TEXTURE_CUDA_ARRAY_H

#include "runtime/context/context.h"

#include <cupola/cuda_array.h>

struct cupola_cuda_array {
    cpl_refcount references;
    cupola_context *context;
    _Atomic(CUarray) handle; /* NULL once freed */
    cupola_cuda_array_layout layout;
    bool foreign;
};

/* Fails once it is freed. */
cupola_status cpl_cuda_array_check(const cupola_cuda_array *array);

/* The CUarray_format of texels with `channels` channels of `dtype`. */
cupola_status cpl_texel_format(cupola_dtype dtype, unsigned channels, int *format);

static inline uint64_t cpl_texel_bytes(cupola_dtype dtype, unsigned channels) {
    return (uint64_t)cupola_dtype_size(dtype) * channels;
}

#endif
