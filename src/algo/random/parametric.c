/* Draws in which each element has parameters of its own. */
#include "algo/random/draw.h"
#include "algo/task.h"
#include "algo/variant.h"
#include "array/elementwise.h"

#include <cupola/view.h>

#include <math.h>

enum { THREADS = 128, MAX_PARAMETERS = 2 };

/* These are as in kernels/algo/random/parametric.cuh and counts.cuh. */
typedef enum sampler {
    GAMMA,
    LOG_GAMMA,
    POISSON,
    BINOMIAL,
    INTEGERS_BELOW,
    INTEGERS_UP_TO
} sampler;

typedef struct draw_parameter {
    uint64_t bits; /* of the number, if there is no array */
    int32_t step, is_unsigned;
} draw_parameter;

typedef struct parametric_draw {
    int64_t count;
    cupola_random start;
    draw_parameter parameters[MAX_PARAMETERS];
} parametric_draw;

static const double largest_poisson_mean = 9.223372006484771e18;

typedef struct parameter_rule {
    const char *name;
    bool is_integer;
    double least, most; /* of a number */
} parameter_rule;

typedef struct parametric_request {
    const char *name;
    sampler sampler;
    cupola_dtype dtype;
    int ndim;
    const int64_t *shape;
    int count;
    const cupola_operand *operands[MAX_PARAMETERS];
    parameter_rule rules[MAX_PARAMETERS];
} parametric_request;

static cupola_status check_parameter(const cupola_operand *operand, const parameter_rule *rule) {
    if (!operand)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%s is NULL", rule->name);
    cupola_dtype dtype = cpl_operand_dtype(operand);
    if (!cpl_dtype_is_numeric(dtype) ||
        cpl_kind(dtype) > (rule->is_integer ? CUPOLA_KIND_SIGNED : CUPOLA_KIND_FLOAT))
        return cpl_fail(CUPOLA_ERROR_TYPE, "%s must be %s, not %s", rule->name,
                        rule->is_integer ? "an integer" : "a real number",
                        cupola_dtype_name(dtype));
    if (operand->array)
        return CUPOLA_OK;
    double value;
    CPL_TRY(cupola_scalar_store(&operand->scalar, CUPOLA_FLOAT64, &value));
    if (value >= rule->least && value <= rule->most)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE, "%s must be from %g to %g, not %g", rule->name, rule->least,
                    rule->most, value);
}

/* Describes `operand` for the kernel, and gives the array that it reads, if any. */
static const cupola_array *place_parameter(cpl_pipeline *pipeline, const cupola_operand *operand,
                                           bool is_integer, const cupola_array *out,
                                           draw_parameter *parameter) {
    parameter->is_unsigned = cpl_kind(cpl_operand_dtype(operand)) == CUPOLA_KIND_UNSIGNED;
    cupola_dtype dtype = !is_integer              ? CUPOLA_FLOAT64
                         : parameter->is_unsigned ? CUPOLA_UINT64
                                                  : CUPOLA_INT64;
    if (!operand->array) {
        (void)CPL_PIPELINE_OK(pipeline,
                              cupola_scalar_store(&operand->scalar, dtype, &parameter->bits));
        return NULL;
    }
    const cupola_array *spread =
        CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, operand->array, out->ndim, out->shape);
    parameter->step = operand->array->size != 1;
    return cpl_pipeline_contiguous(pipeline, parameter->step ? spread : operand->array, dtype);
}

static const cupola_array *sample(cpl_pipeline *pipeline, cupola_random *random,
                                  const parametric_request *asked) {
    const cupola_array *out =
        cpl_random_result(pipeline, random, asked->dtype, asked->ndim, asked->shape);
    if (!out)
        return NULL;
    cpl_task_request task = {asked->name, 1 + MAX_PARAMETERS, 1, {out}};
    parametric_draw draw = {out->size};
    for (int i = 0; i < asked->count; i++)
        task.arrays[1 + i] = place_parameter(pipeline, asked->operands[i],
                                             asked->rules[i].is_integer, out, &draw.parameters[i]);
    if (out->size == 0)
        return out;
    const cpl_variant variant = {
        "random/parametric.cuh",
        {{"T", asked->dtype}, {"sampler", asked->sampler}, {"threads", THREADS}},
    };
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_random_sample");
    if (!kernel)
        return NULL;
    draw.start = cpl_random_advance(random, out->size);
    cpl_pipeline_defer_launch(pipeline, &task, kernel, cpl_ceil_divide(out->size, THREADS), THREADS,
                              &draw, sizeof draw);
    return out;
}

static cupola_status run(cupola_random *random, const parametric_request *asked,
                         const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[MAX_PARAMETERS];
    int input_count = 0;
    for (int i = 0; i < asked->count; i++) {
        CPL_TRY(check_parameter(asked->operands[i], &asked->rules[i]));
        if (asked->operands[i]->array)
            inputs[input_count++] = asked->operands[i]->array;
    }
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, input_count, inputs));
    return cpl_pipeline_finish(&pipeline, sample(&pipeline, random, asked), result);
}

static const parameter_rule gamma_shape = {"the shape a", false, 0, INFINITY};

cupola_status cupola_random_gamma(cupola_random *random, const cupola_operand *a,
                                  cupola_dtype dtype, int ndim, const int64_t *shape,
                                  const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(cpl_random_check_float(dtype));
    const parametric_request asked = {"gamma", GAMMA, dtype, ndim, shape, 1, {a}, {gamma_shape}};
    return run(random, &asked, options, result);
}

cupola_status cupola_random_log_gamma(cupola_random *random, const cupola_operand *a,
                                      cupola_dtype dtype, int ndim, const int64_t *shape,
                                      const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(cpl_random_check_float(dtype));
    const parametric_request asked = {"gamma", LOG_GAMMA, dtype, ndim,
                                      shape,   1,         {a},   {gamma_shape}};
    return run(random, &asked, options, result);
}

cupola_status cupola_random_poisson(cupola_random *random, const cupola_operand *mean, int ndim,
                                    const int64_t *shape, const cupola_array_options *options,
                                    cupola_array **result) {
    const parameter_rule rule = {"the mean", false, 0, largest_poisson_mean};
    const parametric_request asked = {"poisson", POISSON, CUPOLA_INT64, ndim,
                                      shape,     1,       {mean},       {rule}};
    return run(random, &asked, options, result);
}

cupola_status cupola_random_binomial(cupola_random *random, const cupola_operand *n,
                                     const cupola_operand *p, int ndim, const int64_t *shape,
                                     const cupola_array_options *options, cupola_array **result) {
    const parameter_rule trials = {"n", true, 0, 0x1p63}, chance = {"p", false, 0, 1};
    const parametric_request asked = {"binomial", BINOMIAL, CUPOLA_INT64, ndim,
                                      shape,      2,        {n, p},       {trials, chance}};
    return run(random, &asked, options, result);
}

cupola_status cupola_random_integers_between(cupola_random *random, const cupola_operand *low,
                                             const cupola_operand *high, bool endpoint,
                                             cupola_dtype dtype, int ndim, const int64_t *shape,
                                             const cupola_array_options *options,
                                             cupola_array **result) {
    CPL_TRY(cpl_random_check_integer(dtype));
    const parameter_rule bound = {"a bound", true, -INFINITY, INFINITY};
    const sampler chosen = endpoint ? INTEGERS_UP_TO : INTEGERS_BELOW;
    const parametric_request asked = {"integers", chosen, dtype,       ndim,
                                      shape,      2,      {low, high}, {bound, bound}};
    return run(random, &asked, options, result);
}
