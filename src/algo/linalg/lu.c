#include "algo/linalg/lu.h"

#include "algo/linalg/lapack.h"
#include "algo/product/blas.h"
#include "algo/task.h"

#include <math.h>

enum { FACTORS, PIVOTS, SIDES, UNUSED_INFO };

/* cuBLAS gives each matrix about one block, so it needs more matrices as they grow. */
static bool suits_batches(const cpl_stack *stack, int64_t sides) {
    enum {
        ORDER_OF_ONE = 32,
        ORDER_FOR_EACH_MORE = 100,
        LARGEST_ORDER = 1024,
        MOST_SIDES = 1 << 15
    };
    return stack->count <= INT32_MAX && sides <= MOST_SIDES &&
           stack->rows <=
               cpl_min(ORDER_OF_ONE + ORDER_FOR_EACH_MORE * (stack->count - 1), LARGEST_ORDER);
}

static int measure_getrf(cpl_lapack *call) {
    return call->solver->getrf_size(CPL_LAPACK(call), call->n, call->n, call->type, 0, call->n,
                                    call->type, CPL_LAPACK_SIZES(call));
}

static int run_gesv(cpl_lapack *call) {
    const uint64_t *at = call->at;
    int code = call->solver->getrf(CPL_LAPACK(call), call->n, call->n, call->type, at[FACTORS],
                                   call->n, at[PIVOTS], call->type, CPL_LAPACK_WORK(call));
    if (code != 0 || !call->arrays[SIDES])
        return code;
    return call->solver->getrs(CPL_LAPACK(call), false, call->n, call->k, call->type, at[FACTORS],
                               call->n, at[PIVOTS], call->type, at[SIDES], call->n,
                               at[UNUSED_INFO]);
}

static const cupola_array *diagonals_of(cpl_pipeline *pipeline, const cupola_array *a) {
    return cpl_pipeline_view(pipeline, a, 0, 2, a->shape,
                             (int64_t[]){a->strides[0], a->strides[1] + a->strides[2]});
}

static const cupola_array *unless_finite(cpl_pipeline *pipeline, const cupola_array *is_finite,
                                         const cupola_array *stack, cupola_scalar otherwise) {
    if (!stack)
        return NULL;
    const cupola_operand operands[] = {{cpl_pipeline_reshape(pipeline, is_finite, stack->ndim,
                                                             (int64_t[]){stack->shape[0], 1, 1})},
                                       {stack},
                                       {NULL, otherwise}};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, operands);
}

/* cuSOLVER turns NaNs into zeros as it goes, so that a result could look sound or the matrix
 * singular. They are put back here. */
static bool factor_one_by_one(cpl_pipeline *pipeline, const cpl_stack *stack, cpl_lu *lu,
                              const cupola_array *unused_info) {
    static const cpl_lapack_routine gesv = {measure_getrf, run_gesv};
    const cupola_array *is_finite = cpl_pipeline_are_finite(pipeline, lu->a);
    cpl_lapack call = {&gesv,
                       {lu->a, lu->pivots, lu->b, lu->b ? unused_info : NULL},
                       stack->rows,
                       stack->rows,
                       lu->b ? lu->b->shape[1] : 0};
    const cupola_array *info = cpl_pipeline_lapack(pipeline, stack, &call);
    if (!info)
        return false;
    lu->info = unless_finite(pipeline, is_finite, info, cupola_scalar_int(0));
    if (lu->b)
        lu->b = unless_finite(pipeline, is_finite, lu->b, cupola_scalar_float(NAN));
    else
        lu->diagonals = unless_finite(pipeline, is_finite, diagonals_of(pipeline, lu->a),
                                      cupola_scalar_float(NAN));
    return pipeline->status == CUPOLA_OK;
}

typedef struct batched_lu {
    cpl_blas *blas;
    int precision, order, sides, count;
} batched_lu;

static cupola_status run_batched(const void *arguments, const uint64_t *addresses,
                                 cupola_stream *stream) {
    const batched_lu *run = arguments;
    const cpl_cublas *cublas = run->blas->library;
    uint64_t info = addresses[0], pivots = addresses[1], a = addresses[4], b = addresses[5];
    int order = run->order, unused_info;
    cpl_wait_begin();
    int code = cpl_blas_begin(run->blas, stream);
    if (code == 0)
        code = cublas->getrf_batched[run->precision](run->blas->handle, order, a, order, pivots,
                                                     info, run->count);
    if (code == 0 && b)
        code = cublas->getrs_batched[run->precision](run->blas->handle, false, order, run->sides, a,
                                                     order, pivots, b, order, &unused_info,
                                                     run->count);
    cupola_status status = cpl_blas_end(run->blas, code);
    cpl_wait_end();
    return status;
}

bool cpl_pipeline_lu(cpl_pipeline *pipeline, const cpl_stack *stack, cpl_lu *lu) {
    if (!cpl_pipeline_check_gpu(pipeline, stack->name, "cuSOLVER"))
        return false;
    int64_t order = stack->rows, sides = lu->b ? lu->b->shape[1] : 0;
    cpl_blas *blas = suits_batches(stack, sides) ? cpl_pipeline_blas(pipeline) : NULL;
    lu->pivots =
        cpl_stack_reserve(pipeline, stack, blas ? CUPOLA_INT32 : CUPOLA_INT64, order, CPL_VECTORS);
    const cupola_array *info = cpl_stack_reserve_flags(pipeline, stack);
    if (!blas)
        return factor_one_by_one(pipeline, stack, lu, info);
    static const cpl_task_type type = {run_batched};
    const cupola_array *a_addresses = cpl_pipeline_addresses(pipeline, &lu->a);
    const cupola_array *b_addresses = lu->b ? cpl_pipeline_addresses(pipeline, &lu->b) : NULL;
    const batched_lu run = {blas, cpl_blas_precision(stack->dtype), (int)order, (int)sides,
                            (int)stack->count};
    const cpl_task_request request = {
        stack->name, 6, 4, {lu->info = info, lu->pivots, lu->a, lu->b, a_addresses, b_addresses}};
    return cpl_pipeline_call_now(pipeline, &request, &type, &run) &&
           (lu->b || (lu->diagonals = diagonals_of(pipeline, lu->a)));
}
