/* Banks of cuRAND's device generators, one a thread, whose states a user's kernels can share.
 * For plain random arrays, cupola/random.h is quicker and needs nothing of cuRAND. */
#ifndef CUPOLA_CURAND_H
#define CUPOLA_CURAND_H

#include <cupola/array.h>

typedef struct cupola_curand cupola_curand;

typedef enum cupola_curand_engine {
    CUPOLA_CURAND_XORWOW,
    CUPOLA_CURAND_MRG32K3A,
    CUPOLA_CURAND_SOBOL32,
    CUPOLA_CURAND_SCRAMBLED_SOBOL32,
    CUPOLA_CURAND_SOBOL64,
    CUPOLA_CURAND_SCRAMBLED_SOBOL64,
} cupola_curand_engine;

/* The number of dimensions in cuRAND's Sobol tables. */
#define CUPOLA_CURAND_DIMENSIONS 20000

/* The version of cuRAND's headers, as 1000 * major + 100 * minor + patch. */
CUPOLA_API cupola_status cupola_curand_version(int *version);

/* cuRAND's tables for a Sobol engine, in host memory that is never freed. For each dimension they
 * hold 32 or 64 direction numbers, or one scramble constant, of as many bits. These two alone open
 * libcurand. */
CUPOLA_API cupola_status cupola_curand_directions(cupola_curand_engine engine, const void **table);
CUPOLA_API cupola_status cupola_curand_scrambles(cupola_curand_engine engine, const void **table);

/* Starts one generator for each integer of `seeds`, generator i on subsequence i of its seed. For a
 * Sobol engine, `seeds` holds each generator's direction numbers, and `scrambles` (otherwise NULL)
 * a scrambled one's constants. All begin `offset` values in. */
CUPOLA_API cupola_status cupola_curand_create(cupola_curand_engine engine,
                                              const cupola_array *seeds,
                                              const cupola_array *scrambles, uint64_t offset,
                                              cupola_stream *stream, cupola_curand **bank);
CUPOLA_API void cupola_curand_release(cupola_curand *bank);

/* A 1-D array of cuRAND's state structs. */
CUPOLA_API cupola_array *cupola_curand_states(const cupola_curand *bank);

typedef enum cupola_curand_distribution {
    CUPOLA_CURAND_UNIFORM,    /* floats in (0, 1], or integers of random bits */
    CUPOLA_CURAND_NORMAL,     /* floats with the mean `a` and the deviation `b` */
    CUPOLA_CURAND_LOG_NORMAL, /* the exponentials of those */
    CUPOLA_CURAND_POISSON,    /* counts with the mean `a` */
    /* Counts whose means are the array's elements. A negative or NaN mean gives NaN, or 0 in an
     * array of integers. */
    CUPOLA_CURAND_POISSON_IN_PLACE,
} cupola_curand_distribution;

/* Element i, counted in memory order, comes from generator i modulo their number. The array is
 * float32 or float64 or, where that makes sense, of 32-bit or 64-bit integers. Calls on one bank
 * must be ordered by their streams. */
CUPOLA_API cupola_status cupola_curand_fill(cupola_curand *bank,
                                            cupola_curand_distribution distribution, double a,
                                            double b, cupola_array *array, cupola_stream *stream);

typedef enum cupola_curand_stride {
    CUPOLA_CURAND_VALUES,
    CUPOLA_CURAND_SEQUENCES,    /* of 2^67 values for XORWOW, and 2^127 for MRG32k3a */
    CUPOLA_CURAND_SUBSEQUENCES, /* of 2^76 values, for MRG32k3a */
} cupola_curand_stride;

/* Moves each generator on by its own integer of `counts` or, if that is NULL, by `count`. */
CUPOLA_API cupola_status cupola_curand_skip(cupola_curand *bank, cupola_curand_stride stride,
                                            uint64_t count, const cupola_array *counts,
                                            cupola_stream *stream);

#endif
