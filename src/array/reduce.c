/* Checks and types a reduction, and finds the place of its result. */
#include "array/reduce.h"

#include "array/elementwise.h"
#include "lazy/record/record.h"

#include <cupola/reduce.h>
#include <cupola/view.h>

#include <math.h>
#include <string.h>

typedef struct reduce_request {
    cpl_expression expression;
    cupola_dtype dtype; /* of the result */
    bool keepdims, in_c_order;
    int ndim;
    int64_t count;                  /* of the elements behind each result */
    int64_t shape[CUPOLA_MAX_DIMS]; /* of the result */
} reduce_request;

static bool has_identity(cupola_reduction reduction) {
    return reduction != CUPOLA_REDUCE_MIN && reduction != CUPOLA_REDUCE_MAX &&
           !cpl_finds_position(reduction);
}

cupola_dtype cpl_total_dtype(cupola_dtype input, const cupola_array *out) {
    if (out)
        return cpl_dtype_total_for(input, out->dtype);
    cupola_kind kind = cpl_kind(input);
    return kind >= CUPOLA_KIND_FLOAT      ? input
           : kind == CUPOLA_KIND_UNSIGNED ? CUPOLA_UINT64
                                          : CUPOLA_INT64;
}

static cupola_dtype mean_of(cupola_dtype input, const cupola_array *out) {
    return cpl_kind(input) < CUPOLA_KIND_FLOAT ? CUPOLA_FLOAT64 : cpl_total_dtype(input, out);
}

static void choose_types(reduce_request *asked, cupola_dtype input,
                         const cupola_array_options *options) {
    cupola_reduction reduction = asked->expression.reduction.reduction;
    const cupola_array *out = options->out;
    cupola_dtype element = input, wanted = options->dtype;
    if (reduction == CUPOLA_REDUCE_SUM || reduction == CUPOLA_REDUCE_PROD)
        element = wanted ? wanted : cpl_total_dtype(input, out);
    else if (reduction == CUPOLA_REDUCE_MEAN)
        element = wanted ? wanted : mean_of(input, out);
    else if (has_identity(reduction))
        element = CUPOLA_BOOL;
    bool counts = reduction == CUPOLA_REDUCE_COUNT_NONZERO;
    asked->expression.reduction.element = element;
    asked->expression.reduction.accumulator =
        counts ? CUPOLA_INT64 : cpl_dtype_accumulator(element);
    asked->dtype = wanted                                    ? wanted
                   : counts || cpl_finds_position(reduction) ? CUPOLA_INT64
                                                             : element;
}

static bool is_reduced(const reduce_request *asked, int axis) {
    return asked->expression.reduction.axes >> axis & 1;
}

static cupola_status choose_shape(reduce_request *asked) {
    const cpl_expression *expression = &asked->expression;
    asked->ndim = 0;
    asked->count = 1;
    for (int d = 0; d < expression->ndim; d++) {
        if (is_reduced(asked, d))
            asked->count *= expression->shape[d];
        if (!is_reduced(asked, d) || asked->keepdims)
            asked->shape[asked->ndim++] = is_reduced(asked, d) ? 1 : expression->shape[d];
    }
    cupola_reduction reduction = asked->expression.reduction.reduction;
    if (asked->count == 0 && !has_identity(reduction))
        return cpl_fail(
            CUPOLA_ERROR_VALUE,
            "zero-size array to reduction operation %s, which has no identity: shape %s",
            cpl_reduction_name(reduction),
            cpl_shape_format(expression->ndim, expression->shape).text);
    return CUPOLA_OK;
}

static cupola_status make_target(const cpl_operation *operation, const reduce_request *asked,
                                 cupola_array **target) {
    CPL_TRY(cpl_operation_check_out(operation, asked->dtype, asked->ndim, asked->shape));
    int64_t kept[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS], size;
    const int64_t *votes = kept;
    for (int d = 0, at = 0; d < asked->expression.ndim; d++)
        if (!is_reduced(asked, d) || asked->keepdims)
            kept[at++] = asked->expression.terms[0].view.strides[d];
    cupola_order order = operation->options.order;
    CPL_TRY(cpl_shape_check(asked->ndim, asked->shape, cpl_itemsize(asked->dtype), &size));
    cpl_result_strides(asked->in_c_order && order == CUPOLA_ORDER_KEEP ? CUPOLA_ORDER_C : order,
                       asked->dtype, asked->ndim, asked->shape, 1, &votes, strides);
    return cpl_operation_reserve(operation, asked->dtype, asked->ndim, asked->shape, strides,
                                 target);
}

/* With no element to reduce, or only one to choose, every result is the same number. */
static cupola_status record_constant(const cpl_operation *operation, const reduce_request *asked,
                                     const cupola_array *target) {
    cupola_reduction reduction = asked->expression.reduction.reduction;
    double value = reduction == CUPOLA_REDUCE_MEAN
                       ? NAN
                       : reduction == CUPOLA_REDUCE_PROD || reduction == CUPOLA_REDUCE_ALL;
    cupola_dtype dtype =
        isnan(value) ? cpl_reduction_result(&asked->expression.reduction) : CUPOLA_FLOAT64;
    cpl_expression fill = {CPL_EXPRESSION_MAP,
                           CUPOLA_OP_COPY,
                           dtype,
                           1,
                           target->ndim,
                           target->shape,
                           cpl_array_view(target, target->strides),
                           .terms = {{CPL_TERM_NUMBER, dtype}}};
    memcpy(&fill.terms[0].number, (double[]){value, value}, (size_t)cpl_itemsize(dtype));
    return cpl_record_fresh(operation->stream, &fill);
}

static cupola_status record(const cpl_operation *operation, reduce_request *asked,
                            const cupola_array *target) {
    cpl_expression *expression = &asked->expression;
    bool finds_position = cpl_finds_position(expression->reduction.reduction);
    if (asked->count <= finds_position)
        return record_constant(operation, asked, target);
    int64_t strides[CUPOLA_MAX_DIMS], positions[CUPOLA_MAX_DIMS], position = 1;
    for (int d = expression->ndim - 1, at = target->ndim - 1; d >= 0; d--) {
        bool reduced = is_reduced(asked, d);
        strides[d] = reduced ? 0 : target->strides[at];
        at -= !reduced || asked->keepdims;
        positions[d] = reduced ? position : 0;
        position *= reduced ? expression->shape[d] : 1;
    }
    expression->target = cpl_array_view(target, strides);
    if (finds_position)
        expression->terms[expression->term_count++] =
            (cpl_term){CPL_TERM_POSITION, CUPOLA_INT64, {.strides = positions}};
    cupola_status status = cpl_record_fresh(operation->stream, expression);
    expression->target.strides = expression->terms[1].view.strides = NULL;
    return status;
}

static cupola_status run(const cpl_operation *operation, reduce_request *asked,
                         cupola_array **result) {
    cupola_array *target;
    CPL_TRY(choose_shape(asked));
    CPL_TRY(make_target(operation, asked, &target));
    return cpl_operation_deliver(
        operation, target->size > 0 ? record(operation, asked, target) : CUPOLA_OK, target, result);
}

/* Only an allocator needs the context to be current. */
static cupola_status begin(cpl_operation *operation, const cupola_array_options *options, int count,
                           const cupola_array *const *arrays) {
    CPL_TRY(cpl_operation_prepare(operation, options, count, arrays));
    return operation->options.allocate ? cpl_context_enter(operation->context, &operation->scope)
                                       : CUPOLA_OK;
}

static cupola_status check_numeric(const char *name, cupola_dtype dtype) {
    if (!cpl_dtype_is_opaque(dtype))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "%s is not defined for structs; use a field, or a reduction kernel of your own",
                    name);
}

/* The expression takes `count` views of one shape as `dtype`. */
static void set_terms(cpl_expression *expression, cupola_op op, cupola_dtype dtype, int ndim,
                      const int64_t *shape, int count, const cpl_view *views) {
    expression->kind = CPL_EXPRESSION_REDUCTION;
    expression->op = op;
    expression->dtype = dtype;
    expression->term_count = count;
    expression->ndim = ndim;
    expression->shape = shape;
    for (int i = 0; i < count; i++)
        expression->terms[i] = (cpl_term){CPL_TERM_VIEW, dtype, views[i]};
}

static cupola_status reduce(const cpl_operation *operation, reduce_request *asked,
                            const cupola_array *array, cupola_array **result) {
    const char *name = cpl_reduction_name(asked->expression.reduction.reduction);
    CPL_TRY(check_numeric(name, array->dtype));
    CPL_TRY(check_numeric(name, operation->options.dtype));
    const cpl_view view = cpl_array_view(array, array->strides);
    set_terms(&asked->expression, CUPOLA_OP_COPY, array->dtype, array->ndim, array->shape, 1,
              &view);
    choose_types(asked, array->dtype, &operation->options);
    return run(operation, asked, result);
}

cupola_status cupola_array_reduce(cupola_reduction reduction, const cupola_array *array,
                                  int axis_count, const int *axes, bool keepdims,
                                  const cupola_array_options *options, cupola_array **result) {
    if (!cpl_reduction_name(reduction))
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_reduction", (int)reduction);
    reduce_request asked;
    asked.expression.reduction = (cpl_reduction){reduction, UINT32_MAX};
    asked.keepdims = keepdims;
    asked.in_c_order = false;
    if (axes)
        CPL_TRY(cpl_axes_mask(axis_count, axes, array->ndim, &asked.expression.reduction.axes));
    cpl_operation operation;
    CPL_TRY(begin(&operation, options, 1, &array));
    return cpl_operation_end(&operation, reduce(&operation, &asked, array, result));
}

static cupola_status contract(const cpl_operation *operation, const cpl_contraction *product,
                              cupola_array **result) {
    cupola_dtype wanted = operation->options.dtype;
    const cupola_array *a = product->a, *b = product->b ? product->b : a;
    CPL_TRY(check_numeric("dot", a->dtype));
    CPL_TRY(check_numeric("dot", b->dtype));
    CPL_TRY(check_numeric("dot", wanted));
    reduce_request asked;
    asked.dtype = wanted ? wanted : cupola_dtype_promote(a->dtype, b->dtype);
    cupola_dtype work = cpl_dtype_accumulator(asked.dtype);
    asked.expression.reduction = (cpl_reduction){CUPOLA_REDUCE_SUM, product->axes, work, work};
    asked.keepdims = false;
    asked.in_c_order = true;
    const cpl_view views[] = {cpl_array_view(a, product->a_strides),
                              cpl_array_view(b, product->b_strides)};
    set_terms(&asked.expression, product->b ? CUPOLA_OP_MULTIPLY : CUPOLA_OP_COPY, work,
              product->ndim, product->shape, product->b ? 2 : 1, views);
    return run(operation, &asked, result);
}

cupola_status cpl_array_contract(const cpl_contraction *product,
                                 const cupola_array_options *options, cupola_array **result) {
    cpl_operation operation;
    CPL_TRY(begin(&operation, options, 2, (const cupola_array *[]){product->a, product->b}));
    return cpl_operation_end(&operation, contract(&operation, product, result));
}

cupola_status cupola_array_dot(const cupola_array *a, const cupola_array *b,
                               const cupola_array_options *options, cupola_array **result) {
    if (a->size != b->size)
        return cpl_fail(CUPOLA_ERROR_VALUE, "dot needs arrays of one size, not shapes %s and %s",
                        cpl_shape_format(a->ndim, a->shape).text,
                        cpl_shape_format(b->ndim, b->shape).text);
    cpl_operation operation;
    CPL_TRY(begin(&operation, options, 2, (const cupola_array *[]){a, b}));
    cupola_array_options reshaping = {sizeof reshaping, operation.stream};
    cupola_array *reshaped = NULL;
    cupola_status status = CUPOLA_OK;
    if (!cpl_shapes_equal(a->ndim, a->shape, b->ndim, b->shape))
        status = cupola_array_reshape(b, a->ndim, a->shape, CUPOLA_COPY_IF_NEEDED, &reshaping,
                                      &reshaped);
    b = reshaped ? reshaped : b;
    if (status == CUPOLA_OK)
        status = contract(
            &operation,
            &(cpl_contraction){a, b, a->ndim, a->shape, a->strides, b->strides, UINT32_MAX},
            result);
    cupola_array_release(reshaped);
    return cpl_operation_end(&operation, status);
}
