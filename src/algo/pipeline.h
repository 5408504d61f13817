/* Operations that take several steps.
 *
 * A step gives an array that lasts until the operation finishes, or NULL. After a failure every
 * later step does nothing and gives NULL, so steps can be chained with one check at the end, or
 * before a result is looked into. */
#ifndef CPL_ALGO_PIPELINE_H
#define CPL_ALGO_PIPELINE_H

#include "array/array.h"
#include "base/error.h"
#include "codegen/expression.h"

#include <cupola/elementwise.h>

typedef struct cpl_pipeline {
    cpl_operation operation;
    cupola_status status;
    cupola_array_options plain; /* for intermediate results: only the stream */
    int input_count;
    const cupola_array *const *inputs;
    cupola_array *made;            /* the out-parameter of the step that is running */
    const cupola_array *delivered; /* a result that already honours the caller's options */
    cupola_array **held;
    size_t held_count, held_capacity;
} cpl_pipeline;

/* None of `inputs` may be NULL. On success, cpl_pipeline_finish or cpl_pipeline_end must follow. */
cupola_status cpl_pipeline_begin(cpl_pipeline *pipeline, const cupola_array_options *options,
                                 int count, const cupola_array *const *inputs);
/* Gives `value` to the caller, copied if need be to honour the options. Unless they say otherwise,
 * the result is in C order and shares no memory with an input. */
cupola_status cpl_pipeline_finish(cpl_pipeline *pipeline, const cupola_array *value,
                                  cupola_array **result);
/* The same for several values. Those whose `results` are NULL are skipped. */
cupola_status cpl_pipeline_finish_all(cpl_pipeline *pipeline, int count,
                                      const cupola_array **values, cupola_array **const *results);
/* For operations with no result. */
cupola_status cpl_pipeline_end(cpl_pipeline *pipeline);

/* Notes the outcome of a call, and holds the array that it left in `made`. */
cupola_array *cpl_pipeline_keep(cpl_pipeline *pipeline, cupola_status status);
/* Lets an array go early. Deferred work that nothing else refers to can then be fused away. */
void cpl_pipeline_drop(cpl_pipeline *pipeline, const cupola_array *array);

/* These evaluate their call, arguments included, only if no step has failed; so they do not nest.
 * CPL_PIPELINE_OK says whether all is still well. The others add the last arguments of `function`:
 * the result, and before it no options, plain ones, or the caller's. */
#define CPL_PIPELINE_OK(pipeline, call) \
    ((pipeline)->status == CUPOLA_OK && ((pipeline)->status = (call)) == CUPOLA_OK)
#define CPL_PIPELINE_VIEW(pipeline, function, ...)                      \
    cpl_pipeline_keep(pipeline, (pipeline)->status ? (pipeline)->status \
                                                   : function(__VA_ARGS__, &(pipeline)->made))
#define CPL_PIPELINE_CALL(pipeline, function, ...) \
    CPL_PIPELINE_VIEW(pipeline, function, __VA_ARGS__, &(pipeline)->plain)
#define CPL_PIPELINE_LAST(pipeline, function, ...) \
    ((pipeline)->delivered =                       \
         CPL_PIPELINE_VIEW(pipeline, function, __VA_ARGS__, &(pipeline)->operation.options))

/* Fails the operation, and gives NULL. */
#define cpl_pipeline_fail(pipeline, status, ...) \
    cpl_pipeline_keep(pipeline, cpl_fail(status, __VA_ARGS__))

/* False, with a failure that names `what`, unless `array` holds numbers. */
bool cpl_pipeline_check_numeric(cpl_pipeline *pipeline, const cupola_array *array,
                                const char *what);
/* False, with a failure that names both, on the CPU device. */
bool cpl_pipeline_check_gpu(cpl_pipeline *pipeline, const char *what, const char *library);
/* False, with a failure, if no grid has so many blocks. */
bool cpl_pipeline_check_blocks(cpl_pipeline *pipeline, int64_t blocks);
/* Where kernels report a bad index, exponent or matrix to the next wait; 0 after a failure. */
uint64_t cpl_pipeline_report_address(cpl_pipeline *pipeline);
/* The options' dtype if they have one. */
cupola_dtype cpl_pipeline_dtype(const cpl_pipeline *pipeline, cupola_dtype otherwise);

/* Uninitialised, aligned and in C order. */
cupola_array *cpl_pipeline_empty(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                 const int64_t *shape);
/* The same, but it gets its memory only when deferred work first writes it. It serves as the final
 * result with no copy, unless the options ask for another place. */
cupola_array *cpl_pipeline_reserve(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                   const int64_t *shape);
/* As cpl_pipeline_empty, for the final result: it is the caller's `out`, or from their allocator,
 * where that saves a copy. It overlaps no input, except that it may be exactly `same`, which may be
 * NULL. */
cupola_array *cpl_pipeline_target(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                  const int64_t *shape, const cupola_array *same);
/* For a final result that a task writes: a reserved array, unless the options name a place. */
cupola_array *cpl_pipeline_result(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                  const int64_t *shape);

/* A new array in C order, which deferred work fills from `expression`. That has as many elements,
 * in any shape, and lacks only its target. */
cupola_array *cpl_pipeline_defer(cpl_pipeline *pipeline, cpl_expression *expression, int ndim,
                                 const int64_t *shape);

/* Each of these gives `array` itself where that will do. */
const cupola_array *cpl_pipeline_contiguous(cpl_pipeline *pipeline, const cupola_array *array,
                                            cupola_dtype dtype);
const cupola_array *cpl_pipeline_aligned(cpl_pipeline *pipeline, const cupola_array *array,
                                         cupola_dtype dtype);
const cupola_array *cpl_pipeline_cast(cpl_pipeline *pipeline, const cupola_array *array,
                                      cupola_dtype dtype);

/* Views. `shift` is in bytes, and nothing is checked. */
cupola_array *cpl_pipeline_view(cpl_pipeline *pipeline, const cupola_array *array, int64_t shift,
                                int ndim, const int64_t *shape, const int64_t *strides);
cupola_array *cpl_pipeline_slice(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                 int64_t start, int64_t count);
cupola_array *cpl_pipeline_move_axis(cpl_pipeline *pipeline, const cupola_array *array, int from,
                                     int to);
/* Views where the strides allow, and otherwise copies. */
cupola_array *cpl_pipeline_reshape(cpl_pipeline *pipeline, const cupola_array *array, int ndim,
                                   const int64_t *shape);
cupola_array *cpl_pipeline_flatten(cpl_pipeline *pipeline, const cupola_array *array);
/* The matrices of `array` as `dtype`, one for each position in `batch`, along a single axis. */
const cupola_array *cpl_pipeline_stack(cpl_pipeline *pipeline, const cupola_array *array,
                                       cupola_dtype dtype, int batch_ndim, const int64_t *batch);

cupola_array *cpl_pipeline_unary(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a);
cupola_array *cpl_pipeline_binary(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a,
                                  const cupola_array *b);
cupola_array *cpl_pipeline_with_scalar(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a,
                                       cupola_scalar b);
/* The int64 values start, start + 1, ... */
cupola_array *cpl_pipeline_range(cpl_pipeline *pipeline, int64_t start, int64_t count);

/* These say whether all is still well. */
bool cpl_pipeline_apply_into(cpl_pipeline *pipeline, cupola_array *out, cupola_op op,
                             const cupola_operand *operands);
bool cpl_pipeline_assign(cpl_pipeline *pipeline, cupola_array *destination,
                         const cupola_array *source);
bool cpl_pipeline_fill(cpl_pipeline *pipeline, cupola_array *array, cupola_scalar value);
/* Waits for the elements of an int64 array. */
bool cpl_pipeline_read(cpl_pipeline *pipeline, const cupola_array *array, int64_t *values);

#endif
