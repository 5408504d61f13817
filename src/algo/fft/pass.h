/* One call of cuFFT along up to three axes, with the copy that brings its input into shape. */
#ifndef CPL_ALGO_FFT_PASS_H
#define CPL_ALGO_FFT_PASS_H

#include "algo/fft/plans.h"

typedef struct cpl_fft_pass {
    cupola_dtype from, to;
    bool is_inverse, is_last;
    bool owns_input; /* so it may be overwritten */
    double scale;
    /* The axes are distinct. With a real side, the last is the one that is halved. */
    int rank, axes[CPL_MAX_FFT_RANK];
    int64_t lengths[CPL_MAX_FFT_RANK];
} cpl_fft_pass;

/* Gives an array that the pipeline owns. */
const cupola_array *cpl_pipeline_fft_pass(cpl_pipeline *pipeline, cpl_fft_pass pass,
                                          const cupola_array *array);

#endif
