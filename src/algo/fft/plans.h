/* cuFFT's plans: a bounded cache of them in each context, and running one as a task. */
#ifndef CPL_ALGO_FFT_PLANS_H
#define CPL_ALGO_FFT_PLANS_H

#include "algo/pipeline.h"

enum { CPL_MAX_FFT_RANK = 3 };

/* `count` dense transforms. It is a plan's key, so unused lengths are 0. */
typedef struct cpl_fft_shape {
    int64_t lengths[CPL_MAX_FFT_RANK], count;
    int rank;
    int is_interleaved; /* the transforms run along the slowest axes, and not the fastest */
    cupola_dtype from, to;
} cpl_fft_shape;

/* Both arrays start at a multiple of a complex element's size. Complex ones may be the same, and a
 * transform to real numbers spoils its input. */
bool cpl_pipeline_run_fft(cpl_pipeline *pipeline, const cpl_fft_shape *shape, bool is_inverse,
                          const cupola_array *in, const cupola_array *out);

#endif
