/* The order in which a reduction combines its elements.
 *
 * Floats round, so the order decides the bits of a sum. It depends only on the shape and layout of
 * the array that the program reduced, and every kernel follows it: a fused one, the general one,
 * and an unrolled short axis alike.
 *
 * The elements of one result are numbered in the order of their memory, and cut into items of
 * `width`. Item i belongs to lane i % lanes of split i / (lanes * run) % splits. Each item is
 * summed from its first element on, and each lane sums its items, starting from zero. Then lanes
 * are added in pairs, neighbours first. If there are several splits, their totals are summed in the
 * same way, as items of one element in a single split. With a width of 2 and 2 lanes, a to f give
 *
 *     (0 + (a + b) + (e + f)) + (0 + (c + d)) */
#ifndef CPL_CODEGEN_SUM_ORDER_H
#define CPL_CODEGEN_SUM_ORDER_H

#include "codegen/expression.h"

/* Up to this many elements are added one after another. */
enum { CPL_SHORT_REDUCTION = 8, CPL_MAX_LANES = 512 };

typedef struct cpl_sum_order {
    int width, lanes, splits; /* the first two are powers of two */
    int batch; /* how many items a thread should load at once; no part of the order */
    /* The base-2 logarithm of `run`. Lone elements come in runs, or blocks would share most of the
     * memory's sectors at their borders. */
    int log_run;
} cpl_sum_order;

/* For `results` rows of `count` elements, whose items may be `width` elements of `itemsize`. */
cpl_sum_order cpl_order_of_rows(int64_t results, int64_t count, int64_t width, int64_t itemsize,
                                int multiprocessors);
/* The expression's axes go from slowest to fastest, and none has a length of one. */
cpl_sum_order cpl_order_of(const cpl_expression *reduction, int multiprocessors);

/* Whether every order gives the same result. */
bool cpl_reduction_is_exact(const cpl_expression *reduction);

/* Whether the fastest of `ndim` axes is reduced. */
static inline bool cpl_reduces_rows(int ndim, uint32_t axes) {
    return ndim == 0 || axes >> (ndim - 1) & 1;
}

/* Rounds up. Divisions are much of a small launch's schedule, and most are by a power of two. */
static inline int64_t cpl_parts_of(int64_t number, int64_t power_of_two) {
    return (number + power_of_two - 1) >> __builtin_ctzll((uint64_t)power_of_two);
}

/* The least power of two that is at least `number`, but no more than `limit`, which is one too. */
static inline int64_t cpl_power_of_two_above(int64_t number, int64_t limit) {
    number = cpl_min(number, limit);
    return number <= 1 ? 1 : (int64_t)1 << (64 - __builtin_clzll((uint64_t)number - 1));
}

#endif
