/* Multiplies an einsum's factors in pairs, until one is left.
 *
 * Each pair is summed over the labels that nothing later needs. No code here fuses: a pair is one
 * deferred node whose result is dropped once the next has read it, so the planner computes short
 * sums inside their readers. "ni,nij,nj->n" is recorded as "ni,nij->nj" and "nj,nj->n". */
#include "algo/product/factors.h"
#include "codegen/sum_order.h"

#include <cupola/einsum.h>

#include <math.h>

enum {
    /* A longer sum leaves too little to be worth keeping out of memory. */
    LONGEST_POSTPONED_SUM = 64,
    /* The most products that one short sum within another unrolls to, and still fits a kernel. */
    MOST_UNROLLED_PRODUCTS = 32,
    /* Less work than this is steps of one list, which leave in one launch as they are. */
    LEAST_POSTPONED_WORK = 2048,
};

/* Positions in the list of factors. */
typedef struct pair {
    int first, second;
} pair;

static cpl_label_set result_labels(const cpl_einsum *einsum) {
    return cpl_label_bit(einsum->ndim) - 1;
}

/* The labels that the result or the other factors have. */
static cpl_label_set needed_after(const cpl_einsum *einsum, pair chosen) {
    cpl_label_set labels = result_labels(einsum);
    for (int i = 0; i < einsum->factor_count; i++)
        labels |= i == chosen.first || i == chosen.second ? 0 : einsum->factors[i].labels;
    return labels;
}

/* Counts multiplications, and for three factors also those of the last pair. A first pair that sums
 * nothing then counts twice, since it leaves a longer sum, whose terms may have to be stored. */
static double cost_of(const cpl_einsum *einsum, pair chosen) {
    cpl_label_set labels =
        einsum->factors[chosen.first].labels | einsum->factors[chosen.second].labels;
    double cost = cpl_labels_volume(einsum, labels);
    if (einsum->factor_count != 3)
        return cost;
    cpl_label_set third = einsum->factors[3 - chosen.first - chosen.second].labels;
    cpl_label_set kept = labels & needed_after(einsum, chosen);
    return (kept == labels ? 2 * cost : cost) + cpl_labels_volume(einsum, third | kept);
}

static pair cheapest_pair(const cpl_einsum *einsum) {
    pair best = {0, 1};
    double least = INFINITY;
    for (int second = 1; second < einsum->factor_count && einsum->factor_count > 2; second++) {
        for (int first = 0; first < second; first++) {
            double cost = cost_of(einsum, (pair){first, second});
            if (cost < least) {
                least = cost;
                best = (pair){first, second};
            }
        }
    }
    return best;
}

/* Sums each factor over the labels that are its alone, which shrinks every product that it takes
 * part in. That is no gain if nothing multiplies an element twice, as in "ij,i->". */
static void sum_lone_labels(cpl_pipeline *pipeline, cpl_einsum *einsum, cupola_dtype dtype) {
    cpl_label_set all = 0, shared = result_labels(einsum);
    for (int i = 0; i < einsum->factor_count; i++) {
        shared |= all & einsum->factors[i].labels;
        all |= einsum->factors[i].labels;
    }
    for (int i = 0; i < einsum->factor_count; i++) {
        cpl_factor *factor = &einsum->factors[i];
        if (factor->labels & ~shared && factor->labels != all)
            *factor = cpl_factors_fuse(
                pipeline, einsum, &(cpl_factor_product){*factor, .kept = shared, .dtype = dtype});
    }
}

/* The planner stores the result of a sum that it does not unroll. So for "ni,nij,nj->n" on matrices
 * of 16 by 16, the first pair is only multiplied, and the last sums over both i and j. That is done
 * only where one factor has every label, since then it takes no more passes over that factor. */
static bool postpones_sum(const cpl_einsum *einsum, const cpl_factor_product *product) {
    cpl_label_set all = product->a.labels | product->b.labels;
    for (int i = 0; i < einsum->factor_count; i++)
        all |= einsum->factors[i].labels;
    if (all != product->a.labels && all != product->b.labels)
        return false;
    double length = cpl_labels_volume(einsum, all & ~product->kept);
    double whole = cpl_labels_volume(einsum, all & ~result_labels(einsum));
    bool is_stored = length > CPL_SHORT_REDUCTION ||
                     (whole > MOST_UNROLLED_PRODUCTS && whole <= length * CPL_SHORT_REDUCTION);
    return is_stored && length <= LONGEST_POSTPONED_SUM &&
           cpl_labels_volume(einsum, all) > LEAST_POSTPONED_WORK;
}

/* The caller's `out` as a factor, if a product of `dtype` could be written straight into it. */
static const cpl_factor *direct_out(const cpl_pipeline *pipeline, const cpl_einsum *einsum,
                                    cupola_dtype dtype, cpl_factor *factor) {
    const cupola_array *out = pipeline->operation.options.out;
    if (!out || out->dtype != dtype ||
        !cpl_shapes_equal(out->ndim, out->shape, einsum->ndim, einsum->lengths))
        return NULL;
    *factor = (cpl_factor){out};
    for (int d = 0; d < out->ndim; d++) {
        factor->axes[d] = (uint8_t)d;
        factor->labels |= out->shape[d] > 1 ? cpl_label_bit(d) : 0;
    }
    return factor;
}

/* Replaces the pair by its product, at the end of the list. */
static void multiply(cpl_pipeline *pipeline, cpl_einsum *einsum, pair chosen, cupola_dtype dtype) {
    bool is_last = einsum->factor_count == 2;
    cpl_factor_product product = {einsum->factors[chosen.first], einsum->factors[chosen.second],
                                  needed_after(einsum, chosen), cpl_dtype_accumulator(dtype)};
    /* Earlier results are wider than float16, and must not be rounded to it. */
    if (is_last && product.a.array->dtype == dtype && product.b.array->dtype == dtype)
        product.dtype = dtype;
    int count = 0;
    for (int i = 0; i < einsum->factor_count; i++)
        if (i != chosen.first && i != chosen.second)
            einsum->factors[count++] = einsum->factors[i];
    einsum->factor_count = count;
    if (!is_last && postpones_sum(einsum, &product))
        product.kept = ~(cpl_label_set)0;
    cpl_factor out;
    einsum->factors[count] =
        cpl_factors_suit_matmul(einsum, &product)
            ? cpl_factors_matmul(pipeline, einsum, &product,
                                 is_last && product.dtype == dtype
                                     ? direct_out(pipeline, einsum, dtype, &out)
                                     : NULL)
            : cpl_factors_fuse(pipeline, einsum, &product);
    einsum->factor_count++;
}

/* A view of the factor with the result's axes. */
static cupola_status view_as_result(const cpl_einsum *einsum, const cpl_factor *factor,
                                    cupola_array **result) {
    const cupola_array *array = factor->array;
    int64_t strides[CUPOLA_MAX_DIMS], dense = cpl_itemsize(array->dtype);
    for (int d = einsum->ndim - 1; d >= 0; d--) {
        strides[d] = einsum->lengths[d] > 1 ? cpl_factor_stride(factor, d) : dense;
        dense = strides[d] * cpl_max(einsum->lengths[d], 1);
    }
    return cpl_array_describe(array->buffer, array->offset, array->dtype, einsum->ndim,
                              einsum->lengths, strides, result);
}

static const cupola_array *contract(cpl_pipeline *pipeline, cpl_einsum *einsum, int pair_count,
                                    const int *path, cupola_dtype dtype) {
    cpl_factor *factors = einsum->factors;
    if (einsum->factor_count == 1)
        factors[0] = cpl_factors_fuse(
            pipeline, einsum,
            &(cpl_factor_product){factors[0], .kept = result_labels(einsum), .dtype = dtype});
    else
        sum_lone_labels(pipeline, einsum, cpl_dtype_accumulator(dtype));
    for (ptrdiff_t p = 0; einsum->factor_count > 1 && pipeline->status == CUPOLA_OK; p++)
        multiply(pipeline, einsum,
                 p < pair_count ? (pair){path[2 * p], path[2 * p + 1]} : cheapest_pair(einsum),
                 dtype);
    return cpl_pipeline_cast(pipeline, CPL_PIPELINE_VIEW(pipeline, view_as_result, einsum, factors),
                             dtype);
}

/* CUPOLA_NO_DTYPE on failure. */
static cupola_dtype choose_dtype(cpl_pipeline *pipeline) {
    const cupola_array *out = pipeline->operation.options.out;
    /* Floats are promoted first, since int8 and uint8 both fit float16, but their int16 does not.
     */
    cupola_dtype dtype = CUPOLA_BOOL;
    for (int takes_all = 0; takes_all < 2; takes_all++) {
        for (int i = 0; i < pipeline->input_count + (out != NULL); i++) {
            const cupola_array *array = i < pipeline->input_count ? pipeline->inputs[i] : out;
            if (!cpl_pipeline_check_numeric(pipeline, array, "einsum"))
                return CUPOLA_NO_DTYPE;
            if (array->dtype != dtype && (takes_all || cpl_kind(array->dtype) >= CUPOLA_KIND_FLOAT))
                dtype = cupola_dtype_promote(dtype, array->dtype);
        }
    }
    dtype = cpl_pipeline_dtype(pipeline, dtype);
    if (cpl_dtype_is_numeric(dtype))
        return dtype;
    cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "the dtype of einsum must be numeric");
    return CUPOLA_NO_DTYPE;
}

/* As in NumPy, an axis of length 1 is broadcast into `out`, but no axis is added. */
static cupola_status check_out(const cpl_operation *operation, const cpl_einsum *einsum,
                               cupola_dtype dtype) {
    const cupola_array *out = operation->options.out;
    bool fits = out && out->ndim == einsum->ndim;
    for (int d = 0; fits && d < einsum->ndim; d++)
        fits = einsum->lengths[d] == 1 || einsum->lengths[d] == out->shape[d];
    return cpl_operation_check_out(operation, dtype, einsum->ndim,
                                   fits ? out->shape : einsum->lengths);
}

static const cupola_array *compute(cpl_pipeline *pipeline, cpl_einsum *einsum, int pair_count,
                                   const int *path) {
    cupola_dtype dtype = choose_dtype(pipeline);
    if (!CPL_PIPELINE_OK(pipeline, check_out(&pipeline->operation, einsum, dtype)))
        return NULL;
    for (int label = 0; label < einsum->label_count; label++)
        if (einsum->lengths[label] == 0)
            return CPL_PIPELINE_CALL(pipeline, cupola_array_zeros, dtype, einsum->ndim,
                                     einsum->lengths);
    /* Products convert their operands to the type that they sum in, which would skip a rounding. */
    for (int i = 0; i < einsum->factor_count && cpl_dtype_is_narrow_float(dtype); i++)
        einsum->factors[i].array = cpl_pipeline_cast(pipeline, einsum->factors[i].array, dtype);
    return contract(pipeline, einsum, pair_count, path, dtype);
}

/* Unlike other pipelines' results, this one need not be in C order unless the options say so. */
static void deliver(cpl_pipeline *pipeline, const cupola_array *value) {
    const cupola_array_options *options = &pipeline->operation.options;
    bool has_order = options->order == CUPOLA_ORDER_KEEP ||
                     (value && cupola_array_is_contiguous(value, options->order));
    if (has_order && !options->out && !options->pool && !options->allocate)
        pipeline->delivered = value;
    else /* This does nothing where matmul has written to `out` already. */
        CPL_PIPELINE_LAST(pipeline, cupola_array_apply, CUPOLA_OP_COPY, &(cupola_operand){value});
}

static cupola_status check_arguments(const char *subscripts, int count,
                                     const cupola_array *const *operands, int pair_count,
                                     const int *path) {
    if (count < 1 || count > CUPOLA_EINSUM_MAX_OPERANDS)
        return cpl_fail(CUPOLA_ERROR_VALUE, "einsum takes 1 to %d operands, not %d",
                        CUPOLA_EINSUM_MAX_OPERANDS, count);
    if (!subscripts || !operands || (pair_count && !path))
        return cpl_fail(CUPOLA_ERROR_VALUE, "the subscripts, operands or path of einsum are NULL");
    if (pair_count < 0 || pair_count >= count)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a path for %d operands has 0 to %d pairs, not %d",
                        count, count - 1, pair_count);
    for (int left = count; left > count - pair_count; left--, path += 2)
        if (path[0] == path[1] || cpl_min(path[0], path[1]) < 0 ||
            cpl_max(path[0], path[1]) >= left)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "the path has (%d, %d), which is no pair of the %d operands then left",
                            path[0], path[1], left);
    return CUPOLA_OK;
}

cupola_status cupola_array_einsum(const char *subscripts, int count,
                                  const cupola_array *const *operands, int pair_count,
                                  const int *path, const cupola_array_options *options,
                                  cupola_array **result) {
    CPL_TRY(check_arguments(subscripts, count, operands, pair_count, path));
    cpl_pipeline pipeline;
    cpl_einsum einsum;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, count, operands));
    if (!CPL_PIPELINE_OK(&pipeline, cpl_einsum_parse(subscripts, count, operands, &einsum)))
        return cpl_pipeline_end(&pipeline);
    if (count == 1 && einsum.label_count == einsum.ndim && !pipeline.operation.options.out)
        pipeline.delivered = CPL_PIPELINE_VIEW(&pipeline, view_as_result, &einsum, einsum.factors);
    else
        deliver(&pipeline, compute(&pipeline, &einsum, pair_count, path));
    return cpl_pipeline_finish(&pipeline, pipeline.delivered, result);
}
