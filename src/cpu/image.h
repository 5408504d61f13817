/* CUDA arrays, and the texture and surface objects that kernels see them through. */
#ifndef CPL_CPU_IMAGE_H
#define CPL_CPU_IMAGE_H

#include "cpu/allocation.h"

/* Texels in rows and slices. Layers are the slices, also of a 1-D image. */
typedef struct cpl_cpu_image {
    uint64_t start, pitch, extents[3];
    int format;
    uint32_t channels, channel_bytes;
    bool is_linear, is_surface;
    CUDA_TEXTURE_DESC sampling;
} cpl_cpu_image;

/* The object that a handle names, or NULL. Objects do not change while a kernel runs. */
const cpl_cpu_image *cpl_image_of(uint64_t handle);
CUresult cpl_image_add(const cpl_cpu_image *image, unsigned long long *handle);
CUresult cpl_image_remove(unsigned long long handle);

#endif
