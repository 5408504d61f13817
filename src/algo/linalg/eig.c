/* Eigenvalues of any square matrix. */
#include "algo/linalg/lapack.h"

#include <cupola/linalg.h>
#include <cupola/rearrange.h>

enum { VALUES, VECTORS, MATRICES };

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
