/* Arithmetic on shapes and byte strides. */
#ifndef CPL_LAYOUT_SHAPE_H
#define CPL_LAYOUT_SHAPE_H

#include <cupola/array.h>

/* Where the elements of an array lie, relative to the one whose indices are all 0. */
typedef struct cpl_layout {
    int ndim;
    const int64_t *shape, *strides;
    int64_t itemsize;
} cpl_layout;

typedef struct cpl_shape_text {
    char text[CUPOLA_MAX_DIMS * 22 + 4];
} cpl_shape_text;

/* As Python prints a tuple. Use `.text` within the same expression. */
cpl_shape_text cpl_shape_format(int ndim, const int64_t *shape);

static inline int64_t cpl_ceil_divide(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t cpl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t cpl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t cpl_magnitude(int64_t a) {
    return a < 0 ? -a : a;
}

static inline bool cpl_shapes_equal(int ndim_a, const int64_t *a, int ndim_b, const int64_t *b) {
    if (ndim_a != ndim_b)
        return false;
    for (int d = 0; d < ndim_a; d++)
        if (a[d] != b[d])
            return false;
    return true;
}

/* Checks a user's shape, and gives its number of elements. Their bytes then fit int64_t. */
cupola_status cpl_shape_check(int ndim, const int64_t *shape, int64_t itemsize, int64_t *count);

/* Widens `shape`, which has room for CUPOLA_MAX_DIMS, so that `other` broadcasts to it. */
cupola_status cpl_shape_broadcast(int *ndim, int64_t *shape, int other_ndim, const int64_t *other);
/* The strides by which `layout` is seen in a shape that it broadcasts to. False if it does not. */
bool cpl_strides_broadcast(cpl_layout layout, int ndim, const int64_t *shape, int64_t *strides);

/* Turns a possibly negative axis into one of 0 .. ndim-1. */
cupola_status cpl_axis_normalize(int axis, int ndim, int *normalized);
/* The axes as a set of bits. A repeated one is an error. */
cupola_status cpl_axes_mask(int count, const int *axes, int ndim, uint32_t *mask);

/* Lists the axes from slowest to fastest in memory. `votes` are the strides of `voters` operands
 * in `shape`; C order decides where they are silent or disagree. */
void cpl_axes_by_stride(int ndim, const int64_t *shape, int voters, const int64_t *const *votes,
                        int *axes);
/* Strides with no gaps, in C or F order. */
void cpl_strides_dense(int ndim, const int64_t *shape, int64_t itemsize, cupola_order order,
                       int64_t *strides);
/* Strides with no gaps, in the order that cpl_axes_by_stride finds. */
void cpl_strides_like(int ndim, const int64_t *shape, int64_t itemsize, int voters,
                      const int64_t *const *votes, int64_t *strides);

bool cpl_layout_is_contiguous(cpl_layout layout, cupola_order order);
/* Whether the elements fill their extent exactly, in whatever order of axes and directions. */
bool cpl_layout_is_dense(cpl_layout layout);
/* False only if two elements certainly share no byte. */
bool cpl_layout_may_self_overlap(cpl_layout layout);
/* The bytes [*low, *high) that a non-empty layout touches. False if they overflow. */
bool cpl_layout_extent(cpl_layout layout, int64_t *low, int64_t *high);
/* Whether two non-empty layouts may share a byte when `b` starts `distance` bytes after `a`. */
bool cpl_layouts_may_overlap(cpl_layout a, cpl_layout b, int64_t distance);
/* The strides that show `layout` in another shape of the same size. False if there are none. */
bool cpl_layout_reshape(cpl_layout layout, int ndim, const int64_t *shape, cupola_order order,
                        int64_t *strides);

#endif
