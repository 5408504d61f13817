/* Arrays over foreign memory, and the addresses of ours for foreign code. */
#include "array/array.h"
#include "runtime/memory/buffer.h"

#include <cupola/foreign.h>

cupola_status cupola_array_from_pointer(uint64_t address, cupola_dtype dtype, int ndim,
                                        const int64_t *shape, const int64_t *strides,
                                        unsigned flags, cupola_deleter deleter, void *owner,
                                        cupola_array **result) {
    int64_t itemsize = cupola_dtype_size(dtype), count, dense[CUPOLA_MAX_DIMS], low = 0, high = 0;
    if (itemsize == 0)
        return cpl_fail(CUPOLA_ERROR_TYPE, "%d is no dtype", (int)dtype);
    CPL_TRY(cpl_shape_check(ndim, shape, itemsize, &count));
    if (!strides) {
        cpl_strides_dense(ndim, shape, itemsize, CUPOLA_ORDER_C, dense);
        strides = dense;
    }
    if (count > 0 && !cpl_layout_extent((cpl_layout){ndim, shape, strides, itemsize}, &low, &high))
        return cpl_fail(CUPOLA_ERROR_VALUE, "the strides %s reach beyond any memory",
                        cpl_shape_format(ndim, strides).text);
    cupola_buffer *buffer;
    CPL_TRY(cupola_buffer_wrap(address + (uint64_t)low, (uint64_t)high - (uint64_t)low, flags,
                               deleter, owner, &buffer));
    cupola_status status =
        cupola_array_from_buffer(buffer, -low, dtype, ndim, shape, strides, result);
    if (status != CUPOLA_OK)
        buffer->deleter = NULL;
    cupola_buffer_release(buffer);
    return status;
}

cupola_status cupola_array_share(const cupola_array *array, cupola_stream *stream,
                                 uint64_t *address) {
    uint64_t start = 0;
    if (array->size > 0) {
        CPL_TRY(cupola_buffer_address(array->buffer, &start));
        CPL_TRY(cupola_buffer_hand_over(array->buffer, stream));
        start += (uint64_t)array->offset;
    }
    *address = start;
    return CUPOLA_OK;
}
