/* Random numbers from the counter-based generator Philox4x32-10.
 *
 * The values of a draw, in C order, depend only on the generator's three numbers, the distribution
 * and the dtype: never on the device, the layout or the launch. They are not for cryptography.
 *
 * A draw advances the generator at once, though its work is deferred. It fails during a capture. */
#ifndef CUPOLA_RANDOM_H
#define CUPOLA_RANDOM_H

#include <cupola/elementwise.h>

/* A plain value: start from {seed}, and copy it to save the state. Threads may draw from one. */
typedef struct cupola_random {
    uint64_t seed;
    uint64_t sequence; /* each number gives an independent stream of the same seed */
    uint64_t position; /* the blocks of 128 bits that draws have used */
} cupola_random;

/* float16, float32 or float64 values low + (high - low) * u, for u uniform in [0, 1). */
CUPOLA_API cupola_status cupola_random_uniform(cupola_random *random, double low, double high,
                                               cupola_dtype dtype, int ndim, const int64_t *shape,
                                               const cupola_array_options *options,
                                               cupola_array **result);
/* Normally distributed float16, float32 or float64 values. */
CUPOLA_API cupola_status cupola_random_normal(cupola_random *random, double mean, double deviation,
                                              cupola_dtype dtype, int ndim, const int64_t *shape,
                                              const cupola_array_options *options,
                                              cupola_array **result);
/* Integers or booleans from `low` to `high`, both included. Both must fit `dtype`. */
CUPOLA_API cupola_status cupola_random_integers(cupola_random *random, cupola_scalar low,
                                                cupola_scalar high, cupola_dtype dtype, int ndim,
                                                const int64_t *shape,
                                                const cupola_array_options *options,
                                                cupola_array **result);

/* In the draws below, each parameter is a real number or an array that broadcasts to `shape`, and
 * each element takes one block of the stream. A number out of range is CUPOLA_ERROR_VALUE. An
 * element of an array that is out of range gives NaN, or a count of -1. */

/* The gamma distribution of shape a >= 0 and scale 1, as float16, float32 or float64. */
CUPOLA_API cupola_status cupola_random_gamma(cupola_random *random, const cupola_operand *a,
                                             cupola_dtype dtype, int ndim, const int64_t *shape,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* The logarithms of those values, which stay finite where a tiny `a` makes the values underflow. */
CUPOLA_API cupola_status cupola_random_log_gamma(cupola_random *random, const cupola_operand *a,
                                                 cupola_dtype dtype, int ndim, const int64_t *shape,
                                                 const cupola_array_options *options,
                                                 cupola_array **result);
/* Poisson counts as int64. The mean is from 0 to ten deviations below 2^63. */
CUPOLA_API cupola_status cupola_random_poisson(cupola_random *random, const cupola_operand *mean,
                                               int ndim, const int64_t *shape,
                                               const cupola_array_options *options,
                                               cupola_array **result);
/* The successes, as int64, in an integer number n >= 0 of trials with a probability 0 <= p <= 1. */
CUPOLA_API cupola_status cupola_random_binomial(cupola_random *random, const cupola_operand *n,
                                                const cupola_operand *p, int ndim,
                                                const int64_t *shape,
                                                const cupola_array_options *options,
                                                cupola_array **result);
/* The values of cupola_random_integers, for integer bounds that may be arrays. `high` is included
 * only with `endpoint`. No bound is out of range: each is clipped to `dtype`, and an empty range
 * gives `low`. */
CUPOLA_API cupola_status cupola_random_integers_between(
    cupola_random *random, const cupola_operand *low, const cupola_operand *high, bool endpoint,
    cupola_dtype dtype, int ndim, const int64_t *shape, const cupola_array_options *options,
    cupola_array **result);

#endif
