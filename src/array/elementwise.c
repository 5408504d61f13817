/* Checks and types an elementwise operation, and finds the place of its result. */
#include "array/elementwise.h"

#include "lazy/record/record.h"
#include "runtime/context/bad_index.h"

/* An expression, with the memory that it points into. */
typedef struct application {
    cpl_expression expression;
    int64_t shape[CUPOLA_MAX_DIMS];
    int64_t strides[CPL_MAX_OPERANDS + 1][CUPOLA_MAX_DIMS];
} application;

void cpl_result_strides(cupola_order order, cupola_dtype dtype, int ndim, const int64_t *shape,
                        int voters, const int64_t *const *votes, int64_t *strides) {
    if (order == CUPOLA_ORDER_KEEP && ndim > 1)
        cpl_strides_like(ndim, shape, cpl_itemsize(dtype), voters, votes, strides);
    else
        cpl_strides_dense(ndim, shape, cpl_itemsize(dtype), order, strides);
}

cupola_status cpl_operation_deliver(const cpl_operation *operation, cupola_status status,
                                    cupola_array *fresh, cupola_array **result) {
    const cupola_array_options *options = &operation->options;
    if (status != CUPOLA_OK || !(options->out || options->allocate))
        return cpl_array_hand_out(status, fresh, result);
    cupola_array *target = cupola_array_retain(options->out);
    if (!target)
        status = cpl_operation_allocate(operation, fresh->dtype, fresh->ndim, fresh->shape,
                                        fresh->strides, &target);
    if (status == CUPOLA_OK)
        status = cupola_array_assign(target, fresh, operation->stream);
    cupola_array_release(fresh);
    return cpl_array_hand_out(status, target, result);
}

/* Whole structs can be copied and selected, and nothing else. */
static bool moves_structs(cupola_op op, const cupola_scalar *given, unsigned is_number) {
    if (op == CUPOLA_OP_COPY)
        return cpl_dtype_is_opaque(given[0].dtype) && !is_number;
    return op == CUPOLA_OP_WHERE && cpl_dtype_is_numeric(given[0].dtype) && is_number <= 1 &&
           cpl_dtype_is_opaque(given[1].dtype) && given[1].dtype == given[2].dtype;
}

static cupola_status type_terms(cpl_expression *expression, cupola_op op, int count,
                                const cupola_operand *operands, cupola_dtype wanted) {
    cupola_scalar given[CPL_MAX_OPERANDS] = {0};
    unsigned is_number = 0;
    for (int i = 0; i < count; i++) {
        if (operands[i].array) {
            given[i].dtype = operands[i].array->dtype;
        } else {
            given[i] = operands[i].scalar;
            is_number |= 1U << i;
        }
    }
    cpl_typing typing;
    if (moves_structs(op, given, is_number)) {
        cupola_dtype dtype = given[count - 1].dtype;
        typing = (cpl_typing){op, {count > 1 ? CUPOLA_BOOL : dtype, dtype, dtype}, dtype};
    } else if (op == CUPOLA_OP_COPY && is_number && wanted) {
        typing = (cpl_typing){op, {wanted}, wanted};
    } else {
        CPL_TRY(cpl_typing_resolve(op, given, is_number, &typing));
    }
    expression->kind = CPL_EXPRESSION_MAP;
    expression->op = typing.op;
    expression->dtype = typing.result;
    expression->term_count = typing.op == op ? count : 1;
    for (int i = 0; i < expression->term_count; i++) {
        cpl_term *term = &expression->terms[i];
        *term = (cpl_term){operands[i].array ? CPL_TERM_VIEW : CPL_TERM_NUMBER, typing.operands[i]};
        if (!operands[i].array)
            CPL_TRY(cupola_scalar_store(&given[i], term->dtype, &term->number));
    }
    return CUPOLA_OK;
}

/* The usual case: arrays of numbers that all have one shape lend it, and their strides. */
static bool borrow_shape(cpl_expression *expression, const cupola_operand *operands,
                         const cupola_array *model) {
    for (int i = 0; i < expression->term_count; i++) {
        const cupola_array *array = operands[i].array;
        if (!array)
            continue;
        model = model ? model : array;
        if (cpl_dtype_is_opaque(array->dtype) ||
            !cpl_shapes_equal(array->ndim, array->shape, model->ndim, model->shape))
            return false;
        expression->terms[i].view = cpl_array_view(array, array->strides);
    }
    expression->ndim = model ? model->ndim : 0;
    expression->shape = model ? model->shape : NULL;
    return true;
}

/* The shape is that of `out`, or else the one that all operands broadcast to. */
static cupola_status shape_terms(application *applied, const cupola_operand *operands,
                                 const cupola_array *out) {
    cpl_expression *expression = &applied->expression;
    if (borrow_shape(expression, operands, out))
        return CUPOLA_OK;
    expression->ndim = out ? out->ndim : 0;
    expression->shape = out ? out->shape : applied->shape;
    for (int i = 0; i < expression->term_count && !out; i++)
        if (operands[i].array)
            CPL_TRY(cpl_shape_broadcast(&expression->ndim, applied->shape, operands[i].array->ndim,
                                        operands[i].array->shape));
    for (int i = 0; i < expression->term_count; i++) {
        const cupola_array *array = operands[i].array;
        if (!array)
            continue;
        /* Only an assignment drops leading axes of length one. */
        if ((array->ndim > expression->ndim && expression->op != CUPOLA_OP_COPY) ||
            !cpl_strides_broadcast(cpl_array_layout(array), expression->ndim, expression->shape,
                                   applied->strides[i]))
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "could not broadcast input array from shape %s into shape %s",
                            cpl_shape_format(array->ndim, array->shape).text,
                            cpl_shape_format(expression->ndim, expression->shape).text);
        expression->terms[i].view = cpl_array_view(array, applied->strides[i]);
    }
    return CUPOLA_OK;
}

static uint64_t address_bits(const cpl_expression *expression, const cpl_view *view) {
    uint64_t bits = cpl_known_address(view->buffer) + (uint64_t)view->offset;
    for (int d = 0; d < expression->ndim; d++)
        bits |= (uint64_t)view->strides[d];
    return bits;
}

/* Recasts structs as rows of the widest numbers that their size and addresses allow. */
static cupola_status split_structs(application *applied) {
    static const cupola_dtype words[] = {CUPOLA_UINT8, CUPOLA_UINT16, CUPOLA_UINT32, CUPOLA_UINT64,
                                         CUPOLA_COMPLEX128};
    cpl_expression *expression = &applied->expression;
    int ndim = expression->ndim;
    if (ndim == CUPOLA_MAX_DIMS)
        return cpl_fail(CUPOLA_ERROR_VALUE, "an array of structs has at most %d dimensions",
                        CUPOLA_MAX_DIMS - 1);
    int64_t itemsize = cpl_itemsize(expression->dtype);
    uint64_t bits = 16 | (uint64_t)itemsize | address_bits(expression, &expression->target);
    for (int i = 0; i < expression->term_count; i++)
        if (cpl_dtype_is_opaque(expression->terms[i].dtype))
            bits |= address_bits(expression, &expression->terms[i].view);
    cupola_dtype word = words[__builtin_ctzll(bits)];

    int64_t *target_strides = applied->strides[CPL_MAX_OPERANDS];
    for (int d = 0; d < ndim; d++) {
        applied->shape[d] = expression->shape[d];
        target_strides[d] = expression->target.strides[d];
    }
    applied->shape[ndim] = itemsize / cpl_itemsize(word);
    target_strides[ndim] = cpl_itemsize(word);
    for (int i = 0; i < expression->term_count; i++) {
        cpl_term *term = &expression->terms[i];
        bool is_struct = cpl_dtype_is_opaque(term->dtype);
        applied->strides[i][ndim] = is_struct ? cpl_itemsize(word) : 0;
        if (is_struct)
            term->dtype = term->view.dtype = word;
    }
    expression->ndim++;
    expression->shape = applied->shape;
    expression->target.strides = target_strides;
    expression->dtype = expression->target.dtype = word;
    return CUPOLA_OK;
}

static cupola_status make_target(const cpl_operation *operation, const cpl_expression *expression,
                                 cupola_array **target) {
    const cupola_array_options *options = &operation->options;
    int ndim = expression->ndim, voters = 0;
    if (options->out) {
        CPL_TRY(cpl_operation_check_out(operation, expression->dtype, ndim, expression->shape));
        *target = cupola_array_retain(options->out);
        return CUPOLA_OK;
    }
    cupola_dtype dtype = options->dtype ? options->dtype : expression->dtype;
    if (dtype != expression->dtype &&
        (cpl_dtype_is_opaque(dtype) || cpl_dtype_is_opaque(expression->dtype)))
        return cpl_fail(CUPOLA_ERROR_TYPE, "cannot convert %s to %s; reinterpret its bytes instead",
                        cupola_dtype_name(expression->dtype), cupola_dtype_name(dtype));
    const int64_t *votes[CPL_MAX_OPERANDS];
    for (int i = 0; i < expression->term_count; i++)
        if (expression->terms[i].kind == CPL_TERM_VIEW)
            votes[voters++] = expression->terms[i].view.strides;
    int64_t strides[CUPOLA_MAX_DIMS], count;
    if (ndim > 1) /* or the strides could overflow */
        CPL_TRY(cpl_shape_check(ndim, expression->shape, cpl_itemsize(dtype), &count));
    cpl_result_strides(options->order, dtype, ndim, expression->shape, voters, votes, strides);
    return (options->allocate ? cpl_operation_allocate : cpl_operation_reserve)(
        operation, dtype, ndim, expression->shape, strides, target);
}

static bool copies_onto_itself(const cpl_expression *expression) {
    const cpl_view *from = &expression->terms[0].view, *to = &expression->target;
    return expression->op == CUPOLA_OP_COPY && from->buffer == to->buffer &&
           from->offset == to->offset && from->dtype == to->dtype &&
           cpl_strides_equal(expression->ndim, expression->shape, from->strides, to->strides);
}

static bool may_meet_negative_exponent(const cpl_expression *expression) {
    const cpl_term *exponent = &expression->terms[1];
    return expression->op == CUPOLA_OP_POW && exponent->kind == CPL_TERM_VIEW &&
           cpl_dtype_is_integer(expression->dtype) &&
           cpl_kind(exponent->view.dtype) == CUPOLA_KIND_SIGNED;
}

/* Looking at the exponents now would mean a wait, so the kernel reports a negative one. */
static cupola_status check_exponents(cupola_context *context, cpl_expression *expression) {
    cpl_term *report = &expression->terms[expression->term_count++];
    *report = (cpl_term){CPL_TERM_NUMBER, CUPOLA_UINT64};
    expression->op = (cupola_op)CPL_OP_CHECKED_POW;
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(context, &scope));
    cupola_status status = cpl_bad_index_address(context, &report->number.words[0]);
    cpl_context_leave(&scope);
    return status;
}

static cupola_status submit(const cpl_operation *operation, application *applied,
                            const cupola_array *target) {
    cpl_expression *expression = &applied->expression;
    expression->target = cpl_array_view(target, target->strides);
    /* Python's `a[i] += b` ends by assigning the view to itself. */
    if (target->size == 0 || copies_onto_itself(expression))
        return CUPOLA_OK;
    if (cpl_dtype_is_opaque(expression->dtype))
        CPL_TRY(split_structs(applied));
    if (may_meet_negative_exponent(expression))
        CPL_TRY(check_exponents(operation->context, expression));
    if (operation->options.out || operation->options.allocate)
        return cpl_record_write(operation->stream, expression);
    return cpl_record_fresh(operation->stream, expression);
}

static cupola_status apply(const cpl_operation *operation, cupola_op op, int count,
                           const cupola_operand *operands, cupola_array **result) {
    const cupola_array *out = operation->options.out;
    application applied;
    cupola_array *target;
    CPL_TRY(type_terms(&applied.expression, op, count, operands,
                       out ? out->dtype : operation->options.dtype));
    CPL_TRY(shape_terms(&applied, operands, out));
    CPL_TRY(make_target(operation, &applied.expression, &target));
    return cpl_array_hand_out(submit(operation, &applied, target), target, result);
}

cupola_status cupola_array_apply(cupola_op op, const cupola_operand *operands,
                                 const cupola_array_options *options, cupola_array **result) {
    const cpl_op_facts *facts = cpl_op_find(op);
    if (!facts || (int)op == CPL_OP_CHECKED_POW)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_op", (int)op);
    const cupola_array *arrays[CPL_MAX_OPERANDS];
    for (int i = 0; i < facts->operands; i++)
        arrays[i] = operands[i].array;
    cpl_operation operation;
    CPL_TRY(cpl_operation_prepare(&operation, options, facts->operands, arrays));
    if (operation.options.allocate)
        CPL_TRY(cpl_context_enter(operation.context, &operation.scope));
    return cpl_operation_end(&operation, apply(&operation, op, facts->operands, operands, result));
}

static cupola_status apply_to_arrays(cupola_op op, int count, const cupola_operand *operands,
                                     cupola_array **result) {
    const cpl_op_facts *facts = cpl_op_find(op);
    if (facts && facts->operands != count)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%s takes %d operands, not %d", facts->name,
                        facts->operands, count);
    return cupola_array_apply(op, operands, NULL, result);
}

cupola_status cupola_array_unary(cupola_op op, const cupola_array *a, cupola_array **result) {
    return apply_to_arrays(op, 1, (cupola_operand[CPL_MAX_OPERANDS]){{a}}, result);
}

cupola_status cupola_array_binary(cupola_op op, const cupola_array *a, const cupola_array *b,
                                  cupola_array **result) {
    return apply_to_arrays(op, 2, (cupola_operand[CPL_MAX_OPERANDS]){{a}, {b}}, result);
}

cupola_status cupola_array_assign(cupola_array *destination, const cupola_array *source,
                                  cupola_stream *stream) {
    cupola_array_options options = {sizeof options, stream, destination, .any_cast = true};
    return cupola_array_apply(CUPOLA_OP_COPY, (cupola_operand[CPL_MAX_OPERANDS]){{source}},
                              &options, NULL);
}
