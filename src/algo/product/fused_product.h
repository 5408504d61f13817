/* Matrix products that are better left to the planner, as reductions. */
#ifndef CPL_ALGO_PRODUCT_FUSED_PRODUCT_H
#define CPL_ALGO_PRODUCT_FUSED_PRODUCT_H

#include "array/reduce.h"

/* A matmul as a sum of products, with the memory that it points into. */
typedef struct cpl_fused_product {
    cpl_contraction contraction;
    int64_t shape[CUPOLA_MAX_DIMS], strides[2][CUPOLA_MAX_DIMS];
} cpl_fused_product;

/* Whether a generated kernel does better than a matrix kernel: whether the product is small, or
 * uses its operands' elements too few times to be bound by arithmetic. It takes `work`
 * multiplications, sums `inner` for each result, and has `uses` for each of the larger operand's
 * elements. */
bool cpl_product_suits_fusion(double work, double inner, double uses);

/* Describes a valid matmul that suits fusion. */
bool cpl_matmul_as_fused(const cupola_array *a, const cupola_array *b, cpl_fused_product *product);

#endif
