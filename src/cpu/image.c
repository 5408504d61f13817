#include "cpu/image.h"

#include "base/memory.h"

/* A handle is an index plus one. Unused places have no channels. */
static cpl_cpu_image *objects;
static size_t object_count, object_capacity;

const cpl_cpu_image *cpl_image_of(uint64_t handle) {
    return handle - 1 < object_count && objects[handle - 1].channels ? &objects[handle - 1] : NULL;
}

CUresult cpl_image_add(const cpl_cpu_image *image, unsigned long long *handle) {
    size_t index = 0;
    while (index < object_count && objects[index].channels)
        index++;
    if (cpl_reserve((void *)&objects, &object_capacity, index + 1, sizeof *objects) != CUPOLA_OK)
        return CUDA_ERROR_OUT_OF_MEMORY;
    objects[index] = *image;
    object_count += index == object_count;
    *handle = index + 1;
    return CUDA_SUCCESS;
}

CUresult cpl_image_remove(unsigned long long handle) {
    if (!cpl_image_of(handle))
        return CUDA_ERROR_INVALID_VALUE;
    objects[handle - 1].channels = 0;
    return CUDA_SUCCESS;
}
