/* Sums and products of an einsum's factors. These are steps of a pipeline, and let go of the arrays
 * that they are given. None of the lengths is 0. */
#ifndef CPL_ALGO_PRODUCT_FACTORS_H
#define CPL_ALGO_PRODUCT_FACTORS_H

#include "algo/pipeline.h"
#include "algo/product/subscripts.h"

/* The product of two factors, summed over all labels but those that are `kept`. */
typedef struct cpl_factor_product {
    cpl_factor a, b; /* the array of `b` is NULL for a sum of `a` alone */
    cpl_label_set kept;
    cupola_dtype dtype;
} cpl_factor_product;

/* Whether it reuses elements enough to be bound by arithmetic. */
bool cpl_factors_suit_matmul(const cpl_einsum *einsum, const cpl_factor_product *product);

/* One node for the planner. The result's axes lie in memory as those of the factors do. */
cpl_factor cpl_factors_fuse(cpl_pipeline *pipeline, const cpl_einsum *einsum,
                            const cpl_factor_product *product);
/* Both factors have every summed label. The result is written to `out` if that is not NULL and lies
 * as matmul needs; its array is then a view of `out`. */
cpl_factor cpl_factors_matmul(cpl_pipeline *pipeline, const cpl_einsum *einsum,
                              const cpl_factor_product *product, const cpl_factor *out);

#endif
