/* From the arrays that a user gives to checked, sorted entries with no place twice. */
#include "algo/sparse/matrix.h"

#include <cupola/indexing.h>
#include <cupola/sort.h>

#include <inttypes.h>

/* Each is the distance of the first such entry from the end, or 0. */
typedef struct disorder {
    int64_t outside, early, repeated;
} disorder;

static cpl_variant variant_for(const cupola_sparse *matrix, cupola_dtype index_dtype) {
    return (cpl_variant){"sparse/entries.cuh", {{"T", matrix->dtype}, {"Index", index_dtype}}};
}

static int64_t read_index(cpl_pipeline *pipeline, const cupola_array *indices, int64_t place) {
    int64_t index = 0;
    const cupola_array *one = cpl_pipeline_slice(pipeline, indices, 0, place, 1);
    cpl_pipeline_read(pipeline, cpl_pipeline_cast(pipeline, one, CUPOLA_INT64), &index);
    return index;
}

static bool check_starts(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                         const cupola_array *starts, int64_t count) {
    int64_t rows = matrix->shape[0], falling = 0;
    const cpl_variant variant = variant_for(matrix, matrix->index_dtype);
    const cupola_array *finding = cpl_pipeline_findings(pipeline, 1);
    const uint64_t parameters[] = {cpl_pipeline_address(pipeline, starts), (uint64_t)rows,
                                   cpl_pipeline_address(pipeline, finding)};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_check_starts", rows, parameters,
                                 sizeof parameters);
    int64_t first = read_index(pipeline, starts, 0), last = read_index(pipeline, starts, rows);
    if (!cpl_pipeline_read(pipeline, finding, &falling))
        return false;
    if (first != 0 || last != count)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "the row starts must run from 0 to the number of entries, %" PRId64
                          ", but run from %" PRId64 " to %" PRId64,
                          count, first, last);
    else if (falling)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "row %" PRId64 " ends before it starts; the row starts must never fall",
                          rows - falling);
    return pipeline->status == CUPOLA_OK;
}

const cupola_array *cpl_pipeline_expand_rows(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                             const cpl_entries *entries) {
    const cupola_array *columns = entries->columns;
    const cupola_array *rows = cpl_pipeline_empty(pipeline, columns->dtype, 1, &columns->size);
    const cpl_variant variant = variant_for(matrix, columns->dtype);
    const uint64_t parameters[] = {cpl_pipeline_address(pipeline, entries->starts),
                                   (uint64_t)matrix->shape[0], cpl_pipeline_address(pipeline, rows),
                                   (uint64_t)columns->size};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_expand_rows", columns->size,
                             parameters, sizeof parameters);
    return rows;
}

static bool check_entries(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                          const cpl_entries *entries, disorder *found) {
    const cupola_array *findings = cpl_pipeline_findings(pipeline, sizeof *found / sizeof(int64_t));
    if (!findings)
        return false;
    int64_t count = entries->columns->size;
    const cpl_variant variant = variant_for(matrix, entries->columns->dtype);
    const uint64_t parameters[] = {cpl_pipeline_address(pipeline, entries->rows),
                                   cpl_pipeline_address(pipeline, entries->columns),
                                   (uint64_t)count,
                                   (uint64_t)matrix->shape[0],
                                   (uint64_t)matrix->shape[1],
                                   cpl_pipeline_address(pipeline, findings)};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_check_entries", count,
                                 parameters, sizeof parameters);
    if (!cpl_pipeline_read(pipeline, findings, (int64_t *)found) || !found->outside)
        return pipeline->status == CUPOLA_OK;
    int64_t place = count - found->outside;
    int64_t row = read_index(pipeline, entries->rows, place);
    int64_t column = read_index(pipeline, entries->columns, place);
    return CPL_PIPELINE_OK(pipeline,
                           cpl_fail(CUPOLA_ERROR_INDEX,
                                    "an index is out of range: entry %" PRId64 " is at row "
                                    "%" PRId64 ", column %" PRId64 " of a matrix of shape %s; "
                                    "indices count from 0",
                                    place, row, column, cpl_shape_format(2, matrix->shape).text));
}

/* Gives `array[places]`, and lets `array` go. */
static const cupola_array *pick(cpl_pipeline *pipeline, const cupola_array *array,
                                const cupola_array *places) {
    const cupola_array *picked =
        CPL_PIPELINE_CALL(pipeline, cupola_array_take, array, places, CUPOLA_BOUNDS_CLIP);
    cpl_pipeline_drop(pipeline, array);
    return picked;
}

void cpl_pipeline_pick_entries(cpl_pipeline *pipeline, cpl_entries *entries,
                               const cupola_array *places) {
    entries->rows = pick(pipeline, entries->rows, places);
    entries->columns = pick(pipeline, entries->columns, places);
    entries->values = pick(pipeline, entries->values, places);
}

void cpl_pipeline_sort_entries(cpl_pipeline *pipeline, cpl_entries *entries,
                               const cupola_array *key) {
    const cupola_array *order = CPL_PIPELINE_CALL(pipeline, cupola_array_argsort, key, 0, false);
    cpl_pipeline_pick_entries(pipeline, entries, order);
    cpl_pipeline_drop(pipeline, order);
}

static void add_repeats(cpl_pipeline *pipeline, const cupola_sparse *matrix, cpl_entries *entries) {
    int64_t count = entries->values->size;
    const cpl_variant variant = variant_for(matrix, matrix->index_dtype);
    const cupola_array *is_first = cpl_pipeline_empty(pipeline, CUPOLA_BOOL, 1, &count);
    const uint64_t marking[] = {cpl_pipeline_address(pipeline, entries->rows),
                                cpl_pipeline_address(pipeline, entries->columns),
                                cpl_pipeline_address(pipeline, is_first), (uint64_t)count};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_mark_firsts", count, marking,
                             sizeof marking);
    const cupola_array *firsts = CPL_PIPELINE_CALL(pipeline, cupola_array_nonzero, is_first);
    firsts = cpl_pipeline_flatten(pipeline, firsts);
    if (!firsts)
        return;
    const cupola_array *sums = cpl_pipeline_empty(pipeline, matrix->dtype, 1, &firsts->size);
    const uint64_t adding[] = {cpl_pipeline_address(pipeline, entries->values), (uint64_t)count,
                               cpl_pipeline_address(pipeline, firsts),
                               cpl_pipeline_address(pipeline, sums), (uint64_t)firsts->size};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_add_repeats", firsts->size, adding,
                             sizeof adding);
    cpl_pipeline_drop(pipeline, entries->values);
    *entries = (cpl_entries){.rows = pick(pipeline, entries->rows, firsts),
                             .columns = pick(pipeline, entries->columns, firsts),
                             .values = sums};
}

static const cupola_array *find_starts(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                       const cupola_array *rows) {
    const cupola_array *numbers =
        CPL_PIPELINE_CALL(pipeline, cupola_array_sequence, matrix->index_dtype,
                          cupola_scalar_int(0), cupola_scalar_int(1), matrix->shape[0] + 1);
    return CPL_PIPELINE_CALL(pipeline, cupola_array_searchsorted, rows, numbers, false, NULL);
}

/* Indices are checked in a dtype that holds them all, and only then narrowed. */
static cupola_dtype checking_dtype(const cupola_sparse *matrix, const cpl_entries *given) {
    cupola_dtype dtype = cupola_dtype_promote(matrix->index_dtype, given->columns->dtype);
    if (given->rows)
        dtype = cupola_dtype_promote(dtype, given->rows->dtype);
    return dtype == CUPOLA_INT32 ? CUPOLA_INT32 : CUPOLA_INT64;
}

bool cpl_pipeline_order_entries(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                cpl_entries *entries) {
    cupola_dtype wide = checking_dtype(matrix, entries);
    int64_t count = entries->values->size;
    entries->columns = cpl_pipeline_contiguous(pipeline, entries->columns, wide);
    entries->values = cpl_pipeline_contiguous(pipeline, entries->values, matrix->dtype);
    if (entries->starts) {
        cupola_array *own = cpl_pipeline_empty(pipeline, CUPOLA_INT64, 1, entries->starts->shape);
        if (!cpl_pipeline_assign(pipeline, own, entries->starts) ||
            !check_starts(pipeline, matrix, own, count))
            return false;
        entries->starts = own;
        entries->rows = cpl_pipeline_expand_rows(pipeline, matrix, entries);
    } else {
        entries->rows = cpl_pipeline_contiguous(pipeline, entries->rows, wide);
    }
    disorder found;
    if (!check_entries(pipeline, matrix, entries, &found))
        return false;
    entries->rows = cpl_pipeline_cast(pipeline, entries->rows, matrix->index_dtype);
    entries->columns = cpl_pipeline_cast(pipeline, entries->columns, matrix->index_dtype);
    if (found.early) {
        cpl_pipeline_sort_entries(pipeline, entries, entries->columns);
        cpl_pipeline_sort_entries(pipeline, entries, entries->rows);
        if (!check_entries(pipeline, matrix, entries, &found))
            return false;
    }
    if (found.repeated && pipeline->status == CUPOLA_OK)
        add_repeats(pipeline, matrix, entries);
    if (!entries->starts)
        entries->starts = find_starts(pipeline, matrix, entries->rows);
    return pipeline->status == CUPOLA_OK;
}
