/* Looking values up in sorted arrays. */
#include "algo/variant.h"

#include <cupola/indexing.h>
#include <cupola/sort.h>

enum { THREADS = 256 };

static const cupola_array *searchsorted(cpl_steps *steps, const cupola_array *sorted,
                                        const cupola_array *values, bool right,
                                        const cupola_array *sorter) {
    if (!cpl_steps_check_numeric(steps, sorted, "searchsorted") ||
        !cpl_steps_check_numeric(steps, values, "searchsorted"))
        return NULL;
    if (sorted->ndim != 1)
        return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                              "searchsorted looks in a vector, not in an array of shape %s",
                              cpl_shape_format(sorted->ndim, sorted->shape).text);
    if (sorter && !cpl_shapes_equal(1, sorted->shape, sorter->ndim, sorter->shape))
        return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE, "the sorter has the shape %s, and not %s",
                              cpl_shape_format(sorter->ndim, sorter->shape).text,
                              cpl_shape_format(1, sorted->shape).text);
    cupola_dtype dtype = cupola_dtype_promote(sorted->dtype, values->dtype);
    if (sorter)
        sorted = CPL_STEP(steps, cupola_array_take, sorted, sorter, CUPOLA_BOUNDS_RAISE_LATER);
    sorted = cpl_step_contiguous(steps, sorted, dtype);
    const cupola_array *out =
        cpl_step_target(steps, CUPOLA_INT64, values->ndim, values->shape, NULL);
    values = cpl_step_contiguous(steps, values, dtype);
    if (!values || values->size == 0)
        return out;

    const cpl_variant variant = {"search.cuh", {{"T", dtype}}};
    cupola_kernel *kernel = cpl_step_kernel(steps, &variant, "cupola_search");
    const struct {
        uint64_t sorted, values, places;
        int64_t length, count, right;
    } parameters = {cpl_step_address(steps, sorted),
                    cpl_step_address(steps, values),
                    cpl_step_address(steps, out),
                    sorted->size,
                    values->size,
                    right};
    cpl_step_launch(steps, kernel, cpl_ceil_divide(values->size, THREADS), THREADS, &parameters,
                    sizeof parameters);
    return out;
}

cupola_status cupola_array_searchsorted(const cupola_array *sorted, const cupola_array *values,
                                        bool right, const cupola_array *sorter,
                                        const cupola_array_options *options,
                                        cupola_array **result) {
    const cupola_array *inputs[] = {sorted, values, sorter};
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, sorter ? 3 : 2, inputs));
    return cpl_steps_finish(&steps, searchsorted(&steps, sorted, values, right, sorter), result);
}

static const cupola_array *isin(cpl_steps *steps, const cupola_array *array,
                                const cupola_array *candidates, bool invert) {
    if (!cpl_steps_check_numeric(steps, array, "isin") ||
        !cpl_steps_check_numeric(steps, candidates, "isin"))
        return NULL;
    if (candidates->size == 0) {
        cupola_array *out = cpl_step_target(steps, CUPOLA_BOOL, array->ndim, array->shape, NULL);
        cpl_step_fill(steps, out, cupola_scalar_int(invert));
        return out;
    }
    /* Integers are looked up in the candidates' type, since their common one may be a float. One
     * that changes on the way fails the exact comparison at the end. */
    const cupola_array *sought = array;
    if (cpl_dtype_is_integer(array->dtype) && cpl_dtype_is_integer(candidates->dtype))
        sought = cpl_step_cast(steps, array, candidates->dtype);
    const cupola_array *sorted = cpl_step_flatten(steps, candidates);
    sorted = CPL_STEP(steps, cupola_array_sort, sorted, 0, false);
    const cupola_array *places =
        CPL_STEP(steps, cupola_array_searchsorted, sorted, sought, false, NULL);
    const cupola_array *nearest =
        CPL_STEP(steps, cupola_array_take, sorted, places, CUPOLA_BOUNDS_CLIP);
    return cpl_step_binary(steps, invert ? CUPOLA_OP_NOT_EQUAL : CUPOLA_OP_EQUAL, nearest, array);
}

cupola_status cupola_array_isin(const cupola_array *array, const cupola_array *candidates,
                                bool invert, const cupola_array_options *options,
                                cupola_array **result) {
    const cupola_array *inputs[] = {array, candidates};
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 2, inputs));
    return cpl_steps_finish(&steps, isin(&steps, array, candidates, invert), result);
}
