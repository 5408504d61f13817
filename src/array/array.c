/* The life of an array, and the questions that it answers. */
#include "array/array.h"

#include "array/known_mask.h"
#include "base/recycle.h"
#include "lazy/queue.h"
#include "runtime/context/deferred.h"

#include <cupola/elementwise.h>
#include <cupola/snippet.h>

#include <inttypes.h>

static size_t bytes_for(int ndim) {
    return sizeof(cupola_array) + 2 * (size_t)ndim * sizeof(int64_t);
}

cupola_status cpl_array_describe(cupola_buffer *buffer, int64_t offset, cupola_dtype dtype,
                                 int ndim, const int64_t *shape, const int64_t *strides,
                                 cupola_array **result) {
    cupola_array *array = cpl_recycled_take(bytes_for(ndim));
    if (!array)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *array = (cupola_array){1,
                            dtype,
                            ndim,
                            false,
                            cupola_buffer_retain(buffer),
                            offset,
                            1,
                            array->numbers,
                            array->numbers + ndim};
    for (int d = 0; d < ndim; d++) {
        array->size *= array->shape[d] = shape[d];
        array->strides[d] = strides[d];
    }
    *result = array;
    return CUPOLA_OK;
}

cupola_status cupola_array_from_buffer(cupola_buffer *buffer, int64_t offset, cupola_dtype dtype,
                                       int ndim, const int64_t *shape, const int64_t *strides,
                                       cupola_array **result) {
    int64_t count, dense[CUPOLA_MAX_DIMS], low, high;
    CPL_TRY(cpl_dtype_check(dtype));
    CPL_TRY(cpl_shape_check(ndim, shape, cpl_itemsize(dtype), &count));
    if (!strides) {
        cpl_strides_dense(ndim, shape, cpl_itemsize(dtype), CUPOLA_ORDER_C, dense);
        strides = dense;
    }
    int64_t size = buffer ? (int64_t)buffer->size : 0;
    if (count > 0 &&
        (!cpl_layout_extent((cpl_layout){ndim, shape, strides, cpl_itemsize(dtype)}, &low, &high) ||
         offset < -low || offset > size - high))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "%s elements in shape %s with strides %s at offset %" PRId64 " do not fit "
                        "in the %" PRId64 " bytes of their memory",
                        cupola_dtype_name(dtype), cpl_shape_format(ndim, shape).text,
                        cpl_shape_format(ndim, strides).text, offset, size);
    return cpl_array_describe(buffer, offset, dtype, ndim, shape, strides, result);
}

cupola_array *cupola_array_retain(cupola_array *array) {
    if (array)
        cpl_retain(&array->references);
    return array;
}

void cupola_array_release(cupola_array *array) {
    if (!array || !cpl_release_owned(&array->references))
        return;
    if (atomic_load_explicit(&array->was_noted, memory_order_relaxed))
        cpl_mask_forget(array);
    cupola_buffer_release(array->buffer);
    cpl_recycled_give(array, bytes_for(array->ndim));
}

cupola_status cpl_array_hand_out(cupola_status status, cupola_array *made, cupola_array **result) {
    if (status == CUPOLA_OK && result)
        *result = made;
    else
        cupola_array_release(made);
    return status;
}

cupola_dtype cupola_array_dtype(const cupola_array *array) {
    return array->dtype;
}

int cupola_array_ndim(const cupola_array *array) {
    return array->ndim;
}

const int64_t *cupola_array_shape(const cupola_array *array) {
    return array->shape;
}

const int64_t *cupola_array_strides(const cupola_array *array) {
    return array->strides;
}

int64_t cupola_array_size(const cupola_array *array) {
    return array->size;
}

cupola_buffer *cupola_array_buffer(const cupola_array *array) {
    return array->buffer;
}

int64_t cupola_array_offset(const cupola_array *array) {
    return array->offset;
}

bool cupola_array_is_contiguous(const cupola_array *array, cupola_order order) {
    return cpl_layout_is_contiguous(cpl_array_layout(array), order);
}

bool cupola_array_may_overlap(const cupola_array *a, const cupola_array *b) {
    int64_t distance;
    return a->size > 0 && b->size > 0 && cpl_buffers_may_alias(a->buffer, b->buffer, &distance) &&
           cpl_layouts_may_overlap(cpl_array_layout(a), cpl_array_layout(b),
                                   distance + b->offset - a->offset);
}

int64_t cpl_array_alignment(const cupola_array *array) {
    uint64_t bits = 16 | (cpl_known_address(array->buffer) + (uint64_t)array->offset);
    for (int d = 0; d < array->ndim; d++)
        bits |= array->shape[d] > 1 ? (uint64_t)array->strides[d] : 0;
    return (int64_t)(bits & -bits);
}

int64_t cpl_array_alignment_at(const cupola_array *array, int64_t shift) {
    uint64_t bits = 16 | (cpl_known_address(array->buffer) + (uint64_t)(array->offset + shift));
    return (int64_t)(bits & -bits);
}

bool cpl_array_is_aligned(const cupola_array *array) {
    int64_t itemsize = cpl_itemsize(array->dtype);
    return array->size == 0 || cpl_array_alignment(array) >= cpl_min(itemsize & -itemsize, 16);
}

cupola_status cpl_array_address(const cupola_array *array, cupola_stream *stream,
                                uint64_t *address) {
    CPL_TRY(cpl_flush_deferred_for(stream, CPL_FLUSH_QUIETLY));
    CPL_TRY(cpl_buffer_settle(array->buffer));
    if (array->buffer) {
        CPL_TRY(cpl_buffer_use(array->buffer, stream));
        cpl_buffer_may_change(array->buffer);
    }
    *address = array->buffer ? array->buffer->address + (uint64_t)array->offset : 0;
    return CUPOLA_OK;
}

cupola_status cpl_array_require(const cupola_array *array, cupola_dtype dtype, cupola_order order,
                                cupola_stream *stream, cupola_array **result) {
    if (array->dtype == dtype && cupola_array_is_contiguous(array, order) &&
        cpl_array_is_aligned(array)) {
        *result = cupola_array_retain((cupola_array *)array);
        return CUPOLA_OK;
    }
    cupola_array_options options = {sizeof options, stream, .dtype = dtype, .order = order};
    return cupola_array_apply(CUPOLA_OP_COPY, &(cupola_operand){array}, &options, result);
}

cupola_argument cupola_argument_array(const cupola_array *array) {
    return (cupola_argument){CUPOLA_ARGUMENT_POINTER,
                             array->dtype,
                             {.pointer = {array->buffer, array->buffer ? array->offset : 0}}};
}
