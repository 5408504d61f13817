/* The operations that take a sparse matrix and give arrays. */
#include "algo/sparse/matrix.h"

static cupola_status check_not_null(const cupola_sparse *matrix) {
    return matrix ? CUPOLA_OK : cpl_fail(CUPOLA_ERROR_VALUE, "the sparse matrix is NULL");
}

cupola_status cupola_sparse_diagonal(const cupola_sparse *matrix,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *diagonal = matrix->diagonal;
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &diagonal));
    return cpl_steps_finish(&steps, diagonal, result);
}

cupola_status cupola_sparse_to_csr(const cupola_sparse *matrix, const cupola_array_options *options,
                                   cupola_array **row_starts, cupola_array **columns,
                                   cupola_array **values) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *starts = matrix->starts;
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &starts));
    cupola_array *made[] = {cpl_step_empty(&steps, CUPOLA_INT64, 1, starts->shape),
                            cpl_step_empty(&steps, matrix->index_dtype, 1, &matrix->count),
                            cpl_step_empty(&steps, matrix->dtype, 1, &matrix->count)};
    if (cpl_step_assign(&steps, made[0], starts) && matrix->count > 0)
        matrix->layout->unpack(&steps, matrix, &(cpl_entries){starts, NULL, made[1], made[2]});
    if (steps.status == CUPOLA_OK) {
        *row_starts = cupola_array_retain(made[0]);
        *columns = cupola_array_retain(made[1]);
        *values = cupola_array_retain(made[2]);
    }
    return cpl_steps_end(&steps);
}

static const cupola_array *row_of(cpl_steps *steps, const cupola_array *array, int64_t row) {
    return cpl_step_view(steps, array, row * array->strides[0], 1, &array->shape[1],
                         &array->strides[1]);
}

static const cupola_array *multiply_columns(cpl_steps *steps, const cupola_sparse *matrix,
                                            const cupola_array *x, cupola_dtype dtype) {
    const int64_t shape[] = {x->shape[1], matrix->shape[0]};
    const cupola_array *ys = cpl_step_empty(steps, dtype, 2, shape), *workspace = NULL;
    const cupola_array *xs = cpl_step_contiguous(steps, cpl_step_move_axis(steps, x, 0, 1), dtype);
    for (int64_t k = 0; k < shape[0] && steps->status == CUPOLA_OK; k++) {
        const cpl_product product = {matrix, row_of(steps, xs, k), row_of(steps, ys, k), NULL,
                                     &workspace};
        if (steps->status == CUPOLA_OK)
            matrix->layout->multiply(steps, &product);
    }
    return cpl_step_move_axis(steps, ys, 0, 1);
}

static const cupola_array *multiply(cpl_steps *steps, const cupola_sparse *matrix,
                                    const cupola_array *x) {
    if (cpl_kind(x->dtype) > CUPOLA_KIND_FLOAT)
        return cpl_steps_fail(steps, CUPOLA_ERROR_TYPE,
                              "a sparse matrix multiplies real numbers, not %s; multiply the parts "
                              "one by one",
                              cupola_dtype_name(x->dtype));
    if (x->ndim < 1 || x->ndim > 2 || x->shape[0] != matrix->shape[1])
        return cpl_steps_fail(
            steps, CUPOLA_ERROR_VALUE, "a matrix of shape %s cannot multiply an array of shape %s",
            cpl_shape_format(2, matrix->shape).text, cpl_shape_format(x->ndim, x->shape).text);
    cupola_dtype dtype = cupola_dtype_promote(matrix->dtype, x->dtype);
    if (x->ndim == 2 && matrix->count > 0)
        return multiply_columns(steps, matrix, x, dtype);

    const int64_t shape[] = {matrix->shape[0], x->shape[x->ndim - 1]};
    cupola_array *y = cpl_step_target(steps, dtype, x->ndim, shape, NULL);
    const cupola_array *workspace = NULL;
    if (matrix->count == 0)
        cpl_step_fill(steps, y, cupola_scalar_int(0));
    else if ((x = cpl_step_contiguous(steps, x, dtype)))
        matrix->layout->multiply(steps, &(cpl_product){matrix, x, y, NULL, &workspace});
    return y;
}

cupola_status cupola_sparse_multiply(const cupola_sparse *matrix, const cupola_array *x,
                                     const cupola_array_options *options, cupola_array **result) {
    CPL_TRY(check_not_null(matrix));
    const cupola_array *inputs[] = {matrix->starts, x};
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 2, inputs));
    return cpl_steps_finish(&steps, multiply(&steps, matrix, x), result);
}
