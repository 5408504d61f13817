/* Buffers that come straight from the driver: device, pinned, registered and managed memory. */
#include "base/hooks.h"
#include "runtime/context/deferred.h"
#include "runtime/memory/buffer.h"
#include "runtime/memory/pool.h"

#include <cupola/host.h>

typedef struct memory_request {
    cpl_origin origin;
    cupola_memory_kind kind;
    uint64_t bytes; /* of a row, if there are rows */
    uint64_t rows;
    unsigned flags; /* or the access size, if there are rows */
    void *host;
} memory_request;

static cupola_status map_host(void *host, uint64_t *address) {
    CUdeviceptr mapped;
    CPL_TRY(CPL_DRIVER(cuMemHostGetDevicePointer, (&mapped, host, 0)));
    *address = mapped;
    return CUPOLA_OK;
}

cupola_status cpl_pinned_allocate(uint64_t bytes, unsigned flags, void **host, uint64_t *address) {
    CPL_TRY(CPL_DRIVER(cuMemHostAlloc, (host, bytes, flags | CU_MEMHOSTALLOC_DEVICEMAP)));
    cupola_status status = map_host(*host, address);
    if (status != CUPOLA_OK)
        cpl_driver.cuMemFreeHost(*host);
    return status;
}

static cupola_status register_host(const memory_request *wanted, cupola_buffer *buffer) {
    buffer->host = wanted->host;
    CPL_TRY(CPL_DRIVER(cuMemHostRegister, (wanted->host, wanted->bytes,
                                           wanted->flags | CU_MEMHOSTREGISTER_DEVICEMAP)));
    cupola_status status = map_host(wanted->host, &buffer->address);
    if (status != CUPOLA_OK)
        cpl_driver.cuMemHostUnregister(wanted->host);
    return status;
}

static cupola_status fill(const memory_request *wanted, cupola_buffer *buffer) {
    /* Even an empty buffer has an address of its own. */
    uint64_t bytes = wanted->bytes ? wanted->bytes : 1;
    if (wanted->origin == CPL_ORIGIN_REGISTERED)
        return register_host(wanted, buffer);
    if (wanted->kind == CUPOLA_MEMORY_PINNED)
        return cpl_pinned_allocate(bytes, wanted->flags, &buffer->host, &buffer->address);
    CUdeviceptr address;
    if (wanted->kind == CUPOLA_MEMORY_MANAGED) {
        CPL_TRY(CPL_DRIVER(cuMemAllocManaged, (&address, bytes, wanted->flags)));
        buffer->host = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    } else if (wanted->rows) {
        size_t pitch;
        CPL_TRY(
            CPL_DRIVER(cuMemAllocPitch, (&address, &pitch, bytes, wanted->rows, wanted->flags)));
        buffer->size = pitch * wanted->rows;
    } else {
        CPL_TRY(CPL_DRIVER(cuMemAlloc, (&address, bytes)));
    }
    buffer->address = address;
    return CUPOLA_OK;
}

static cupola_status fill_waiting(const memory_request *wanted, cupola_buffer *buffer) {
    cpl_wait_begin();
    cupola_status status = fill(wanted, buffer);
    cpl_wait_end();
    return status;
}

static cupola_status fill_after_making_room(const memory_request *wanted, cupola_buffer *buffer) {
    /* Should pending work itself fail for lack of memory, the pool has been trimmed. */
    (void)cpl_buffer_make_room(buffer->context);
    cupola_status status = fill_waiting(wanted, buffer);
    if (status == CUPOLA_ERROR_OUT_OF_MEMORY)
        cpl_explain_allocation(wanted->bytes * (wanted->rows ? wanted->rows : 1));
    return status;
}

static cupola_status allocate(memory_request wanted, cupola_buffer **result) {
    cupola_context *context;
    cupola_buffer *buffer;
    CPL_TRY(cpl_context_current(&context));
    if (wanted.kind != CUPOLA_MEMORY_PINNED)
        CPL_TRY(cpl_deferred_before_allocation(wanted.bytes * (wanted.rows ? wanted.rows : 1)));
    CPL_TRY(cpl_buffer_create(context, wanted.bytes, wanted.origin, wanted.kind, &buffer));
    cupola_status status = fill_waiting(&wanted, buffer);
    if (status == CUPOLA_ERROR_OUT_OF_MEMORY && wanted.kind != CUPOLA_MEMORY_PINNED)
        status = fill_after_making_room(&wanted, buffer);
    if (status == CUPOLA_ERROR_OUT_OF_MEMORY && cpl_collect_garbage())
        status = (wanted.kind == CUPOLA_MEMORY_PINNED ? fill_waiting
                                                      : fill_after_making_room)(&wanted, buffer);
    if (status != CUPOLA_OK) {
        cupola_buffer_release(buffer);
        return status;
    }
    if (wanted.kind == CUPOLA_MEMORY_PINNED)
        buffer->pinned_flags = (uint8_t)wanted.flags;
    *result = buffer;
    return CUPOLA_OK;
}

cupola_status cupola_buffer_allocate_direct(uint64_t bytes, cupola_buffer **buffer) {
    return allocate((memory_request){CPL_ORIGIN_DRIVER, CUPOLA_MEMORY_DEVICE, bytes}, buffer);
}

cupola_status cupola_buffer_allocate_pitched(uint64_t row_bytes, uint64_t rows,
                                             unsigned access_bytes, uint64_t *pitch,
                                             cupola_buffer **buffer) {
    if (rows == 0 || (access_bytes != 4 && access_bytes != 8 && access_bytes != 16))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "pitched memory needs at least one row, and accesses of 4, 8 or 16 bytes");
    CPL_TRY(allocate(
        (memory_request){CPL_ORIGIN_DRIVER, CUPOLA_MEMORY_DEVICE, row_bytes, rows, access_bytes},
        buffer));
    *pitch = (*buffer)->size / rows;
    return CUPOLA_OK;
}

cupola_status cupola_buffer_allocate_pinned(uint64_t bytes, unsigned flags,
                                            cupola_buffer **buffer) {
    return allocate(
        (memory_request){CPL_ORIGIN_DRIVER, CUPOLA_MEMORY_PINNED, bytes, .flags = flags}, buffer);
}

cupola_status cupola_buffer_register(void *memory, uint64_t bytes, unsigned flags,
                                     cupola_deleter deleter, void *owner, cupola_buffer **buffer) {
    CPL_TRY(allocate((memory_request){CPL_ORIGIN_REGISTERED, CUPOLA_MEMORY_PINNED, bytes,
                                      .flags = flags, .host = memory},
                     buffer));
    (*buffer)->deleter = deleter;
    (*buffer)->owner = owner;
    return CUPOLA_OK;
}

cupola_status cupola_buffer_allocate_managed(uint64_t bytes, unsigned attachment,
                                             cupola_buffer **buffer) {
    return allocate((memory_request){CPL_ORIGIN_DRIVER, CUPOLA_MEMORY_MANAGED, bytes,
                                     .flags = attachment ? attachment : CUPOLA_ATTACH_GLOBAL},
                    buffer);
}

static cupola_status attach(cupola_buffer *buffer, unsigned attachment, cupola_stream *stream) {
    if (buffer->kind != CUPOLA_MEMORY_MANAGED)
        return cpl_fail(CUPOLA_ERROR_VALUE, "only managed memory can be attached to a stream");
    CPL_TRY(cpl_stream_forbid_capture(stream, "attach managed memory"));
    CPL_TRY(cpl_buffer_use(buffer, stream));
    return CPL_DRIVER(cuStreamAttachMemAsync, (stream->handle, buffer->address, 0, attachment));
}

cupola_status cupola_buffer_attach(cupola_buffer *buffer, unsigned attachment,
                                   cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(NULL, stream, &call));
    return cpl_call_end(&call, attach(buffer, attachment, call.stream));
}

void *cupola_buffer_host(const cupola_buffer *buffer) {
    return atomic_load(&buffer->freed) ? NULL : buffer->host;
}

unsigned cupola_buffer_pinned_flags(const cupola_buffer *buffer) {
    return buffer->pinned_flags;
}
