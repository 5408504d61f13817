/* Counting values in bins, and combining values at chosen places: NumPy's histograms, and the
 * methods of its ufuncs. Only cupola_array_bincount and CUPOLA_BOUNDS_RAISE wait. */
#ifndef CUPOLA_COUNTING_H
#define CUPOLA_COUNTING_H

#include <cupola/elementwise.h>
#include <cupola/indexing.h>

/* NumPy's `ufunc.at`. Each element that cupola_array_gather would read becomes `op` of itself and
 * its value, converted to the array's dtype, once for every time that it is chosen. `values`
 * broadcasts to the chosen shape and may overlap the array; it is NULL if `op` takes one operand.
 * A scalar is never weak here.
 *
 * Sums, differences, products, extremes, bitwise and logical operations, hypot and logaddexp run
 * atomically, in an order that varies. For floats they first round the values to the array's dtype,
 * and the last bits of the results vary too. All else is sorted, and runs in the indices' order. */
CUPOLA_API cupola_status cupola_array_apply_at(cupola_op op, cupola_array *array, int axis,
                                               int count, const cupola_array *const *indices,
                                               const cupola_operand *values, cupola_bounds bounds,
                                               cupola_stream *stream);

/* In the next three, `op` takes two operands and gives their type. Elements are first converted to
 * the options' dtype, or else to NumPy's choice. An associative `op` is applied in a tree, and any
 * other from left to right. Either gives the same bits on every run. */

/* NumPy's `ufunc.reduce`, over `axis_count` axes or, if `axes` is NULL, all. Only an associative
 * `op` takes several. `initial` comes before the elements. Those where the boolean `mask`, which
 * broadcasts to the array, is false are left out. Both may be NULL, but a mask or an empty axis
 * needs `initial` if `op` has no identity. */
CUPOLA_API cupola_status cupola_array_reduce_with(cupola_op op, const cupola_array *array,
                                                  int axis_count, const int *axes, bool keepdims,
                                                  const cupola_scalar *initial,
                                                  const cupola_array *mask,
                                                  const cupola_array_options *options,
                                                  cupola_array **result);
/* NumPy's `ufunc.accumulate`: the running results along `axis`. */
CUPOLA_API cupola_status cupola_array_accumulate_with(cupola_op op, const cupola_array *array,
                                                      int axis, const cupola_array_options *options,
                                                      cupola_array **result);
/* NumPy's `ufunc.reduceat`. Result i reduces `axis` from `starts[i]` up to the next start, or the
 * end, and takes at least one element. A start that is negative or beyond the axis gives zero, and
 * is reported as by CUPOLA_BOUNDS_RAISE_LATER. */
CUPOLA_API cupola_status cupola_array_reduce_segments(cupola_op op, const cupola_array *array,
                                                      const cupola_array *starts, int axis,
                                                      const cupola_array_options *options,
                                                      cupola_array **result);

/* How often each number from 0 on occurs in a vector of integers or bools, as at least
 * `least_length` int64 counts. With real `weights` of the same shape, their float64 totals, whose
 * last bits vary from run to run. It waits, to learn the length and to refuse a negative number. */
CUPOLA_API cupola_status cupola_array_bincount(const cupola_array *numbers,
                                               const cupola_array *weights, int64_t least_length,
                                               const cupola_array_options *options,
                                               cupola_array **result);

/* Counts points in a grid of `ndim` axes. `samples[i]` is the vector of their real coordinates on
 * axis i, and `edges[i]` that of the bins' edges, which must not descend; that is not checked. A
 * bin includes its left edge, and the last one both. Points outside and NaNs are left out.
 *
 * Counts are int64. With a vector of `weights`, the result is their totals in the widest dtype of
 * their kind, where bools count as int64. The last bits of float totals vary from run to run. */
CUPOLA_API cupola_status cupola_array_histogram(int ndim, const cupola_array *const *samples,
                                                const cupola_array *const *edges,
                                                const cupola_array *weights,
                                                const cupola_array_options *options,
                                                cupola_array **result);

/* NumPy's `interp`: the values at the real `x` of the straight lines through the points (xp, fp),
 * as float64, or complex128 if `fp` is complex. The vector `xp` must ascend; that is not checked.
 * `left` and `right` hold one value each for an x beyond it, or are NULL for the ends of `fp`. */
CUPOLA_API cupola_status cupola_array_interp(const cupola_array *x, const cupola_array *xp,
                                             const cupola_array *fp, const cupola_array *left,
                                             const cupola_array *right,
                                             const cupola_array_options *options,
                                             cupola_array **result);

#endif
