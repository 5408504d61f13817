/* Views that index, transpose, reshape, broadcast or retype an array. */
#include "array/array.h"

#include <cupola/elementwise.h>
#include <cupola/view.h>

#include <inttypes.h>

typedef struct view_layout {
    int ndim;
    int64_t offset, shape[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS];
} view_layout;

static void start(view_layout *view, const cupola_array *array) {
    view->ndim = 0;
    view->offset = array->offset;
}

static void add_axis(view_layout *view, int64_t extent, int64_t stride) {
    view->shape[view->ndim] = extent;
    view->strides[view->ndim++] = stride;
}

static inline void add_axes(view_layout *view, const cupola_array *array, int first, int count) {
    for (int d = first; d < first + count; d++)
        add_axis(view, array->shape[d], array->strides[d]);
}

static cupola_status finish(const view_layout *view, const cupola_array *array, cupola_dtype dtype,
                            cupola_array **result) {
    return cpl_array_describe(array->buffer, view->offset, dtype, view->ndim, view->shape,
                              view->strides, result);
}

static int64_t clamp_end(int64_t position, int64_t extent, bool backwards) {
    if (position < 0)
        return cpl_max(position + extent, backwards ? -1 : 0);
    return cpl_min(position, backwards ? extent - 1 : extent);
}

static cupola_status add_slice(view_layout *view, const cupola_index *slice, int64_t extent,
                               int64_t stride) {
    int64_t step = cpl_max(slice->step, -INT64_MAX);
    if (step == 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "slice step cannot be zero");
    int64_t first = clamp_end(slice->start, extent, step < 0);
    int64_t end = clamp_end(slice->stop, extent, step < 0);
    int64_t span = step < 0 ? first - end : end - first;
    int64_t count = span <= 0 ? 0 : step == 1 ? span : (span - 1) / cpl_magnitude(step) + 1;
    view->offset += count > 0 ? first * stride : 0;
    add_axis(view, count, count > 1 ? stride * step : stride);
    return CUPOLA_OK;
}

/* Gives the number of axes that the indices do not name. */
__attribute__((noinline)) static cupola_status
count_indices(const cupola_array *array, int count, const cupola_index *indices, int *unnamed) {
    int of_kind[CUPOLA_INDEX_ELLIPSIS + 1] = {0};
    for (int i = 0; i < count; i++) {
        if ((unsigned)indices[i].kind > CUPOLA_INDEX_ELLIPSIS)
            return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_index_kind", (int)indices[i].kind);
        of_kind[indices[i].kind]++;
    }
    int named = of_kind[CUPOLA_INDEX_SLICE] + of_kind[CUPOLA_INDEX_AT];
    if (of_kind[CUPOLA_INDEX_ELLIPSIS] > 1)
        return cpl_fail(CUPOLA_ERROR_INDEX, "an index can only have a single ellipsis ('...')");
    if (named > array->ndim)
        return cpl_fail(CUPOLA_ERROR_INDEX,
                        "too many indices for array: array is %d-dimensional, but %d were indexed",
                        array->ndim, named);
    if (array->ndim - of_kind[CUPOLA_INDEX_AT] + of_kind[CUPOLA_INDEX_NEW_AXIS] > CUPOLA_MAX_DIMS)
        return cpl_fail(CUPOLA_ERROR_INDEX, "an array has at most %d dimensions", CUPOLA_MAX_DIMS);
    *unnamed = array->ndim - named;
    return CUPOLA_OK;
}

cupola_status cupola_array_index(const cupola_array *array, int count, const cupola_index *indices,
                                 cupola_array **result) {
    int named = 0, unnamed = 0;
    while (named < count && (unsigned)indices[named].kind <= CUPOLA_INDEX_AT)
        named++;
    if (named < count || count > array->ndim)
        CPL_TRY(count_indices(array, count, indices, &unnamed));
    view_layout view;
    start(&view, array);
    int axis = 0;
    for (const cupola_index *index = indices; index < indices + count; index++) {
        if (index->kind == CUPOLA_INDEX_AT) {
            int64_t extent = array->shape[axis];
            int64_t position = index->start + (index->start < 0 ? extent : 0);
            if ((uint64_t)position >= (uint64_t)extent)
                return cpl_fail(CUPOLA_ERROR_INDEX,
                                "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                                index->start, axis, extent);
            view.offset += position * array->strides[axis++];
        } else if (index->kind == CUPOLA_INDEX_SLICE) {
            CPL_TRY(add_slice(&view, index, array->shape[axis], array->strides[axis]));
            axis++;
        } else if (index->kind == CUPOLA_INDEX_NEW_AXIS) {
            add_axis(&view, 1, 0);
        } else {
            add_axes(&view, array, axis, unnamed);
            axis += unnamed;
        }
    }
    add_axes(&view, array, axis, array->ndim - axis);
    return finish(&view, array, array->dtype, result);
}

cupola_status cupola_array_transpose(const cupola_array *array, int count, const int *axes,
                                     cupola_array **result) {
    uint32_t mask;
    if (axes && count != array->ndim)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d axes don't match an array of shape %s", count,
                        cpl_shape_format(array->ndim, array->shape).text);
    if (axes)
        CPL_TRY(cpl_axes_mask(count, axes, array->ndim, &mask));
    view_layout view;
    start(&view, array);
    for (int d = 0; d < array->ndim; d++)
        add_axes(&view, array, axes ? (axes[d] + array->ndim) % array->ndim : array->ndim - 1 - d,
                 1);
    return finish(&view, array, array->dtype, result);
}

/* Copies `wanted` into `shape`, working out an extent of -1. */
static cupola_status complete_shape(const cupola_array *array, int ndim, const int64_t *wanted,
                                    int64_t *shape) {
    int unknown = -1;
    for (int d = 0; d < ndim && d < CUPOLA_MAX_DIMS; d++) {
        if (wanted[d] == -1 && unknown >= 0)
            return cpl_fail(CUPOLA_ERROR_VALUE, "can only specify one unknown dimension");
        unknown = wanted[d] == -1 ? d : unknown;
        shape[d] = wanted[d] == -1 ? 1 : wanted[d];
    }
    int64_t known;
    CPL_TRY(cpl_shape_check(ndim, shape, cpl_itemsize(array->dtype), &known));
    if (unknown < 0 ? known != array->size : known == 0 || array->size % known != 0)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "cannot reshape array of size %" PRId64 " into shape %s", array->size,
                        cpl_shape_format(ndim, wanted).text);
    if (unknown >= 0)
        shape[unknown] = array->size / known;
    return CUPOLA_OK;
}

cupola_status cupola_array_reshape(const cupola_array *array, int ndim, const int64_t *shape,
                                   cupola_copying copying, const cupola_array_options *options,
                                   cupola_array **result) {
    cupola_array_options copy_options;
    if (options && options->size == sizeof *options)
        copy_options = *options;
    else
        CPL_TRY(cpl_options_read(&copy_options, sizeof copy_options, options));
    cupola_order order = copy_options.order == CUPOLA_ORDER_F ? CUPOLA_ORDER_F : CUPOLA_ORDER_C;
    view_layout view;
    view.ndim = ndim;
    view.offset = array->offset;
    CPL_TRY(complete_shape(array, ndim, shape, view.shape));
    if (copying != CUPOLA_COPY_ALWAYS &&
        cpl_layout_reshape(cpl_array_layout(array), ndim, view.shape, order, view.strides))
        return finish(&view, array, array->dtype, result);
    if (copying == CUPOLA_COPY_NEVER)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "an array of shape %s and strides %s cannot take shape %s without a copy",
                        cpl_shape_format(array->ndim, array->shape).text,
                        cpl_shape_format(array->ndim, array->strides).text,
                        cpl_shape_format(ndim, view.shape).text);
    copy_options.out = NULL;
    copy_options.dtype = CUPOLA_NO_DTYPE;
    copy_options.order = order;
    cupola_array *copy;
    CPL_TRY(cupola_array_apply(CUPOLA_OP_COPY, &(cupola_operand){array}, &copy_options, &copy));
    view.offset = copy->offset;
    cpl_strides_dense(ndim, view.shape, cpl_itemsize(copy->dtype), order, view.strides);
    cupola_status status = finish(&view, copy, copy->dtype, result);
    cupola_array_release(copy);
    return status;
}

cupola_status cupola_array_broadcast(const cupola_array *array, int ndim, const int64_t *shape,
                                     cupola_array **result) {
    int64_t count, strides[CUPOLA_MAX_DIMS];
    CPL_TRY(cpl_shape_check(ndim, shape, cpl_itemsize(array->dtype), &count));
    if (ndim < array->ndim || !cpl_strides_broadcast(cpl_array_layout(array), ndim, shape, strides))
        return cpl_fail(CUPOLA_ERROR_VALUE, "cannot broadcast an array of shape %s to shape %s",
                        cpl_shape_format(array->ndim, array->shape).text,
                        cpl_shape_format(ndim, shape).text);
    return cpl_array_describe(array->buffer, array->offset, array->dtype, ndim, shape, strides,
                              result);
}

/* The axis whose length changes with the size of the elements, or -1. */
static int resizable_axis(const cupola_array *array) {
    int last = array->ndim - 1;
    if (last < 0 || array->strides[last] == cpl_itemsize(array->dtype) || array->size == 0)
        return last;
    if (last > 0 && array->shape[last] > 1 && cupola_array_is_contiguous(array, CUPOLA_ORDER_F))
        return 0;
    return array->shape[last] == 1 ? last : -1;
}

cupola_status cupola_array_reinterpret(const cupola_array *array, cupola_dtype dtype,
                                       cupola_array **result) {
    CPL_TRY(cpl_dtype_check(dtype));
    int64_t old_size = cpl_itemsize(array->dtype), new_size = cpl_itemsize(dtype);
    view_layout view;
    start(&view, array);
    add_axes(&view, array, 0, array->ndim);
    if (old_size != new_size) {
        int axis = resizable_axis(array);
        if (axis < 0 || view.shape[axis] * old_size % new_size != 0)
            return cpl_fail(
                CUPOLA_ERROR_VALUE,
                "to see %s elements of shape %s as %s, the last axis must be contiguous "
                "and its bytes a multiple of %" PRId64,
                cupola_dtype_name(array->dtype), cpl_shape_format(array->ndim, array->shape).text,
                cupola_dtype_name(dtype), new_size);
        view.shape[axis] = view.shape[axis] * old_size / new_size;
        view.strides[axis] = new_size;
    }
    return finish(&view, array, dtype, result);
}

cupola_status cupola_array_field(const cupola_array *array, cupola_dtype dtype, int64_t offset,
                                 cupola_array **result) {
    CPL_TRY(cpl_dtype_check(dtype));
    if (offset < 0 || offset > cpl_itemsize(array->dtype) - cpl_itemsize(dtype))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a %s at offset %" PRId64 " does not lie within elements of %" PRId64
                        " bytes",
                        cupola_dtype_name(dtype), offset, cpl_itemsize(array->dtype));
    return cpl_array_describe(array->buffer, array->offset + offset, dtype, array->ndim,
                              array->shape, array->strides, result);
}
