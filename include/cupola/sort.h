/* Sorting, and what is built on it. Positions and counts are int64.
 *
 * Sorts are stable. NaNs come last in either direction, -0.0 equals 0.0, and complex numbers are
 * ordered by their real parts first, as in NumPy. */
#ifndef CUPOLA_SORT_H
#define CUPOLA_SORT_H

#include <cupola/array.h>

CUPOLA_API cupola_status cupola_array_sort(const cupola_array *array, int axis, bool descending,
                                           const cupola_array_options *options,
                                           cupola_array **result);
/* The positions along `axis` that the sorted elements come from. */
CUPOLA_API cupola_status cupola_array_argsort(const cupola_array *array, int axis, bool descending,
                                              const cupola_array_options *options,
                                              cupola_array **result);

/* Where each of `values` would go in the ascending vector `sorted`: before its equals, or after
 * them if `right`. `sorter` is NULL, or the positions that put `sorted` in order. */
CUPOLA_API cupola_status cupola_array_searchsorted(const cupola_array *sorted,
                                                   const cupola_array *values, bool right,
                                                   const cupola_array *sorter,
                                                   const cupola_array_options *options,
                                                   cupola_array **result);

/* The distinct elements, in ascending order; every NaN is distinct. `indices` are their first
 * positions in C order, and `inverse`, of the array's shape, says which one each element is. Pass
 * NULL for results that are not wanted. Uses the options' stream and allocator, and waits. */
CUPOLA_API cupola_status cupola_array_unique(const cupola_array *array,
                                             const cupola_array_options *options,
                                             cupola_array **values, cupola_array **indices,
                                             cupola_array **inverse, cupola_array **counts);

/* Whether each element of `array` equals one of `candidates`, or, with `invert`, none. */
CUPOLA_API cupola_status cupola_array_isin(const cupola_array *array,
                                           const cupola_array *candidates, bool invert,
                                           const cupola_array_options *options,
                                           cupola_array **result);

#endif
