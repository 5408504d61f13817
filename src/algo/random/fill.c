/* Draws whose parameters are numbers, and that need no rejection. */
#include "algo/random/draw.h"
#include "algo/task.h"
#include "algo/variant.h"

#include <math.h>

enum { THREADS = 256, ITEMS = 8 };

/* These two are as in kernels/algo/random/fill.cuh, where the draw follows the address. */
typedef enum distribution { UNIFORM, NORMAL, INTEGERS } distribution;

typedef struct draw {
    int64_t count;
    cupola_random start;
    double offset, scale;
    uint64_t low, span;
} draw;

typedef struct random_request {
    distribution distribution;
    cupola_dtype dtype;
    int ndim;
    const int64_t *shape;
    draw parameters;
} random_request;

static const cupola_array *generate(cpl_pipeline *pipeline, cupola_random *random,
                                    random_request asked) {
    const cupola_array *out =
        cpl_random_result(pipeline, random, asked.dtype, asked.ndim, asked.shape);
    if (!out || out->size == 0)
        return out;
    int64_t width = asked.distribution == INTEGERS ? 1 : asked.dtype == CUPOLA_FLOAT64 ? 2 : 4;
    int64_t blocks = cpl_ceil_divide(out->size, width);
    const cpl_variant variant = {
        "random/fill.cuh",
        {{"T", asked.dtype},
         {"distribution", asked.distribution},
         {"width", width},
         {"threads", THREADS},
         {"items", ITEMS}},
    };
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_random_fill");
    if (!kernel)
        return NULL;
    asked.parameters.count = out->size;
    asked.parameters.start = cpl_random_advance(random, blocks);
    cpl_pipeline_defer_launch(pipeline, &(cpl_task_request){"random", 1, 1, {out}}, kernel,
                              cpl_ceil_divide(blocks, (int64_t)THREADS * ITEMS), THREADS,
                              &asked.parameters, sizeof asked.parameters);
    return out;
}

static cupola_status run(cupola_random *random, random_request asked,
                         const cupola_array_options *options, cupola_array **result) {
    if (asked.distribution != INTEGERS)
        CPL_TRY(cpl_random_check_float(asked.dtype));
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 0, NULL));
    return cpl_pipeline_finish(&pipeline, generate(&pipeline, random, asked), result);
}

cupola_status cupola_random_uniform(cupola_random *random, double low, double high,
                                    cupola_dtype dtype, int ndim, const int64_t *shape,
                                    const cupola_array_options *options, cupola_array **result) {
    double range = high - low;
    if (!(range >= 0) || isinf(dtype == CUPOLA_FLOAT64 ? range : (float)range))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the range from %g to %g must ascend, and be finite in %s", low, high,
                        cupola_dtype_name(dtype));
    return run(random,
               (random_request){UNIFORM, dtype, ndim, shape, {.offset = low, .scale = range}},
               options, result);
}

cupola_status cupola_random_normal(cupola_random *random, double mean, double deviation,
                                   cupola_dtype dtype, int ndim, const int64_t *shape,
                                   const cupola_array_options *options, cupola_array **result) {
    if (deviation < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the standard deviation %g is negative", deviation);
    return run(random,
               (random_request){NORMAL, dtype, ndim, shape, {.offset = mean, .scale = deviation}},
               options, result);
}

/* Checks that `bound` fits `dtype`, and gives its 64 bits. */
static cupola_status read_bound(cupola_scalar bound, cupola_dtype dtype, uint64_t *bits) {
    if (!cpl_dtype_is_numeric(bound.dtype) || cpl_kind(bound.dtype) > CUPOLA_KIND_SIGNED)
        return cpl_fail(CUPOLA_ERROR_TYPE, "the bounds of random integers must be integers");
    *bits = bound.value.natural;
    if (dtype == CUPOLA_BOOL && *bits > 1)
        return cpl_fail(CUPOLA_ERROR_OVERFLOW, "the bounds of random booleans are 0 and 1");
    uint64_t element;
    bound.weak = true;
    return cupola_scalar_store(&bound, dtype, &element);
}

cupola_status cupola_random_integers(cupola_random *random, cupola_scalar low, cupola_scalar high,
                                     cupola_dtype dtype, int ndim, const int64_t *shape,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(cpl_random_check_integer(dtype));
    uint64_t first, last;
    CPL_TRY(read_bound(low, dtype, &first));
    CPL_TRY(read_bound(high, dtype, &last));
    if (cpl_kind(dtype) == CUPOLA_KIND_SIGNED ? (int64_t)first > (int64_t)last : first > last)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the range of integers is empty: low is above high");
    return run(random,
               (random_request){INTEGERS, dtype, ndim, shape, {.low = first, .span = last - first}},
               options, result);
}
