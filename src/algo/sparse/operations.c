/* The operations that take a sparse matrix and give arrays. */
#include "algo/sparse/matrix.h"

cupola_status cupola_sparse_diagonal(const cupola_sparse *matrix,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(cpl_sparse_check_not_null(matrix));
    const cupola_array *diagonal = matrix->diagonal;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &diagonal));
    return cpl_pipeline_finish(&pipeline, diagonal, result);
}

cpl_entries cpl_pipeline_unpack(cpl_pipeline *pipeline, const cupola_sparse *matrix) {
    cpl_entries entries = {matrix->starts};
    entries.columns = cpl_pipeline_empty(pipeline, matrix->index_dtype, 1, &matrix->count);
    entries.values = cpl_pipeline_empty(pipeline, matrix->dtype, 1, &matrix->count);
    if (pipeline->status == CUPOLA_OK && matrix->count > 0)
        matrix->layout->unpack(pipeline, matrix, &entries);
    return entries;
}

cupola_status cupola_sparse_to_csr(const cupola_sparse *matrix, const cupola_array_options *options,
                                   cupola_array **row_starts, cupola_array **columns,
                                   cupola_array **values) {
    CPL_TRY(cpl_sparse_check_not_null(matrix));
    const cupola_array *starts = matrix->starts;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &starts));
    cupola_array *own_starts = cpl_pipeline_empty(&pipeline, CUPOLA_INT64, 1, starts->shape);
    cpl_pipeline_assign(&pipeline, own_starts, starts);
    const cpl_entries entries = cpl_pipeline_unpack(&pipeline, matrix);
    if (pipeline.status == CUPOLA_OK) {
        *row_starts = cupola_array_retain(own_starts);
        *columns = cupola_array_retain((cupola_array *)entries.columns);
        *values = cupola_array_retain((cupola_array *)entries.values);
    }
    return cpl_pipeline_end(&pipeline);
}

static const cupola_array *row_of(cpl_pipeline *pipeline, const cupola_array *array, int64_t row) {
    return cpl_pipeline_view(pipeline, array, row * array->strides[0], 1, &array->shape[1],
                             &array->strides[1]);
}

static const cupola_array *multiply_columns(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                            const cupola_array *x, cupola_dtype dtype) {
    const int64_t shape[] = {x->shape[1], matrix->shape[0]};
    const cupola_array *ys = cpl_pipeline_empty(pipeline, dtype, 2, shape), *workspace = NULL;
    const cupola_array *xs =
        cpl_pipeline_contiguous(pipeline, cpl_pipeline_move_axis(pipeline, x, 0, 1), dtype);
    for (int64_t k = 0; k < shape[0] && pipeline->status == CUPOLA_OK; k++) {
        const cpl_product product = {matrix, row_of(pipeline, xs, k), row_of(pipeline, ys, k),
                                     &workspace};
        if (pipeline->status == CUPOLA_OK)
            matrix->layout->multiply(pipeline, &product);
    }
    return cpl_pipeline_move_axis(pipeline, ys, 0, 1);
}

static const cupola_array *multiply(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                    const cupola_array *x) {
    if (!cpl_pipeline_check_numeric(pipeline, x, "a sparse product"))
        return NULL;
    if (x->ndim < 1 || x->ndim > 2 || x->shape[0] != matrix->shape[1])
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "a matrix of shape %s cannot multiply an array of shape %s",
                                 cpl_shape_format(2, matrix->shape).text,
                                 cpl_shape_format(x->ndim, x->shape).text);
    cupola_dtype dtype = cupola_dtype_promote(matrix->dtype, x->dtype);
    if (x->ndim == 2 && matrix->count > 0)
        return multiply_columns(pipeline, matrix, x, dtype);

    const int64_t shape[] = {matrix->shape[0], x->shape[x->ndim - 1]};
    cupola_array *y = cpl_pipeline_target(pipeline, dtype, x->ndim, shape, NULL);
    const cupola_array *workspace = NULL;
    if (matrix->count == 0)
        cpl_pipeline_fill(pipeline, y, cupola_scalar_int(0));
    else if ((x = cpl_pipeline_contiguous(pipeline, x, dtype)))
        matrix->layout->multiply(pipeline, &(cpl_product){matrix, x, y, &workspace});
    return y;
}

cupola_status cupola_sparse_multiply(const cupola_sparse *matrix, const cupola_array *x,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(cpl_sparse_check_not_null(matrix));
    const cupola_array *inputs[] = {matrix->starts, x};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, multiply(&pipeline, matrix, x), result);
}
