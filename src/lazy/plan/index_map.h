/* How the indices of a kernel give those of a node that it computes.
 *
 * An operand that is an inlined result is not read from memory: the view of it is applied to that
 * node's own operands instead. Given
 *
 *     t = a + b;  u = t[1:] * t[:-1]
 *
 * the kernel for u computes (a[1:] + b[1:]) * (a[:-1] + b[:-1]). */
#ifndef CPL_LAZY_PLAN_INDEX_MAP_H
#define CPL_LAZY_PLAN_INDEX_MAP_H

#include "codegen/expression.h"

/* A gather's table has an axis for each index, beside those of its node. */
enum { CPL_MAX_MAPPED_AXES = CUPOLA_MAX_DIMS + CPL_MAX_GATHER_INDICES };

/* Inner index d is start[d], plus step[j] times outer index j for each j whose axis is d. */
typedef struct cpl_index_map {
    int8_t axis[CPL_MAX_MAPPED_AXES]; /* or -1 */
    int64_t start[CPL_MAX_MAPPED_AXES], step[CPL_MAX_MAPPED_AXES];
} cpl_index_map;

/* A map may exist only once an outer axis is seen as two, of which the faster has `length`. */
typedef struct cpl_split {
    int axis; /* or -1 */
    int64_t length;
} cpl_split;

/* The map behind a view, in `shape`, of all of `source`'s dense target. Slices, transposes and
 * broadcasts have one, and a ravel needs a split. */
bool cpl_map_of_view(int ndim, const int64_t *shape, const cpl_view *view,
                     const cpl_expression *source, cpl_index_map *map, cpl_split *split);
/* The map by which the `outer` axes of `shape` count through the `inner` ones of `expression`, in
 * order. Both have the same number of elements. */
bool cpl_map_in_order(int ndim, const int64_t *shape, uint32_t outer,
                      const cpl_expression *expression, uint32_t inner, cpl_index_map *map,
                      cpl_split *split);
/* `first` goes from `ndim` axes to `middle_ndim`, and `second` from those to `inner_ndim`. */
void cpl_map_compose(int ndim, const cpl_index_map *first, int middle_ndim,
                     const cpl_index_map *second, int inner_ndim, cpl_index_map *map);
void cpl_map_copy(int ndim, int inner_ndim, const cpl_index_map *from, cpl_index_map *to);

/* A view along the inner axes, as seen along the outer ones. It points into `strides`. */
static inline cpl_view cpl_map_view(int ndim, const cpl_index_map *map, int inner_ndim,
                                    cpl_view view, int64_t *strides) {
    for (int d = 0; d < inner_ndim; d++)
        view.offset += map->start[d] * view.strides[d];
    for (int j = 0; j < ndim; j++)
        strides[j] = map->axis[j] < 0 ? 0 : map->step[j] * view.strides[map->axis[j]];
    view.strides = strides;
    return view;
}

#endif
