/* Random numbers from the counter-based generator Philox4x32-10.
 *
 * The values of a draw, in C order, depend only on the generator's three numbers, the distribution
 * and the dtype: never on the device, the layout or the launch. They are not for cryptography. */
#ifndef CUPOLA_RANDOM_H
#define CUPOLA_RANDOM_H

#include <cupola/array.h>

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

#endif
