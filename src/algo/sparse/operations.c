/* The operations that take a sparse matrix and give arrays. */
#include "algo/sparse/matrix.h"

static cupola_status check_not_null(const cupola_sparse *matrix) {
    return matrix ? CUPOLA_OK : cpl_fail(CUPOLA_ERROR_VALUE, "the sparse matrix is NULL");
}

cupola_status cupola_sparse_diagonal(const cupola_sparse *matrix,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *diagonal = matrix->diagonal;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &diagonal));
    return cpl_pipeline_finish(&pipeline, diagonal, result);
}

cupola_status cupola_sparse_to_csr(const cupola_sparse *matrix, const cupola_array_options *options,
                                   cupola_array **row_starts, cupola_array **columns,
                                   cupola_array **values) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *starts = matrix->starts;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &starts));
    cupola_array *made[] = {cpl_pipeline_empty(&pipeline, CUPOLA_INT64, 1, starts->shape),
                            cpl_pipeline_empty(&pipeline, matrix->index_dtype, 1, &matrix->count),
                            cpl_pipeline_empty(&pipeline, matrix->dtype, 1, &matrix->count)};
    if (cpl_pipeline_assign(&pipeline, made[0], starts) && matrix->count > 0)
        matrix->layout->unpack(&pipeline, matrix, &(cpl_entries){starts, NULL, made[1], made[2]});
    if (pipeline.status == CUPOLA_OK) {
        *row_starts = cupola_array_retain(made[0]);
        *columns = cupola_array_retain(made[1]);
        *values = cupola_array_retain(made[2]);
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
        const cpl_product product = {matrix, row_of(pipeline, xs, k), row_of(pipeline, ys, k), NULL,
                                     &workspace};
        if (pipeline->status == CUPOLA_OK)
            matrix->layout->multiply(pipeline, &product);
    }
    return cpl_pipeline_move_axis(pipeline, ys, 0, 1);
}

static const cupola_array *multiply(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                    const cupola_array *x) {
    if (cpl_kind(x->dtype) > CUPOLA_KIND_FLOAT)
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_TYPE,
            "a sparse matrix multiplies real numbers, not %s; multiply the parts "
            "one by one",
            cupola_dtype_name(x->dtype));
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
        matrix->layout->multiply(pipeline, &(cpl_product){matrix, x, y, NULL, &workspace});
    return y;
}

cupola_status cupola_sparse_multiply(const cupola_sparse *matrix, const cupola_array *x,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *inputs[] = {matrix->starts, x};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, multiply(&pipeline, matrix, x), result);
}
