/* Copies of contiguous memory. */
#include "runtime/memory/copy.h"

#include "runtime/memory/staging.h"
#include "runtime/profile/profile.h"
#include "runtime/stream/late_uploads.h"
#include "runtime/stream/slots.h"

#include <cupola/host.h>

#include <string.h>

bool cpl_is_pageable(const void *host) {
    int attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;
    cpl_driver.cuPointerGetAttributes(1, &attribute, &value, (uintptr_t)host);
    return type == 0;
}

cupola_context *cpl_copy_context(cupola_pointer pointer, const cupola_stream *given) {
    if (given)
        return given->context;
    bool on_device = pointer.buffer && pointer.buffer->kind == CUPOLA_MEMORY_DEVICE;
    return on_device ? pointer.buffer->context : NULL;
}

static cupola_status queue_transfer(const cpl_transfer *transfer) {
    CUstream stream = transfer->stream->handle;
    return transfer->upload
               ? CPL_DRIVER(cuMemcpyHtoDAsync,
                            (transfer->device, transfer->host, transfer->bytes, stream))
               : CPL_DRIVER(cuMemcpyDtoHAsync,
                            (transfer->host, transfer->device, transfer->bytes, stream));
}

/* A graph reads the host memory at each launch, so it gets a copy that lives as long as it does. */
static cupola_status capture_snapshot(cpl_transfer transfer) {
    cupola_buffer *snapshot;
    CPL_TRY(cupola_buffer_allocate_pinned(transfer.bytes, 0, &snapshot));
    transfer.host = memcpy(snapshot->host, transfer.host, transfer.bytes);
    cupola_status status = cpl_buffer_use(snapshot, transfer.stream);
    cupola_buffer_release(snapshot);
    return status == CUPOLA_OK ? queue_transfer(&transfer) : status;
}

static cupola_status capture_transfer(const cpl_transfer *transfer, bool wait) {
    if (!wait && !cpl_is_pageable(transfer->host))
        return queue_transfer(transfer);
    if (transfer->upload)
        return capture_snapshot(*transfer);
    return cpl_stream_forbid_capture(transfer->stream, "read a result on the host");
}

/* Whether only this context's streams can reach the memory, and only through the library. */
static bool is_private(const cupola_buffer *buffer, const cupola_context *context) {
    return buffer && buffer->context == context && !atomic_load(&buffer->eager);
}

static cupola_status run_transfer(const cpl_transfer *transfer, const cupola_buffer *buffer,
                                  bool wait) {
    cupola_stream *stream = transfer->stream;
    if (cpl_staging_pays(transfer))
        return cpl_staging_run(transfer);
    if (wait && !stream->handle && !transfer->upload)
        return CPL_DRIVER(cuMemcpyDtoH, (transfer->host, transfer->device, transfer->bytes));
    if (wait && !stream->handle && is_private(buffer, stream->context)) {
        CPL_TRY(CPL_DRIVER(cuMemcpyHtoD, (transfer->device, transfer->host, transfer->bytes)));
        return cpl_late_uploads_add(stream->context);
    }
    CPL_TRY(queue_transfer(transfer));
    return wait ? CPL_DRIVER(cuStreamSynchronize, (stream->handle)) : CUPOLA_OK;
}

static cupola_status transfer(cupola_pointer pointer, cpl_transfer work, bool wait) {
    cupola_stream *stream = work.stream;
    CPL_TRY(cpl_pointer_use(pointer, work.bytes, stream, work.upload ? "destination" : "source",
                            &work.device));
    if (work.bytes == 0)
        return CUPOLA_OK;
    if (!work.host)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the host memory of a copy is a null pointer");
    if (cpl_stream_is_capturing(stream))
        return capture_transfer(&work, wait);

    /* A copy of pinned memory that is only queued returns too soon to be worth letting others run.
     */
    bool blocks = wait || stream->context->is_cpu || cpl_is_pageable(work.host);
    cpl_span *span = cpl_span_begin(
        CPL_SPAN_COPY, work.upload ? "host to device" : "device to host", work.bytes, stream);
    if (span && !wait && cpl_is_pageable(work.host))
        cpl_span_flag(span);
    if (blocks)
        cpl_wait_begin();
    cupola_status status = (work.upload ? cpl_stream_queued : cpl_stream_queued_tracked)(
        stream, run_transfer(&work, pointer.buffer, wait));
    cpl_span_end(span, status);
    if (blocks)
        cpl_wait_end();
    return wait && !work.upload ? cpl_context_waited(stream->context, status) : status;
}

static cpl_transfer upload(const void *from, uint64_t bytes, cupola_stream *stream) {
    return (cpl_transfer){.upload = true, .host = (void *)from, .bytes = bytes, .stream = stream};
}

static cpl_transfer download(void *to, uint64_t bytes, cupola_stream *stream) {
    return (cpl_transfer){.host = to, .bytes = bytes, .stream = stream};
}

cupola_status cpl_copy_to_device(cupola_pointer to, const void *from, uint64_t bytes,
                                 cupola_stream *stream) {
    return transfer(to, upload(from, bytes, stream), true);
}

cupola_status cpl_copy_to_host(void *to, cupola_pointer from, uint64_t bytes,
                               cupola_stream *stream) {
    return transfer(from, download(to, bytes, stream), true);
}

cupola_status cpl_copy_to_device_async(cupola_pointer to, const void *from, uint64_t bytes,
                                       cupola_stream *stream) {
    return transfer(to, upload(from, bytes, stream), false);
}

cupola_status cpl_copy_to_host_async(void *to, cupola_pointer from, uint64_t bytes,
                                     cupola_stream *stream) {
    return transfer(from, download(to, bytes, stream), false);
}

static cupola_status flush_and_transfer(cupola_pointer pointer, cpl_transfer work, bool wait) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(cpl_copy_context(pointer, work.stream), work.stream, &call));
    work.stream = call.stream;
    return cpl_call_end(&call, transfer(pointer, work, wait));
}

cupola_status cupola_copy_to_device(cupola_pointer to, const void *from, uint64_t bytes,
                                    cupola_stream *stream) {
    return flush_and_transfer(to, upload(from, bytes, stream), true);
}

cupola_status cupola_copy_to_host(void *to, cupola_pointer from, uint64_t bytes,
                                  cupola_stream *stream) {
    return flush_and_transfer(from, download(to, bytes, stream), true);
}

cupola_status cupola_copy_to_device_async(cupola_pointer to, const void *from, uint64_t bytes,
                                          cupola_stream *stream) {
    return flush_and_transfer(to, upload(from, bytes, stream), false);
}

cupola_status cupola_copy_to_host_async(void *to, cupola_pointer from, uint64_t bytes,
                                        cupola_stream *stream) {
    return flush_and_transfer(from, download(to, bytes, stream), false);
}

cupola_status cpl_copy_end_use(cupola_pointer pointer, cupola_context *named, uint64_t bytes,
                               cupola_stream *stream, const char *role, cpl_copy_end *end) {
    cupola_context *owner = cpl_copy_context(pointer, NULL);
    end->context = owner ? owner : named ? named : stream->context;
    if (end->context == stream->context)
        return cpl_pointer_use(pointer, bytes, stream, role, &end->address);
    CPL_TRY(cpl_stream_forbid_capture(stream, "copy between contexts"));
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(end->context, &scope));
    cupola_status status =
        cpl_pointer_use(pointer, bytes, end->context->legacy_stream, role, &end->address);
    if (status == CUPOLA_OK)
        status =
            cpl_driver_check(cpl_slots_wait(end->context, CPL_STAMP_UNKNOWN), "cuCtxSynchronize");
    cpl_context_leave(&scope);
    return status;
}

static cupola_status copy_between(cupola_pointer to, cupola_context *to_context,
                                  cupola_pointer from, cupola_context *from_context, uint64_t bytes,
                                  cupola_stream *stream) {
    cpl_copy_end target, source;
    CPL_TRY(cpl_copy_end_use(to, to_context, bytes, stream, "destination", &target));
    CPL_TRY(cpl_copy_end_use(from, from_context, bytes, stream, "source", &source));
    if (bytes == 0)
        return CUPOLA_OK;
    cupola_context *context = stream->context;
    bool local = target.context == context && source.context == context;
    cpl_span *span =
        cpl_span_begin(CPL_SPAN_COPY, local ? "device to device" : "peer to peer", bytes, stream);
    cupola_status status =
        local
            ? CPL_DRIVER(cuMemcpyDtoDAsync, (target.address, source.address, bytes, stream->handle))
            : CPL_DRIVER(cuMemcpyPeerAsync, (target.address, target.context->handle, source.address,
                                             source.context->handle, bytes, stream->handle));
    status = cpl_stream_queued(stream, status);
    cpl_span_end(span, status);
    return status != CUPOLA_OK || local ? status : cpl_stream_synchronize(stream);
}

cupola_status cpl_copy_on_device(cupola_pointer to, cupola_pointer from, uint64_t bytes,
                                 cupola_stream *stream) {
    return copy_between(to, NULL, from, NULL, bytes, stream);
}

static cupola_status use_on(cupola_pointer pointer, uint64_t bytes, cupola_stream *stream,
                            const char *role, uint64_t *address) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(NULL, stream, &call));
    return cpl_call_end(&call, cpl_pointer_use(pointer, bytes, call.stream, role, address));
}

static cupola_status send_to_peer(cpl_copy_end target, uint64_t source, uint64_t bytes,
                                  cupola_stream *stream) {
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(stream->context, &scope));
    cpl_span *span = cpl_span_begin(CPL_SPAN_COPY, "peer to peer", bytes, stream);
    cupola_status status = cpl_stream_queued(
        stream, CPL_DRIVER(cuMemcpyPeerAsync, (target.address, target.context->handle, source,
                                               stream->context->handle, bytes, stream->handle)));
    cpl_span_end(span, status);
    cpl_context_leave(&scope);
    return status;
}

/* The wait counts as the stream's work, since its stamp stands for the copy. */
static cupola_status receive_from_peer(cupola_stream *stream, cupola_stream *sender) {
    CPL_TRY(cupola_stream_wait_stream(stream, sender));
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(stream->context, &scope));
    cupola_status status = cpl_stream_queued(stream, CUPOLA_OK);
    /* What arrives on the legacy stream is there for every stream, as an upload is. */
    if (status == CUPOLA_OK && !stream->handle)
        status = cpl_late_uploads_add(stream->context);
    cpl_context_leave(&scope);
    return status;
}

/* Each buffer is stamped only by a stream of its own context, so its pool needs to know nothing of
 * the other. The first wait is for the earlier owner of the destination's memory. */
cupola_status cpl_copy_across(cupola_pointer to, cupola_stream *to_stream, cupola_pointer from,
                              cupola_stream *from_stream, uint64_t bytes) {
    cpl_copy_end target = {.context = to_stream->context};
    uint64_t source;
    CPL_TRY(use_on(to, bytes, to_stream, "destination", &target.address));
    CPL_TRY(use_on(from, bytes, from_stream, "source", &source));
    CPL_TRY(cupola_stream_wait_stream(from_stream, to_stream));
    CPL_TRY(send_to_peer(target, source, bytes, from_stream));
    return receive_from_peer(to_stream, from_stream);
}

cupola_status cupola_copy_peer(cupola_pointer to, cupola_context *to_context, cupola_pointer from,
                               cupola_context *from_context, uint64_t bytes,
                               cupola_stream *stream) {
    cpl_call call;
    /* A raw address with no context is the current one's, so the copy must run there. */
    bool placed = (to.buffer || to_context) && (from.buffer || from_context);
    CPL_TRY(cpl_call_begin(placed ? cpl_copy_context(to, stream) : NULL, stream, &call));
    return cpl_call_end(&call,
                        copy_between(to, to_context, from, from_context, bytes, call.stream));
}

cupola_status cupola_copy_on_device(cupola_pointer to, cupola_pointer from, uint64_t bytes,
                                    cupola_stream *stream) {
    return cupola_copy_peer(to, NULL, from, NULL, bytes, stream);
}
