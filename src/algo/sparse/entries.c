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

static int64_t read_index(cpl_steps *steps, const cupola_array *indices, int64_t place) {
    int64_t index = 0;
    const cupola_array *one = cpl_step_slice(steps, indices, 0, place, 1);
    cpl_step_read(steps, cpl_step_cast(steps, one, CUPOLA_INT64), &index);
    return index;
}

static bool check_starts(cpl_steps *steps, const cupola_sparse *matrix, const cupola_array *starts,
                         int64_t count) {
    int64_t rows = matrix->shape[0], falling = 0;
    const cpl_variant variant = variant_for(matrix, matrix->index_dtype);
    const cupola_array *finding = cpl_step_findings(steps, 1);
    const uint64_t parameters[] = {cpl_step_address(steps, starts), (uint64_t)rows,
                                   cpl_step_address(steps, finding)};
    cpl_step_launch_resident(steps, &variant, "cupola_sparse_check_starts", rows, parameters,
                             sizeof parameters);
    int64_t first = read_index(steps, starts, 0), last = read_index(steps, starts, rows);
    if (!cpl_step_read(steps, finding, &falling))
        return false;
    if (first != 0 || last != count)
        cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                       "the row starts must run from 0 to the number of entries, %" PRId64
                       ", but run from %" PRId64 " to %" PRId64,
                       count, first, last);
    else if (falling)
        cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                       "row %" PRId64 " ends before it starts; the row starts must never fall",
                       rows - falling);
    return steps->status == CUPOLA_OK;
}

static const cupola_array *expand_rows(cpl_steps *steps, const cupola_sparse *matrix,
                                       const cpl_entries *entries) {
    const cupola_array *columns = entries->columns;
    const cupola_array *rows = cpl_step_empty(steps, columns->dtype, 1, &columns->size);
    const cpl_variant variant = variant_for(matrix, columns->dtype);
    const uint64_t parameters[] = {cpl_step_address(steps, entries->starts),
                                   (uint64_t)matrix->shape[0], cpl_step_address(steps, rows),
                                   (uint64_t)columns->size};
    cpl_step_launch_each(steps, &variant, "cupola_sparse_expand_rows", columns->size, parameters,
                         sizeof parameters);
    return rows;
}

static bool check_entries(cpl_steps *steps, const cupola_sparse *matrix, const cpl_entries *entries,
                          disorder *found) {
    const cupola_array *findings = cpl_step_findings(steps, sizeof *found / sizeof(int64_t));
    if (!findings)
        return false;
    int64_t count = entries->columns->size;
    const cpl_variant variant = variant_for(matrix, entries->columns->dtype);
    const uint64_t parameters[] = {cpl_step_address(steps, entries->rows),
                                   cpl_step_address(steps, entries->columns),
                                   (uint64_t)count,
                                   (uint64_t)matrix->shape[0],
                                   (uint64_t)matrix->shape[1],
                                   cpl_step_address(steps, findings)};
    cpl_step_launch_resident(steps, &variant, "cupola_sparse_check_entries", count, parameters,
                             sizeof parameters);
    if (!cpl_step_read(steps, findings, (int64_t *)found) || !found->outside)
        return steps->status == CUPOLA_OK;
    int64_t place = count - found->outside;
    int64_t row = read_index(steps, entries->rows, place);
    int64_t column = read_index(steps, entries->columns, place);
    return CPL_STEP_OK(steps,
                       cpl_fail(CUPOLA_ERROR_INDEX,
                                "an index is out of range: entry %" PRId64 " is at row "
                                "%" PRId64 ", column %" PRId64 " of a matrix of shape %s; "
                                "indices count from 0",
                                place, row, column, cpl_shape_format(2, matrix->shape).text));
}

/* Gives `array[places]`, and lets `array` go. */
static const cupola_array *pick(cpl_steps *steps, const cupola_array *array,
                                const cupola_array *places) {
    const cupola_array *picked =
        CPL_STEP(steps, cupola_array_take, array, places, CUPOLA_BOUNDS_CLIP);
    cpl_steps_drop(steps, array);
    return picked;
}

static void sort_by(cpl_steps *steps, cpl_entries *entries, const cupola_array *key) {
    const cupola_array *order = CPL_STEP(steps, cupola_array_argsort, key, 0, false);
    entries->rows = pick(steps, entries->rows, order);
    entries->columns = pick(steps, entries->columns, order);
    entries->values = pick(steps, entries->values, order);
    cpl_steps_drop(steps, order);
}

static void add_repeats(cpl_steps *steps, const cupola_sparse *matrix, cpl_entries *entries) {
    int64_t count = entries->values->size;
    const cpl_variant variant = variant_for(matrix, matrix->index_dtype);
    const cupola_array *is_first = cpl_step_empty(steps, CUPOLA_BOOL, 1, &count);
    const uint64_t marking[] = {cpl_step_address(steps, entries->rows),
                                cpl_step_address(steps, entries->columns),
                                cpl_step_address(steps, is_first), (uint64_t)count};
    cpl_step_launch_each(steps, &variant, "cupola_sparse_mark_firsts", count, marking,
                         sizeof marking);
    const cupola_array *firsts = CPL_STEP(steps, cupola_array_nonzero, is_first);
    firsts = cpl_step_flatten(steps, firsts);
    if (!firsts)
        return;
    const cupola_array *sums = cpl_step_empty(steps, matrix->dtype, 1, &firsts->size);
    const uint64_t adding[] = {cpl_step_address(steps, entries->values), (uint64_t)count,
                               cpl_step_address(steps, firsts), cpl_step_address(steps, sums),
                               (uint64_t)firsts->size};
    cpl_step_launch_each(steps, &variant, "cupola_sparse_add_repeats", firsts->size, adding,
                         sizeof adding);
    cpl_steps_drop(steps, entries->values);
    *entries = (cpl_entries){.rows = pick(steps, entries->rows, firsts),
                             .columns = pick(steps, entries->columns, firsts),
                             .values = sums};
}

static const cupola_array *find_starts(cpl_steps *steps, const cupola_sparse *matrix,
                                       const cupola_array *rows) {
    const cupola_array *numbers =
        CPL_STEP(steps, cupola_array_sequence, matrix->index_dtype, cupola_scalar_int(0),
                 cupola_scalar_int(1), matrix->shape[0] + 1);
    return CPL_STEP(steps, cupola_array_searchsorted, rows, numbers, false, NULL);
}

/* Indices are checked in a dtype that holds them all, and only then narrowed. */
static cupola_dtype checking_dtype(const cupola_sparse *matrix, const cpl_entries *given) {
    cupola_dtype dtype = cupola_dtype_promote(matrix->index_dtype, given->columns->dtype);
    if (given->rows)
        dtype = cupola_dtype_promote(dtype, given->rows->dtype);
    return dtype == CUPOLA_INT32 ? CUPOLA_INT32 : CUPOLA_INT64;
}

bool cpl_step_order_entries(cpl_steps *steps, const cupola_sparse *matrix, cpl_entries *entries) {
    cupola_dtype wide = checking_dtype(matrix, entries);
    int64_t count = entries->values->size;
    entries->columns = cpl_step_contiguous(steps, entries->columns, wide);
    entries->values = cpl_step_contiguous(steps, entries->values, matrix->dtype);
    if (entries->starts) {
        cupola_array *own = cpl_step_empty(steps, CUPOLA_INT64, 1, entries->starts->shape);
        if (!cpl_step_assign(steps, own, entries->starts) ||
            !check_starts(steps, matrix, own, count))
            return false;
        entries->starts = own;
        entries->rows = expand_rows(steps, matrix, entries);
    } else {
        entries->rows = cpl_step_contiguous(steps, entries->rows, wide);
    }
    disorder found;
    if (!check_entries(steps, matrix, entries, &found))
        return false;
    entries->rows = cpl_step_cast(steps, entries->rows, matrix->index_dtype);
    entries->columns = cpl_step_cast(steps, entries->columns, matrix->index_dtype);
    if (found.early) {
        sort_by(steps, entries, entries->columns);
        sort_by(steps, entries, entries->rows);
        if (!check_entries(steps, matrix, entries, &found))
            return false;
    }
    if (found.repeated && steps->status == CUPOLA_OK)
        add_repeats(steps, matrix, entries);
    if (!entries->starts)
        entries->starts = find_starts(steps, matrix, entries->rows);
    return steps->status == CUPOLA_OK;
}
