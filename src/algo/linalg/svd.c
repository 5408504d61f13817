/* The singular value decomposition. Every method here is given a matrix that is at least as tall as
 * it is wide: the transpose of a wide one has the same factors, transposed and exchanged. */
#include "algo/linalg/lapack.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>

enum { U, S, VH, MATRICES };
enum { LARGEST_BATCHED = 32, WIDEST_FOR_JACOBI = 160, MOST_FOR_JACOBI = 1 << 28 };

/* `k` is the number of columns of U. */
#define SVD_OPERANDS(call)                                                                   \
    (call)->m, (call)->n, (call)->type, (call)->at[MATRICES], (call)->m, (call)->real_type,  \
        (call)->at[S], (call)->type, (call)->at[U], (call)->m, (call)->type, (call)->at[VH], \
        (call)->n, (call)->type
#define GESVD_JOBS(call) \
    !(call)->vectors ? 'N' : (call)->k > (call)->n ? 'A' : 'S', (call)->vectors ? 'S' : 'N'
#define GESVDJ_OPERANDS(call)                                                            \
    (int)(call)->m, (int)(call)->n, (call)->at[MATRICES], (int)(call)->m, (call)->at[S], \
        (call)->at[U], (int)(call)->m, (call)->at[VH], (int)(call)->n

static int measure_gesvd(cpl_lapack *call) {
    return call->solver->gesvd_size(CPL_LAPACK(call), GESVD_JOBS(call), SVD_OPERANDS(call),
                                    CPL_LAPACK_SIZES(call));
}

static int run_gesvd(cpl_lapack *call) {
    return call->solver->gesvd(CPL_LAPACK(call), GESVD_JOBS(call), SVD_OPERANDS(call),
                               CPL_LAPACK_WORK(call));
}

static int measure_polar(cpl_lapack *call) {
    return call->solver->gesvdp_size(CPL_LAPACK(call), call->vectors, call->k == call->n,
                                     SVD_OPERANDS(call), CPL_LAPACK_SIZES(call));
}

static int run_polar(cpl_lapack *call) {
    double perturbation = 0;
    int code = call->solver->gesvdp(CPL_LAPACK(call), call->vectors, call->k == call->n,
                                    SVD_OPERANDS(call), CPL_LAPACK_WORK(call), &perturbation);
    call->was_perturbed |= perturbation != 0;
    return code;
}

static int measure_jacobi(cpl_lapack *call) {
    int elements = 0;
    int code = call->solver->gesvdj_size[call->precision](call->handle, call->vectors,
                                                          call->k == call->n, GESVDJ_OPERANDS(call),
                                                          &elements, call->jacobi_params);
    call->work_bytes = (size_t)elements * call->itemsize;
    return code;
}

static int run_jacobi(cpl_lapack *call) {
    return call->solver->gesvdj[call->precision](
        call->handle, call->vectors, call->k == call->n, GESVDJ_OPERANDS(call), call->work,
        (int)(call->work_bytes / call->itemsize), call->info, call->jacobi_params);
}

static int measure_batched(cpl_lapack *call) {
    int elements = 0;
    int code = call->solver->gesvdj_batched_size[call->precision](call->handle, call->vectors,
                                                                  GESVDJ_OPERANDS(call), &elements,
                                                                  call->jacobi_params, call->count);
    call->work_bytes = (size_t)elements * call->itemsize;
    return code;
}

static int run_batched(cpl_lapack *call) {
    return call->solver->gesvdj_batched[call->precision](
        call->handle, call->vectors, GESVDJ_OPERANDS(call), call->work,
        (int)(call->work_bytes / call->itemsize), call->info, call->jacobi_params, call->count);
}

/* Jacobi's method and the polar one are several times as fast as QR iteration. That is the last
 * resort, for when they do not converge or must perturb a matrix that is nearly singular. */
static const cpl_lapack_routine gesvd = {measure_gesvd, run_gesvd, false, true},
                                polar = {measure_polar, run_polar, false, true},
                                jacobi = {measure_jacobi, run_jacobi, false, true},
                                batched = {measure_batched, run_batched, true, true};

static const cupola_array *try_routine(cpl_pipeline *pipeline, const cpl_stack *stack,
                                       const cupola_array *a, cpl_lapack *call) {
    call->arrays[MATRICES] = cpl_pipeline_by_columns(pipeline, a);
    const cupola_array *info = cpl_pipeline_lapack(pipeline, stack, call);
    cpl_pipeline_drop(pipeline, call->arrays[MATRICES]);
    return info;
}

static void svd_large(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *a,
                      int64_t u_columns, const cupola_array **parts) {
    int64_t m = stack->rows, n = stack->columns;
    /* The batched routine always has a square U, and some others want room for vectors anyway. */
    int64_t k = m <= LARGEST_BATCHED ? m : cpl_max(u_columns, n);
    cpl_lapack call = {m <= LARGEST_BATCHED                                 ? &batched
                       : n <= WIDEST_FOR_JACOBI && m * k <= MOST_FOR_JACOBI ? &jacobi
                                                                            : &polar,
                       {[U] = cpl_stack_reserve(pipeline, stack, stack->dtype, k, m),
                        [S] = parts[S],
                        [VH] = cpl_stack_reserve(pipeline, stack, stack->dtype, n, n)},
                       m,
                       n,
                       k,
                       .vectors = u_columns > 0};
    if (!cpl_stack_check_finite(pipeline, stack, a))
        return;
    if (cpl_pipeline_count_flags(pipeline, try_routine(pipeline, stack, a, &call)) ||
        call.was_perturbed) {
        call.routine = &gesvd;
        cpl_stack_check(pipeline, stack, try_routine(pipeline, stack, a, &call),
                        CPL_MATRIX_UNCONVERGED);
    }
    if (!call.vectors)
        return;
    parts[U] = cpl_pipeline_transposes(
        pipeline, cpl_pipeline_slice(pipeline, call.arrays[U], 1, 0, u_columns));
    /* The others give V by columns. */
    parts[VH] = call.routine == &gesvd ? cpl_pipeline_transposes(pipeline, call.arrays[VH])
                : cpl_kind(stack->dtype) == CUPOLA_KIND_COMPLEX
                    ? cpl_pipeline_unary(pipeline, CUPOLA_OP_CONJ, call.arrays[VH])
                    : call.arrays[VH];
}

static void svd_tall(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *a,
                     bool complete, bool wants_vectors, const cupola_array **parts) {
    int64_t m = stack->rows, n = stack->columns, u_columns = complete ? m : n;
    parts[S] = cpl_stack_reserve(pipeline, stack, cpl_dtype_real(stack->dtype), n, CPL_VECTORS);
    if (!parts[S])
        return;
    if (a->size == 0) {
        parts[U] = wants_vectors ? cpl_stack_identity(pipeline, stack, m, u_columns) : NULL;
        parts[VH] = cpl_stack_identity(pipeline, stack, n, n);
    } else if (cpl_stack_is_tiny(stack, m * m + m * n + n * n)) {
        const cupola_array *info = cpl_stack_reserve_flags(pipeline, stack);
        if (wants_vectors) {
            parts[U] = cpl_stack_reserve(pipeline, stack, stack->dtype, m, u_columns);
            parts[VH] = cpl_stack_reserve(pipeline, stack, stack->dtype, n, n);
        }
        cpl_pipeline_run_tiny(pipeline, stack,
                              (cpl_tiny_call){"linalg/svd.cuh",
                                              "cupola_svd",
                                              wants_vectors ? (int)u_columns : 0,
                                              {info, parts[U], parts[S], parts[VH]},
                                              a});
        cpl_stack_check(pipeline, stack, info, CPL_MATRIX_NOT_FINITE);
    } else {
        svd_large(pipeline, stack, a, wants_vectors ? u_columns : 0, parts);
    }
}

cupola_status cupola_array_svd(const cupola_array *a, bool complete,
                               const cupola_array_options *options, cupola_array **u,
                               cupola_array **s, cupola_array **vh) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[3] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "svd", false, &stack)) {
        const cupola_array *matrices = cpl_stack_flatten(&pipeline, &stack, a);
        int64_t rows = stack.rows, columns = stack.columns;
        stack.rows = cpl_max(rows, columns);
        stack.columns = cpl_min(rows, columns);
        svd_tall(&pipeline, &stack,
                 rows < columns ? cpl_pipeline_transposes(&pipeline, matrices) : matrices, complete,
                 u || vh, parts);
        const cupola_array *left = parts[U];
        if (rows < columns) {
            parts[U] = cpl_pipeline_transposes(&pipeline, parts[VH]);
            parts[VH] = cpl_pipeline_transposes(&pipeline, left);
        }
    }
    return cpl_stack_finish(&pipeline, &stack, 3, parts, (cupola_array * *[]){u, s, vh});
}
