#include "runtime/texture/cuda_array.h"

#include "base/hooks.h"
#include "base/memory.h"
#include "runtime/context/disposal.h"
#include "runtime/context/process.h"
#include "runtime/memory/buffer.h"

#include <inttypes.h>

static const struct {
    cupola_dtype dtype;
    int format;
} formats[] = {
    {CUPOLA_UINT8, CU_AD_FORMAT_UNSIGNED_INT8},   {CUPOLA_UINT16, CU_AD_FORMAT_UNSIGNED_INT16},
    {CUPOLA_UINT32, CU_AD_FORMAT_UNSIGNED_INT32}, {CUPOLA_INT8, CU_AD_FORMAT_SIGNED_INT8},
    {CUPOLA_INT16, CU_AD_FORMAT_SIGNED_INT16},    {CUPOLA_INT32, CU_AD_FORMAT_SIGNED_INT32},
    {CUPOLA_FLOAT16, CU_AD_FORMAT_HALF},          {CUPOLA_FLOAT32, CU_AD_FORMAT_FLOAT},
};

cupola_status cpl_texel_format(cupola_dtype dtype, unsigned channels, int *format) {
    if (channels != 1 && channels != 2 && channels != 4)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a texel has 1, 2 or 4 channels, not %u", channels);
    for (size_t i = 0; i < CPL_COUNT(formats); i++) {
        if (formats[i].dtype == dtype) {
            *format = formats[i].format;
            return CUPOLA_OK;
        }
    }
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "texels cannot be %s; use float16, float32 or integers of up to 32 bits, and "
                    "several channels for wider types",
                    cupola_dtype_name(dtype));
}

static cupola_status make_array(cupola_context *context, CUarray handle,
                                cupola_cuda_array_layout layout, bool foreign,
                                cupola_cuda_array **array) {
    cupola_cuda_array *created = cpl_malloc(sizeof *created);
    if (!created)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    layout.size = sizeof layout;
    *created = (cupola_cuda_array){1, cupola_context_retain(context), handle, layout, foreign};
    *array = created;
    return CUPOLA_OK;
}

cupola_status cupola_cuda_array_create(const cupola_cuda_array_layout *layout,
                                       cupola_cuda_array **array) {
    cupola_cuda_array_layout wanted;
    cupola_context *context;
    CPL_TRY(cpl_options_read(&wanted, sizeof wanted, layout));
    wanted.channels += wanted.channels == 0;
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {wanted.width, wanted.height, wanted.depth,
                                          .NumChannels = wanted.channels, .Flags = wanted.flags};
    CPL_TRY(cpl_texel_format(wanted.dtype, wanted.channels, &descriptor.Format));
    CPL_TRY(cpl_context_current(&context));
    CUarray handle;
    cupola_status status = CPL_DRIVER(cuArray3DCreate, (&handle, &descriptor));
    if (status == CUPOLA_ERROR_OUT_OF_MEMORY && cpl_buffer_make_room(context) == CUPOLA_OK)
        status = CPL_DRIVER(cuArray3DCreate, (&handle, &descriptor));
    if (status == CUPOLA_ERROR_OUT_OF_MEMORY && cpl_collect_garbage() &&
        cpl_buffer_make_room(context) == CUPOLA_OK)
        status = CPL_DRIVER(cuArray3DCreate, (&handle, &descriptor));
    if (status != CUPOLA_OK) {
        cpl_error_explain("cannot make a CUDA array of %" PRIu64 " x %" PRIu64 " x %" PRIu64
                          " texels (see the device's MAXIMUM_TEXTURE attributes)",
                          wanted.width, wanted.height, wanted.depth);
        return status;
    }
    status = make_array(context, handle, wanted, false, array);
    if (status != CUPOLA_OK)
        cpl_driver.cuArrayDestroy(handle);
    return status;
}

cupola_status cupola_cuda_array_wrap(void *handle, cupola_cuda_array **array) {
    cupola_context *context;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    CPL_TRY(cpl_context_current(&context));
    CPL_TRY(CPL_DRIVER(cuArray3DGetDescriptor, (&descriptor, handle)));
    cupola_cuda_array_layout layout = {.width = descriptor.Width,
                                       .height = descriptor.Height,
                                       .depth = descriptor.Depth,
                                       .channels = descriptor.NumChannels,
                                       .flags = descriptor.Flags};
    for (size_t i = 0; i < CPL_COUNT(formats); i++)
        if (formats[i].format == descriptor.Format)
            layout.dtype = formats[i].dtype;
    if (layout.dtype == CUPOLA_NO_DTYPE)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "the CUDA array has format %#x; only plain integer and float ones work",
                        descriptor.Format);
    return make_array(context, handle, layout, true, array);
}

cupola_cuda_array *cupola_cuda_array_retain(cupola_cuda_array *array) {
    if (array)
        cpl_retain(&array->references);
    return array;
}

static void let_go(cupola_cuda_array *array) {
    CUarray handle = atomic_exchange(&array->handle, NULL);
    if (!array->foreign)
        cpl_dispose(array->context, (cpl_disposal){CPL_DISPOSE_ARRAY, .handle = handle});
}

void cupola_cuda_array_release(cupola_cuda_array *array) {
    if (!array || !cpl_release(&array->references))
        return;
    let_go(array);
    cupola_context_release(array->context);
    free(array);
}

cupola_status cpl_cuda_array_check(const cupola_cuda_array *array) {
    if (atomic_load(&array->handle))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_STATE, "the CUDA array was freed; free it after its last use");
}

cupola_status cupola_cuda_array_free(cupola_cuda_array *array) {
    CPL_TRY(cpl_start());
    CPL_TRY(cpl_cuda_array_check(array));
    let_go(array);
    return CUPOLA_OK;
}

const cupola_cuda_array_layout *cupola_cuda_array_describe(const cupola_cuda_array *array) {
    return &array->layout;
}

void *cupola_cuda_array_handle(const cupola_cuda_array *array) {
    return atomic_load(&array->handle);
}
