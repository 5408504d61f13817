#include "runtime/stream/slots.h"

#include "base/memory.h"

enum { LANE_COUNT = 63 };

/* Under the context's lock. */
typedef struct cpl_lane {
    cupola_stream *stream;
    CUevent event; /* made on first need */
} cpl_lane;

/* Removes the lowest stream from `stamps`, and gives its lane. */
static cpl_lane *take_lane(cupola_context *context, cpl_stamps *stamps) {
    cpl_lane *lane = &context->lanes[__builtin_ctzll(*stamps)];
    *stamps &= *stamps - 1;
    return lane;
}

cupola_status cpl_lanes_create(cupola_context *context) {
    context->lanes = cpl_calloc(LANE_COUNT, sizeof(cpl_lane));
    context->legacy_stream = cpl_malloc(sizeof(cupola_stream));
    if (!context->lanes || !context->legacy_stream)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *context->legacy_stream = (cupola_stream){
        .context = context, .stamp = CPL_STAMP_LEGACY, .sufficient_stamp = CPL_STAMP_LEGACY};
    context->lanes[0].stream = context->legacy_stream;
    return CUPOLA_OK;
}

void cpl_lanes_destroy(cupola_context *context) {
    CUcontext popped;
    if (cpl_driver.cuCtxPushCurrent(context->handle) != CUDA_SUCCESS)
        return;
    for (int i = 0; i < LANE_COUNT; i++)
        if (context->lanes[i].event)
            cpl_driver.cuEventDestroy(context->lanes[i].event);
    if (context->last_upload)
        cpl_driver.cuEventDestroy(context->last_upload);
    cpl_driver.cuCtxPopCurrent(&popped);
}

static bool has_own_stream(const cpl_lane *lane) {
    return lane->stream && !lane->stream->foreign;
}

/* Querying or marking a stream spoils another library's capture of it. For the legacy stream that
 * holds for a capture of any blocking stream. */
static bool is_barred(const cpl_lane *lane) {
    const cupola_stream *stream = lane->stream;
    int state = CU_STREAM_CAPTURE_STATUS_NONE;
    return has_own_stream(lane) && (!stream->handle || atomic_load(&stream->shared)) &&
           (cpl_driver.cuStreamIsCapturing(stream->handle, &state) ==
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
            state != CU_STREAM_CAPTURE_STATUS_NONE);
}

static bool is_idle(const cpl_lane *lane) {
    if (has_own_stream(lane))
        return !is_barred(lane) && cpl_driver.cuStreamQuery(lane->stream->handle) == CUDA_SUCCESS;
    return !lane->event || cpl_driver.cuEventQuery(lane->event) == CUDA_SUCCESS;
}

static CUresult make_event(cpl_lane *lane) {
    CUevent event = lane->event;
    CUresult result =
        event ? CUDA_SUCCESS : cpl_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        lane->event = event;
    return result;
}

/* Brings the lane's event up to its last work. A lane that never had any keeps no event. */
static CUresult mark(cpl_lane *lane) {
    if (!has_own_stream(lane) || is_barred(lane))
        return CUDA_SUCCESS;
    CUresult result = make_event(lane);
    return result ? result : cpl_driver.cuEventRecord(lane->event, lane->stream->handle);
}

void cpl_lanes_claim(cupola_stream *stream) {
    cupola_context *context = stream->context;
    stream->stamp = CPL_STAMP_UNKNOWN;
    cpl_lock(&context->mutex);
    int index = 1;
    while (index < LANE_COUNT && (context->lanes[index].stream || !is_idle(&context->lanes[index])))
        index++;
    cpl_lane *lane = &context->lanes[index];
    if (index < LANE_COUNT && (!stream->foreign || make_event(lane) == CUDA_SUCCESS)) {
        lane->stream = stream;
        stream->stamp = (cpl_stamps)1 << index;
        stream->sufficient_stamp = stream->foreign ? 0 : stream->stamp;
        stream->last_work = stream->foreign ? lane->event : NULL;
        atomic_fetch_and(&context->deferring_streams, ~stream->stamp);
    }
    cpl_unlock(&context->mutex);
}

void cpl_lanes_retire(cupola_stream *stream) {
    cpl_stamps stamp = stream->stamp & ~CPL_STAMP_UNKNOWN;
    if (!stamp)
        return;
    cupola_context *context = stream->context;
    cpl_lane *lane = take_lane(context, &stamp);
    cpl_scope scope;
    bool entered = cpl_context_try_enter(context, &scope);
    cpl_lock(&context->mutex);
    if (entered && mark(lane) != CUDA_SUCCESS)
        cpl_driver.cuStreamSynchronize(stream->handle);
    lane->stream = NULL;
    cpl_unlock(&context->mutex);
    if (entered)
        cpl_context_leave(&scope);
}

/* The driver keeps the legacy stream in order with all blocking ones. */
static bool are_ordered(const cupola_stream *a, const cupola_stream *b) {
    return a == b || (b && !a->non_blocking && !b->non_blocking && (!a->handle || !b->handle));
}

static CUresult order_after(cupola_stream *stream, cpl_lane *lane) {
    if (are_ordered(stream, lane->stream))
        return CUDA_SUCCESS;
    CUresult result = mark(lane);
    if (result != CUDA_SUCCESS || !lane->event)
        return result;
    return cpl_driver.cuStreamWaitEvent(stream->handle, lane->event, 0);
}

cupola_status cpl_lanes_order(cupola_stream *stream, cpl_stamps stamps) {
    cupola_context *context = stream->context;
    if (stamps & CPL_STAMP_UNKNOWN)
        return cpl_driver_check(cpl_lanes_wait(context, stamps), "cuCtxSynchronize");
    stamps &= ~stream->stamp;
    if (!stamps)
        return CUPOLA_OK;
    CUresult result = CUDA_SUCCESS;
    cpl_lock(&context->mutex);
    while (stamps && result == CUDA_SUCCESS)
        result = order_after(stream, take_lane(context, &stamps));
    cpl_unlock(&context->mutex);
    return cpl_driver_check(result, "cuStreamWaitEvent");
}

cpl_stamps cpl_lanes_busy(cupola_context *context, cpl_stamps stamps) {
    cpl_stamps busy = stamps & CPL_STAMP_UNKNOWN;
    stamps &= ~CPL_STAMP_UNKNOWN;
    if (!stamps)
        return busy;
    cpl_lock(&context->mutex);
    while (stamps) {
        cpl_stamps lowest = stamps & -stamps;
        busy |= is_idle(take_lane(context, &stamps)) ? 0 : lowest;
    }
    cpl_unlock(&context->mutex);
    return busy;
}

static CUresult wait_for_lane(cupola_context *context, cpl_lane *lane) {
    cpl_lock(&context->mutex);
    CUresult result = mark(lane);
    CUevent event = lane->event;
    cpl_unlock(&context->mutex);
    return result == CUDA_SUCCESS && event ? cpl_driver.cuEventSynchronize(event) : result;
}

CUresult cpl_lanes_wait(cupola_context *context, cpl_stamps stamps) {
    stamps = cpl_lanes_busy(context, stamps);
    if (!stamps)
        return CUDA_SUCCESS;
    CUresult result = CUDA_SUCCESS;
    cpl_wait_begin();
    if (stamps & CPL_STAMP_UNKNOWN && cpl_whole_wait_begin(context)) {
        result = cpl_driver.cuCtxSynchronize();
        cpl_whole_wait_end(context);
    } else {
        /* During a capture, the streams that have lanes are all that can be waited for. */
        stamps = (stamps & CPL_STAMP_UNKNOWN ? ~(cpl_stamps)0 : stamps) & ~CPL_STAMP_UNKNOWN;
        while (stamps && result == CUDA_SUCCESS)
            result = wait_for_lane(context, take_lane(context, &stamps));
    }
    cpl_wait_end();
    return result;
}
