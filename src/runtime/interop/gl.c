/* OpenGL objects that the driver maps into a context. It finds GL itself, so none is opened here.
 */
#include "base/memory.h"
#include "runtime/context/process.h"
#include "runtime/memory/buffer.h"
#include "runtime/stream/slots.h"

#include <cupola/gl.h>

enum { REGISTER_FOR_SURFACES = 4 };

struct cupola_gl_resource {
    cpl_refcount references;
    cupola_context *context;
    bool is_image;
    cpl_mutex mutex;           /* for what follows */
    CUgraphicsResource handle; /* NULL once unregistered */
    bool mapped;
    /* What the mapping has handed out, to be ended with it. */
    cupola_buffer *buffer;
    cupola_cuda_array **arrays;
    size_t array_count, array_capacity;
};

static CUresult register_with_driver(cupola_gl_resource *resource, unsigned name, unsigned target,
                                     unsigned flags) {
    CUgraphicsResource *handle = &resource->handle;
    if (!resource->is_image)
        return cpl_driver.cuGraphicsGLRegisterBuffer(handle, name, flags);
    if (cpl_driver.cuGraphicsGLRegisterImage(handle, name, target, flags | REGISTER_FOR_SURFACES) ==
        CUDA_SUCCESS)
        return CUDA_SUCCESS;
    return cpl_driver.cuGraphicsGLRegisterImage(handle, name, target, flags);
}

static cupola_status register_object(bool is_image, unsigned name, unsigned target, unsigned flags,
                                     cupola_gl_resource **result) {
    cupola_context *context;
    CPL_TRY(cpl_context_current(&context));
    if (context->is_cpu)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "the CPU device has no OpenGL sharing; use an NVIDIA GPU, or download the "
                        "data and give it to glBufferSubData or glTexSubImage2D");
    cupola_gl_resource *resource = cpl_malloc(sizeof *resource);
    if (!resource)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *resource = (cupola_gl_resource){
        .references = 1, .context = context, .is_image = is_image, .mutex = CPL_MUTEX_INIT};
    CUresult code = register_with_driver(resource, name, target, flags);
    if (code != CUDA_SUCCESS) {
        free(resource);
        cupola_status status = cpl_driver_fail(code, "registering a GL object");
        cpl_error_set("%s; GL %s %u must have storage%s, and its GL context must be current on "
                      "this thread and run on this GPU",
                      cupola_error_message(), is_image ? "image" : "buffer", name,
                      is_image ? " of 1, 2 or 4 channels" : "");
        cpl_error_set_driver_code((int)code);
        return status;
    }
    cupola_context_retain(context);
    *result = resource;
    return CUPOLA_OK;
}

cupola_status cupola_gl_register_buffer(unsigned name, unsigned flags,
                                        cupola_gl_resource **resource) {
    return register_object(false, name, 0, flags, resource);
}

cupola_status cupola_gl_register_image(unsigned name, unsigned target, unsigned flags,
                                       cupola_gl_resource **resource) {
    return register_object(true, name, target, flags, resource);
}

typedef enum wanted_state { MAPPED, UNMAPPED, EITHER } wanted_state;

/* On success the resource is locked and its context current, until `end`. */
static cupola_status begin(cupola_gl_resource *resource, cupola_stream *stream, wanted_state wanted,
                           cpl_call *call) {
    CPL_TRY(cpl_call_begin(resource->context, stream, call));
    cupola_status status = cpl_stream_forbid_capture(call->stream, "share a GL object");
    cpl_lock(&resource->mutex);
    if (!resource->handle)
        status = cpl_fail(CUPOLA_ERROR_STATE, "the GL object was unregistered; register it again");
    else if (wanted == MAPPED && !resource->mapped)
        status = cpl_fail(CUPOLA_ERROR_STATE, "the GL object is not mapped; map it first");
    else if (wanted == UNMAPPED && resource->mapped)
        status = cpl_fail(CUPOLA_ERROR_STATE, "the GL object is mapped already; unmap it first");
    if (status == CUPOLA_OK)
        return CUPOLA_OK;
    cpl_unlock(&resource->mutex);
    return cpl_call_end(call, status);
}

static cupola_status end(cupola_gl_resource *resource, cpl_call *call, cupola_status status) {
    cpl_unlock(&resource->mutex);
    return cpl_call_end(call, status);
}

cupola_status cupola_gl_map(cupola_gl_resource *resource, cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(begin(resource, stream, UNMAPPED, &call));
    cupola_status status =
        CPL_DRIVER(cuGraphicsMapResources, (1, &resource->handle, call.stream->handle));
    resource->mapped = status == CUPOLA_OK;
    return end(resource, &call, status);
}

static void forget_mapping(cupola_gl_resource *resource) {
    if (resource->buffer)
        atomic_store(&resource->buffer->freed, true);
    cupola_buffer_release(resource->buffer);
    resource->buffer = NULL;
    while (resource->array_count > 0) {
        cupola_cuda_array *array = resource->arrays[--resource->array_count];
        if (cupola_cuda_array_handle(array))
            cupola_cuda_array_free(array);
        cupola_cuda_array_release(array);
    }
    resource->mapped = false;
}

static cupola_status unmap(cupola_gl_resource *resource, cupola_stream *stream) {
    if (resource->buffer)
        CPL_TRY(cpl_slots_order(stream, atomic_load(&resource->buffer->used)));
    CPL_TRY(CPL_DRIVER(cuGraphicsUnmapResources, (1, &resource->handle, stream->handle)));
    forget_mapping(resource);
    return CUPOLA_OK;
}

cupola_status cupola_gl_unmap(cupola_gl_resource *resource, cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(begin(resource, stream, MAPPED, &call));
    return end(resource, &call, unmap(resource, call.stream));
}

static cupola_status find_buffer(cupola_gl_resource *resource, cupola_buffer **buffer) {
    if (resource->is_image)
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "a GL image has no address; ask for array(index, level), "
                        "which in C is cupola_gl_array");
    if (!resource->buffer) {
        CUdeviceptr address;
        size_t bytes;
        CPL_TRY(
            CPL_DRIVER(cuGraphicsResourceGetMappedPointer, (&address, &bytes, resource->handle)));
        CPL_TRY(cupola_buffer_wrap(address, bytes, CUPOLA_WRAP_UNCHECKED, NULL, NULL,
                                   &resource->buffer));
    }
    *buffer = cupola_buffer_retain(resource->buffer);
    return CUPOLA_OK;
}

cupola_status cupola_gl_buffer(cupola_gl_resource *resource, cupola_buffer **buffer) {
    cpl_call call;
    CPL_TRY(begin(resource, NULL, MAPPED, &call));
    return end(resource, &call, find_buffer(resource, buffer));
}

static cupola_status find_array(cupola_gl_resource *resource, unsigned index, unsigned level,
                                cupola_cuda_array **array) {
    if (!resource->is_image)
        return cpl_fail(CUPOLA_ERROR_TYPE, "a GL buffer has no CUDA array; ask for "
                                           "device_ptr_and_size(), which in C is cupola_gl_buffer");
    CUarray handle;
    CPL_TRY(
        CPL_DRIVER(cuGraphicsSubResourceGetMappedArray, (&handle, resource->handle, index, level)));
    CPL_TRY(cpl_reserve((void *)&resource->arrays, &resource->array_capacity,
                        resource->array_count + 1, sizeof *resource->arrays));
    CPL_TRY(cupola_cuda_array_wrap(handle, array));
    resource->arrays[resource->array_count++] = cupola_cuda_array_retain(*array);
    return CUPOLA_OK;
}

cupola_status cupola_gl_array(cupola_gl_resource *resource, unsigned index, unsigned level,
                              cupola_cuda_array **array) {
    cpl_call call;
    CPL_TRY(begin(resource, NULL, MAPPED, &call));
    return end(resource, &call, find_array(resource, index, level, array));
}

static cupola_status unregister(cupola_gl_resource *resource, cupola_stream *stream) {
    if (resource->mapped)
        CPL_TRY(unmap(resource, stream));
    CPL_TRY(CPL_DRIVER(cuGraphicsUnregisterResource, (resource->handle)));
    resource->handle = NULL;
    return CUPOLA_OK;
}

cupola_status cupola_gl_unregister(cupola_gl_resource *resource) {
    cpl_call call;
    CPL_TRY(begin(resource, NULL, EITHER, &call));
    return end(resource, &call, unregister(resource, call.stream));
}

cupola_gl_resource *cupola_gl_retain(cupola_gl_resource *resource) {
    if (resource)
        cpl_retain(&resource->references);
    return resource;
}

void cupola_gl_release(cupola_gl_resource *resource) {
    if (!resource || !cpl_release(&resource->references) || !cpl_running())
        return;
    cpl_scope scope;
    if (resource->handle && cpl_context_try_enter(resource->context, &scope)) {
        unregister(resource, resource->context->legacy_stream);
        cpl_context_leave(&scope);
    }
    forget_mapping(resource);
    cupola_context_release(resource->context);
    free((void *)resource->arrays);
    free(resource);
}
