#include "lazy/plan/index_map.h"

/* The slowest axis of a dense result whose stride is at most `stride`, or -1. */
static int axis_for_stride(const cpl_expression *source, int64_t stride) {
    const int64_t *strides = source->target.strides;
    int found = -1;
    for (int d = 0; d < source->ndim; d++)
        if (strides[d] > 0 && strides[d] <= stride && (found < 0 || strides[d] > strides[found]))
            found = d;
    return found;
}

bool cpl_map_of_view(int ndim, const int64_t *shape, const cpl_view *view,
                     const cpl_expression *source, cpl_index_map *map, cpl_split *split) {
    const int64_t *strides = source->target.strides;
    int64_t lowest[CUPOLA_MAX_DIMS], highest[CUPOLA_MAX_DIMS];
    split->axis = -1;
    if (view->offset & (cpl_itemsize(view->dtype) - 1))
        return false;
    for (int d = 0; d < source->ndim; d++)
        lowest[d] = highest[d] = map->start[d] =
            view->offset && strides[d] ? view->offset / strides[d] % source->shape[d] : 0;
    for (int j = 0; j < ndim; j++) {
        int64_t stride = shape[j] > 1 ? view->strides[j] : 0;
        int d = stride ? axis_for_stride(source, cpl_magnitude(stride)) : -1;
        map->axis[j] = (int8_t)d;
        if (stride == 0)
            continue;
        if (d < 0 || (stride != strides[d] && stride % strides[d] != 0))
            return false;
        map->step[j] = stride == strides[d] ? 1 : stride / strides[d];
        *(stride < 0 ? &lowest[d] : &highest[d]) += map->step[j] * (shape[j] - 1);
        if (lowest[d] >= 0 && highest[d] < source->shape[d])
            continue;
        int64_t length = source->shape[d] / cpl_magnitude(map->step[j]);
        if (length > 1 && length < shape[j] && shape[j] % length == 0)
            *split = (cpl_split){j, length};
        return false;
    }
    return true;
}

bool cpl_map_in_order(int ndim, const int64_t *shape, uint32_t outer,
                      const cpl_expression *expression, uint32_t inner, cpl_index_map *map,
                      cpl_split *split) {
    split->axis = -1;
    for (int d = 0; d < expression->ndim; d++)
        map->start[d] = 0;
    int d = expression->ndim;
    int64_t left = 1, step = 1;
    for (int j = ndim - 1; j >= 0; j--) {
        map->axis[j] = -1;
        if (!(outer >> j & 1))
            continue;
        if (left == 1) {
            while (!(inner >> --d & 1)) {
            }
            left = expression->shape[d];
            step = 1;
        }
        if (left != shape[j] && left % shape[j] != 0) {
            if (shape[j] % left == 0)
                *split = (cpl_split){j, left};
            return false;
        }
        map->axis[j] = (int8_t)d;
        map->step[j] = step;
        step *= shape[j];
        left = left == shape[j] ? 1 : left / shape[j];
    }
    return true;
}

void cpl_map_compose(int ndim, const cpl_index_map *first, int middle_ndim,
                     const cpl_index_map *second, int inner_ndim, cpl_index_map *map) {
    for (int d = 0; d < inner_ndim; d++)
        map->start[d] = second->start[d];
    for (int m = 0; m < middle_ndim; m++)
        if (second->axis[m] >= 0)
            map->start[second->axis[m]] += second->step[m] * first->start[m];
    for (int j = 0; j < ndim; j++) {
        int8_t m = first->axis[j];
        map->axis[j] = m < 0 ? (int8_t)-1 : second->axis[m];
        map->step[j] = map->axis[j] < 0 ? 0 : first->step[j] * second->step[m];
    }
}

void cpl_map_copy(int ndim, int inner_ndim, const cpl_index_map *from, cpl_index_map *to) {
    for (int d = 0; d < inner_ndim; d++)
        to->start[d] = from->start[d];
    for (int j = 0; j < ndim; j++) {
        to->axis[j] = from->axis[j];
        to->step[j] = from->axis[j] < 0 ? 0 : from->step[j];
    }
}
