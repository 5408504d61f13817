/* Piecewise linear interpolation. */
#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/counting.h>

enum { THREADS = 256, ITEMS = 4 };

static bool check_points(cpl_pipeline *pipeline, const cupola_array *x, const cupola_array *xp,
                         const cupola_array *fp) {
    if (!cpl_pipeline_check_numeric(pipeline, fp, "interp"))
        return false;
    const cupola_array *unordered = cpl_kind(x->dtype) > CUPOLA_KIND_FLOAT ? x : xp;
    if (cpl_kind(unordered->dtype) > CUPOLA_KIND_FLOAT)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                                 "interp needs real numbers for x and xp, not %s",
                                 cupola_dtype_name(unordered->dtype));
    if (xp->ndim != 1 || !cpl_shapes_equal(1, xp->shape, fp->ndim, fp->shape))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "xp and fp must be vectors of one length, not of shapes %s and %s",
                                 cpl_shape_format(xp->ndim, xp->shape).text,
                                 cpl_shape_format(fp->ndim, fp->shape).text);
    if (xp->size == 0 || xp->size > INT32_MAX)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "interp needs 1 to %d points, but xp has the shape %s", INT32_MAX,
                                 cpl_shape_format(1, xp->shape).text);
    return true;
}

static const cupola_array *end_value(cpl_pipeline *pipeline, const cupola_array *value,
                                     cupola_dtype dtype) {
    if (!value || pipeline->status != CUPOLA_OK)
        return NULL;
    if (value->size != 1 || cpl_kind(value->dtype) > cpl_kind(dtype))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                                 "left and right must be single numbers that fit %s, not %s of "
                                 "shape %s",
                                 cupola_dtype_name(dtype), cupola_dtype_name(value->dtype),
                                 cpl_shape_format(value->ndim, value->shape).text);
    return cpl_pipeline_contiguous(pipeline, value, dtype);
}

static const cupola_array *interp(cpl_pipeline *pipeline, const cupola_array *x,
                                  const cupola_array *xp, const cupola_array *fp,
                                  const cupola_array *left, const cupola_array *right) {
    if (!check_points(pipeline, x, xp, fp))
        return NULL;
    cupola_dtype dtype = cupola_dtype_promote(fp->dtype, CUPOLA_FLOAT64);
    const cupola_array *out = cpl_pipeline_reserve(pipeline, dtype, x->ndim, x->shape);
    if (x->size == 0)
        return out;
    cpl_task_request request = {"interp", 6, 1, {out}};
    request.arrays[1] = cpl_pipeline_contiguous(pipeline, x, x->dtype);
    request.arrays[2] = cpl_pipeline_contiguous(pipeline, xp, CUPOLA_FLOAT64);
    request.arrays[3] = cpl_pipeline_contiguous(pipeline, fp, dtype);
    request.arrays[4] = end_value(pipeline, left, dtype);
    request.arrays[5] = end_value(pipeline, right, dtype);
    const cpl_variant variant = {
        "counting/interpolate.cuh",
        {{"In", x->dtype}, {"Out", dtype}, {"threads", THREADS}, {"items", ITEMS}}};
    const int64_t parameters[] = {x->size, xp->size - 1};
    cpl_pipeline_defer_launch(
        pipeline, &request, cpl_pipeline_kernel(pipeline, &variant, "cupola_interpolate"),
        cpl_ceil_divide(x->size, (int64_t)THREADS * ITEMS), THREADS, parameters, sizeof parameters);
    return out;
}

cupola_status cupola_array_interp(const cupola_array *x, const cupola_array *xp,
                                  const cupola_array *fp, const cupola_array *left,
                                  const cupola_array *right, const cupola_array_options *options,
                                  cupola_array **result) {
    const cupola_array *inputs[] = {x, xp, fp, left ? left : fp, right ? right : fp};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, CPL_COUNT(inputs), inputs));
    return cpl_pipeline_finish(&pipeline, interp(&pipeline, x, xp, fp, left, right), result);
}
