/* Matrix products through cuBLAS. */
#ifndef CPL_ALGO_PRODUCT_BLAS_H
#define CPL_ALGO_PRODUCT_BLAS_H

#include "algo/pipeline.h"

/* Multiplies the aligned stacks `a` (count, m, k) and `b` (count, k, n) into contiguous `out`. All
 * have one dtype, and none is empty. False if cuBLAS does not take the product, which is no
 * failure; true if it did or a step failed. */
bool cpl_pipeline_blas_product(cpl_pipeline *pipeline, const cupola_array *a, const cupola_array *b,
                               const cupola_array *out);

#endif
