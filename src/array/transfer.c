/* Transfers. Bytes cross in one dense block; the device reorders them and the host closes gaps. */
#include "array/elementwise.h"
#include "array/read_back.h"
#include "base/memory.h"
#include "lazy/record/record.h"
#include "runtime/memory/copy.h"

#include <cupola/transfer.h>

#include <string.h>

typedef struct transfer {
    const cpl_operation *operation;
    bool upload, async;
} transfer;

/* Copies between two layouts of one shape on the host, through `axes` from slowest to fastest. */
static void copy_on_host(char *to, const int64_t *to_strides, const char *from, cpl_layout layout,
                         const int *axes, int count) {
    if (count == 0) {
        memcpy(to, from, (size_t)layout.itemsize);
        return;
    }
    int64_t extent = layout.shape[*axes], to_step = to_strides[*axes], step = layout.strides[*axes];
    if (count == 1 && step == layout.itemsize && to_step == step) {
        memcpy(to, from, (size_t)(extent * step));
        return;
    }
    for (int64_t i = 0; i < extent; i++)
        copy_on_host(to + i * to_step, to_strides, from + i * step, layout, axes + 1, count - 1);
}

static cupola_status copy_block(transfer how, const cupola_array *array, char *host) {
    int64_t low, high;
    cpl_layout_extent(cpl_array_layout(array), &low, &high);
    cupola_pointer device = {array->buffer, (uint64_t)(array->offset + low)};
    uint64_t bytes = (uint64_t)(high - low);
    cupola_stream *stream = how.operation->stream;
    if (how.upload) {
        CPL_TRY(cpl_flush_for_write(array->buffer));
        return (how.async ? cpl_copy_to_device_async : cpl_copy_to_device)(device, host + low,
                                                                           bytes, stream);
    }
    cpl_read_back read_back;
    bool asks =
        array->size == 1 && !how.async && cpl_read_back_prepare(how.operation, array, &read_back);
    CPL_TRY(cpl_flush_for_read(array->buffer, stream, asks ? &read_back : NULL));
    if (asks && read_back.is_sent && cpl_read_back_collect(how.operation, &read_back, host))
        return cpl_context_waited(how.operation->context, CUPOLA_OK);
    return (how.async ? cpl_copy_to_host_async : cpl_copy_to_host)(host + low, device, bytes,
                                                                   stream);
}

/* Through a device array that is laid out as the dense host memory is. */
static cupola_status copy_reordered(transfer how, cupola_array *array, char *host,
                                    cpl_layout layout) {
    int64_t low, high;
    cpl_layout_extent(layout, &low, &high);
    cupola_buffer *buffer;
    cupola_array *image;
    CPL_TRY(cpl_buffer_reserve(how.operation->context, (uint64_t)(high - low), &buffer));
    cupola_status status = cpl_array_describe(buffer, -low, array->dtype, layout.ndim, layout.shape,
                                              layout.strides, &image);
    cupola_buffer_release(buffer);
    CPL_TRY(status);
    if (!how.upload)
        status = cupola_array_assign(image, array, how.operation->stream);
    if (status == CUPOLA_OK)
        status = copy_block(how, image, host);
    if (status == CUPOLA_OK && how.upload)
        status = cupola_array_assign(array, image, how.operation->stream);
    cupola_array_release(image);
    if (status == CUPOLA_OK && how.upload)
        status = cpl_flush_for_write(array->buffer);
    /* An upload that waits has arrived for every stream, whichever way it went. */
    if (status == CUPOLA_OK && how.upload && !how.async &&
        !cpl_stream_is_capturing(how.operation->stream))
        status = cpl_stream_finish(how.operation->stream);
    return status;
}

static cupola_status copy_dense(transfer how, cupola_array *array, char *host, cpl_layout layout) {
    if (cpl_strides_equal(array->ndim, array->shape, array->strides, layout.strides))
        return copy_block(how, array, host);
    return copy_reordered(how, array, host, layout);
}

/* Through dense host memory, in the same order as the host memory that has gaps. */
static cupola_status copy_packed(transfer how, cupola_array *array, char *host, cpl_layout layout) {
    CPL_TRY(cpl_stream_forbid_capture(how.operation->stream, "copy host memory that has gaps"));
    int axes[CUPOLA_MAX_DIMS];
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_axes_by_stride(layout.ndim, layout.shape, 1, &layout.strides, axes);
    cpl_strides_like(layout.ndim, layout.shape, layout.itemsize, 1, &layout.strides, strides);
    cpl_layout dense = {layout.ndim, layout.shape, strides, layout.itemsize};
    char *packed = cpl_malloc((size_t)(array->size * layout.itemsize));
    if (!packed)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    how.async = false;
    cpl_wait_begin();
    if (how.upload)
        copy_on_host(packed, strides, host, layout, axes, layout.ndim);
    cupola_status status = copy_dense(how, array, packed, dense);
    if (status == CUPOLA_OK && !how.upload)
        copy_on_host(host, layout.strides, packed, dense, axes, layout.ndim);
    cpl_wait_end();
    free(packed);
    return status;
}

static cupola_status copy(transfer how, cupola_array *array, char *host, const int64_t *strides) {
    if (array->size == 0)
        return CUPOLA_OK;
    if (!host)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the host memory of a transfer is NULL");
    int64_t dense[CUPOLA_MAX_DIMS];
    cpl_layout layout = cpl_array_layout(array);
    if (!strides)
        cpl_strides_dense(layout.ndim, layout.shape, layout.itemsize, CUPOLA_ORDER_C, dense);
    layout.strides = strides ? strides : dense;
    return (cpl_layout_is_dense(layout) ? copy_dense : copy_packed)(how, array, host, layout);
}

static cupola_status run(bool upload, bool async, const cupola_array *array, const void *host,
                         const int64_t *strides, cupola_stream *stream) {
    cpl_operation operation;
    cupola_array_options options = {sizeof options, stream};
    CPL_TRY(cpl_operation_begin(&operation, &options, 1, &array));
    return cpl_operation_end(&operation, copy((transfer){&operation, upload, async},
                                              (cupola_array *)array, (char *)host, strides));
}

cupola_status cupola_array_upload(cupola_array *array, const void *host, const int64_t *strides,
                                  cupola_stream *stream) {
    return run(true, false, array, host, strides, stream);
}

cupola_status cupola_array_download(const cupola_array *array, void *host, const int64_t *strides,
                                    cupola_stream *stream) {
    return run(false, false, array, host, strides, stream);
}

cupola_status cupola_array_upload_async(cupola_array *array, const void *host,
                                        const int64_t *strides, cupola_stream *stream) {
    return run(true, true, array, host, strides, stream);
}

cupola_status cupola_array_download_async(const cupola_array *array, void *host,
                                          const int64_t *strides, cupola_stream *stream) {
    return run(false, true, array, host, strides, stream);
}

cupola_status cupola_array_from_host(cupola_dtype dtype, int ndim, const int64_t *shape,
                                     const void *host, const int64_t *strides,
                                     const cupola_array_options *options, cupola_array **result) {
    int64_t count, dense[CUPOLA_MAX_DIMS];
    CPL_TRY(cpl_dtype_check(dtype));
    CPL_TRY(cpl_shape_check(ndim, shape, cpl_itemsize(dtype), &count));
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, options, 0, NULL));
    cpl_result_strides(operation.options.order, dtype, ndim, shape, strides != NULL, &strides,
                       dense);
    cupola_array *array = NULL;
    cupola_status status = cpl_operation_allocate(&operation, dtype, ndim, shape, dense, &array);
    if (status == CUPOLA_OK)
        status = copy((transfer){&operation, true}, array, (char *)host, strides);
    return cpl_operation_end(&operation, cpl_array_hand_out(status, array, result));
}

cupola_status cupola_array_item(const cupola_array *array, cupola_scalar *item) {
    if (array->size != 1)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "only an array of one element converts to a number, not one of shape %s",
                        cpl_shape_format(array->ndim, array->shape).text);
    if (!cpl_dtype_is_numeric(array->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "a struct is no number; download its bytes instead");
    cpl_number element = {0};
    CPL_TRY(cupola_array_download(array, &element, NULL, NULL));
    *item = cupola_scalar_load(array->dtype, &element);
    return CUPOLA_OK;
}
