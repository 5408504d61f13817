/* Copies of boxes, between linear memory and CUDA arrays. */
#include "runtime/memory/copy.h"
#include "runtime/profile/profile.h"
#include "runtime/stream/capture.h"
#include "runtime/texture/cuda_array.h"

#include <inttypes.h>

/* A side as the driver wants it. */
typedef struct side {
    int type;
    void *host;
    CUarray array;
    cpl_copy_end end;
    uint64_t pitch, height;
    bool has_planes;
} side;

static bool within(uint64_t start, uint64_t length, uint64_t size) {
    return start <= size && length <= size - start;
}

static uint64_t at_least_one(uint64_t extent) {
    return extent ? extent : 1;
}

static void retain_captured(void *array, const cpl_capture *capture) {
    (void)capture;
    cupola_cuda_array_retain(array);
}

static void release_captured(void *array, const cpl_capture *capture) {
    (void)capture;
    cupola_cuda_array_release(array);
}

static cupola_status check_captured(void *array, cupola_stream *stream) {
    (void)stream;
    return cpl_cuda_array_check(array);
}

static const cpl_resource_type array_type = {retain_captured, release_captured, check_captured};

static cupola_status place_in_array(const cupola_box *box, const cupola_box_side *given,
                                    const char *role, cupola_stream *stream, side *placed) {
    cupola_cuda_array *array = given->array;
    const cupola_cuda_array_layout *layout = &array->layout;
    CPL_TRY(cpl_cuda_array_check(array));
    uint64_t row_bytes = layout->width * cpl_texel_bytes(layout->dtype, layout->channels);
    uint64_t rows = at_least_one(layout->height), planes = at_least_one(layout->depth);
    if (!within(given->x_bytes, box->width_bytes, row_bytes) ||
        !within(given->y, box->height, rows) || !within(given->z, box->depth, planes))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the box runs past the %s array, which has %" PRIu64 " planes of %" PRIu64
                        " rows of %" PRIu64 " bytes",
                        role, planes, rows, row_bytes);
    placed->type = CU_MEMORYTYPE_ARRAY;
    placed->array = array->handle;
    placed->has_planes = layout->depth > 0;
    if (stream->capture)
        CPL_TRY(cpl_capture_hold(stream->capture, &array_type, array));
    return cpl_copy_end_use((cupola_pointer){0}, array->context, 0, stream, role, &placed->end);
}

static cupola_status place(const cupola_box *box, const cupola_box_side *given, const char *role,
                           cupola_stream *stream, side *placed) {
    *placed = (side){.end.context = stream->context, .has_planes = given->z > 0};
    if (given->array)
        return place_in_array(box, given, role, stream, placed);

    uint64_t row_end = cpl_rows_extent(box->width_bytes, given->x_bytes, 2);
    uint64_t last_rows = cpl_rows_extent(box->height, given->y, 2);
    uint64_t planes = cpl_rows_extent(box->depth, given->z, 2);
    /* A pitch or a height that is never stepped by may be anything. */
    bool one_plane = planes == 1, one_row = one_plane && last_rows == 1;
    placed->pitch = given->pitch && !one_row ? given->pitch : row_end;
    placed->height = given->height && !one_plane ? given->height : last_rows;
    if (placed->pitch < row_end || placed->height < last_rows)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the box needs a %s pitch of at least %" PRIu64 " bytes and a height of at "
                        "least %" PRIu64 " rows, but they are %" PRIu64 " and %" PRIu64,
                        role, row_end, last_rows, placed->pitch, placed->height);
    uint64_t rows = cpl_rows_extent(last_rows, placed->height, planes);
    uint64_t extent = cpl_rows_extent(row_end, placed->pitch, rows);
    if (given->host_bytes && extent > given->host_bytes)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the box spans %" PRIu64 " bytes of the %s, which has %" PRIu64
                        "; check its pitch and height",
                        extent, role, given->host_bytes);
    if (!given->host) {
        placed->type = given->unified ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
        return cpl_copy_end_use(given->device, given->context, extent, stream, role, &placed->end);
    }
    if (stream->capture && cpl_is_pageable(given->host))
        return cpl_stream_forbid_capture(stream, "copy a box of ordinary host memory");
    placed->type = CU_MEMORYTYPE_HOST;
    placed->host = given->host;
    return CUPOLA_OK;
}

/* The driver's 2-D and 3-D descriptions name these alike. */
#define SIDE_FIELDS(prefix, given, placed)                                   \
    .prefix##XInBytes = (given).x_bytes, .prefix##Y = (given).y,             \
    .prefix##MemoryType = (placed).type, .prefix##Host = (placed).host,      \
    .prefix##Device = (placed).end.address, .prefix##Array = (placed).array, \
    .prefix##Pitch = (placed).pitch

static cupola_status queue_box(const cupola_box *box, side to, side from, bool local,
                               CUstream stream) {
    if (local && box->depth == 1 && !to.has_planes && !from.has_planes) {
        CUDA_MEMCPY2D plane = {SIDE_FIELDS(src, box->from, from), SIDE_FIELDS(dst, box->to, to),
                               .WidthInBytes = box->width_bytes, .Height = box->height};
        return !box->async && !stream ? CPL_DRIVER(cuMemcpy2DUnaligned, (&plane))
                                      : CPL_DRIVER(cuMemcpy2DAsync, (&plane, stream));
    }
    CUDA_MEMCPY3D copy = {SIDE_FIELDS(src, box->from, from),
                          SIDE_FIELDS(dst, box->to, to),
                          .srcZ = box->from.z,
                          .dstZ = box->to.z,
                          .srcHeight = from.height,
                          .dstHeight = to.height,
                          .WidthInBytes = box->width_bytes,
                          .Height = box->height,
                          .Depth = box->depth};
    if (local)
        return CPL_DRIVER(cuMemcpy3DAsync, (&copy, stream));
    copy.srcContext = from.end.context->handle;
    copy.dstContext = to.end.context->handle;
    return CPL_DRIVER(cuMemcpy3DPeerAsync, (&copy, stream));
}

static cupola_status copy_box(const cupola_box *box, cupola_stream *stream) {
    cupola_box whole = *box;
    whole.height = at_least_one(box->height);
    whole.depth = at_least_one(box->depth);
    if (whole.width_bytes == 0)
        return CUPOLA_OK;
    side to, from;
    CPL_TRY(place(&whole, &whole.to, "destination", stream, &to));
    CPL_TRY(place(&whole, &whole.from, "source", stream, &from));
    bool local = to.end.context == stream->context && from.end.context == stream->context;
    bool wait = !whole.async || !local;
    if (wait && (to.host || from.host))
        CPL_TRY(cpl_stream_forbid_capture(stream, "wait for a copy"));

    const char *name = from.host ? "host to device"
                       : to.host ? "device to host"
                                 : "device to device";
    cpl_span *span =
        cpl_span_begin(CPL_SPAN_COPY, name, whole.width_bytes * whole.height * whole.depth, stream);
    if (span && !wait && (to.host || from.host) && cpl_is_pageable(to.host ? to.host : from.host))
        cpl_span_flag(span);
    cpl_wait_begin();
    cupola_status status =
        cpl_stream_queued(stream, queue_box(&whole, to, from, local, stream->handle));
    cpl_span_end(span, status);
    if (status == CUPOLA_OK && wait && !stream->capture)
        status = cpl_stream_synchronize(stream);
    cpl_wait_end();
    return status;
}

static cupola_context *context_of(const cupola_box_side *given) {
    return given->array ? given->array->context : cpl_copy_context(given->device, NULL);
}

cupola_status cupola_copy_box(const cupola_box *box, cupola_stream *stream) {
    cupola_box settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, box));
    cupola_context *context = context_of(&settings.to);
    if (!context)
        context = context_of(&settings.from);
    cpl_call call;
    CPL_TRY(cpl_call_begin(stream ? NULL : context, stream, &call));
    return cpl_call_end(&call, copy_box(&settings, call.stream));
}
