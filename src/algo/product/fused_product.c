#include "algo/product/fused_product.h"

#include "codegen/sum_order.h"

/* Multiplications that take about as long as a call of cuBLAS. */
enum { SMALL_PRODUCT = 1 << 17 };

bool cpl_product_suits_fusion(double work, double inner, double uses) {
    return work <= SMALL_PRODUCT || uses == 1 || inner <= 2 ||
           (inner <= CPL_SHORT_REDUCTION && uses <= CPL_SHORT_REDUCTION);
}

static void add_axis(cpl_fused_product *product, int64_t extent, int64_t a_stride,
                     int64_t b_stride) {
    int d = product->contraction.ndim++;
    product->shape[d] = extent;
    product->strides[0][d] = a_stride;
    product->strides[1][d] = b_stride;
}

/* False if the leading axes do not broadcast. */
static bool add_batch_axes(const cupola_array *a, const cupola_array *b,
                           cpl_fused_product *product) {
    for (int back = (int)cpl_max(a->ndim, b->ndim); back > 2; back--) {
        int64_t of_a = back <= a->ndim ? a->shape[a->ndim - back] : 1;
        int64_t of_b = back <= b->ndim ? b->shape[b->ndim - back] : 1;
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return false;
        add_axis(product, of_a == 1 ? of_b : of_a, of_a == 1 ? 0 : a->strides[a->ndim - back],
                 of_b == 1 ? 0 : b->strides[b->ndim - back]);
    }
    return true;
}

bool cpl_matmul_as_fused(const cupola_array *a, const cupola_array *b, cpl_fused_product *product) {
    if (a->ndim == 0 || b->ndim == 0 || cpl_max(a->ndim, b->ndim) > CUPOLA_MAX_DIMS / 4 ||
        a->size == 0 || b->size == 0 || !cpl_dtype_is_numeric(a->dtype) ||
        !cpl_dtype_is_numeric(b->dtype))
        return false;
    int inner_of_a = a->ndim - 1, inner_of_b = b->ndim > 1 ? b->ndim - 2 : 0;
    int64_t inner = a->shape[inner_of_a];
    product->contraction =
        (cpl_contraction){a, b, 0, product->shape, product->strides[0], product->strides[1]};
    if (inner != b->shape[inner_of_b] || !add_batch_axes(a, b, product))
        return false;
    if (a->ndim > 1)
        add_axis(product, a->shape[a->ndim - 2], a->strides[a->ndim - 2], 0);
    if (b->ndim > 1)
        add_axis(product, b->shape[b->ndim - 1], 0, b->strides[b->ndim - 1]);
    product->contraction.axes = 1U << product->contraction.ndim;
    add_axis(product, inner, a->strides[inner_of_a], b->strides[inner_of_b]);

    double work = 1;
    for (int d = 0; d < product->contraction.ndim; d++)
        work *= (double)product->shape[d];
    return cpl_product_suits_fusion(work, (double)inner, work / (double)cpl_max(a->size, b->size));
}
