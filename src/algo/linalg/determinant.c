/* det and slogdet. */
#include "algo/linalg/lu.h"
#include "algo/linalg/tiny.h"

#include <cupola/linalg.h>

#include <math.h>

enum { SIGN, LOGARITHM };

static const cupola_array *along_diagonal(cpl_pipeline *pipeline, cupola_reduction reduction,
                                          const cupola_array *terms) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, reduction, terms, 1, &(int){1}, false);
}

/* The libraries may go on with NaNs after a pivot of 0. */
static const cupola_array *unless_singular(cpl_pipeline *pipeline, const cpl_lu *lu,
                                           const cupola_array *value, double otherwise) {
    const cupola_operand operands[] = {{lu->info}, {NULL, cupola_scalar_float(otherwise)}, {value}};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, operands);
}

/* Both parts are in double precision, since a sum of logarithms loses digits. */
static void split_large(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *a,
                        const cupola_array **parts) {
    cpl_lu lu = {cpl_pipeline_by_columns(pipeline, a)};
    if (!cpl_pipeline_lu(pipeline, stack, &lu))
        return;
    const cupola_array *diagonal = cpl_pipeline_cast(
        pipeline, lu.diagonals, cupola_dtype_promote(stack->dtype, CUPOLA_FLOAT64));
    const cupola_array *signs = cpl_pipeline_unary(pipeline, CUPOLA_OP_SIGN, diagonal);
    const cupola_operand choices[] = {
        {cpl_pipeline_binary(pipeline, CUPOLA_OP_EQUAL, lu.pivots,
                             cpl_pipeline_range(pipeline, 1, stack->rows))},
        {signs},
        {cpl_pipeline_unary(pipeline, CUPOLA_OP_NEGATIVE, signs)}};
    signs = CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, choices);
    const cupola_array *logarithms = cpl_pipeline_unary(
        pipeline, CUPOLA_OP_LOG, cpl_pipeline_unary(pipeline, CUPOLA_OP_ABS, diagonal));
    parts[SIGN] =
        unless_singular(pipeline, &lu, along_diagonal(pipeline, CUPOLA_REDUCE_PROD, signs), 0);
    parts[LOGARITHM] = unless_singular(
        pipeline, &lu, along_diagonal(pipeline, CUPOLA_REDUCE_SUM, logarithms), -INFINITY);
}

/* Without `splits`, the first part is the whole determinant, and the second NULL. */
static void determinant(cpl_pipeline *pipeline, const cpl_stack *stack, bool splits,
                        const cupola_array **parts) {
    const cupola_array *a = cpl_stack_flatten(pipeline, stack, pipeline->inputs[0]);
    cupola_dtype real = cpl_dtype_real(stack->dtype);
    if (a && a->size > 0 && !cpl_stack_is_tiny(stack, stack->rows * stack->rows)) {
        split_large(pipeline, stack, a, parts);
        if (!splits)
            parts[SIGN] =
                cpl_pipeline_binary(pipeline, CUPOLA_OP_MULTIPLY, parts[SIGN],
                                    cpl_pipeline_unary(pipeline, CUPOLA_OP_EXP, parts[LOGARITHM]));
        parts[SIGN] = cpl_pipeline_cast(pipeline, parts[SIGN], stack->dtype);
        parts[LOGARITHM] = splits ? cpl_pipeline_cast(pipeline, parts[LOGARITHM], real) : NULL;
        return;
    }
    cupola_array *sign = cpl_stack_reserve(pipeline, stack, stack->dtype, CPL_VECTORS, CPL_VECTORS);
    cupola_array *logarithm =
        splits ? cpl_stack_reserve(pipeline, stack, real, CPL_VECTORS, CPL_VECTORS) : NULL;
    if (a && a->size > 0)
        cpl_pipeline_run_tiny(
            pipeline, stack,
            (cpl_tiny_call){
                "linalg/determinant.cuh", "cupola_determinant", splits, {sign, logarithm}, a});
    else if (cpl_pipeline_fill(pipeline, sign, cupola_scalar_int(1)) && splits)
        cpl_pipeline_fill(pipeline, logarithm, cupola_scalar_int(0));
    parts[SIGN] = sign;
    parts[LOGARITHM] = logarithm;
}

cupola_status cupola_array_det(const cupola_array *a, const cupola_array_options *options,
                               cupola_array **result) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "det", true, &stack))
        determinant(&pipeline, &stack, false, parts);
    return cpl_pipeline_finish(&pipeline, cpl_stack_unflatten(&pipeline, &stack, parts[SIGN]),
                               result);
}

cupola_status cupola_array_slogdet(const cupola_array *a, const cupola_array_options *options,
                                   cupola_array **sign, cupola_array **logarithm) {
    cpl_pipeline pipeline;
    cpl_stack stack;
    const cupola_array *parts[2] = {NULL};
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &a));
    if (cpl_stack_begin(&pipeline, "slogdet", true, &stack))
        determinant(&pipeline, &stack, true, parts);
    return cpl_stack_finish(&pipeline, &stack, 2, parts, (cupola_array * *[]){sign, logarithm});
}
