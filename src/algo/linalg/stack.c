#include "algo/linalg/stack.h"

#include "algo/task.h"
#include "algo/variant.h"
#include "runtime/stream/stream.h"

#include <cupola/matrix.h>
#include <cupola/view.h>

#include <string.h>

enum { THREADS = 256 };

static cupola_dtype common_dtype(cpl_pipeline *pipeline, const char *name) {
    cupola_dtype common = CUPOLA_FLOAT32;
    for (int i = 0; i < pipeline->input_count; i++) {
        cupola_dtype own = pipeline->inputs[i]->dtype;
        if (!cpl_pipeline_check_numeric(pipeline, pipeline->inputs[i], name))
            return CUPOLA_NO_DTYPE;
        if (cpl_dtype_is_narrow_float(own))
            cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                              "%s does not take %s; convert it to float32", name,
                              cupola_dtype_name(own));
        common =
            cupola_dtype_promote(common, cpl_kind(own) < CUPOLA_KIND_FLOAT ? CUPOLA_FLOAT64 : own);
    }
    return common;
}

bool cpl_stack_begin(cpl_pipeline *pipeline, const char *name, bool is_square, cpl_stack *stack) {
    const cupola_array *a = pipeline->inputs[0];
    if (a->ndim < 2 || (is_square && a->shape[a->ndim - 2] != a->shape[a->ndim - 1]))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_LINALG,
                                 "%s needs %smatrices in the last two axes, but the shape is %s",
                                 name, is_square ? "square " : "",
                                 cpl_shape_format(a->ndim, a->shape).text);
    stack->name = name;
    stack->ndim = a->ndim - 2;
    stack->rows = a->shape[a->ndim - 2];
    stack->columns = a->shape[a->ndim - 1];
    memcpy(stack->shape, a->shape, (size_t)stack->ndim * sizeof *stack->shape);
    stack->count = cpl_count_elements(stack->ndim, stack->shape, UINT32_MAX);
    stack->dtype = common_dtype(pipeline, name);
    return pipeline->status == CUPOLA_OK;
}

const cupola_array *cpl_stack_flatten(cpl_pipeline *pipeline, const cpl_stack *stack,
                                      const cupola_array *array) {
    return cpl_pipeline_stack(pipeline, array, stack->dtype, stack->ndim, stack->shape);
}

const cupola_array *cpl_stack_unflatten(cpl_pipeline *pipeline, const cpl_stack *stack,
                                        const cupola_array *array) {
    if (!array || stack->ndim == 1)
        return array;
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, stack->shape, (size_t)stack->ndim * sizeof *shape);
    memcpy(shape + stack->ndim, array->shape + 1, (size_t)(array->ndim - 1) * sizeof *shape);
    return cpl_pipeline_reshape(pipeline, array, stack->ndim + array->ndim - 1, shape);
}

cupola_array *cpl_stack_reserve(cpl_pipeline *pipeline, const cpl_stack *stack, cupola_dtype dtype,
                                int64_t rows, int64_t columns) {
    return cpl_pipeline_reserve(pipeline, dtype,
                                1 + (rows != CPL_VECTORS) + (columns != CPL_VECTORS),
                                (int64_t[]){stack->count, rows, columns});
}

cupola_array *cpl_stack_reserve_flags(cpl_pipeline *pipeline, const cpl_stack *stack) {
    return cpl_pipeline_reserve(pipeline, CUPOLA_INT32, 1, &stack->count);
}

const cupola_array *cpl_stack_identity(cpl_pipeline *pipeline, const cpl_stack *stack, int64_t rows,
                                       int64_t columns) {
    const cupola_array *one =
        CPL_PIPELINE_CALL(pipeline, cupola_array_eye, stack->dtype, rows, columns, 0);
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, one, 3,
                             (int64_t[]){stack->count, rows, columns});
}

const cupola_array *cpl_pipeline_transposes(cpl_pipeline *pipeline, const cupola_array *matrices) {
    return matrices ? cpl_pipeline_move_axis(pipeline, matrices, -1, -2) : NULL;
}

const cupola_array *cpl_pipeline_by_columns(cpl_pipeline *pipeline, const cupola_array *matrices) {
    cupola_array_options options = pipeline->plain;
    options.order = CUPOLA_ORDER_C;
    const cupola_operand transposes = {cpl_pipeline_transposes(pipeline, matrices)};
    const cupola_array *copy =
        CPL_PIPELINE_VIEW(pipeline, cupola_array_apply, CUPOLA_OP_COPY, &transposes, &options);
    cpl_pipeline_drop(pipeline, transposes.array);
    return copy;
}

static bool report_later(cpl_pipeline *pipeline, const cupola_array *flags,
                         cpl_matrix_fault fault) {
    const struct {
        uint64_t report;
        int64_t count, fault;
    } parameters = {cpl_pipeline_report_address(pipeline), flags->size, fault};
    const cpl_variant variant = {"linalg/report.cuh"};
    return cpl_pipeline_defer_launch(pipeline, &(cpl_task_request){"check", 1, 1, {flags}, true},
                                     cpl_pipeline_kernel(pipeline, &variant, "cupola_report"),
                                     cpl_ceil_divide(flags->size, THREADS), THREADS, &parameters,
                                     sizeof parameters);
}

static const cupola_array *reduce(cpl_pipeline *pipeline, cupola_reduction reduction,
                                  const cupola_array *array) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, reduction, array, 0, NULL, false);
}

int64_t cpl_pipeline_count_flags(cpl_pipeline *pipeline, const cupola_array *flags) {
    int64_t count = 0;
    cpl_pipeline_read(pipeline, reduce(pipeline, CUPOLA_REDUCE_COUNT_NONZERO, flags), &count);
    return count;
}

bool cpl_stack_check(cpl_pipeline *pipeline, const cpl_stack *stack, const cupola_array *flags,
                     cpl_matrix_fault fault) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    if (cpl_stream_is_capturing(pipeline->operation.stream))
        return report_later(pipeline, flags, fault);
    if (cpl_pipeline_count_flags(pipeline, flags) == 0)
        return pipeline->status == CUPOLA_OK;
    int64_t found, index[CUPOLA_MAX_DIMS];
    flags = cpl_pipeline_cast(pipeline, flags, CUPOLA_BOOL);
    if (!cpl_pipeline_read(pipeline, reduce(pipeline, CUPOLA_REDUCE_ARGMAX, flags), &found))
        return false;
    for (int d = stack->ndim - 1; d >= 0; d--) {
        index[d] = found % stack->shape[d];
        found /= stack->shape[d];
    }
    return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_LINALG, "%s%s%s; %s",
                             cpl_matrix_fault_cause(fault), stack->ndim ? " at index " : "",
                             stack->ndim ? cpl_shape_format(stack->ndim, index).text : "",
                             cpl_matrix_fault_cure(fault));
}

const cupola_array *cpl_pipeline_are_finite(cpl_pipeline *pipeline, const cupola_array *matrices) {
    const cupola_array *each = cpl_pipeline_unary(pipeline, CUPOLA_OP_ISFINITE, matrices);
    const cupola_array *all = CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, CUPOLA_REDUCE_ALL,
                                                each, 2, (int[]){1, 2}, false);
    cpl_pipeline_drop(pipeline, each);
    return all;
}

bool cpl_stack_check_finite(cpl_pipeline *pipeline, const cpl_stack *stack,
                            const cupola_array *matrices) {
    const cupola_array *bad = cpl_pipeline_unary(pipeline, CUPOLA_OP_LOGICAL_NOT,
                                                 cpl_pipeline_are_finite(pipeline, matrices));
    return cpl_stack_check(pipeline, stack, cpl_pipeline_cast(pipeline, bad, CUPOLA_INT32),
                           CPL_MATRIX_NOT_FINITE);
}

cupola_status cpl_stack_finish(cpl_pipeline *pipeline, const cpl_stack *stack, int count,
                               const cupola_array **values, cupola_array **const *results) {
    for (int i = 0; i < count && pipeline->status == CUPOLA_OK; i++)
        values[i] = results[i] ? cpl_stack_unflatten(pipeline, stack, values[i]) : NULL;
    return cpl_pipeline_finish_all(pipeline, count, values, results);
}
