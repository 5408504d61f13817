#include "codegen/expression.h"

/* The bytes [*low, *high) that a view touches, leaving out the axes that step by whole periods. */
static void extent_within(int ndim, const int64_t *shape, const cpl_view *view, int64_t period,
                          int64_t *low, int64_t *high) {
    *low = view->offset;
    *high = view->offset + cpl_itemsize(view->dtype);
    for (int d = 0; d < ndim; d++)
        if (view->strides[d] % period != 0)
            *(view->strides[d] < 0 ? low : high) += view->strides[d] * (shape[d] - 1);
}

bool cpl_views_may_overlap(int ndim, const int64_t *shape, const cpl_view *a, const cpl_view *b,
                           int64_t distance) {
    if (!cpl_layouts_may_overlap((cpl_layout){ndim, shape, a->strides, cpl_itemsize(a->dtype)},
                                 (cpl_layout){ndim, shape, b->strides, cpl_itemsize(b->dtype)},
                                 distance + b->offset - a->offset))
        return false;
    /* Blocks that lie side by side in a matrix take different parts of each row. */
    for (int d = 0; d < ndim; d++) {
        int64_t period = cpl_magnitude(a->strides[d]), a_low, a_high, b_low, b_high;
        if (shape[d] == 1 || period <= cpl_itemsize(a->dtype))
            continue;
        extent_within(ndim, shape, a, period, &a_low, &a_high);
        extent_within(ndim, shape, b, period, &b_low, &b_high);
        int64_t phase = ((b_low + distance - a_low) % period + period) % period;
        if (phase >= a_high - a_low && phase + b_high - b_low <= period)
            return false;
    }
    return true;
}

cupola_dtype cpl_reduction_result(const cpl_reduction *reduction) {
    if (cpl_finds_position(reduction->reduction))
        return CUPOLA_INT64;
    if (reduction->reduction != CUPOLA_REDUCE_MEAN)
        return reduction->accumulator;
    return cpl_kind(reduction->accumulator) == CUPOLA_KIND_COMPLEX ? CUPOLA_COMPLEX128
                                                                   : CUPOLA_FLOAT64;
}

const char *cpl_reduction_name(cupola_reduction reduction) {
    static const char *const names[] = {
#define REDUCTION_NAME(constant, name) #name,
        CUPOLA_REDUCTION_LIST(REDUCTION_NAME)
#undef REDUCTION_NAME
    };
    return (size_t)reduction < sizeof names / sizeof *names ? names[reduction] : NULL;
}

const char *cpl_expression_name(const cpl_expression *expression) {
    switch (expression->kind) {
    case CPL_EXPRESSION_REDUCTION:
        return expression->op == CUPOLA_OP_MULTIPLY
                   ? "dot"
                   : cpl_reduction_name(expression->reduction.reduction);
    case CPL_EXPRESSION_JOIN:
        return "concat";
    case CPL_EXPRESSION_GATHER:
        return "take";
    case CPL_EXPRESSION_TASK:
        return expression->task.name;
    case CPL_EXPRESSION_MAP:
        break;
    }
    if (expression->op == CUPOLA_OP_COPY && expression->terms[0].kind == CPL_TERM_NUMBER)
        return "fill";
    return (int)expression->op == CPL_OP_CHECKED_POW ? "pow" : cpl_op_find(expression->op)->name;
}

int cpl_op_cost(cupola_op op) {
    switch (op) {
    case CUPOLA_OP_DIVIDE:
    case CUPOLA_OP_RECIPROCAL:
    case CUPOLA_OP_SQRT:
        return 8;
    case CUPOLA_OP_POW:
        return 40;
    default:
        return cpl_op_find(op)->header == CPL_HEADER_BASIC ? 1 : 12;
    }
}
