#include "runtime/memory/copy.h"
#include "runtime/profile/profile.h"

#include <inttypes.h>

typedef struct fill {
    uint64_t pitch, count, rows;
    uint32_t value;
    unsigned element_bytes;
} fill;

uint64_t cpl_rows_extent(uint64_t row_bytes, uint64_t pitch, uint64_t rows) {
    uint64_t extent;
    if (row_bytes == 0 || rows == 0)
        return 0;
    if (__builtin_mul_overflow(pitch, rows - 1, &extent) ||
        __builtin_add_overflow(extent, row_bytes, &extent))
        return UINT64_MAX;
    return extent;
}

static cupola_status queue_fill(CUdeviceptr to, fill f, CUstream stream) {
    uint8_t byte = (uint8_t)f.value;
    uint16_t half = (uint16_t)f.value;
    if (f.rows == 1)
        return f.element_bytes == 1 ? CPL_DRIVER(cuMemsetD8Async, (to, byte, f.count, stream))
               : f.element_bytes == 2
                   ? CPL_DRIVER(cuMemsetD16Async, (to, half, f.count, stream))
                   : CPL_DRIVER(cuMemsetD32Async, (to, f.value, f.count, stream));
    return f.element_bytes == 1
               ? CPL_DRIVER(cuMemsetD2D8Async, (to, f.pitch, byte, f.count, f.rows, stream))
           : f.element_bytes == 2
               ? CPL_DRIVER(cuMemsetD2D16Async, (to, f.pitch, half, f.count, f.rows, stream))
               : CPL_DRIVER(cuMemsetD2D32Async, (to, f.pitch, f.value, f.count, f.rows, stream));
}

static cupola_status run_fill(cupola_pointer to, fill f, cupola_stream *stream) {
    if (f.element_bytes != 1 && f.element_bytes != 2 && f.element_bytes != 4)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a fill takes elements of 1, 2 or 4 bytes, not %u",
                        f.element_bytes);
    if (f.element_bytes < 4 && f.value >> (8 * f.element_bytes))
        return cpl_fail(CUPOLA_ERROR_OVERFLOW,
                        "the value %" PRIu32 " does not fit %u bits; fill with wider elements",
                        f.value, 8 * f.element_bytes);
    uint64_t row_bytes = cpl_rows_extent(f.element_bytes, f.element_bytes, f.count), address;
    if (f.rows > 1 && f.pitch < row_bytes)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "rows of %" PRIu64 " bytes overlap at a pitch of %" PRIu64
                        "; the width counts elements and the pitch bytes",
                        row_bytes, f.pitch);
    uint64_t extent = cpl_rows_extent(row_bytes, f.pitch, f.rows);
    CPL_TRY(cpl_pointer_use(to, extent, stream, "destination", &address));
    if (extent == 0)
        return CUPOLA_OK;
    cpl_span *span = cpl_span_begin(CPL_SPAN_COPY, "memset", row_bytes * f.rows, stream);
    cupola_status status = cpl_stream_queued(stream, queue_fill(address, f, stream->handle));
    cpl_span_end(span, status);
    return status;
}

cupola_status cpl_memset(cupola_pointer to, uint32_t value, unsigned element_bytes, uint64_t count,
                         cupola_stream *stream) {
    return run_fill(to, (fill){0, count, 1, value, element_bytes}, stream);
}

cupola_status cupola_memset_rows(cupola_pointer to, uint64_t pitch, uint32_t value,
                                 unsigned element_bytes, uint64_t count, uint64_t rows,
                                 cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(cpl_copy_context(to, stream), stream, &call));
    fill work = {pitch, count, rows, value, element_bytes};
    return cpl_call_end(&call, run_fill(to, work, call.stream));
}

cupola_status cupola_memset(cupola_pointer to, uint32_t value, unsigned element_bytes,
                            uint64_t count, cupola_stream *stream) {
    return cupola_memset_rows(to, 0, value, element_bytes, count, 1, stream);
}
