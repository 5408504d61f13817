/* Discrete Fourier transforms, as numpy.fft's, on cuFFT. That is opened on first use, and needs a
 * GPU: on the CPU device a call with good arguments fails with CUPOLA_ERROR_NEEDS_GPU. */
#ifndef CUPOLA_FFT_H
#define CUPOLA_FFT_H

#include <cupola/array.h>

/* In those that have a real side, the last of the axes holds only the frequencies from 0 up. */
typedef enum cupola_transform {
    CUPOLA_TRANSFORM_FFT,
    CUPOLA_TRANSFORM_IFFT,
    CUPOLA_TRANSFORM_RFFT,  /* from real numbers */
    CUPOLA_TRANSFORM_IRFFT, /* to real numbers */
    CUPOLA_TRANSFORM_HFFT,  /* to real numbers, forward */
    CUPOLA_TRANSFORM_IHFFT, /* from real numbers, inverse */
} cupola_transform;

/* Which direction divides by the number of points. With ORTHO, each divides by its root. */
typedef enum cupola_fft_norm {
    CUPOLA_FFT_NORM_BACKWARD,
    CUPOLA_FFT_NORM_ORTHO,
    CUPOLA_FFT_NORM_FORWARD,
} cupola_fft_norm;

/* Transforms along `count` axes. NULL `axes` are the last ones.
 *
 * `lengths` are the numbers of points, to which the input is cut or padded with zeros. A length of
 * -1 is the input's own. NULL are all the input's own, except that m frequencies give 2 (m - 1)
 * real numbers. Floats of up to 4 bytes are transformed in single precision, and all else in
 * double. The result is dense, but its axes may lie in memory in any order unless the options name
 * one. The first call for a shape makes a plan, which waits for the default stream. If a length has
 * a prime factor above 127, that call must come before a graph captures it. */
CUPOLA_API cupola_status cupola_array_fft(cupola_transform transform, const cupola_array *array,
                                          int count, const int *axes, const int64_t *lengths,
                                          cupola_fft_norm norm, const cupola_array_options *options,
                                          cupola_array **result);

/* A context keeps the 32 plans that it used last, and any that a graph or pending work needs. These
 * count those of the current context, and destroy the ones that are not needed. */
CUPOLA_API cupola_status cupola_fft_plan_count(int *count);
CUPOLA_API cupola_status cupola_fft_clear_plans(void);

#endif
