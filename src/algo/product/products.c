/* matmul, tensordot and vecdot. */
#include "algo/product/blas.h"
#include "algo/product/fused_product.h"
#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/matrix.h>
#include <cupola/rearrange.h>
#include <cupola/reduce.h>

#include <string.h>

enum { SIDE = 16, THREADS = SIDE * SIDE };

/* As Operand in kernels/algo/matmul.cuh. */
typedef struct operand {
    int64_t outer_length, batch_stride, outer_stride, inner_stride;
} operand;

static operand describe_operand(const cupola_array *stack, int outer) {
    int64_t size = cpl_itemsize(stack->dtype);
    return (operand){stack->shape[outer], stack->strides[0] / size, stack->strides[outer] / size,
                     stack->strides[3 - outer] / size};
}

/* (count, m, k) times (count, k, n), into any contiguous `out` of that many elements. */
static void multiply_stacks(cpl_pipeline *pipeline, const cupola_array *a, const cupola_array *b,
                            cupola_array *out) {
    if (pipeline->status != CUPOLA_OK)
        return;
    int64_t count = a->shape[0], m = a->shape[1], k = a->shape[2], n = b->shape[2];
    if (k == 0) {
        cpl_pipeline_fill(pipeline, out, cupola_scalar_int(0));
        return;
    }
    if (cpl_pipeline_blas_product(pipeline, a, b, out))
        return;
    int64_t span = cpl_min(m, n) > 2 * (int64_t)SIDE ? 4 : 1, tile = SIDE * span;
    const cpl_variant variant = {"matmul.cuh", {{"T", out->dtype}, {"span", span}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_matmul");
    const struct {
        operand left, right;
        int64_t inner_length;
    } parameters = {describe_operand(a, 1), describe_operand(b, 2), k};
    cpl_pipeline_defer_launch(pipeline, &(cpl_task_request){"matmul", 3, 1, {out, a, b}}, kernel,
                              count * cpl_ceil_divide(m, tile) * cpl_ceil_divide(n, tile), THREADS,
                              &parameters, sizeof parameters);
}

/* CUPOLA_NO_DTYPE on failure. */
static cupola_dtype product_dtype(cpl_pipeline *pipeline, const char *what) {
    const cupola_array *a = pipeline->inputs[0], *b = pipeline->inputs[1];
    if (!cpl_pipeline_check_numeric(pipeline, a, what) ||
        !cpl_pipeline_check_numeric(pipeline, b, what))
        return CUPOLA_NO_DTYPE;
    cupola_dtype dtype = cpl_pipeline_dtype(pipeline, cupola_dtype_promote(a->dtype, b->dtype));
    if (cpl_dtype_is_numeric(dtype))
        return dtype;
    cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "the dtype of %s must be numeric", what);
    return CUPOLA_NO_DTYPE;
}

static const cupola_array *fail_shapes(cpl_pipeline *pipeline, const char *what,
                                       const char *reason) {
    const cupola_array *a = pipeline->inputs[0], *b = pipeline->inputs[1];
    return cpl_pipeline_fail(
        pipeline, CUPOLA_ERROR_VALUE, "%s cannot multiply shapes %s and %s: %s", what,
        cpl_shape_format(a->ndim, a->shape).text, cpl_shape_format(b->ndim, b->shape).text, reason);
}

/* A reduction spreads one long sum over the device, which a matrix kernel does not. */
static const cupola_array *inner_product(cpl_pipeline *pipeline, const cupola_array *a,
                                         const cupola_array *b, cupola_dtype dtype) {
    cupola_array_options typed = pipeline->plain;
    typed.dtype = dtype;
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_dot, a, b, &typed);
}

static const cupola_array *matmul(cpl_pipeline *pipeline, const cupola_array *a,
                                  const cupola_array *b) {
    cupola_dtype dtype = product_dtype(pipeline, "matmul");
    if (!dtype)
        return NULL;
    if (a->ndim == 0 || b->ndim == 0)
        return fail_shapes(pipeline, "matmul", "each needs an axis; use * for a scalar");
    bool has_rows = a->ndim > 1, has_columns = b->ndim > 1;
    if (a->shape[a->ndim - 1] != b->shape[b->ndim - 1 - has_columns])
        return fail_shapes(pipeline, "matmul",
                           "the rows of the first and the columns of the second differ in length");
    if (!has_rows && !has_columns)
        return inner_product(pipeline, a, b, dtype);
    a = has_rows ? a : CPL_PIPELINE_VIEW(pipeline, cupola_array_expand_dims, a, 1, &(int){0});
    b = has_columns ? b : CPL_PIPELINE_VIEW(pipeline, cupola_array_expand_dims, b, 1, &(int){1});
    if (!a || !b)
        return NULL;

    int batch_ndim = a->ndim - 2;
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, a->shape, (size_t)batch_ndim * sizeof *shape);
    if (cpl_shape_broadcast(&batch_ndim, shape, b->ndim - 2, b->shape) != CUPOLA_OK)
        return fail_shapes(pipeline, "matmul", "their leading axes do not broadcast");
    int ndim = batch_ndim;
    if (has_rows)
        shape[ndim++] = a->shape[a->ndim - 2];
    if (has_columns)
        shape[ndim++] = b->shape[b->ndim - 1];
    cupola_array *out = cpl_pipeline_result(pipeline, dtype, ndim, shape);
    if (!out || out->size == 0)
        return out;

    /* Many matrices times one are a single tall product. */
    if (b->ndim == 2 && a->ndim > 2 && cupola_array_is_contiguous(a, CUPOLA_ORDER_C)) {
        a = cpl_pipeline_reshape(pipeline, a, 2, (int64_t[]){out->size / b->shape[1], b->shape[0]});
        batch_ndim = 0;
    }
    if (a)
        multiply_stacks(pipeline, cpl_pipeline_stack(pipeline, a, dtype, batch_ndim, shape),
                        cpl_pipeline_stack(pipeline, b, dtype, batch_ndim, shape), out);
    return out;
}

cupola_status cupola_array_matmul(const cupola_array *a, const cupola_array *b,
                                  const cupola_array_options *options, cupola_array **result) {
    cpl_fused_product fused;
    if (a && b && cpl_matmul_as_fused(a, b, &fused))
        return cpl_array_contract(&fused.contraction, options, result);
    const cupola_array *inputs[] = {a, b};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, matmul(&pipeline, a, b), result);
}

/* `array` with its `count` summed axes last, or first. NULL `axes` are there already. */
static const cupola_array *group_axes(cpl_pipeline *pipeline, const cupola_array *array, int count,
                                      const int *axes, bool last) {
    int destinations[CUPOLA_MAX_DIMS];
    for (int i = 0; i < count; i++)
        destinations[i] = last ? i - count : i;
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_moveaxis, array, count,
                             axes ? axes : destinations, destinations);
}

static const cupola_array *tensordot(cpl_pipeline *pipeline, const cupola_array *a,
                                     const cupola_array *b, int count, const int *axes_a,
                                     const int *axes_b) {
    cupola_dtype dtype = product_dtype(pipeline, "tensordot");
    if (!dtype)
        return NULL;
    if (count < 0 || count > a->ndim || count > b->ndim)
        return fail_shapes(pipeline, "tensordot", "they do not have that many axes to sum over");
    a = group_axes(pipeline, a, count, axes_a, true);
    b = group_axes(pipeline, b, count, axes_b, false);
    if (!a || !b)
        return NULL;
    int free_a = a->ndim - count, free_b = b->ndim - count;
    if (!cpl_shapes_equal(count, a->shape + free_a, count, b->shape))
        return fail_shapes(pipeline, "tensordot", "the axes to sum over differ in length");
    if (free_a + free_b == 0)
        return inner_product(pipeline, a, b, dtype);

    int64_t shape[2 * CUPOLA_MAX_DIMS];
    memcpy(shape, a->shape, (size_t)free_a * sizeof *shape);
    memcpy(shape + free_a, b->shape + count, (size_t)free_b * sizeof *shape);
    cupola_array *out = cpl_pipeline_result(pipeline, dtype, free_a + free_b, shape);
    if (!out || out->size == 0)
        return out;
    int64_t m = cpl_count_elements(free_a, shape, UINT32_MAX), n = out->size / m;
    int64_t k = cpl_count_elements(count, b->shape, UINT32_MAX);
    a = cpl_pipeline_reshape(pipeline, cpl_pipeline_aligned(pipeline, a, dtype), 3,
                             (int64_t[]){1, m, k});
    b = cpl_pipeline_reshape(pipeline, cpl_pipeline_aligned(pipeline, b, dtype), 3,
                             (int64_t[]){1, k, n});
    multiply_stacks(pipeline, a, b, out);
    return out;
}

cupola_status cupola_array_tensordot(const cupola_array *a, const cupola_array *b, int count,
                                     const int *axes_a, const int *axes_b,
                                     const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {a, b};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, tensordot(&pipeline, a, b, count, axes_a, axes_b),
                               result);
}

static const cupola_array *vecdot(cpl_pipeline *pipeline, const cupola_array *a,
                                  const cupola_array *b, int axis) {
    cupola_dtype dtype = product_dtype(pipeline, "vecdot");
    a = cpl_pipeline_move_axis(pipeline, a, axis, -1);
    b = cpl_pipeline_move_axis(pipeline, b, axis, -1);
    if (!a || !b)
        return NULL;
    if (a->shape[a->ndim - 1] != b->shape[b->ndim - 1])
        return fail_shapes(pipeline, "vecdot", "their vectors differ in length");
    /* Products of float16 would overflow and round before they were summed. */
    cupola_dtype wide = cpl_dtype_accumulator(dtype);
    const cupola_array *left = cpl_pipeline_cast(pipeline, a, wide),
                       *right = cpl_pipeline_cast(pipeline, b, wide);
    const cupola_array *conjugate = cpl_kind(dtype) == CUPOLA_KIND_COMPLEX
                                        ? cpl_pipeline_unary(pipeline, CUPOLA_OP_CONJ, left)
                                        : NULL;
    const cupola_array *terms =
        cpl_pipeline_binary(pipeline, CUPOLA_OP_MULTIPLY, conjugate ? conjugate : left, right);
    cpl_pipeline_drop(pipeline, left);
    cpl_pipeline_drop(pipeline, right);
    cpl_pipeline_drop(pipeline, conjugate);
    cupola_array_options typed = pipeline->plain;
    typed.dtype = wide;
    const cupola_array *sums = CPL_PIPELINE_VIEW(pipeline, cupola_array_reduce, CUPOLA_REDUCE_SUM,
                                                 terms, 1, &(int){-1}, false, &typed);
    cpl_pipeline_drop(pipeline, terms);
    return cpl_pipeline_cast(pipeline, sums, dtype);
}

cupola_status cupola_array_vecdot(const cupola_array *a, const cupola_array *b, int axis,
                                  const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {a, b};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, vecdot(&pipeline, a, b, axis), result);
}
