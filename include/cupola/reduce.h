/* Reductions. Each is one launch, and gives the same bits on every run on one device. */
#ifndef CUPOLA_REDUCE_H
#define CUPOLA_REDUCE_H

#include <cupola/array.h>

/* X(constant, name). The numbers are part of the ABI: add at the end. */
#define CUPOLA_REDUCTION_LIST(X) \
    X(SUM, sum)                  \
    X(PROD, prod)                \
    X(MIN, min)                  \
    X(MAX, max)                  \
    X(ANY, any)                  \
    X(ALL, all)                  \
    X(ARGMIN, argmin)            \
    X(ARGMAX, argmax)            \
    X(MEAN, mean)                \
    X(COUNT_NONZERO, count_nonzero)

typedef enum cupola_reduction {
#define CUPOLA_REDUCTION_ENUMERATOR(constant, name) CUPOLA_REDUCE_##constant,
    CUPOLA_REDUCTION_LIST(CUPOLA_REDUCTION_ENUMERATOR)
#undef CUPOLA_REDUCTION_ENUMERATOR
} cupola_reduction;

/* Reduces over `axis_count` axes, or over all of them if `axes` is NULL. For sums, products and
 * means the options' dtype is also the type that elements are converted to first, as in NumPy.
 * Without one, they run in the common type of the array and `out`.
 * ARGMIN and ARGMAX count positions in C order over the reduced axes. */
CUPOLA_API cupola_status cupola_array_reduce(cupola_reduction reduction, const cupola_array *array,
                                             int axis_count, const int *axes, bool keepdims,
                                             const cupola_array_options *options,
                                             cupola_array **result);

/* The sum of a * b over all elements, with no conjugate, in the operands' common dtype or the
 * options'. The arrays have the same size; if their shapes differ, they pair up in C order. */
CUPOLA_API cupola_status cupola_array_dot(const cupola_array *a, const cupola_array *b,
                                          const cupola_array_options *options,
                                          cupola_array **result);

#endif
