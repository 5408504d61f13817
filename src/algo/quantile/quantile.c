/* Checks and types medians and quantiles. */
#include "algo/quantile/select.h"
#include "array/elementwise.h"

#include <cupola/quantile.h>

#include <math.h>

typedef struct quantile_request {
    cpl_rank_query query;
    const cupola_operand *q; /* NULL for a median */
    int axis_count;
    const int *axes;
    bool keepdims;
} quantile_request;

static bool picks_an_element(int method) {
    return method == CUPOLA_QUANTILE_LOWER || method == CUPOLA_QUANTILE_HIGHER ||
           method == CUPOLA_QUANTILE_NEAREST || method == CUPOLA_QUANTILE_INVERTED_CDF ||
           method == CUPOLA_QUANTILE_CLOSEST_OBSERVATION;
}

static cupola_status check_real(const char *name, const char *what, cupola_dtype dtype) {
    if (cpl_dtype_is_numeric(dtype) && cpl_kind(dtype) != CUPOLA_KIND_COMPLEX)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "%s needs real numbers as %s, not %s; take a part or a field", name, what,
                    cupola_dtype_name(dtype));
}

/* Completes the query with the quantiles. */
static bool read_q(cpl_pipeline *pipeline, const cupola_operand *q, cpl_rank_query *query) {
    if (!CPL_PIPELINE_OK(pipeline, check_real(query->name, "q", cpl_operand_dtype(q))))
        return false;
    if (query->method == CUPOLA_QUANTILE_LINEAR &&
        cpl_kind(cpl_operand_dtype(q)) != CUPOLA_KIND_FLOAT)
        query->method = CUPOLA_QUANTILE_LOWER;
    query->interpolates = !picks_an_element(query->method);
    if (q->array) {
        query->count = q->array->size;
        query->all_q = cpl_pipeline_contiguous(pipeline, q->array, CUPOLA_FLOAT64);
    } else if (CPL_PIPELINE_OK(pipeline,
                               cupola_scalar_store(&q->scalar, CUPOLA_FLOAT64, &query->q)) &&
               !(query->q >= 0 && query->q <= 1)) {
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "quantiles must be in the range [0, 1], but one is %g", query->q);
    }
    return pipeline->status == CUPOLA_OK;
}

static cupola_dtype result_dtype(const quantile_request *asked, cupola_dtype dtype) {
    const cupola_operand *q = asked->q;
    if (q && !asked->query.interpolates)
        return dtype;
    if (!q || (!q->array && q->scalar.weak))
        return cpl_dtype_is_float(dtype) ? dtype : CUPOLA_FLOAT64;
    return cupola_dtype_promote(
        dtype, cpl_dtype_is_float(cpl_operand_dtype(q)) ? cpl_operand_dtype(q) : CUPOLA_FLOAT64);
}

static cupola_array *reserve_result(cpl_pipeline *pipeline, const quantile_request *asked,
                                    const cupola_array *array, uint32_t axes, cupola_dtype dtype) {
    int64_t shape[2 * CUPOLA_MAX_DIMS];
    int ndim = 0;
    for (const cupola_array *q = asked->query.all_q; q && ndim < q->ndim; ndim++)
        shape[ndim] = q->shape[ndim];
    for (int d = 0; d < array->ndim; d++)
        if (!(axes >> d & 1) || asked->keepdims)
            shape[ndim++] = axes >> d & 1 ? 1 : array->shape[d];
    return cpl_pipeline_reserve(pipeline, dtype, ndim, shape);
}

static const cupola_array *of_nothing(cpl_pipeline *pipeline, const quantile_request *asked,
                                      const cupola_array *array, uint32_t axes) {
    if (asked->q && !asked->query.skips_nans)
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_INDEX,
            "a quantile needs elements, but those axes of the shape %s have none",
            cpl_shape_format(array->ndim, array->shape).text);
    cupola_array *out =
        reserve_result(pipeline, asked, array, axes,
                       cpl_dtype_is_float(array->dtype) ? array->dtype : CUPOLA_FLOAT64);
    cpl_pipeline_fill(pipeline, out, cupola_scalar_float(NAN));
    return out;
}

static const cupola_array *quantile(cpl_pipeline *pipeline, const cupola_array *array,
                                    quantile_request *asked) {
    cpl_rank_query *query = &asked->query;
    uint32_t axes = UINT32_MAX;
    if (!CPL_PIPELINE_OK(pipeline, check_real(query->name, "elements", array->dtype)) ||
        (asked->q && !read_q(pipeline, asked->q, query)) ||
        (asked->axes && !CPL_PIPELINE_OK(pipeline, cpl_axes_mask(asked->axis_count, asked->axes,
                                                                 array->ndim, &axes))))
        return NULL;
    if (array->dtype == CUPOLA_BOOL && query->interpolates)
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_TYPE,
            "bools cannot be interpolated; convert them to numbers, or choose a "
            "method that picks an element, such as 'nearest'");
    for (int d = 0; d < array->ndim; d++)
        if (axes >> d & 1 && array->shape[d] == 0)
            return of_nothing(pipeline, asked, array, axes);
    const cupola_array *out =
        reserve_result(pipeline, asked, array, axes, result_dtype(asked, array->dtype));
    if (out && out->size > 0)
        cpl_select_ranks(pipeline, query, array, axes, out);
    return out;
}

static cupola_status run(const cupola_array *array, quantile_request *asked,
                         const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {array, asked->q ? asked->q->array : NULL};
    cpl_pipeline pipeline;
    asked->query.count = 1;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, inputs[1] ? 2 : 1, inputs));
    return cpl_pipeline_finish(&pipeline, quantile(&pipeline, array, asked), result);
}

static cupola_status run_with_q(const cupola_array *array, quantile_request *asked,
                                const cupola_array_options *options, cupola_array **result) {
    if (!asked->q)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the quantiles are NULL");
    switch (asked->query.method) {
#define CASE(constant, name) case CUPOLA_QUANTILE_##constant:
        CUPOLA_QUANTILE_METHOD_LIST(CASE)
#undef CASE
        return run(array, asked, options, result);
    }
    return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_quantile_method", asked->query.method);
}

cupola_status cupola_array_median(const cupola_array *array, int axis_count, const int *axes,
                                  bool keepdims, const cupola_array_options *options,
                                  cupola_array **result) {
    quantile_request asked = {{"median", CPL_METHOD_MEDIAN}, NULL, axis_count, axes, keepdims};
    return run(array, &asked, options, result);
}

cupola_status cupola_array_nanmedian(const cupola_array *array, int axis_count, const int *axes,
                                     bool keepdims, const cupola_array_options *options,
                                     cupola_array **result) {
    quantile_request asked = {
        {"nanmedian", CPL_METHOD_MEDIAN, .skips_nans = true}, NULL, axis_count, axes, keepdims};
    return run(array, &asked, options, result);
}

cupola_status cupola_array_quantile(const cupola_array *array, const cupola_operand *q,
                                    cupola_quantile_method method, int axis_count, const int *axes,
                                    bool keepdims, const cupola_array_options *options,
                                    cupola_array **result) {
    quantile_request asked = {{"quantile", (int)method}, q, axis_count, axes, keepdims};
    return run_with_q(array, &asked, options, result);
}

cupola_status cupola_array_nanquantile(const cupola_array *array, const cupola_operand *q,
                                       cupola_quantile_method method, int axis_count,
                                       const int *axes, bool keepdims,
                                       const cupola_array_options *options, cupola_array **result) {
    quantile_request asked = {
        {"nanquantile", (int)method, .skips_nans = true}, q, axis_count, axes, keepdims};
    return run_with_q(array, &asked, options, result);
}
