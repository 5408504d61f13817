/* A context's cuBLAS handle, and matrix products through it. */
#ifndef CPL_ALGO_PRODUCT_BLAS_H
#define CPL_ALGO_PRODUCT_BLAS_H

#include "algo/pipeline.h"
#include "vendor/cublas.h"

typedef struct cpl_blas {
    cpl_mutex mutex; /* keeps the handle's stream from changing under a call */
    const cpl_cublas *library;
    void *handle;
    atomic_bool has_multiplied;
} cpl_blas;

/* NULL after a failure, and also where there is no cuBLAS to use, which is no failure. */
cpl_blas *cpl_pipeline_blas(cpl_pipeline *pipeline);
/* These bracket calls on a stream. The first gives cuBLAS's status, and the second takes it. */
int cpl_blas_begin(cpl_blas *blas, const cupola_stream *stream);
cupola_status cpl_blas_end(cpl_blas *blas, int code);

/* Multiplies the aligned stacks `a` (count, m, k) and `b` (count, k, n) into contiguous `out`. All
 * have one dtype, and none is empty. False if cuBLAS does not take the product, which is no
 * failure; true if it did or a step failed. */
bool cpl_pipeline_blas_product(cpl_pipeline *pipeline, const cupola_array *a, const cupola_array *b,
                               const cupola_array *out);

#endif
