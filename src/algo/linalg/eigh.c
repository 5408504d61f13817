/* Eigenvalues of Hermitian matrices. */
#include "algo/linalg/lapack.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>
#include <cupola/matrix.h>

#include <float.h>

enum { VALUES, VECTORS };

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

/* Reads the lower triangles of `a`, and gives the vectors stored by columns. */
static const cupola_array *decompose(cpl_pipeline *pipeline, const cpl_stack *stack,
                                     const cupola_array *a, const cupola_array *values,
                                     bool wants_vectors) {
    static const cpl_lapack_routine syevd = {measure_syevd, run_syevd, false, true},
                                    batched = {measure_batched, run_batched, true, true};
    const cupola_array *triangle = CPL_PIPELINE_CALL(pipeline, cupola_array_tril, a, 0);
    const cupola_array *columns = cpl_pipeline_by_columns(pipeline, triangle);
    cpl_pipeline_drop(pipeline, triangle);
    cpl_stack_check_finite(pipeline, stack, columns);
    const cpl_cusolver *solver = cpl_pipeline_cusolver(pipeline, stack);
    if (!solver)
        return NULL;
    cpl_lapack call = {solver->syev_batched && suits_batches(stack) ? &batched : &syevd,
                       {values, columns},
                       .n = stack->rows,
                       .vectors = wants_vectors};
    return cpl_stack_check(pipeline, stack, cpl_pipeline_lapack(pipeline, stack, &call),
                           CPL_MATRIX_UNCONVERGED)
               ? columns
               : NULL;
}

static const cupola_array *of_each(cpl_pipeline *pipeline, cupola_reduction reduction,
                                   const cupola_array *array) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, reduction, array, 2, (int[]){1, 2},
                             true);
}

/* A bool for each matrix, of shape (count, 1, 1): whether a vector's length is not 1. */
static const cupola_array *find_skewed(cpl_pipeline *pipeline, const cpl_stack *stack,
                                       const cupola_array *columns) {
    double epsilon = cpl_dtype_real(stack->dtype) == CUPOLA_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    const cupola_array *squares =
        CPL_PIPELINE_CALL(pipeline, cupola_array_vecdot, columns, columns, 2);
    const cupola_array *errors = cpl_pipeline_unary(
        pipeline, CUPOLA_OP_ABS,
        cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_SUBTRACT, squares, cupola_scalar_int(1)));
    errors = cpl_pipeline_reshape(pipeline, errors, 3, (int64_t[]){stack->count, stack->rows, 1});
    return of_each(
        pipeline, CUPOLA_REDUCE_ANY,
        cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_GREATER, errors,
                                 cupola_scalar_float(epsilon * (double)(100 + 2 * stack->rows))));
}

/* For a matrix of exactly low rank, such as one of ones, cuSOLVER's reflectors underflow, and its
 * vectors can be off by a half. Their lengths show it. Adding a multiple of the identity keeps the
 * vectors and their order, and leaves nothing to underflow. */
static const cupola_array *mend_vectors(cpl_pipeline *pipeline, const cpl_stack *stack,
                                        const cupola_array *a, const cupola_array *columns) {
    const cupola_array *is_skewed = find_skewed(pipeline, stack, columns);
    if (cpl_pipeline_count_flags(pipeline, is_skewed) == 0)
        return columns;
    const cupola_array *triangle = CPL_PIPELINE_CALL(pipeline, cupola_array_tril, a, 0);
    const cupola_array *shifts = cpl_pipeline_binary(
        pipeline, CUPOLA_OP_MULTIPLY,
        of_each(pipeline, CUPOLA_REDUCE_MAX, cpl_pipeline_unary(pipeline, CUPOLA_OP_ABS, triangle)),
        cpl_stack_identity(pipeline, stack, stack->rows, stack->rows));
    const cupola_array *unused_values =
        cpl_stack_reserve(pipeline, stack, cpl_dtype_real(stack->dtype), stack->rows, CPL_VECTORS);
    const cupola_operand choices[] = {
        {is_skewed},
        {decompose(pipeline, stack, cpl_pipeline_binary(pipeline, CUPOLA_OP_ADD, triangle, shifts),
                   unused_values, true)},
        {columns}};
    columns = CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, choices);
    cpl_stack_check(
        pipeline, stack,
        cpl_pipeline_cast(pipeline, find_skewed(pipeline, stack, columns), CUPOLA_INT32),
        CPL_MATRIX_UNCONVERGED);
    return columns;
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
        const cupola_array *info = cpl_stack_reserve_flags(pipeline, stack);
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
        const cupola_array *columns = decompose(pipeline, stack, a, parts[VALUES], wants_vectors);
        parts[VECTORS] =
            wants_vectors
                ? cpl_pipeline_transposes(pipeline, mend_vectors(pipeline, stack, a, columns))
                : NULL;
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
