/* CUDA arrays: texels in the device's own layout, for textures and surfaces. cupola_copy_box fills
 * and reads them. */
#ifndef CUPOLA_CUDA_ARRAY_H
#define CUPOLA_CUDA_ARRAY_H

#include <cupola/dtype.h>

typedef struct cupola_cuda_array cupola_cuda_array;

/* The values are CUDA's. */
enum {
    CUPOLA_CUDA_ARRAY_LAYERED = 1, /* the depth counts layers */
    CUPOLA_CUDA_ARRAY_SURFACE = 2,
    CUPOLA_CUDA_ARRAY_CUBEMAP = 4,
    CUPOLA_CUDA_ARRAY_GATHER = 8,
};

typedef struct cupola_cuda_array_layout {
    size_t size;
    uint64_t width, height, depth; /* in texels; zero for a dimension that it lacks */
    cupola_dtype dtype;            /* an integer of 8, 16 or 32 bits, float16 or float32 */
    unsigned channels;             /* 1, 2 or 4; zero is one */
    unsigned flags;
} cupola_cuda_array_layout;

CUPOLA_API cupola_status cupola_cuda_array_create(const cupola_cuda_array_layout *layout,
                                                  cupola_cuda_array **array);
/* A CUarray of the current context that stays the caller's. */
CUPOLA_API cupola_status cupola_cuda_array_wrap(void *handle, cupola_cuda_array **array);
CUPOLA_API cupola_cuda_array *cupola_cuda_array_retain(cupola_cuda_array *array);
CUPOLA_API void cupola_cuda_array_release(cupola_cuda_array *array);
/* As cupola_buffer_free. */
CUPOLA_API cupola_status cupola_cuda_array_free(cupola_cuda_array *array);

CUPOLA_API const cupola_cuda_array_layout *
cupola_cuda_array_describe(const cupola_cuda_array *array);
/* The CUarray; NULL once freed. */
CUPOLA_API void *cupola_cuda_array_handle(const cupola_cuda_array *array);

#endif
