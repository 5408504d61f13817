#include "algo/linalg/lapack.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>
#include <cupola/matrix.h>

enum { FACTORS, ADDRESSES };

static int measure_potrf(cpl_lapack *call) {
    return call->solver->potrf_size(CPL_LAPACK(call), CPL_CUSOLVER_LOWER, call->n, call->type, 0,
                                    call->n, call->type, CPL_LAPACK_SIZES(call));
}

static int run_potrf(cpl_lapack *call) {
    return call->solver->potrf(CPL_LAPACK(call), CPL_CUSOLVER_LOWER, call->n, call->type,
                               call->at[FACTORS], call->n, call->type, CPL_LAPACK_WORK(call));
}

static int run_batched(cpl_lapack *call) {
    return call->solver->potrf_batched[call->precision](call->handle, CPL_CUSOLVER_LOWER,
                                                        (int)call->n, call->at[ADDRESSES],
                                                        (int)call->n, call->info, call->count);
}

static bool suits_batches(const cpl_stack *stack) {
    enum { ORDER_FOR_EACH_MATRIX = 64, LARGEST_ORDER = 2048 };
    return stack->count > 1 &&
           stack->rows <= cpl_min(ORDER_FOR_EACH_MATRIX * stack->count, LARGEST_ORDER);
}

static const cupola_array *lower_factors(cpl_pipeline *pipeline, const cpl_stack *stack,
                                         const cupola_array *a) {
    static const cpl_lapack_routine potrf = {measure_potrf, run_potrf},
                                    batched = {NULL, run_batched, true};
    int64_t order = stack->rows;
    const cupola_array *factors, *info;
    if (cpl_stack_is_tiny(stack, order * order)) {
        factors = cpl_stack_reserve(pipeline, stack, stack->dtype, order, order);
        info = cpl_stack_reserve_flags(pipeline, stack);
        cpl_pipeline_run_tiny(
            pipeline, stack,
            (cpl_tiny_call){"linalg/cholesky.cuh", "cupola_cholesky", 0, {info, factors}, a});
        return cpl_stack_check(pipeline, stack, info, CPL_MATRIX_INDEFINITE) ? factors : NULL;
    }
    cpl_lapack call = {suits_batches(stack) ? &batched : &potrf,
                       {cpl_pipeline_by_columns(pipeline, a)},
                       .n = order};
    if (call.routine == &batched)
        call.arrays[ADDRESSES] = cpl_pipeline_addresses(pipeline, &call.arrays[FACTORS]);
    cpl_stack_check(pipeline, stack, cpl_pipeline_lapack(pipeline, stack, &call),
                    CPL_MATRIX_INDEFINITE);
    factors = cpl_pipeline_transposes(pipeline, call.arrays[FACTORS]);
    return CPL_PIPELINE_CALL(pipeline, cupola_array_tril, factors, 0);
}

static const cupola_array *cholesky(cpl_pipeline *pipeline, const cupola_array *a, bool upper) {
    cpl_stack stack;
    if (!cpl_stack_begin(pipeline, "cholesky", true, &stack))
        return NULL;
    a = cpl_stack_flatten(pipeline, &stack, a);
    /* The transpose of a Hermitian matrix has the transposed factor. */
    if (a && a->size > 0 && upper)
        a = cpl_pipeline_transposes(
            pipeline, lower_factors(pipeline, &stack, cpl_pipeline_transposes(pipeline, a)));
    else if (a && a->size > 0)
        a = lower_factors(pipeline, &stack, a);
    return cpl_stack_unflatten(pipeline, &stack, a);
}

cupola_status cupola_array_cholesky(const cupola_array *a, bool upper,
                                    const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    return cpl_pipeline_finish(&pipeline, cholesky(&pipeline, a, upper), result);
}
