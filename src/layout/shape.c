#include "layout/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

cpl_shape_text cpl_shape_format(int ndim, const int64_t *shape) {
    cpl_shape_text result = {"("};
    size_t length = 1;
    for (int d = 0; d < ndim && d < CUPOLA_MAX_DIMS; d++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   d ? ", " : "", shape[d]);
    snprintf(result.text + length, sizeof result.text - length, ndim == 1 ? ",)" : ")");
    return result;
}

cupola_status cpl_shape_check(int ndim, const int64_t *shape, int64_t itemsize, int64_t *count) {
    if (ndim < 0 || ndim > CUPOLA_MAX_DIMS)
        return cpl_fail(CUPOLA_ERROR_VALUE, "an array has 0 to %d dimensions, not %d",
                        CUPOLA_MAX_DIMS, ndim);
    if (ndim > 0 && !shape)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the shape is NULL; give %d extents", ndim);
    int64_t bytes = itemsize, elements = 1;
    for (int d = 0; d < ndim; d++) {
        if (shape[d] < 0)
            return cpl_fail(CUPOLA_ERROR_VALUE, "negative dimensions are not allowed: shape %s",
                            cpl_shape_format(ndim, shape).text);
        if (__builtin_mul_overflow(bytes, cpl_max(shape[d], 1), &bytes) || bytes > INT64_MAX / 4)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "array is too big: shape %s of %" PRId64 "-byte elements exceeds the "
                            "address space",
                            cpl_shape_format(ndim, shape).text, itemsize);
        elements *= shape[d];
    }
    *count = elements;
    return CUPOLA_OK;
}

cupola_status cpl_shape_broadcast(int *ndim, int64_t *shape, int other_ndim, const int64_t *other) {
    for (int back = 1; back <= *ndim && back <= other_ndim; back++) {
        int64_t mine = shape[*ndim - back], theirs = other[other_ndim - back];
        if (mine != theirs && mine != 1 && theirs != 1)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "operands could not be broadcast together with shapes %s and %s",
                            cpl_shape_format(*ndim, shape).text,
                            cpl_shape_format(other_ndim, other).text);
    }
    int wider = *ndim > other_ndim ? *ndim : other_ndim;
    for (int back = 1; back <= wider; back++) {
        int64_t mine = back <= *ndim ? shape[*ndim - back] : 1;
        shape[wider - back] = mine == 1 && back <= other_ndim ? other[other_ndim - back] : mine;
    }
    *ndim = wider;
    return CUPOLA_OK;
}

bool cpl_strides_broadcast(cpl_layout layout, int ndim, const int64_t *shape, int64_t *strides) {
    int added = ndim - layout.ndim;
    for (int d = 0; d < -added; d++)
        if (layout.shape[d] != 1)
            return false;
    for (int d = 0; d < ndim; d++) {
        int64_t extent = d < added ? 1 : layout.shape[d - added];
        if (extent != 1 && extent != shape[d])
            return false;
        strides[d] = extent == 1 ? 0 : layout.strides[d - added];
    }
    return true;
}

cupola_status cpl_axis_normalize(int axis, int ndim, int *normalized) {
    if (axis < -ndim || axis >= ndim)
        return cpl_fail(CUPOLA_ERROR_AXIS, "axis %d is out of bounds for array of dimension %d",
                        axis, ndim);
    *normalized = axis < 0 ? axis + ndim : axis;
    return CUPOLA_OK;
}

cupola_status cpl_axes_mask(int count, const int *axes, int ndim, uint32_t *mask) {
    *mask = 0;
    for (int i = 0; i < count; i++) {
        int axis;
        CPL_TRY(cpl_axis_normalize(axes[i], ndim, &axis));
        if (*mask >> axis & 1)
            return cpl_fail(CUPOLA_ERROR_VALUE, "axis %d is repeated; name each axis once", axis);
        *mask |= 1U << axis;
    }
    return CUPOLA_OK;
}
