/* solve and inv. */
#include "algo/linalg/lu.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>
#include <cupola/rearrange.h>

/* NULL `b` are identity matrices. With more right sides than unknowns, each gets a thread. */
static const cupola_array *solve_tiny(cpl_pipeline *pipeline, const cpl_stack *stack,
                                      const cupola_array *a, const cupola_array *b) {
    int64_t sides = b ? b->shape[2] : stack->rows;
    const cupola_array *x = cpl_stack_reserve(pipeline, stack, stack->dtype, stack->rows, sides);
    const cupola_array *info = cpl_stack_reserve_flags(pipeline, stack);
    bool spreads = sides > stack->rows;
    cpl_pipeline_run_tiny(pipeline, stack,
                          (cpl_tiny_call){"linalg/solve.cuh",
                                          "cupola_solve",
                                          !b        ? -1
                                          : spreads ? 0
                                                    : (int)sides,
                                          {info, x},
                                          a,
                                          b,
                                          spreads ? sides : 1});
    return cpl_stack_check(pipeline, stack, info, CPL_MATRIX_SINGULAR) ? x : NULL;
}

/* `a` and `b` are stored by columns, and so is the result. */
static const cupola_array *solve_large(cpl_pipeline *pipeline, const cpl_stack *stack,
                                       const cupola_array *a, const cupola_array *b) {
    cpl_lu lu = {a, b && b->size > 0 ? b : NULL};
    if (!cpl_pipeline_lu(pipeline, stack, &lu))
        return NULL;
    cpl_pipeline_drop(pipeline, lu.a);
    return !cpl_stack_check(pipeline, stack, lu.info, CPL_MATRIX_SINGULAR) ? NULL : lu.b ? lu.b : b;
}

/* One matrix is factored once, however many stacks of right sides it has. */
static const cupola_array *solve_all_at_once(cpl_pipeline *pipeline, const cpl_stack *own,
                                             const cupola_array *a, const cupola_array *b) {
    a = cpl_pipeline_by_columns(pipeline, cpl_stack_flatten(pipeline, own, a));
    int64_t count = b->shape[0], sides = b->shape[2];
    b = cpl_pipeline_reshape(pipeline, cpl_pipeline_by_columns(pipeline, b), 3,
                             (int64_t[]){1, count * sides, own->rows});
    return cpl_pipeline_reshape(pipeline, solve_large(pipeline, own, a, b), 3,
                                (int64_t[]){count, sides, own->rows});
}

static const cupola_array *solve(cpl_pipeline *pipeline, const cupola_array *a,
                                 const cupola_array *given) {
    cpl_stack own, stack;
    if (!cpl_stack_begin(pipeline, "solve", true, &own))
        return NULL;
    stack = own;
    const cupola_array *b = given->ndim == 1 ? CPL_PIPELINE_VIEW(pipeline, cupola_array_expand_dims,
                                                                 given, 1, &(int){1})
                                             : given;
    if (b && (b->ndim < 2 || b->shape[b->ndim - 2] != stack.rows ||
              cpl_shape_broadcast(&stack.ndim, stack.shape, b->ndim - 2, b->shape) != CUPOLA_OK))
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_VALUE,
            "matrices of shape %s cannot have right sides of shape %s; give one vector, or columns "
            "such as b[..., None]",
            cpl_shape_format(a->ndim, a->shape).text,
            cpl_shape_format(given->ndim, given->shape).text);
    stack.count = cpl_count_elements(stack.ndim, stack.shape, UINT32_MAX);
    if (!b || !(b = cpl_stack_flatten(pipeline, &stack, b)))
        return NULL;
    const cupola_array *x;
    if (stack.count == 0 || stack.rows == 0)
        x = b;
    else if (cpl_stack_is_tiny(&stack, stack.rows * (stack.rows + 1)))
        x = solve_tiny(pipeline, &stack, cpl_stack_flatten(pipeline, &stack, a), b);
    else if (own.count == 1)
        x = cpl_pipeline_transposes(pipeline, solve_all_at_once(pipeline, &own, a, b));
    else
        x = cpl_pipeline_transposes(
            pipeline,
            solve_large(pipeline, &stack,
                        cpl_pipeline_by_columns(pipeline, cpl_stack_flatten(pipeline, &stack, a)),
                        cpl_pipeline_by_columns(pipeline, b)));
    if (given->ndim == 1)
        x = CPL_PIPELINE_VIEW(pipeline, cupola_array_squeeze, x, 1, &(int){2});
    return cpl_stack_unflatten(pipeline, &stack, x);
}

cupola_status cupola_array_solve(const cupola_array *a, const cupola_array *b,
                                 const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {a, b};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, solve(&pipeline, a, b), result);
}

static const cupola_array *inv(cpl_pipeline *pipeline, const cupola_array *a) {
    cpl_stack stack;
    if (!cpl_stack_begin(pipeline, "inv", true, &stack) ||
        !(a = cpl_stack_flatten(pipeline, &stack, a)))
        return NULL;
    int64_t order = stack.rows;
    if (a->size > 0 && cpl_stack_is_tiny(&stack, order * (order + 1))) {
        a = solve_tiny(pipeline, &stack, a, NULL);
    } else if (a->size > 0) {
        const cupola_array *identity = cpl_stack_identity(pipeline, &stack, order, order);
        a = solve_large(pipeline, &stack, cpl_pipeline_by_columns(pipeline, a),
                        cpl_pipeline_by_columns(pipeline, identity));
        a = cpl_pipeline_transposes(pipeline, a);
    }
    return cpl_stack_unflatten(pipeline, &stack, a);
}

cupola_status cupola_array_inv(const cupola_array *a, const cupola_array_options *options,
                               cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    return cpl_pipeline_finish(&pipeline, inv(&pipeline, a), result);
}
