/* The operations that make a sparse matrix from others. Each unpacks the entries, works on them as
 * vectors, and packs the result afresh, since another layout may suit it. */
#include "algo/sparse/matrix.h"

#include "runtime/stream/stream.h"

#include <cupola/indexing.h>

/* `starts` is room for the inputs. With one matrix, give it twice. */
static cupola_status begin(cpl_pipeline *pipeline, const cupola_array *starts[2],
                           const cupola_sparse *a, const cupola_sparse *b,
                           const cupola_array_options *options) {
    CPL_TRY(cpl_sparse_check_not_null(a));
    CPL_TRY(cpl_sparse_check_not_null(b));
    starts[0] = a->starts;
    starts[1] = b->starts;
    CPL_TRY(cpl_pipeline_begin(pipeline, options, 2, starts));
    pipeline->status =
        cpl_stream_forbid_capture(pipeline->operation.stream, "make a sparse matrix");
    return CUPOLA_OK;
}

static cupola_status finish(cpl_pipeline *pipeline, const int64_t *shape, cpl_entries entries,
                            cupola_sparse **result) {
    cpl_pipeline_make_sparse(pipeline, shape, entries, result);
    return cpl_pipeline_end(pipeline);
}

/* The old values are let go, so that the new ones can take over their memory. */
static void replace_values(cpl_pipeline *pipeline, cpl_entries *entries,
                           const cupola_array *values) {
    if (values != entries->values)
        cpl_pipeline_drop(pipeline, entries->values);
    entries->values = values;
}

static void apply(cpl_pipeline *pipeline, cupola_op op, cpl_entries *entries) {
    replace_values(pipeline, entries, cpl_pipeline_unary(pipeline, op, entries->values));
}

static cpl_entries unpack_with_rows(cpl_pipeline *pipeline, const cupola_sparse *matrix) {
    cpl_entries entries = cpl_pipeline_unpack(pipeline, matrix);
    if (pipeline->status == CUPOLA_OK)
        entries.rows = cpl_pipeline_expand_rows(pipeline, matrix, &entries);
    return entries;
}

cupola_status cupola_sparse_scale(const cupola_sparse *matrix, cupola_scalar factor,
                                  const cupola_array_options *options, cupola_sparse **result) {
    cpl_pipeline pipeline;
    const cupola_array *starts[2];
    CPL_TRY(begin(&pipeline, starts, matrix, matrix, options));
    cpl_entries entries = cpl_pipeline_unpack(&pipeline, matrix);
    replace_values(&pipeline, &entries,
                   cpl_pipeline_with_scalar(&pipeline, CUPOLA_OP_MULTIPLY, entries.values, factor));
    return finish(&pipeline, matrix->shape, entries, result);
}

cupola_status cupola_sparse_conjugate(const cupola_sparse *matrix,
                                      const cupola_array_options *options, cupola_sparse **result) {
    cpl_pipeline pipeline;
    const cupola_array *starts[2];
    CPL_TRY(begin(&pipeline, starts, matrix, matrix, options));
    cpl_entries entries = cpl_pipeline_unpack(&pipeline, matrix);
    apply(&pipeline, CUPOLA_OP_CONJ, &entries);
    return finish(&pipeline, matrix->shape, entries, result);
}

cupola_status cupola_sparse_transpose(const cupola_sparse *matrix, bool conjugate,
                                      const cupola_array_options *options, cupola_sparse **result) {
    cpl_pipeline pipeline;
    const cupola_array *starts[2];
    CPL_TRY(begin(&pipeline, starts, matrix, matrix, options));
    const cpl_entries own = unpack_with_rows(&pipeline, matrix);
    cpl_entries entries = {.rows = own.columns, .columns = own.rows, .values = own.values};
    /* The new columns ascend already, so one stable sort orders both. */
    cpl_pipeline_sort_entries(&pipeline, &entries, entries.rows);
    if (conjugate)
        apply(&pipeline, CUPOLA_OP_CONJ, &entries);
    return finish(&pipeline, (int64_t[]){matrix->shape[1], matrix->shape[0]}, entries, result);
}

/* The entries of a + b or a - b, with a zero for each place that both have. */
static cpl_entries merge(cpl_pipeline *pipeline, const cupola_sparse *const matrices[2],
                         bool subtracts) {
    cupola_dtype dtype = cupola_dtype_promote(matrices[0]->dtype, matrices[1]->dtype);
    cupola_dtype index_dtype = matrices[0]->index_dtype;
    struct {
        cpl_entry_addresses terms[2];
        uint64_t rows, columns, values;
    } parameters;
    cpl_entries terms[2];
    for (int i = 0; i < 2; i++) {
        terms[i] = unpack_with_rows(pipeline, matrices[i]);
        replace_values(pipeline, &terms[i], cpl_pipeline_cast(pipeline, terms[i].values, dtype));
        if (subtracts && i == 1)
            apply(pipeline, CUPOLA_OP_NEGATIVE, &terms[i]);
        parameters.terms[i] = cpl_pipeline_entry_addresses(pipeline, matrices[i], &terms[i]);
    }
    int64_t count = matrices[0]->count + matrices[1]->count;
    cpl_entries sum = {.rows = cpl_pipeline_empty(pipeline, index_dtype, 1, &count)};
    sum.columns = cpl_pipeline_empty(pipeline, index_dtype, 1, &count);
    sum.values = cpl_pipeline_empty(pipeline, dtype, 1, &count);
    parameters.rows = cpl_pipeline_address(pipeline, sum.rows);
    parameters.columns = cpl_pipeline_address(pipeline, sum.columns);
    parameters.values = cpl_pipeline_address(pipeline, sum.values);
    const cpl_variant variant = {"sparse/merge.cuh", {{"T", dtype}, {"Index", index_dtype}}};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_merge", count, &parameters,
                             sizeof parameters);
    for (int i = 0; i < 2; i++) {
        cpl_pipeline_drop(pipeline, terms[i].rows);
        cpl_pipeline_drop(pipeline, terms[i].columns);
        cpl_pipeline_drop(pipeline, terms[i].values);
    }
    return sum;
}

static cupola_status combine(const cupola_sparse *a, const cupola_sparse *b, bool subtracts,
                             const cupola_array_options *options, cupola_sparse **result) {
    cpl_pipeline pipeline;
    const cupola_array *starts[2];
    CPL_TRY(begin(&pipeline, starts, a, b, options));
    if (!cpl_shapes_equal(2, a->shape, 2, b->shape))
        cpl_pipeline_fail(
            &pipeline, CUPOLA_ERROR_VALUE,
            "sparse matrices of shapes %s and %s cannot be %s; the shapes must be equal",
            cpl_shape_format(2, a->shape).text, cpl_shape_format(2, b->shape).text,
            subtracts ? "subtracted" : "added");
    cpl_entries entries = merge(&pipeline, (const cupola_sparse *[]){a, b}, subtracts);
    const cupola_array *places = CPL_PIPELINE_CALL(&pipeline, cupola_array_nonzero, entries.values);
    cpl_pipeline_pick_entries(&pipeline, &entries, cpl_pipeline_flatten(&pipeline, places));
    return finish(&pipeline, a->shape, entries, result);
}

cupola_status cupola_sparse_add(const cupola_sparse *a, const cupola_sparse *b,
                                const cupola_array_options *options, cupola_sparse **result) {
    return combine(a, b, false, options, result);
}

cupola_status cupola_sparse_subtract(const cupola_sparse *a, const cupola_sparse *b,
                                     const cupola_array_options *options, cupola_sparse **result) {
    return combine(a, b, true, options, result);
}
