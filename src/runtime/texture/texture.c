#include "runtime/texture/texture.h"

#include "base/memory.h"
#include "runtime/context/disposal.h"
#include "runtime/memory/copy.h"
#include "runtime/stream/capture.h"
#include "runtime/texture/cuda_array.h"

#include <inttypes.h>
#include <string.h>

static unsigned channels_of(const cupola_texture_options *options) {
    return options->channels ? options->channels : 1;
}

static uint64_t row_bytes_of(const cupola_texture_options *options) {
    uint64_t texel = cpl_texel_bytes(options->dtype, channels_of(options));
    return cpl_rows_extent(texel, texel, options->width);
}

static uint64_t pitch_of(const cupola_texture_options *options) {
    return options->pitch ? options->pitch : row_bytes_of(options);
}

uint64_t cpl_texture_extent(const cupola_texture_options *options) {
    return cpl_rows_extent(row_bytes_of(options), pitch_of(options),
                           options->height ? options->height : 1);
}

static cupola_status check_alignment(const cupola_context *context, int attribute, uint64_t value,
                                     const char *what) {
    int alignment;
    CPL_TRY(CPL_DRIVER(cuDeviceGetAttribute, (&alignment, attribute, context->device)));
    if (alignment <= 1 || value % (uint64_t)alignment == 0)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the %s of a texture's memory must be a multiple of %d bytes, and %" PRIu64
                    " is not; use a fresh or pitched allocation, or a CUDA array",
                    what, alignment, value);
}

static cupola_status describe_linear(const cupola_context *context,
                                     const cupola_texture_options *options,
                                     CUDA_RESOURCE_DESC *resource) {
    cupola_pointer memory = options->memory;
    uint64_t address = (memory.buffer ? memory.buffer->address : 0) + memory.offset;
    if (address == 0 || options->width == 0)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a texture needs texels: a CUDA array, or memory and a width");
    int format;
    CPL_TRY(cpl_texel_format(options->dtype, channels_of(options), &format));
    CPL_TRY(check_alignment(context, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, address, "address"));
    if (options->height == 0) {
        resource->resType = CU_RESOURCE_TYPE_LINEAR;
        resource->res.linear.devPtr = address;
        resource->res.linear.format = format;
        resource->res.linear.numChannels = channels_of(options);
        resource->res.linear.sizeInBytes = row_bytes_of(options);
        return CUPOLA_OK;
    }
    CPL_TRY(check_alignment(context, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, pitch_of(options),
                            "pitch"));
    resource->resType = CU_RESOURCE_TYPE_PITCH2D;
    resource->res.pitch2D.devPtr = address;
    resource->res.pitch2D.format = format;
    resource->res.pitch2D.numChannels = channels_of(options);
    resource->res.pitch2D.width = options->width;
    resource->res.pitch2D.height = options->height;
    resource->res.pitch2D.pitchInBytes = pitch_of(options);
    return CUPOLA_OK;
}

static cupola_status describe_sampling(const cupola_texture_options *options,
                                       CUDA_TEXTURE_DESC *sampling) {
    cupola_dtype dtype = options->array ? options->array->layout.dtype : options->dtype;
    bool is_float = cupola_dtype_kind(dtype) == CUPOLA_KIND_FLOAT;
    bool normalizes = options->normalized_values && !is_float;
    /* tex1Dfetch takes an index, so no mode applies to it. */
    bool fetched = !options->array && options->height == 0;
    if (normalizes && cupola_dtype_size(dtype) > 2)
        return cpl_fail(CUPOLA_ERROR_VALUE, "only 8- and 16-bit integers can be read as normalized "
                                            "floats; read 32-bit ones as they are");
    if (options->filter_mode == CUPOLA_FILTER_LINEAR && !is_float && !normalizes && !fetched)
        return cpl_fail(CUPOLA_ERROR_VALUE, "integer texels cannot be filtered; use float texels, "
                                            "or read them as normalized floats");
    *sampling = (CUDA_TEXTURE_DESC){.flags = is_float || normalizes ? 0 : CU_TRSF_READ_AS_INTEGER};
    if (fetched)
        return CUPOLA_OK;
    sampling->flags |= options->normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0;
    sampling->filterMode = (int)options->filter_mode;
    for (int axis = 0; axis < 3; axis++)
        sampling->addressMode[axis] = (int)options->address_modes[axis];
    memcpy(sampling->borderColor, options->border, sizeof options->border);
    return CUPOLA_OK;
}

static cupola_status create_object(cupola_context *context, const cupola_texture_options *options,
                                   bool is_surface, unsigned long long *handle) {
    const cupola_cuda_array *array = options->array;
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource);
    if (is_surface && (!array || !(array->layout.flags & CUPOLA_CUDA_ARRAY_SURFACE)))
        return cpl_fail(CUPOLA_ERROR_VALUE, "a surface needs a CUDA array that was made with the "
                                            "surface flag (SURFACE_LDST)");
    if (array) {
        CPL_TRY(cpl_cuda_array_check(array));
        if (array->context != context)
            return cpl_fail(CUPOLA_ERROR_VALUE, "the CUDA array belongs to another context");
        resource.resType = CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = array->handle;
    } else {
        CPL_TRY(describe_linear(context, options, &resource));
    }
    if (is_surface)
        return CPL_DRIVER(cuSurfObjectCreate, (handle, &resource));
    CUDA_TEXTURE_DESC sampling;
    CPL_TRY(describe_sampling(options, &sampling));
    return CPL_DRIVER(cuTexObjectCreate, (handle, &resource, &sampling, NULL));
}

cupola_status cpl_texture_make(cupola_context *context, const cupola_texture_options *options,
                               bool is_surface, cupola_texture **texture) {
    cupola_texture *created = cpl_malloc(sizeof *created);
    if (!created)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    unsigned long long handle;
    cupola_status status = create_object(context, options, is_surface, &handle);
    if (status != CUPOLA_OK) {
        free(created);
        return status;
    }
    *created = (cupola_texture){
        .references = 1,
        .context = cupola_context_retain(context),
        .handle = handle,
        .is_surface = is_surface,
        .array = cupola_cuda_array_retain(options->array),
        .buffer = options->array ? NULL : cupola_buffer_retain(options->memory.buffer)};
    *texture = created;
    return CUPOLA_OK;
}

static cupola_status create(const cupola_texture_options *options, bool is_surface,
                            cupola_texture **texture) {
    uint64_t address;
    if (!options->array)
        CPL_TRY(cpl_pointer_expose(options->memory, cpl_texture_extent(options), &address));
    cpl_call call;
    CPL_TRY(cpl_call_begin(options->array ? options->array->context
                                          : cpl_copy_context(options->memory, NULL),
                           NULL, &call));
    return cpl_call_end(&call, cpl_texture_make(call.scope.context, options, is_surface, texture));
}

cupola_status cupola_texture_create(const cupola_texture_options *options,
                                    cupola_texture **texture) {
    cupola_texture_options settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    return create(&settings, false, texture);
}

cupola_status cupola_texture_create_surface(cupola_cuda_array *array, cupola_texture **surface) {
    return create(&(cupola_texture_options){.array = array}, true, surface);
}

static void retain_captured(void *texture, const cpl_capture *capture) {
    (void)capture;
    cupola_texture_retain(texture);
}

static void release_captured(void *texture, const cpl_capture *capture) {
    (void)capture;
    cupola_texture_release(texture);
}

static cupola_status check_captured(void *object, cupola_stream *stream) {
    (void)stream;
    const cupola_texture *texture = object;
    return texture->array ? cpl_cuda_array_check(texture->array) : CUPOLA_OK;
}

static const cpl_resource_type texture_type = {retain_captured, release_captured, check_captured};

cupola_status cpl_texture_use(cupola_texture *texture, cupola_stream *stream) {
    if (texture->context != stream->context)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the texture belongs to another context");
    if (texture->array)
        CPL_TRY(cpl_cuda_array_check(texture->array));
    if (texture->buffer)
        CPL_TRY(cpl_buffer_use(texture->buffer, stream));
    return stream->capture ? cpl_capture_hold(stream->capture, &texture_type, texture) : CUPOLA_OK;
}

cupola_texture *cupola_texture_retain(cupola_texture *texture) {
    if (texture)
        cpl_retain(&texture->references);
    return texture;
}

void cupola_texture_release(cupola_texture *texture) {
    if (!texture || !cpl_release(&texture->references))
        return;
    cpl_dispose(texture->context,
                (cpl_disposal){texture->is_surface ? CPL_DISPOSE_SURFACE : CPL_DISPOSE_TEXTURE,
                               .number = texture->handle});
    cupola_cuda_array_release(texture->array);
    cupola_buffer_release(texture->buffer);
    cupola_context_release(texture->context);
    free(texture);
}

uint64_t cupola_texture_handle(const cupola_texture *texture) {
    return texture->handle;
}
