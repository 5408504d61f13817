/* Stacks of matrices: checking them, bringing them into one shape, and saying which one is bad.
 * Within this folder a stack has one leading axis, whatever the caller's has. */
#ifndef CPL_ALGO_LINALG_STACK_H
#define CPL_ALGO_LINALG_STACK_H

#include "algo/pipeline.h"
#include "runtime/context/bad_index.h"

typedef struct cpl_stack {
    const char *name; /* of the call */
    cupola_dtype dtype;
    int64_t count, rows, columns;
    int ndim; /* the caller's leading axes */
    int64_t shape[CUPOLA_MAX_DIMS];
} cpl_stack;

/* Describes the pipeline's first input, in the dtype that all its inputs have in common. */
bool cpl_stack_begin(cpl_pipeline *pipeline, const char *name, bool is_square, cpl_stack *stack);

/* The matrices of `array`, broadcast to the stack and in its dtype. A view where that will do. */
const cupola_array *cpl_stack_flatten(cpl_pipeline *pipeline, const cpl_stack *stack,
                                      const cupola_array *array);
/* The reverse, for any array with one leading axis. NULL gives NULL. */
const cupola_array *cpl_stack_unflatten(cpl_pipeline *pipeline, const cpl_stack *stack,
                                        const cupola_array *array);
/* New matrices, or vectors if `columns` is CPL_VECTORS, or numbers if `rows` is too. */
enum { CPL_VECTORS = -1 };
cupola_array *cpl_stack_reserve(cpl_pipeline *pipeline, const cpl_stack *stack, cupola_dtype dtype,
                                int64_t rows, int64_t columns);
/* A new int32 for each matrix, as cpl_stack_check takes them. */
cupola_array *cpl_stack_reserve_flags(cpl_pipeline *pipeline, const cpl_stack *stack);
/* A view of an identity matrix for each place in the stack. */
const cupola_array *cpl_stack_identity(cpl_pipeline *pipeline, const cpl_stack *stack, int64_t rows,
                                       int64_t columns);

/* A view of the transposes. NULL gives NULL. */
const cupola_array *cpl_pipeline_transposes(cpl_pipeline *pipeline, const cupola_array *matrices);
/* A new copy that is stored by columns, as the transposes in C order. */
const cupola_array *cpl_pipeline_by_columns(cpl_pipeline *pipeline, const cupola_array *matrices);

/* A bool for each matrix. */
const cupola_array *cpl_pipeline_are_finite(cpl_pipeline *pipeline, const cupola_array *matrices);
/* Waits, and gives how many are not 0. */
int64_t cpl_pipeline_count_flags(cpl_pipeline *pipeline, const cupola_array *flags);
/* Fails with the first matrix whose int32 `flags` is not 0. It waits, unless a graph is being
 * captured: then each replay reports that matrix to the next wait. */
bool cpl_stack_check(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *flags,
                     cpl_matrix_fault fault);
/* The same with the first matrix that holds a NaN or an infinity. */
bool cpl_stack_check_finite(cpl_pipeline *pipeline, const cpl_stack *stack,
                            const cupola_array *matrices);

/* Unflattens the `values` whose `results` are not NULL, and finishes the pipeline with them. */
cupola_status cpl_stack_finish(cpl_pipeline *pipeline, const cpl_stack *stack, int count,
                               const cupola_array **values, cupola_array **const *results);

#endif
