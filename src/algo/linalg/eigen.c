/* eigh and eig. */
#include "algo/linalg/lapack.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>
#include <cupola/matrix.h>
#include <cupola/rearrange.h>
#include <cupola/view.h>

enum { VALUES, VECTORS, MATRICES };

#define SYEV_OPERANDS(call)                                                         \
    CPL_LAPACK(call), (call)->vectors, CPL_CUSOLVER_LOWER, (call)->n, (call)->type, \
        (call)->at[VECTORS], (call)->n, (call)->real_type, (call)->at[VALUES], (call)->type

static int measure_syevd(cpl_lapack *call) {
    return call->solver->syevd_size(SYEV_OPERANDS(call), CPL_LAPACK_SIZES(call));
}

static int run_syevd(cpl_lapack *call) {
    return call->solver->syevd(SYEV_OPERANDS(call), CPL_LAPACK_WORK(call));
}

static int measure_batched(cpl_lapack *call) {
    return call->solver->syev_batched_size(SYEV_OPERANDS(call), CPL_LAPACK_SIZES(call),
                                           call->count);
}

static int run_batched(cpl_lapack *call) {
    return call->solver->syev_batched(SYEV_OPERANDS(call), CPL_LAPACK_WORK(call), call->count);
}

static bool suits_batches(const cpl_stack *stack) {
    enum { ORDER_FOR_EACH_MATRIX = 40 };
    return stack->count > 1 && stack->rows / ORDER_FOR_EACH_MATRIX < stack->count;
}

/* `a` has its elements in the lower triangle. */
static void eigh_large(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *a,
                       bool wants_vectors, const cupola_array **parts) {
    static const cpl_lapack_routine syevd = {measure_syevd, run_syevd, false, true},
                                    batched = {measure_batched, run_batched, true, true};
    const cupola_array *triangle = CPL_PIPELINE_CALL(pipeline, cupola_array_tril, a, 0);
    const cupola_array *columns = cpl_pipeline_by_columns(pipeline, triangle);
    cpl_pipeline_drop(pipeline, triangle);
    cpl_stack_check_finite(pipeline, stack, columns);
    const cpl_cusolver *solver = cpl_pipeline_cusolver(pipeline, stack);
    if (!solver)
        return;
    cpl_lapack call = {solver->syev_batched && suits_batches(stack) ? &batched : &syevd,
                       {parts[VALUES], columns},
                       .n = stack->rows,
                       .vectors = wants_vectors};
    cpl_stack_check(pipeline, stack, cpl_pipeline_lapack(pipeline, stack, &call),
                    CPL_MATRIX_UNCONVERGED);
    parts[VECTORS] = wants_vectors ? cpl_pipeline_transposes(pipeline, columns) : NULL;
}

static void eigh(cpl_pipeline *pipeline, const cpl_stack *stack, bool upper, bool wants_vectors,
                 const cupola_array **parts) {
    int64_t order = stack->rows;
    const cupola_array *a = cpl_stack_flatten(pipeline, stack, pipeline->inputs[0]);
    parts[VALUES] =
        cpl_stack_reserve(pipeline, stack, cpl_dtype_real(stack->dtype), order, CPL_VECTORS);
    parts[VECTORS] = a;
    if (!parts[VALUES] || a->size == 0)
        return;
    a = upper ? cpl_pipeline_transposes(pipeline, a) : a;
    if (cpl_stack_is_tiny(stack, 2 * order * order)) {
        const cupola_array *info =
            cpl_stack_reserve(pipeline, stack, CUPOLA_INT32, CPL_VECTORS, CPL_VECTORS);
        parts[VECTORS] =
            wants_vectors ? cpl_stack_reserve(pipeline, stack, stack->dtype, order, order) : NULL;
        cpl_pipeline_run_tiny(pipeline, stack,
                              (cpl_tiny_call){"linalg/eigh.cuh",
                                              "cupola_eigh",
                                              wants_vectors,
                                              {info, parts[VALUES], parts[VECTORS]},
                                              a});
        cpl_stack_check(pipeline, stack, info, CPL_MATRIX_NOT_FINITE);
    } else {
        eigh_large(pipeline, stack, a, wants_vectors, parts);
    }
    /* The transpose of a Hermitian matrix is its conjugate. */
    if (upper && wants_vectors && cpl_kind(stack->dtype) == CUPOLA_KIND_COMPLEX)
        parts[VECTORS] = cpl_pipeline_unary(pipeline, CUPOLA_OP_CONJ, parts[VECTORS]);
}

cupola_status cupola_array_eigh(const cupola_array *a, bool upper,
                                const cupola_array_options *options, cupola_array **values,
                                cupola_array **vectors) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "eigh", true, &stack))
        eigh(&pipeline, &stack, upper, vectors, parts);
    return cpl_stack_finish(&pipeline, &stack, 2, parts, (cupola_array * *[]){values, vectors});
}

#define GEEV_OPERANDS(call)                                                                  \
    CPL_LAPACK(call), false, (call)->vectors, (call)->n, (call)->type, (call)->at[MATRICES], \
        (call)->n, cpl_dtypes[(call)->arrays[VALUES]->dtype].blas_type, (call)->at[VALUES],  \
        (call)->type, 0, (call)->n, (call)->type, (call)->at[VECTORS], (call)->n, (call)->type

static int measure_geev(cpl_lapack *call) {
    return call->solver->geev_size(GEEV_OPERANDS(call), CPL_LAPACK_SIZES(call));
}

static int run_geev(cpl_lapack *call) {
    return call->solver->geev(GEEV_OPERANDS(call), CPL_LAPACK_WORK(call));
}

static const cupola_array *choose(cpl_pipeline *pipeline, const cupola_array *condition,
                                  const cupola_array *chosen, cupola_operand otherwise) {
    const cupola_operand operands[] = {{condition}, {chosen}, otherwise};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, operands);
}

/* A real matrix has pairs of conjugate vectors. LAPACK stores a pair as the real and the imaginary
 * part of its first, whose eigenvalue has the positive imaginary part. */
static const cupola_array *unpack_pairs(cpl_pipeline *pipeline, const cupola_array *values,
                                        const cupola_array *packed) {
    const cupola_scalar zero = cupola_scalar_int(0);
    const cupola_array *side = cpl_pipeline_unary(pipeline, CUPOLA_OP_IMAG, values);
    side = CPL_PIPELINE_VIEW(pipeline, cupola_array_expand_dims, side, 1, &(int){2});
    const cupola_array *is_first =
        cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_GREATER, side, zero);
    const cupola_array *is_second = cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_LESS, side, zero);
    const cupola_array *earlier =
        CPL_PIPELINE_CALL(pipeline, cupola_array_roll, packed, 1, &(int64_t){1}, &(int){1});
    const cupola_array *later =
        CPL_PIPELINE_CALL(pipeline, cupola_array_roll, packed, 1, &(int64_t){-1}, &(int){1});
    const cupola_array *real = choose(pipeline, is_second, earlier, (cupola_operand){packed});
    const cupola_array *imaginary =
        choose(pipeline, is_second, cpl_pipeline_unary(pipeline, CUPOLA_OP_NEGATIVE, packed),
               (cupola_operand){choose(pipeline, is_first, later, (cupola_operand){NULL, zero})});
    return cpl_pipeline_binary(pipeline, CUPOLA_OP_ADD, real,
                               cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_MULTIPLY, imaginary,
                                                        cupola_scalar_complex(0, 1)));
}

static void eig(cpl_pipeline *pipeline, const cpl_stack *stack, bool wants_vectors,
                const cupola_array **parts) {
    static const cpl_lapack_routine geev = {measure_geev, run_geev, false, true};
    int64_t order = stack->rows;
    cupola_dtype dtype = cupola_dtype_promote(stack->dtype, CUPOLA_COMPLEX64);
    const cupola_array *a = cpl_stack_flatten(pipeline, stack, pipeline->inputs[0]);
    parts[VALUES] = cpl_stack_reserve(pipeline, stack, dtype, order, CPL_VECTORS);
    if (!parts[VALUES] || a->size == 0) {
        parts[VECTORS] = cpl_pipeline_cast(pipeline, a, dtype);
        return;
    }
    cpl_stack_check_finite(pipeline, stack, a);
    const cpl_cusolver *solver = cpl_pipeline_cusolver(pipeline, stack);
    if (solver && !solver->geev)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_MISSING_LIBRARY,
                          "eig needs the cuSOLVER of CUDA 12.6.2 or later; install it with "
                          "`pip install --upgrade nvidia-cusolver-cu12`");
    const cupola_array *vectors =
        wants_vectors ? cpl_stack_reserve(pipeline, stack, stack->dtype, order, order) : NULL;
    cpl_lapack call = {&geev,
                       {parts[VALUES], vectors, cpl_pipeline_by_columns(pipeline, a)},
                       .n = order,
                       .vectors = wants_vectors};
    if (!cpl_stack_check(pipeline, stack, cpl_pipeline_lapack(pipeline, stack, &call),
                         CPL_MATRIX_UNCONVERGED))
        return;
    if (vectors && dtype != stack->dtype)
        vectors = unpack_pairs(pipeline, parts[VALUES], vectors);
    parts[VECTORS] = cpl_pipeline_transposes(pipeline, vectors);
}

cupola_status cupola_array_eig(const cupola_array *a, const cupola_array_options *options,
                               cupola_array **values, cupola_array **vectors) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "eig", true, &stack))
        eig(&pipeline, &stack, vectors, parts);
    return cpl_stack_finish(&pipeline, &stack, 2, parts, (cupola_array * *[]){values, vectors});
}
