/* Checks and types a reduction, and finds the place of its result. */
#include "array/elementwise.h"
#include "array/read_back.h"
#include "lazy/queue.h"

#include <cupola/reduce.h>
#include <cupola/view.h>

static const char *const names[] = {
#define REDUCTION_NAME(constant, name) #name,
    CUPOLA_REDUCTION_LIST(REDUCTION_NAME)
#undef REDUCTION_NAME
};

typedef struct reduce_request {
    cpl_expression expression;
    cpl_reduction reduction;
    cupola_dtype dtype; /* of the result */
    bool keepdims;
    int ndim;
    int64_t shape[CUPOLA_MAX_DIMS]; /* of the result */
    const cupola_array *inputs[2];
} reduce_request;

static bool finds_position(cupola_reduction reduction) {
    return reduction == CUPOLA_REDUCE_ARGMIN || reduction == CUPOLA_REDUCE_ARGMAX;
}

static bool has_identity(cupola_reduction reduction) {
    return reduction != CUPOLA_REDUCE_MIN && reduction != CUPOLA_REDUCE_MAX &&
           !finds_position(reduction);
}

static cupola_dtype widened_sum(cupola_dtype dtype) {
    cupola_kind kind = cpl_kind(dtype);
    return kind >= CUPOLA_KIND_FLOAT      ? dtype
           : kind == CUPOLA_KIND_UNSIGNED ? CUPOLA_UINT64
                                          : CUPOLA_INT64;
}

static cupola_dtype mean_of(cupola_dtype input, const cupola_array *out) {
    if (cpl_kind(input) < CUPOLA_KIND_FLOAT)
        return CUPOLA_FLOAT64;
    return out ? cpl_dtype_total_for(input, out->dtype) : input;
}

static void choose_types(reduce_request *asked, cupola_dtype input,
                         const cupola_array_options *options) {
    cupola_reduction reduction = (cupola_reduction)asked->reduction.reduction;
    const cupola_array *out = options->out;
    cupola_dtype element = input, wanted = options->dtype;
    if (reduction == CUPOLA_REDUCE_SUM || reduction == CUPOLA_REDUCE_PROD)
        element = wanted ? wanted
                  : out  ? cpl_dtype_total_for(input, out->dtype)
                         : widened_sum(input);
    else if (reduction == CUPOLA_REDUCE_MEAN)
        element = wanted ? wanted : mean_of(input, out);
    else if (has_identity(reduction))
        element = CUPOLA_BOOL;
    bool counts = reduction == CUPOLA_REDUCE_COUNT_NONZERO;
    asked->reduction.element = element;
    asked->reduction.accumulator = counts ? CUPOLA_INT64 : cpl_dtype_accumulator(element);
    asked->dtype = wanted ? wanted : counts || finds_position(reduction) ? CUPOLA_INT64 : element;
}

static bool is_reduced(const reduce_request *asked, int axis) {
    return asked->reduction.axes >> axis & 1;
}

static cupola_status choose_shape(reduce_request *asked) {
    const cpl_expression *expression = &asked->expression;
    asked->ndim = 0;
    asked->reduction.count = 1;
    for (int d = 0; d < expression->ndim; d++) {
        if (is_reduced(asked, d))
            asked->reduction.count *= expression->shape[d];
        if (!is_reduced(asked, d) || asked->keepdims)
            asked->shape[asked->ndim++] = is_reduced(asked, d) ? 1 : expression->shape[d];
    }
    cupola_reduction reduction = (cupola_reduction)asked->reduction.reduction;
    if (asked->reduction.count == 0 && !has_identity(reduction))
        return cpl_fail(
            CUPOLA_ERROR_VALUE,
            "zero-size array to reduction operation %s, which has no identity: shape %s",
            names[reduction], cpl_shape_format(expression->ndim, expression->shape).text);
    return CUPOLA_OK;
}

/* Whether the kernel may write `out` while it reads its inputs. */
static bool suits_directly(const reduce_request *asked, const cupola_array *out) {
    if (!out->buffer || cpl_producer(out->buffer) || cpl_readers(out->buffer) > 0)
        return !out->buffer;
    for (int i = 0; i < asked->expression.term_count; i++)
        if (cupola_array_may_overlap(asked->inputs[i], out))
            return false;
    return true;
}

static cupola_status make_target(const cpl_operation *operation, const reduce_request *asked,
                                 cupola_array **target) {
    const cupola_array_options *options = &operation->options;
    CPL_TRY(cpl_operation_check_out(operation, asked->dtype, asked->ndim, asked->shape));
    if (options->out && suits_directly(asked, options->out)) {
        *target = cupola_array_retain(options->out);
        return CUPOLA_OK;
    }
    int64_t kept[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS];
    const int64_t *votes = kept;
    for (int d = 0, at = 0; d < asked->expression.ndim; d++)
        if (!is_reduced(asked, d) || asked->keepdims)
            kept[at++] = asked->inputs[0]->strides[d];
    cpl_result_strides(options->order, asked->dtype, asked->ndim, asked->shape, 1, &votes, strides);
    return (options->allocate && !options->out ? cpl_operation_allocate : cpl_operation_reserve)(
        operation, asked->dtype, asked->ndim, asked->shape, strides, target);
}

static cupola_status launch(const cpl_operation *operation, const reduce_request *asked,
                            const cupola_array *target) {
    cpl_expression expression = asked->expression;
    cpl_reduction reduction = asked->reduction;
    int64_t strides[CUPOLA_MAX_DIMS], positions[CUPOLA_MAX_DIMS], position = 1;
    for (int d = expression.ndim - 1, at = target->ndim - 1; d >= 0; d--) {
        bool reduced = is_reduced(asked, d);
        strides[d] = reduced ? 0 : target->strides[at];
        at -= !reduced || asked->keepdims;
        positions[d] = reduced ? position : 0;
        position *= reduced ? expression.shape[d] : 1;
    }
    expression.target = cpl_array_view(target, strides);
    if (finds_position((cupola_reduction)reduction.reduction))
        reduction.positions = positions;
    if (target->buffer->address)
        CPL_TRY(cpl_array_prepare_raw_write(target));
    else if (target->size == 1 && cpl_itemsize(target->dtype) <= 8)
        cpl_read_back_address(operation, &reduction);
    CPL_TRY(cpl_expression_reduce(operation->stream, &expression, &reduction));
    if (reduction.read_back)
        cpl_read_back_expect(operation, &reduction, target);
    return CUPOLA_OK;
}

static cupola_status run(const cpl_operation *operation, reduce_request *asked,
                         cupola_array **result) {
    cupola_array *out = operation->options.out, *target;
    CPL_TRY(choose_shape(asked));
    CPL_TRY(make_target(operation, asked, &target));
    cupola_status status = target->size > 0 ? launch(operation, asked, target) : CUPOLA_OK;
    if (status == CUPOLA_OK && out && out != target) {
        status = cupola_array_assign(out, target, operation->stream);
        cupola_array_release(target);
        target = cupola_array_retain(out);
    }
    return cpl_array_hand_out(status, target, result);
}

static cupola_status check_numeric(const char *name, cupola_dtype dtype) {
    if (!cpl_dtype_is_opaque(dtype))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "%s is not defined for structs; use a field, or a reduction kernel of your own",
                    name);
}

/* The expression takes `count` arrays of one shape as `dtype`. */
static void set_inputs(reduce_request *asked, cupola_op op, cupola_dtype dtype, int count) {
    cpl_expression *expression = &asked->expression;
    expression->op = op;
    expression->dtype = dtype;
    expression->term_count = count;
    expression->ndim = asked->inputs[0]->ndim;
    expression->shape = asked->inputs[0]->shape;
    for (int i = 0; i < count; i++) {
        const cupola_array *array = asked->inputs[i];
        expression->terms[i] =
            (cpl_term){CPL_TERM_VIEW, dtype, cpl_array_view(array, array->strides)};
    }
}

static cupola_status reduce(const cpl_operation *operation, reduce_request *asked,
                            cupola_array **result) {
    const cupola_array *array = asked->inputs[0];
    CPL_TRY(check_numeric(names[asked->reduction.reduction], array->dtype));
    CPL_TRY(check_numeric(names[asked->reduction.reduction], operation->options.dtype));
    set_inputs(asked, CUPOLA_OP_COPY, array->dtype, 1);
    choose_types(asked, array->dtype, &operation->options);
    return run(operation, asked, result);
}

cupola_status cupola_array_reduce(cupola_reduction reduction, const cupola_array *array,
                                  int axis_count, const int *axes, bool keepdims,
                                  const cupola_array_options *options, cupola_array **result) {
    if ((size_t)reduction >= CPL_COUNT(names))
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_reduction", (int)reduction);
    reduce_request asked;
    asked.reduction = (cpl_reduction){(uint8_t)reduction, UINT32_MAX};
    asked.keepdims = keepdims;
    asked.inputs[0] = array;
    if (axes)
        CPL_TRY(cpl_axes_mask(axis_count, axes, array->ndim, &asked.reduction.axes));
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, options, 1, &array));
    return cpl_operation_end(&operation, reduce(&operation, &asked, result));
}

static cupola_status dot(const cpl_operation *operation, const cupola_array *a,
                         const cupola_array *b, cupola_array **result) {
    cupola_dtype wanted = operation->options.dtype;
    CPL_TRY(check_numeric("dot", a->dtype));
    CPL_TRY(check_numeric("dot", b->dtype));
    CPL_TRY(check_numeric("dot", wanted));
    cupola_array_options reshaping = {sizeof reshaping, operation->stream};
    cupola_array *reshaped = NULL;
    if (!cpl_shapes_equal(a->ndim, a->shape, b->ndim, b->shape))
        CPL_TRY(cupola_array_reshape(b, a->ndim, a->shape, CUPOLA_COPY_IF_NEEDED, &reshaping,
                                     &reshaped));
    reduce_request asked;
    asked.dtype = wanted ? wanted : cupola_dtype_promote(a->dtype, b->dtype);
    cupola_dtype work = cpl_dtype_accumulator(asked.dtype);
    asked.reduction = (cpl_reduction){CUPOLA_REDUCE_SUM, UINT32_MAX, work, work};
    asked.keepdims = false;
    asked.inputs[0] = a;
    asked.inputs[1] = reshaped ? reshaped : b;
    set_inputs(&asked, CUPOLA_OP_MULTIPLY, work, 2);
    cupola_status status = run(operation, &asked, result);
    cupola_array_release(reshaped);
    return status;
}

cupola_status cupola_array_dot(const cupola_array *a, const cupola_array *b,
                               const cupola_array_options *options, cupola_array **result) {
    if (a->size != b->size)
        return cpl_fail(CUPOLA_ERROR_VALUE, "dot needs arrays of one size, not shapes %s and %s",
                        cpl_shape_format(a->ndim, a->shape).text,
                        cpl_shape_format(b->ndim, b->shape).text);
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, options, 2, (const cupola_array *[]){a, b}));
    return cpl_operation_end(&operation, dot(&operation, a, b, result));
}
