/* Householder's QR. cuSOLVER takes one matrix at a time, so small ones and stacks use kernels that
 * give each matrix a block, and leave the same reflectors. */
#include "algo/linalg/lapack.h"
#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/linalg.h>
#include <cupola/matrix.h>

enum { REFLECTORS, FACTORS, WARP = 32, MOST_WARPS = 16 };

static int measure_geqrf(cpl_lapack *call) {
    return call->solver->geqrf_size(CPL_LAPACK(call), call->m, call->n, call->type, 0, call->m,
                                    call->type, 0, call->type, CPL_LAPACK_SIZES(call));
}

static int run_geqrf(cpl_lapack *call) {
    return call->solver->geqrf(CPL_LAPACK(call), call->m, call->n, call->type, call->at[REFLECTORS],
                               call->m, call->type, call->at[FACTORS], call->type,
                               CPL_LAPACK_WORK(call));
}

static int measure_orgqr(cpl_lapack *call) {
    int elements = 0, m = (int)call->m;
    int code = call->solver->orgqr_size[call->precision](call->handle, m, (int)call->n,
                                                         (int)call->k, 0, m, 0, &elements);
    call->work_bytes = (size_t)elements * call->itemsize;
    return code;
}

static int run_orgqr(cpl_lapack *call) {
    int m = (int)call->m;
    return call->solver->orgqr[call->precision](
        call->handle, m, (int)call->n, (int)call->k, call->at[REFLECTORS], m, call->at[FACTORS],
        call->work, (int)(call->work_bytes / call->itemsize), call->info);
}

/* Whether a block gets through a matrix before cuSOLVER gets through the stack. */
static bool suits_blocks(const cpl_stack *stack, int64_t columns) {
    enum { PRODUCTS_FOR_EACH_MATRIX = 1 << 15, MOST_AT_ONCE = 256 };
    double products =
        (double)(stack->rows * columns) * (double)cpl_min(stack->rows, stack->columns);
    return products <= (double)(PRODUCTS_FOR_EACH_MATRIX * cpl_min(stack->count, MOST_AT_ONCE));
}

/* The first array of the request is the one that has `columns`. */
static void run_blocks(cpl_pipeline *pipeline, const cpl_stack *stack, const char *name,
                       const cpl_task_request *request, int64_t columns) {
    const cpl_variant variant = {"linalg/qr.cuh", {{"T", stack->dtype}}};
    const int64_t parameters[] = {stack->rows, stack->columns, columns};
    int64_t warps = cpl_min(cpl_ceil_divide(columns, 4), MOST_WARPS);
    cpl_pipeline_defer_launch(pipeline, request, cpl_pipeline_kernel(pipeline, &variant, name),
                              stack->count, warps * WARP, parameters, sizeof parameters);
}

static void reflect(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array **parts) {
    static const cpl_lapack_routine geqrf = {measure_geqrf, run_geqrf};
    const cupola_array *a = cpl_stack_flatten(pipeline, stack, pipeline->inputs[0]);
    parts[REFLECTORS] = a = cpl_pipeline_by_columns(pipeline, a);
    parts[FACTORS] = cpl_stack_reserve(pipeline, stack, stack->dtype,
                                       cpl_min(stack->rows, stack->columns), CPL_VECTORS);
    if (!parts[FACTORS] || a->size == 0)
        return;
    if (suits_blocks(stack, stack->columns))
        run_blocks(pipeline, stack, "cupola_reflect",
                   &(cpl_task_request){"qr", 2, 2, {a, parts[FACTORS]}}, stack->columns);
    else
        cpl_pipeline_lapack(
            pipeline, stack,
            &(cpl_lapack){&geqrf, {a, parts[FACTORS]}, stack->rows, stack->columns});
}

static const cupola_array *form_q(cpl_pipeline *pipeline, const cpl_stack *stack,
                                  const cupola_array *const *parts, int64_t columns) {
    static const cpl_lapack_routine orgqr = {measure_orgqr, run_orgqr};
    int64_t rows = stack->rows, count = cpl_min(rows, stack->columns);
    if (parts[REFLECTORS]->size == 0)
        return cpl_stack_identity(pipeline, stack, rows, columns);
    if (rows * columns > INT32_MAX)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "cuSOLVER cannot form a q of over 2^31 elements; ask for r alone");
    cupola_array *q = cpl_stack_reserve(pipeline, stack, stack->dtype, columns, rows);
    if (suits_blocks(stack, columns)) {
        run_blocks(pipeline, stack, "cupola_form_q",
                   &(cpl_task_request){"qr", 3, 1, {q, parts[REFLECTORS], parts[FACTORS]}},
                   columns);
    } else {
        cpl_pipeline_assign(pipeline, cpl_pipeline_slice(pipeline, q, 1, 0, count),
                            cpl_pipeline_slice(pipeline, parts[REFLECTORS], 1, 0, count));
        cpl_pipeline_lapack(pipeline, stack,
                            &(cpl_lapack){&orgqr, {q, parts[FACTORS]}, rows, columns, count});
    }
    return cpl_pipeline_transposes(pipeline, q);
}

cupola_status cupola_array_qr(const cupola_array *a, bool complete,
                              const cupola_array_options *options, cupola_array **q,
                              cupola_array **r) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL}, *values[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "qr", false, &stack))
        reflect(&pipeline, &stack, parts);
    if (pipeline.status == CUPOLA_OK) {
        int64_t inner = complete ? stack.rows : cpl_min(stack.rows, stack.columns);
        values[0] = q ? form_q(&pipeline, &stack, parts, inner) : NULL;
        const cupola_array *top = cpl_pipeline_slice(
            &pipeline, cpl_pipeline_transposes(&pipeline, parts[REFLECTORS]), 1, 0, inner);
        values[1] = CPL_PIPELINE_CALL(&pipeline, cupola_array_triu, top, 0);
    }
    return cpl_stack_finish(&pipeline, &stack, 2, values, (cupola_array * *[]){q, r});
}

cupola_status cupola_array_qr_raw(const cupola_array *a, const cupola_array_options *options,
                                  cupola_array **reflectors, cupola_array **factors) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "qr", false, &stack))
        reflect(&pipeline, &stack, parts);
    return cpl_stack_finish(&pipeline, &stack, 2, parts, (cupola_array * *[]){reflectors, factors});
}
