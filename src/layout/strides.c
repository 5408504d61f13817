#include "layout/shape.h"

typedef enum verdict { NO_OPINION, KEEP, SWAP } verdict;

/* Whether `later` should be a slower axis than `earlier`. */
static verdict compare_axes(int earlier, int later, int voters, const int64_t *const *votes) {
    verdict result = NO_OPINION;
    for (int v = 0; v < voters; v++) {
        int64_t a = cpl_magnitude(votes[v][earlier]), b = cpl_magnitude(votes[v][later]);
        if (a == 0 || b == 0)
            continue;
        if (a >= b)
            return KEEP;
        result = SWAP;
    }
    return result;
}

void cpl_axes_by_stride(int ndim, const int64_t *shape, int voters, const int64_t *const *votes,
                        int *axes) {
    for (int d = 0; d < ndim; d++) {
        int place = d;
        for (int before = d - 1; before >= 0 && shape[d] != 1; before--) {
            verdict found = shape[axes[before]] == 1 ? NO_OPINION
                                                     : compare_axes(axes[before], d, voters, votes);
            if (found == KEEP)
                break;
            if (found == SWAP)
                place = before;
        }
        for (int moved = d; moved > place; moved--)
            axes[moved] = axes[moved - 1];
        axes[place] = d;
    }
}

/* The axis that is `rank` places from the fastest. */
static int nth_fastest(int rank, int ndim, cupola_order order) {
    return order == CUPOLA_ORDER_F ? rank : ndim - 1 - rank;
}

void cpl_strides_dense(int ndim, const int64_t *shape, int64_t itemsize, cupola_order order,
                       int64_t *strides) {
    for (int rank = 0; rank < ndim; rank++) {
        int d = nth_fastest(rank, ndim, order);
        strides[d] = itemsize;
        itemsize *= cpl_max(shape[d], 1);
    }
}

void cpl_strides_like(int ndim, const int64_t *shape, int64_t itemsize, int voters,
                      const int64_t *const *votes, int64_t *strides) {
    int axes[CUPOLA_MAX_DIMS];
    cpl_axes_by_stride(ndim, shape, voters, votes, axes);
    for (int i = ndim - 1; i >= 0; i--) {
        strides[axes[i]] = itemsize;
        itemsize *= cpl_max(shape[axes[i]], 1);
    }
}

static bool is_empty(cpl_layout layout) {
    for (int d = 0; d < layout.ndim; d++)
        if (layout.shape[d] == 0)
            return true;
    return false;
}

bool cpl_layout_is_contiguous(cpl_layout layout, cupola_order order) {
    if (layout.ndim == 1)
        return layout.strides[0] == layout.itemsize || layout.shape[0] <= 1;
    if (order == CUPOLA_ORDER_KEEP)
        return cpl_layout_is_contiguous(layout, CUPOLA_ORDER_C) ||
               cpl_layout_is_contiguous(layout, CUPOLA_ORDER_F);
    int64_t expected = layout.itemsize;
    for (int rank = 0; rank < layout.ndim; rank++) {
        int d = nth_fastest(rank, layout.ndim, order);
        if (layout.shape[d] != 1 && layout.strides[d] != expected)
            return is_empty(layout);
        expected *= layout.shape[d];
    }
    return true;
}

bool cpl_layout_may_self_overlap(cpl_layout layout) {
    int axes[CUPOLA_MAX_DIMS];
    cpl_axes_by_stride(layout.ndim, layout.shape, 1, &layout.strides, axes);
    int64_t covered = layout.itemsize;
    for (int i = layout.ndim - 1; i >= 0; i--) {
        int64_t extent = layout.shape[axes[i]], stride = cpl_magnitude(layout.strides[axes[i]]);
        if (extent > 1 && stride < covered)
            return !is_empty(layout);
        covered += stride * cpl_max(extent - 1, 0);
    }
    return false;
}

bool cpl_layout_is_dense(cpl_layout layout) {
    if (cpl_layout_is_contiguous(layout, CUPOLA_ORDER_C))
        return true;
    int64_t low, high, bytes = layout.itemsize;
    for (int d = 0; d < layout.ndim; d++)
        bytes *= layout.shape[d];
    return cpl_layout_extent(layout, &low, &high) && high - low == bytes &&
           !cpl_layout_may_self_overlap(layout);
}

bool cpl_layout_extent(cpl_layout layout, int64_t *low, int64_t *high) {
    *low = 0;
    *high = layout.itemsize;
    for (int d = 0; d < layout.ndim; d++) {
        int64_t reach;
        if (__builtin_mul_overflow(layout.shape[d] - 1, layout.strides[d], &reach))
            return false;
        int64_t *end = reach < 0 ? low : high;
        if (__builtin_add_overflow(*end, reach, end) || *end > INT64_MAX / 4 ||
            *end < INT64_MIN / 4)
            return false;
    }
    return true;
}

static int64_t common_stride(cpl_layout layout, int64_t divisor) {
    for (int d = 0; d < layout.ndim; d++)
        for (int64_t other = layout.shape[d] > 1 ? cpl_magnitude(layout.strides[d]) : 0; other;) {
            int64_t remainder = divisor % other;
            divisor = other;
            other = remainder;
        }
    return divisor;
}

bool cpl_layouts_may_overlap(cpl_layout a, cpl_layout b, int64_t distance) {
    int64_t a_low, a_high, b_low, b_high;
    if (!cpl_layout_extent(a, &a_low, &a_high) || !cpl_layout_extent(b, &b_low, &b_high))
        return true;
    if (a_high <= b_low + distance || b_high + distance <= a_low)
        return false;
    /* Interleaved views, such as two columns, repeat with a common period and miss each other. */
    int64_t period = common_stride(b, common_stride(a, 0));
    if (period == 0)
        return true;
    int64_t phase = (distance % period + period) % period;
    return phase < a.itemsize || phase + b.itemsize > period;
}

bool cpl_layout_reshape(cpl_layout layout, int ndim, const int64_t *shape, cupola_order order,
                        int64_t *strides) {
    if (cpl_layout_is_contiguous(layout, order)) {
        cpl_strides_dense(ndim, shape, layout.itemsize, order, strides);
        return true;
    }
    /* From the fastest axis up, each new axis takes its elements from a run of evenly spaced
     * ones. A run that is too short can grow only by an old axis that continues it. */
    int64_t run = 1, step = layout.itemsize;
    int old_rank = 0;
    for (int rank = 0; rank < ndim; rank++) {
        int d = nth_fastest(rank, ndim, order);
        while (run % shape[d] != 0) {
            int old = nth_fastest(old_rank++, layout.ndim, order);
            if (run == 1)
                step = layout.strides[old];
            else if (layout.shape[old] != 1 && layout.strides[old] != step * run)
                return false;
            run *= layout.shape[old];
        }
        strides[d] = step;
        step *= shape[d];
        run /= shape[d];
    }
    return true;
}
