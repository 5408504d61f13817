/* Order statistics: medians, quantiles and partitions, found by selection.
 *
 * Elements are in the order of sort.h. No call waits, and each gives the same bits on every run. */
#ifndef CUPOLA_QUANTILE_H
#define CUPOLA_QUANTILE_H

#include <cupola/elementwise.h>

/* X(constant, name): NumPy's ways to estimate a quantile that lies between two elements. The
 * numbers are part of the ABI: add at the end. */
#define CUPOLA_QUANTILE_METHOD_LIST(X)                      \
    X(LINEAR, linear)                                       \
    X(LOWER, lower)                                         \
    X(HIGHER, higher)                                       \
    X(MIDPOINT, midpoint)                                   \
    X(NEAREST, nearest)                                     \
    X(INVERTED_CDF, inverted_cdf)                           \
    X(AVERAGED_INVERTED_CDF, averaged_inverted_cdf)         \
    X(CLOSEST_OBSERVATION, closest_observation)             \
    X(INTERPOLATED_INVERTED_CDF, interpolated_inverted_cdf) \
    X(HAZEN, hazen)                                         \
    X(WEIBULL, weibull)                                     \
    X(MEDIAN_UNBIASED, median_unbiased)                     \
    X(NORMAL_UNBIASED, normal_unbiased)

typedef enum cupola_quantile_method {
#define CUPOLA_QUANTILE_ENUMERATOR(constant, name) CUPOLA_QUANTILE_##constant,
    CUPOLA_QUANTILE_METHOD_LIST(CUPOLA_QUANTILE_ENUMERATOR)
#undef CUPOLA_QUANTILE_ENUMERATOR
} cupola_quantile_method;

/* The middle element of real numbers, or the mean of the middle two. The axes are as in
 * cupola_array_reduce. Floats keep their dtype, and other elements give float64. The median of no
 * elements is NaN, and so is that of elements among which is a NaN. */
CUPOLA_API cupola_status cupola_array_median(const cupola_array *array, int axis_count,
                                             const int *axes, bool keepdims,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* The same of the elements that are not NaN. */
CUPOLA_API cupola_status cupola_array_nanmedian(const cupola_array *array, int axis_count,
                                                const int *axes, bool keepdims,
                                                const cupola_array_options *options,
                                                cupola_array **result);

/* The quantiles `q` of real numbers. The result has the axes of `q`, and then those that are left
 * of `array`. A method that picks an element keeps its dtype. One that interpolates gives the
 * common dtype of the elements and `q`, which is a float unless the method is LINEAR and `q` an
 * integer.
 *
 * A NaN among the elements gives NaN, and having no elements is CUPOLA_ERROR_INDEX. A number `q`
 * outside [0, 1] is CUPOLA_ERROR_VALUE. In an array `q`, it is an index out of range, and is
 * reported as CUPOLA_BOUNDS_RAISE_LATER says. */
CUPOLA_API cupola_status cupola_array_quantile(const cupola_array *array, const cupola_operand *q,
                                               cupola_quantile_method method, int axis_count,
                                               const int *axes, bool keepdims,
                                               const cupola_array_options *options,
                                               cupola_array **result);
/* The same of the elements that are not NaN. Where there are none, the result is NaN. */
CUPOLA_API cupola_status cupola_array_nanquantile(const cupola_array *array,
                                                  const cupola_operand *q,
                                                  cupola_quantile_method method, int axis_count,
                                                  const int *axes, bool keepdims,
                                                  const cupola_array_options *options,
                                                  cupola_array **result);

/* Rearranges each row along `axis` so that the `count` positions `kth` hold what they would after a
 * sort, with nothing greater before them and nothing less after them. Negative positions count from
 * the end. The options' `out` may be `array`. */
CUPOLA_API cupola_status cupola_array_partition(const cupola_array *array, int64_t count,
                                                const int64_t *kth, int axis,
                                                const cupola_array_options *options,
                                                cupola_array **result);
/* The int64 positions along `axis` that the partitioned elements come from. */
CUPOLA_API cupola_status cupola_array_argpartition(const cupola_array *array, int64_t count,
                                                   const int64_t *kth, int axis,
                                                   const cupola_array_options *options,
                                                   cupola_array **result);

#endif
