/* A recorded operation. It owns its shape and strides, in a normal form: the axes go from slowest
 * to fastest in memory, and none has a length of one. So `x.T + 1` and `x + 1` are the same work,
 * and a sum has one shape with `keepdims` and without. */
#ifndef CPL_LAZY_PLAN_NODE_H
#define CPL_LAZY_PLAN_NODE_H

#include "codegen/expression.h"

typedef struct cpl_node {
    int64_t elements, results; /* which differ for a reduction */
    bool is_fresh;             /* the target is all of a new buffer */
    bool self_overlaps;        /* the target has one element at several positions */
    bool is_small;             /* enough to be a step in a list */

    /* These are the queue's. */
    bool is_done, has_failed, is_reported, is_roomy;
    uint32_t location; /* see explain.h */
    struct cpl_node *next_spare;

    cpl_expression expression;
    int64_t numbers[];
} cpl_node;

/* How many `numbers` a node for the expression needs at most. */
static inline int cpl_node_numbers(const cpl_expression *expression) {
    return expression->kind == CPL_EXPRESSION_TASK
               ? (expression->task.bytes + 7) / 8
               : (2 + expression->term_count) * expression->ndim;
}

static inline bool cpl_node_is_task(const cpl_node *node) {
    return node->expression.kind == CPL_EXPRESSION_TASK;
}

/* Whether it could share a kernel with others. */
static inline bool cpl_node_needs_plan(const cpl_node *node) {
    return !node->is_small && !cpl_node_is_task(node);
}

/* The expression has at least one element. */
void cpl_node_init(cpl_node *node, const cpl_expression *expression, bool is_fresh,
                   int multiprocessors);

/* Whether one block could run it as a step in reasonable time, if no better kernel is at hand. */
bool cpl_node_fits_list(const cpl_node *node, int multiprocessors);

/* Whether threads must cooperate on it. A short reduction is unrolled, and so is like a map. */
bool cpl_node_is_long_reduction(const cpl_node *node);

/* Whether a kernel may find that its input is bad, which the program must hear of. */
static inline bool cpl_node_may_report(const cpl_node *node) {
    const cpl_expression *expression = &node->expression;
    if (expression->kind == CPL_EXPRESSION_TASK)
        return expression->task.may_report;
    return expression->kind == CPL_EXPRESSION_GATHER
               ? expression->gather.bounds == CUPOLA_BOUNDS_RAISE_LATER
               : (int)expression->op == CPL_OP_CHECKED_POW;
}

#endif
