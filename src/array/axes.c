/* Views that reorder, reverse, add or remove axes. */
#include "array/array.h"
#include "base/error.h"

#include <cupola/rearrange.h>
#include <cupola/view.h>

#include <inttypes.h>

static cupola_status check_arguments(const cupola_array *array, int count) {
    if (!array)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the array is NULL");
    if (count < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the number of axes is negative");
    return CUPOLA_OK;
}

cupola_status cupola_array_flip(const cupola_array *array, int count, const int *axes,
                                cupola_array **result) {
    CPL_TRY(check_arguments(array, count));
    uint32_t flipped = UINT32_MAX;
    if (axes)
        CPL_TRY(cpl_axes_mask(count, axes, array->ndim, &flipped));
    int64_t offset = array->offset, strides[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++) {
        bool flips = (flipped >> a & 1) && array->size > 0;
        strides[a] = flips ? -array->strides[a] : array->strides[a];
        offset += flips ? (array->shape[a] - 1) * array->strides[a] : 0;
    }
    return cpl_array_describe(array->buffer, offset, array->dtype, array->ndim, array->shape,
                              strides, result);
}

cupola_status cupola_array_squeeze(const cupola_array *array, int count, const int *axes,
                                   cupola_array **result) {
    CPL_TRY(check_arguments(array, count));
    uint32_t named = 0;
    if (axes)
        CPL_TRY(cpl_axes_mask(count, axes, array->ndim, &named));
    int ndim = 0;
    int64_t shape[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++) {
        bool removed = axes ? named >> a & 1 : array->shape[a] == 1;
        if (removed && array->shape[a] != 1)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "cannot squeeze axis %d, whose length is %" PRId64 " and not 1", a,
                            array->shape[a]);
        if (!removed) {
            shape[ndim] = array->shape[a];
            strides[ndim++] = array->strides[a];
        }
    }
    return cpl_array_describe(array->buffer, array->offset, array->dtype, ndim, shape, strides,
                              result);
}

cupola_status cupola_array_expand_dims(const cupola_array *array, int count, const int *axes,
                                       cupola_array **result) {
    CPL_TRY(check_arguments(array, count));
    if (count > CUPOLA_MAX_DIMS - array->ndim)
        return cpl_fail(CUPOLA_ERROR_VALUE, "an array has at most %d axes", CUPOLA_MAX_DIMS);
    int ndim = array->ndim + count, old = array->ndim;
    uint32_t added;
    CPL_TRY(cpl_axes_mask(count, axes, ndim, &added));
    int64_t shape[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS];
    for (int a = ndim - 1; a >= 0; a--) {
        if (added >> a & 1) {
            shape[a] = 1;
            strides[a] = a + 1 < ndim ? shape[a + 1] * strides[a + 1] : cpl_itemsize(array->dtype);
        } else {
            shape[a] = array->shape[--old];
            strides[a] = array->strides[old];
        }
    }
    return cpl_array_describe(array->buffer, array->offset, array->dtype, ndim, shape, strides,
                              result);
}

cupola_status cupola_array_moveaxis(const cupola_array *array, int count, const int *sources,
                                    const int *destinations, cupola_array **result) {
    CPL_TRY(check_arguments(array, count));
    int ndim = array->ndim, order[CUPOLA_MAX_DIMS];
    uint32_t moved, filled;
    CPL_TRY(cpl_axes_mask(count, sources, ndim, &moved));
    CPL_TRY(cpl_axes_mask(count, destinations, ndim, &filled));
    for (int i = 0; i < count; i++)
        order[destinations[i] + (destinations[i] < 0 ? ndim : 0)] = sources[i];
    for (int from = 0, to = 0; from < ndim; from++) {
        if (moved >> from & 1)
            continue;
        while (filled >> to & 1)
            to++;
        order[to++] = from;
    }
    return cupola_array_transpose(array, ndim, order, result);
}
