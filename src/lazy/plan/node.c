#include "lazy/plan/node.h"

#include "codegen/step.h"

#include <string.h>

enum {
    /* What one block gets through in about the time of a launch. Sums of floats are quicker. */
    SMALL_ELEMENTS = 2048,
    LISTED_ELEMENTS = 16384,
    /* More would not fit a list, or a kernel's arguments once unrolled. */
    LISTED_NDIM = 6,
    UNROLLED_NDIM = 12,
};

/* Lists the axes that are longer than one, from slowest to fastest. */
static int order_axes(const cpl_expression *expression, int *axes) {
    if (expression->ndim < 2) {
        axes[0] = 0;
        return expression->ndim == 1 && expression->shape[0] != 1;
    }
    const int64_t *votes[CPL_MAX_TERMS] = {expression->target.strides};
    int voters = expression->kind != CPL_EXPRESSION_REDUCTION, count = 0;
    for (int i = 0; expression->kind == CPL_EXPRESSION_REDUCTION && i < expression->term_count; i++)
        if (expression->terms[i].kind == CPL_TERM_VIEW)
            votes[voters++] = expression->terms[i].view.strides;
    cpl_axes_by_stride(expression->ndim, expression->shape, voters, votes, axes);
    for (int d = 0; d < expression->ndim; d++)
        if (expression->shape[axes[d]] != 1)
            axes[count++] = axes[d];
    return count;
}

/* Copies `*numbers` to `room` in the order of `axes`, points it there, and gives the room left. */
static int64_t *keep_numbers(const int64_t **numbers, int count, const int *axes, int64_t *room) {
    for (int d = 0; d < count; d++)
        room[d] = (*numbers)[axes[d]];
    *numbers = room;
    return room + count;
}

static void renumber_axes(cpl_expression *kept, const cpl_expression *given, const int *axes) {
    if (given->kind == CPL_EXPRESSION_REDUCTION) {
        kept->reduction.axes = 0;
        for (int d = 0; d < kept->ndim; d++)
            kept->reduction.axes |= (given->reduction.axes >> axes[d] & 1) << d;
    } else if (given->kind == CPL_EXPRESSION_JOIN) {
        for (int d = 0; d < kept->ndim; d++)
            kept->join_axis = axes[d] == given->join_axis ? d : kept->join_axis;
        /* Any index reads such a piece safely, which saves a guard in a stack. */
        for (int i = 0; i < kept->term_count && kept->shape[kept->join_axis] <= CPL_MAX_TERMS; i++)
            if (kept->terms[i].kind == CPL_TERM_VIEW &&
                kept->terms[i].end - cpl_piece_start(kept, i) == 1)
                ((int64_t *)kept->terms[i].view.strides)[kept->join_axis] = 0;
    }
}

bool cpl_node_fits_list(const cpl_node *node, int multiprocessors) {
    const cpl_expression *expression = &node->expression;
    if (node->elements > LISTED_ELEMENTS || expression->ndim > LISTED_NDIM ||
        !cpl_step_can_encode(expression))
        return false;
    if (!cpl_node_is_long_reduction(node))
        return true;
    cpl_sum_order order = cpl_order_of(expression, multiprocessors);
    return order.splits == 1 && node->results * order.lanes <= (int64_t)2 * SMALL_ELEMENTS;
}

static bool is_small(const cpl_node *node, int multiprocessors) {
    const cpl_expression *expression = &node->expression;
    bool sums_floats = expression->kind == CPL_EXPRESSION_REDUCTION &&
                       expression->reduction.reduction == CUPOLA_REDUCE_SUM &&
                       cpl_dtype_is_float(expression->dtype) && expression->ndim <= 2 &&
                       expression->dtype == expression->reduction.accumulator;
    return (sums_floats ? node->results : node->elements) <= SMALL_ELEMENTS &&
           cpl_node_fits_list(node, multiprocessors);
}

static void init_task(cpl_node *node, const cpl_expression *expression) {
    *node = (cpl_node){.elements = 1, .results = 1};
    memcpy(&node->expression, expression,
           offsetof(cpl_expression, terms) + (size_t)expression->term_count * sizeof(cpl_term));
    if (expression->task.bytes)
        memcpy(node->numbers, expression->task.arguments, expression->task.bytes);
    node->expression.task.arguments = node->numbers;
}

void cpl_node_init(cpl_node *node, const cpl_expression *expression, bool is_fresh,
                   int multiprocessors) {
    if (expression->kind == CPL_EXPRESSION_TASK) {
        init_task(node, expression);
        return;
    }
    cpl_expression *kept = &node->expression;
    int axes[CUPOLA_MAX_DIMS], ndim = order_axes(expression, axes);
    memcpy(kept, expression, offsetof(cpl_expression, terms));
    kept->ndim = ndim;
    int64_t *room = keep_numbers(&kept->shape, ndim, axes, node->numbers);
    room = keep_numbers(&kept->target.strides, ndim, axes, room);
    for (int i = 0; i < kept->term_count; i++) {
        kept->terms[i] = expression->terms[i];
        if (kept->terms[i].kind != CPL_TERM_NUMBER)
            room = keep_numbers(&kept->terms[i].view.strides, ndim, axes, room);
    }
    renumber_axes(kept, expression, axes);
    node->elements = cpl_count_elements(ndim, kept->shape, UINT32_MAX);
    node->results = cpl_count_elements(ndim, kept->shape, ~cpl_reduced_axes(kept));
    node->is_fresh = is_fresh;
    node->self_overlaps =
        !is_fresh && ndim > 0 &&
        cpl_layout_may_self_overlap((cpl_layout){ndim, kept->shape, kept->target.strides,
                                                 cpl_itemsize(kept->target.dtype)});
    node->is_small = is_small(node, multiprocessors);
    node->is_done = node->has_failed = node->is_reported = false;
}

bool cpl_node_is_long_reduction(const cpl_node *node) {
    const cpl_expression *expression = &node->expression;
    return cpl_reduced_axes(expression) != 0 &&
           (node->elements > CPL_SHORT_REDUCTION * node->results ||
            cpl_finds_position(expression->reduction.reduction) ||
            expression->ndim > UNROLLED_NDIM);
}
