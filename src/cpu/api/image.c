/* CUDA arrays, and texture and surface objects. */
#include "cpu/api/api.h"

enum { TEXTURE_ALIGNMENT = 512, PITCH_ALIGNMENT = 32, MAX_EXTENT = 131072 };

struct CUarray_st {
    cpl_cpu_object object;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    cpl_cpu_image image;
};

static CUresult describe_texels(cpl_cpu_image *image, int format, unsigned channels) {
    static const uint8_t channel_bytes[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_SIGNED_INT8] = 1,
        [CU_AD_FORMAT_UNSIGNED_INT16] = 2, [CU_AD_FORMAT_SIGNED_INT16] = 2,
        [CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT32] = 4,
        [CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4};
    if ((unsigned)format >= sizeof channel_bytes || !channel_bytes[format] ||
        (channels != 1 && channels != 2 && channels != 4))
        return CUDA_ERROR_INVALID_VALUE;
    *image = (cpl_cpu_image){.extents = {1, 1, 1}, format, channels, channel_bytes[format]};
    return CUDA_SUCCESS;
}

static void release_array(cpl_cpu_object *object) {
    cpl_delay_drain(object->context);
    cpl_cpu_allocation *allocation = cpl_allocation_find(((CUarray)object)->image.start);
    if (allocation)
        cpl_allocation_free(allocation);
}

static CUresult destroy_array(CUarray array) {
    return cpl_cpu_object_destroy(array, OBJECT_ARRAY);
}

static CUresult create_array(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor) {
    cpl_cpu_image image;
    CPL_CPU_TRY(describe_texels(&image, descriptor->Format, descriptor->NumChannels));
    size_t extents[] = {descriptor->Width, descriptor->Height, descriptor->Depth};
    bool is_layered = descriptor->Flags & CUDA_ARRAY3D_LAYERED;
    if (!extents[0] || (is_layered ? !extents[2] : extents[2] && !extents[1]))
        return CUDA_ERROR_INVALID_VALUE;
    for (int axis = 0; axis < 3; axis++) {
        if (extents[axis] > MAX_EXTENT)
            return CUDA_ERROR_INVALID_VALUE;
        image.extents[axis] = extents[axis] ? extents[axis] : 1;
    }
    image.pitch = extents[0] * image.channels * image.channel_bytes;
    CPL_CPU_TRY(cpl_cpu_object_create(OBJECT_ARRAY, sizeof **array, (void *)array));
    CUdeviceptr start = 0;
    uint64_t bytes = image.pitch * image.extents[1] * image.extents[2];
    CUresult result =
        cpl_cpu_allocate((cpl_cpu_allocation){.kind = MEMORY_ARRAY, .bytes = bytes}, &start);
    image.start = start;
    (*array)->object.release = release_array;
    (*array)->descriptor = *descriptor;
    (*array)->image = image;
    if (result != CUDA_SUCCESS)
        destroy_array(*array);
    return result;
}

CUresult cpl_cpu_array_image(CUarray array, const cpl_cpu_image **image) {
    CPL_CPU_TRY(cpl_cpu_object_check(array, OBJECT_ARRAY));
    *image = &array->image;
    return CUDA_SUCCESS;
}

static CUresult get_descriptor(CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array) {
    CPL_CPU_TRY(cpl_cpu_object_check(array, OBJECT_ARRAY));
    *descriptor = array->descriptor;
    return CUDA_SUCCESS;
}

static CUresult describe_resource(cpl_cpu_image *image, const CUDA_RESOURCE_DESC *resource) {
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        CPL_CPU_TRY(cpl_cpu_object_check(resource->res.array.hArray, OBJECT_ARRAY));
        *image = resource->res.array.hArray->image;
        return CUDA_SUCCESS;
    }
    CPL_CPU_TRY(
        describe_texels(image, resource->res.linear.format, resource->res.linear.numChannels));
    uint32_t texel_bytes = image->channels * image->channel_bytes;
    image->start = resource->res.linear.devPtr;
    image->is_linear = resource->resType == CU_RESOURCE_TYPE_LINEAR;
    if (image->is_linear) {
        image->extents[0] = resource->res.linear.sizeInBytes / texel_bytes;
    } else {
        image->extents[0] = resource->res.pitch2D.width;
        image->extents[1] = resource->res.pitch2D.height;
        image->pitch = resource->res.pitch2D.pitchInBytes;
        if (resource->resType != CU_RESOURCE_TYPE_PITCH2D || !image->extents[0] ||
            !image->extents[1] || image->pitch / texel_bytes < image->extents[0])
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (!image->start || image->start % TEXTURE_ALIGNMENT || image->pitch % PITCH_ALIGNMENT)
        return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE,
                            "invalid argument: a texture's address is a multiple of %d, and its "
                            "pitch of %d",
                            TEXTURE_ALIGNMENT, PITCH_ALIGNMENT);
    return CUDA_SUCCESS;
}

static CUresult create_texture(CUtexObject *object, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampling, const void *view) {
    cpl_cpu_image image;
    CPL_CPU_TRY(view ? CUDA_ERROR_NOT_SUPPORTED : describe_resource(&image, resource));
    image.sampling = *sampling;
    return cpl_image_add(&image, object);
}

static CUresult create_surface(CUsurfObject *object, const CUDA_RESOURCE_DESC *resource) {
    cpl_cpu_image image;
    CPL_CPU_TRY(resource->resType == CU_RESOURCE_TYPE_ARRAY ? describe_resource(&image, resource)
                                                            : CUDA_ERROR_INVALID_VALUE);
    image.is_surface = true;
    return cpl_image_add(&image, object);
}

void cpl_fill_images(cpl_driver_table *table) {
    table->cuArray3DCreate = create_array;
    table->cuArray3DGetDescriptor = get_descriptor;
    table->cuArrayDestroy = destroy_array;
    table->cuTexObjectCreate = create_texture;
    table->cuSurfObjectCreate = create_surface;
    table->cuTexObjectDestroy = table->cuSurfObjectDestroy = cpl_image_remove;
}
