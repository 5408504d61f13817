/* Streams and events. */
#include "base/clock.h"
#include "cpu/api/api.h"

#include <string.h>

static const char shared_event_mark[] = "cupola event";

struct CUevent_st {
    cpl_cpu_object object;
    unsigned flags;
    uint64_t recorded_at, ticket;
    uint64_t capture_id; /* if it was last recorded in a capture, on `stream` */
    CUstream stream;
    cpl_cpu_clock clock;
};

static void release_stream(cpl_cpu_object *object) {
    cpl_cpu_capture_leave((CUstream)object);
}

static CUresult create_stream(CUstream *stream, unsigned flags, int priority) {
    (void)priority;
    if (flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    CPL_CPU_TRY(cpl_cpu_object_create(OBJECT_STREAM, sizeof **stream, (void *)stream));
    (*stream)->object.release = release_stream;
    (*stream)->flags = flags;
    cpl_order_add_stream(*stream);
    return CUDA_SUCCESS;
}

static _Thread_local uint64_t this_thread;

static bool is_this_threads(const void *object, const void *context) {
    const struct CUstream_st *stream = object;
    return stream->object.context == context && stream->thread == this_thread;
}

/* A blocking stream that is made at its first use, and lasts as long as the context. */
static CUresult per_thread_stream(CUcontext context, CUstream *stream) {
    static uint64_t last_thread;
    this_thread = this_thread ? this_thread : ++last_thread;
    if ((*stream = cpl_cpu_object_find(OBJECT_STREAM, is_this_threads, context)))
        return CUDA_SUCCESS;
    CPL_CPU_TRY(create_stream(stream, CU_STREAM_DEFAULT, 0));
    (*stream)->thread = this_thread;
    return CUDA_SUCCESS;
}

CUresult cpl_cpu_stream(CUstream *stream) {
    CUcontext context;
    CPL_CPU_TRY(cpl_cpu_context(&context));
    if (*stream == CU_STREAM_PER_THREAD)
        return per_thread_stream(context, stream);
    if (*stream && *stream != CU_STREAM_LEGACY)
        return cpl_cpu_object_check(*stream, OBJECT_STREAM);
    *stream = &context->legacy;
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream) {
    return cpl_cpu_object_destroy(stream, OBJECT_STREAM);
}

static CUresult await_stream(CUstream stream, bool is_query) {
    CPL_CPU_TRY(cpl_cpu_stream(&stream));
    cpl_order_host_wait_for_stream(stream);
    CPL_CPU_TRY(cpl_cpu_capture_forbid(stream));
    return cpl_delay_await_stream(stream, is_query);
}

static CUresult synchronize_stream(CUstream stream) {
    return await_stream(stream, false);
}

static CUresult query_stream(CUstream stream) {
    return await_stream(stream, true);
}

static CUresult attach_memory(CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags) {
    cpl_cpu_allocation *allocation;
    CPL_CPU_TRY(cpl_allocation_at(address, 1 << MEMORY_MANAGED, &allocation));
    bool is_known = flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
                    (flags == CU_MEM_ATTACH_SINGLE && stream);
    if (!is_known || (bytes && bytes != allocation->bytes))
        return CUDA_ERROR_INVALID_VALUE;
    return cpl_cpu_stream(&stream);
}

static void release_event(cpl_cpu_object *object) {
    cpl_delay_disown(((CUevent)object)->ticket);
}

static CUresult create_event(CUevent *event, unsigned flags) {
    if (flags > 7 || (flags & CU_EVENT_INTERPROCESS && !(flags & CU_EVENT_DISABLE_TIMING)))
        return CUDA_ERROR_INVALID_VALUE;
    CPL_CPU_TRY(cpl_cpu_object_create(OBJECT_EVENT, sizeof **event, (void *)event));
    (*event)->object.release = release_event;
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event) {
    return cpl_cpu_object_destroy(event, OBJECT_EVENT);
}

static CUresult record_event(CUevent event, CUstream stream) {
    CPL_CPU_TRY(cpl_cpu_object_check(event, OBJECT_EVENT));
    CPL_CPU_TRY(cpl_cpu_stream(&stream));
    if (event->object.context != stream->object.context)
        return cpl_cpu_fail(CUDA_ERROR_INVALID_HANDLE,
                            "the event and the stream belong to different contexts");
    event->recorded_at = cpl_nanoseconds();
    event->capture_id = cpl_cpu_capture_id(stream);
    event->stream = stream;
    cpl_order_record(&event->clock, stream);
    cpl_delay_disown(event->ticket);
    event->ticket = 0;
    if (event->capture_id)
        return CUDA_SUCCESS;
    /* Another process's wait could not make this one's delayed work run. */
    return event->flags & CU_EVENT_INTERPROCESS
               ? cpl_delay_await_stream(stream, false)
               : cpl_delay_record(stream, &event->ticket, &event->recorded_at);
}

static CUresult wait_for_event(CUstream stream, CUevent event, unsigned flags) {
    CPL_CPU_TRY(flags ? CUDA_ERROR_INVALID_VALUE : cpl_cpu_object_check(event, OBJECT_EVENT));
    CPL_CPU_TRY(cpl_cpu_stream(&stream));
    cpl_order_wait(stream, &event->clock);
    if (!event->recorded_at)
        return CUDA_SUCCESS;
    CPL_CPU_TRY(cpl_cpu_capture_wait(stream, event->stream, event->capture_id));
    return cpl_delay_follow(stream, event->ticket);
}

static CUresult await_event(CUevent event, bool is_query) {
    CPL_CPU_TRY(cpl_cpu_object_check(event, OBJECT_EVENT));
    cpl_order_host_wait(&event->clock);
    return event->capture_id
               ? CUDA_ERROR_CAPTURED_EVENT
               : cpl_delay_await_ticket(event->object.context, event->ticket, is_query);
}

static CUresult synchronize_event(CUevent event) {
    return await_event(event, false);
}

static CUresult query_event(CUevent event) {
    return await_event(event, true);
}

bool cpl_cpu_has_unawaited_work(CUstream stream, CUevent event) {
    if (event)
        return cpl_cpu_object_check(event, OBJECT_EVENT) == CUDA_SUCCESS &&
               !cpl_order_host_has_waited(&event->clock);
    return cpl_cpu_stream(&stream) == CUDA_SUCCESS && !cpl_order_host_has_waited_for_stream(stream);
}

static CUresult get_elapsed_time(float *milliseconds, CUevent start, CUevent end) {
    CPL_CPU_TRY(query_event(start));
    CPL_CPU_TRY(query_event(end));
    if (!start->recorded_at || !end->recorded_at ||
        (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = (float)((double)(int64_t)(end->recorded_at - start->recorded_at) / 1e6);
    return CUDA_SUCCESS;
}

/* A shared event is always complete and has no time, so there is no state to share. */
static CUresult export_event(CUipcEventHandle *handle, CUevent event) {
    CPL_CPU_TRY(cpl_cpu_object_check(event, OBJECT_EVENT));
    *handle = (CUipcEventHandle){0};
    memcpy(handle->reserved, shared_event_mark, sizeof shared_event_mark);
    return event->flags & CU_EVENT_INTERPROCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult import_event(CUevent *event, CUipcEventHandle handle) {
    if (memcmp(handle.reserved, shared_event_mark, sizeof shared_event_mark) != 0)
        return CUDA_ERROR_INVALID_HANDLE;
    return create_event(event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

void cpl_fill_streams(cpl_driver_table *table) {
    table->cuStreamCreateWithPriority = create_stream;
    table->cuStreamDestroy = destroy_stream;
    table->cuStreamQuery = query_stream;
    table->cuStreamSynchronize = synchronize_stream;
    table->cuStreamWaitEvent = wait_for_event;
    table->cuStreamAttachMemAsync = attach_memory;
    table->cuEventCreate = create_event;
    table->cuEventDestroy = destroy_event;
    table->cuEventRecord = record_event;
    table->cuEventQuery = query_event;
    table->cuEventSynchronize = synchronize_event;
    table->cuEventElapsedTime = get_elapsed_time;
    table->cuIpcGetEventHandle = export_event;
    table->cuIpcOpenEventHandle = import_event;
}
