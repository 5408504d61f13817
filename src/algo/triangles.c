/* Diagonal and triangular matrices. */
#include "algo/pipeline.h"

#include <cupola/matrix.h>

/* All diagonals outside a matrix are alike, and this keeps sums with them from overflowing. */
static int64_t clamp_diagonal(int64_t diagonal, int64_t rows, int64_t columns) {
    return cpl_max(-rows, cpl_min(diagonal, columns));
}

static const cupola_array *eye(cpl_pipeline *pipeline, cupola_dtype dtype, int64_t rows,
                               int64_t columns, int64_t diagonal) {
    cupola_array *out = cpl_pipeline_target(pipeline, dtype, 2, (int64_t[]){rows, columns}, NULL);
    if (!cpl_pipeline_check_numeric(pipeline, out, "eye") ||
        !cpl_pipeline_fill(pipeline, out, cupola_scalar_int(0)))
        return NULL;
    diagonal = clamp_diagonal(diagonal, rows, columns);
    int64_t row = cpl_max(-diagonal, 0), column = cpl_max(diagonal, 0);
    int64_t length = cpl_min(rows - row, columns - column), size = cpl_itemsize(dtype);
    if (length > 0) {
        cupola_array *ones = cpl_pipeline_view(pipeline, out, (row * columns + column) * size, 1,
                                               &length, &(int64_t){(columns + 1) * size});
        cpl_pipeline_fill(pipeline, ones, cupola_scalar_int(1));
    }
    return out;
}

cupola_status cupola_array_eye(cupola_dtype dtype, int64_t rows, int64_t columns, int64_t diagonal,
                               const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 0, NULL));
    return cpl_pipeline_finish(&pipeline, eye(&pipeline, dtype, rows, columns, diagonal), result);
}

/* Keeps the elements whose column compares by `keeps` with that of the diagonal in their row. */
static const cupola_array *triangle(cpl_pipeline *pipeline, const cupola_array *array,
                                    int64_t diagonal, cupola_op keeps) {
    if (array->ndim < 2)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "tril and triu need at least two axes, but the shape is %s",
                                 cpl_shape_format(array->ndim, array->shape).text);
    if (!cpl_pipeline_check_numeric(pipeline, array, "tril or triu") || array->size == 0)
        return array;
    int64_t rows = array->shape[array->ndim - 2], columns = array->shape[array->ndim - 1];
    const cupola_array *edge =
        cpl_pipeline_range(pipeline, clamp_diagonal(diagonal, rows, columns), rows);
    edge = cpl_pipeline_reshape(pipeline, edge, 2, (int64_t[]){rows, 1});
    const cupola_array *kept =
        cpl_pipeline_binary(pipeline, keeps, cpl_pipeline_range(pipeline, 0, columns), edge);
    const cupola_operand operands[] = {{kept}, {array}, {NULL, {array->dtype}}};
    return CPL_PIPELINE_LAST(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, operands);
}

cupola_status cupola_array_tril(const cupola_array *array, int64_t diagonal,
                                const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline,
                               triangle(&pipeline, array, diagonal, CUPOLA_OP_LESS_EQUAL), result);
}

cupola_status cupola_array_triu(const cupola_array *array, int64_t diagonal,
                                const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(
        &pipeline, triangle(&pipeline, array, diagonal, CUPOLA_OP_GREATER_EQUAL), result);
}
