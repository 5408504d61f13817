/* Grids, differences and variance, as NumPy's functions of these names. */
#ifndef CUPOLA_NUMERICS_H
#define CUPOLA_NUMERICS_H

#include <cupola/array.h>

/* `count` evenly spaced values, computed in double precision. With `endpoint`, the last is `stop`.
 */
CUPOLA_API cupola_status cupola_array_linspace(cupola_dtype dtype, cupola_scalar start,
                                               cupola_scalar stop, int64_t count, bool endpoint,
                                               const cupola_array_options *options,
                                               cupola_array **result);

/* Differences of neighbours along `axis`, taken `order` times. `prepend` and `append` are joined to
 * the array first; each may be NULL, or 0-d for one constant layer. */
CUPOLA_API cupola_status cupola_array_diff(const cupola_array *array, int64_t order, int axis,
                                           const cupola_array *prepend, const cupola_array *append,
                                           const cupola_array_options *options,
                                           cupola_array **result);

/* The sum of squared distances from the mean, divided by the count less `correction`; and its root.
 * The axes are as in cupola_array_reduce. */
CUPOLA_API cupola_status cupola_array_var(const cupola_array *array, int axis_count,
                                          const int *axes, bool keepdims, double correction,
                                          const cupola_array_options *options,
                                          cupola_array **result);
CUPOLA_API cupola_status cupola_array_std(const cupola_array *array, int axis_count,
                                          const int *axes, bool keepdims, double correction,
                                          const cupola_array_options *options,
                                          cupola_array **result);

#endif
