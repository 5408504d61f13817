/* Looking values up in sorted arrays. */
#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/indexing.h>
#include <cupola/sort.h>

enum { THREADS = 256 };

static const cupola_array *searchsorted(cpl_pipeline *pipeline, const cupola_array *sorted,
                                        const cupola_array *values, bool right,
                                        const cupola_array *sorter) {
    if (!cpl_pipeline_check_numeric(pipeline, sorted, "searchsorted") ||
        !cpl_pipeline_check_numeric(pipeline, values, "searchsorted"))
        return NULL;
    if (sorted->ndim != 1)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "searchsorted looks in a vector, not in an array of shape %s",
                                 cpl_shape_format(sorted->ndim, sorted->shape).text);
    if (sorter && !cpl_shapes_equal(1, sorted->shape, sorter->ndim, sorter->shape))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the sorter has the shape %s, and not %s",
                                 cpl_shape_format(sorter->ndim, sorter->shape).text,
                                 cpl_shape_format(1, sorted->shape).text);
    cupola_dtype dtype = cupola_dtype_promote(sorted->dtype, values->dtype);
    if (sorter)
        sorted = CPL_PIPELINE_CALL(pipeline, cupola_array_take, sorted, sorter,
                                   CUPOLA_BOUNDS_RAISE_LATER);
    sorted = cpl_pipeline_contiguous(pipeline, sorted, dtype);
    const cupola_array *out =
        cpl_pipeline_reserve(pipeline, CUPOLA_INT64, values->ndim, values->shape);
    values = cpl_pipeline_contiguous(pipeline, values, dtype);
    if (!values || values->size == 0)
        return out;

    const cpl_variant variant = {"search.cuh", {{"T", dtype}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_search");
    const int64_t parameters[] = {sorted->size, values->size, right};
    cpl_pipeline_defer_launch(
        pipeline, &(cpl_task_request){"searchsorted", 3, 1, {out, sorted, values}}, kernel,
        cpl_ceil_divide(values->size, THREADS), THREADS, parameters, sizeof parameters);
    return out;
}

cupola_status cupola_array_searchsorted(const cupola_array *sorted, const cupola_array *values,
                                        bool right, const cupola_array *sorter,
                                        const cupola_array_options *options,
                                        cupola_array **result) {
    const cupola_array *inputs[] = {sorted, values, sorter};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, sorter ? 3 : 2, inputs));
    return cpl_pipeline_finish(&pipeline, searchsorted(&pipeline, sorted, values, right, sorter),
                               result);
}

static const cupola_array *isin(cpl_pipeline *pipeline, const cupola_array *array,
                                const cupola_array *candidates, bool invert) {
    if (!cpl_pipeline_check_numeric(pipeline, array, "isin") ||
        !cpl_pipeline_check_numeric(pipeline, candidates, "isin"))
        return NULL;
    if (candidates->size == 0) {
        cupola_array *out =
            cpl_pipeline_target(pipeline, CUPOLA_BOOL, array->ndim, array->shape, NULL);
        cpl_pipeline_fill(pipeline, out, cupola_scalar_int(invert));
        return out;
    }
    /* Integers are looked up in the candidates' type, since their common one may be a float. One
     * that changes on the way fails the exact comparison at the end. */
    const cupola_array *sought = array;
    if (cpl_dtype_is_integer(array->dtype) && cpl_dtype_is_integer(candidates->dtype))
        sought = cpl_pipeline_cast(pipeline, array, candidates->dtype);
    const cupola_array *sorted = cpl_pipeline_flatten(pipeline, candidates);
    sorted = CPL_PIPELINE_CALL(pipeline, cupola_array_sort, sorted, 0, false);
    const cupola_array *places =
        CPL_PIPELINE_CALL(pipeline, cupola_array_searchsorted, sorted, sought, false, NULL);
    const cupola_array *nearest =
        CPL_PIPELINE_CALL(pipeline, cupola_array_take, sorted, places, CUPOLA_BOUNDS_CLIP);
    return cpl_pipeline_binary(pipeline, invert ? CUPOLA_OP_NOT_EQUAL : CUPOLA_OP_EQUAL, nearest,
                               array);
}

cupola_status cupola_array_isin(const cupola_array *array, const cupola_array *candidates,
                                bool invert, const cupola_array_options *options,
                                cupola_array **result) {
    const cupola_array *inputs[] = {array, candidates};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, isin(&pipeline, array, candidates, invert), result);
}
