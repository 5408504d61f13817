/* Making a sparse matrix, and asking about it. */
#include "algo/sparse/matrix.h"

#include "base/memory.h"
#include "runtime/stream/stream.h"

#include <inttypes.h>

/* Kernels count rows in 32 bits up to the end of their last block. */
enum { MAX_NARROW_EXTENT = INT32_MAX - (1 << 12) };

static cupola_status check_vector(const cupola_array *array, const char *name, bool of_integers) {
    if (array->ndim != 1)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the %s must be a vector, but have the shape %s", name,
                        cpl_shape_format(array->ndim, array->shape).text);
    if (of_integers ? array->size > 0 && !cpl_dtype_is_integer(array->dtype)
                    : !cpl_dtype_is_numeric(array->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "the %s of a sparse matrix must be %s, not %s", name,
                        of_integers ? "integers" : "numbers", cupola_dtype_name(array->dtype));
    return CUPOLA_OK;
}

static cupola_status check_given(const int64_t *shape, const cpl_entries *given) {
    if (!shape || shape[0] < 0 || shape[1] < 0 || shape[0] == INT64_MAX)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a sparse matrix cannot have the shape %s",
                        shape ? cpl_shape_format(2, shape).text : "NULL");
    CPL_TRY(check_vector(given->values, "values", false));
    CPL_TRY(check_vector(given->columns, "column indices", true));
    CPL_TRY(given->starts ? check_vector(given->starts, "row starts", true)
                          : check_vector(given->rows, "row indices", true));
    if (given->starts && given->starts->size - 1 != shape[0])
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "there are %" PRId64 " row starts for %" PRId64 " rows; there must be one "
                        "for each row and one for the end",
                        given->starts->size, shape[0]);
    int64_t count = given->values->size;
    const cupola_array *odd = given->columns->size != count ? given->columns : given->rows;
    if (odd && odd->size != count)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "there are %" PRId64 " values but %" PRId64 " %s indices; each value needs "
                        "one",
                        count, odd->size, odd == given->columns ? "column" : "row");
    return CUPOLA_OK;
}

static cupola_status choose_dtypes(const cpl_pipeline *pipeline, cupola_sparse *matrix,
                                   cupola_dtype given) {
    matrix->dtype = cpl_pipeline_dtype(pipeline, cpl_sparse_dtype_for(given));
    matrix->index_dtype = cpl_max(matrix->shape[0], matrix->shape[1]) <= MAX_NARROW_EXTENT
                              ? CUPOLA_INT32
                              : CUPOLA_INT64;
    if (cpl_sparse_dtype_for(matrix->dtype) != matrix->dtype)
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "a sparse matrix holds float32, float64, complex64 or complex128, not %s",
                        cupola_dtype_name(matrix->dtype));
    if (cpl_is_complex(given) && !cpl_is_complex(matrix->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "a sparse matrix of %s cannot hold complex values; choose a complex dtype, "
                        "or give their real parts",
                        cupola_dtype_name(matrix->dtype));
    return CUPOLA_OK;
}

static bool build(cpl_pipeline *pipeline, cupola_sparse *matrix, cpl_entries entries) {
    cupola_stream *stream = pipeline->operation.stream;
    if (!CPL_PIPELINE_OK(pipeline, cpl_stream_forbid_capture(stream, "make a sparse matrix")) ||
        !CPL_PIPELINE_OK(pipeline, choose_dtypes(pipeline, matrix, entries.values->dtype)) ||
        !cpl_pipeline_order_entries(pipeline, matrix, &entries))
        return false;
    matrix->count = entries.values->size;
    matrix->starts = cupola_array_retain((cupola_array *)entries.starts);
    if (!cpl_pipeline_survey(pipeline, matrix, &entries))
        return false;
    cpl_pipeline_pack_diagonals(pipeline, matrix, &entries);
    if (!matrix->layout)
        cpl_pipeline_pack_slices(pipeline, matrix, &entries);
    if (!matrix->layout)
        cpl_pipeline_pack_tiles(pipeline, matrix, &entries);
    return CPL_PIPELINE_OK(pipeline, cupola_stream_synchronize(stream));
}

void cpl_pipeline_make_sparse(cpl_pipeline *pipeline, const int64_t *shape, cpl_entries entries,
                              cupola_sparse **result) {
    if (pipeline->status != CUPOLA_OK)
        return;
    cupola_sparse *matrix = cpl_malloc(sizeof *matrix);
    if (!matrix) {
        pipeline->status = CUPOLA_ERROR_OUT_OF_MEMORY;
        return;
    }
    *matrix = (cupola_sparse){.references = 1, .shape = {shape[0], shape[1]}};
    if (build(pipeline, matrix, entries))
        *result = matrix;
    else
        cupola_sparse_release(matrix);
}

static cupola_status create(const int64_t *shape, cpl_entries given,
                            const cupola_array_options *options, cupola_sparse **result) {
    const cupola_array *inputs[] = {given.starts ? given.starts : given.rows, given.columns,
                                    given.values};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 3, inputs));
    pipeline.status = check_given(shape, &given);
    cpl_pipeline_make_sparse(&pipeline, shape, given, result);
    return cpl_pipeline_end(&pipeline);
}

cupola_status cupola_sparse_from_csr(const int64_t shape[2], const cupola_array *row_starts,
                                     const cupola_array *columns, const cupola_array *values,
                                     const cupola_array_options *options, cupola_sparse **matrix) {
    return create(shape, (cpl_entries){row_starts, NULL, columns, values}, options, matrix);
}

cupola_status cupola_sparse_from_coo(const int64_t shape[2], const cupola_array *rows,
                                     const cupola_array *columns, const cupola_array *values,
                                     const cupola_array_options *options, cupola_sparse **matrix) {
    return create(shape, (cpl_entries){NULL, rows, columns, values}, options, matrix);
}

cupola_sparse *cupola_sparse_retain(cupola_sparse *matrix) {
    if (matrix)
        cpl_retain(&matrix->references);
    return matrix;
}

#define ARRAYS_OF(matrix) \
    {(matrix)->starts, (matrix)->diagonal, (matrix)->guide, (matrix)->indices, (matrix)->values}

void cupola_sparse_release(cupola_sparse *matrix) {
    if (!matrix || !cpl_release(&matrix->references))
        return;
    cupola_array *arrays[] = ARRAYS_OF(matrix);
    for (size_t i = 0; i < CPL_COUNT(arrays); i++)
        cupola_array_release(arrays[i]);
    free(matrix);
}

int64_t cupola_sparse_bytes(const cupola_sparse *matrix) {
    const cupola_array *arrays[] = ARRAYS_OF(matrix);
    int64_t bytes = 0;
    for (size_t i = 0; i < CPL_COUNT(arrays); i++)
        bytes += arrays[i] ? arrays[i]->size * cpl_itemsize(arrays[i]->dtype) : 0;
    return bytes;
}

const int64_t *cupola_sparse_shape(const cupola_sparse *matrix) {
    return matrix->shape;
}

cupola_dtype cupola_sparse_dtype(const cupola_sparse *matrix) {
    return matrix->dtype;
}

int64_t cupola_sparse_count(const cupola_sparse *matrix) {
    return matrix->count;
}

const char *cupola_sparse_layout(const cupola_sparse *matrix) {
    return matrix->layout->name;
}

bool cupola_sparse_is_symmetric(const cupola_sparse *matrix) {
    return matrix->shape[0] == matrix->shape[1] && matrix->survey.asymmetric.row < 0;
}

bool cupola_sparse_is_hermitian(const cupola_sparse *matrix) {
    return matrix->shape[0] == matrix->shape[1] && matrix->survey.not_hermitian.row < 0;
}
