/* One look at all entries, for the choice of a layout and for the solver's checks. */
#include "algo/sparse/matrix.h"

#include <cupola/transfer.h>

/* These two are as in kernels/algo/sparse/survey.cuh. */
typedef struct findings {
    int64_t longest_row, slice_steps, reach, not_finite, asymmetric, weak_diagonal;
} findings;

typedef struct entry_addresses {
    uint64_t starts, rows, columns, values;
    int64_t count, row_count, column_count;
} entry_addresses;

static const cpl_sparse_entry no_entry = {.row = -1};

static cpl_sparse_entry describe(cpl_steps *steps, const cpl_variant *variant,
                                 const entry_addresses *entries, int64_t from_end) {
    cpl_sparse_entry entry = no_entry;
    if (!from_end)
        return entry;
    const cupola_array *words = cpl_step_findings(steps, sizeof entry / sizeof(int64_t));
    const struct {
        entry_addresses entries;
        int64_t place;
        uint64_t entry;
    } parameters = {*entries, entries->count - from_end, cpl_step_address(steps, words)};
    cpl_step_launch_each(steps, variant, "cupola_sparse_describe_entry", 1, &parameters,
                         sizeof parameters);
    cpl_step_read(steps, words, (int64_t *)&entry);
    return entry;
}

static cpl_sparse_entry describe_diagonal(cpl_steps *steps, const cupola_sparse *matrix,
                                          int64_t from_end) {
    if (!from_end)
        return no_entry;
    int64_t row = matrix->shape[0] - from_end;
    const cupola_array *one = cpl_step_slice(steps, matrix->diagonal, 0, row, 1);
    double element;
    if (!CPL_STEP_OK(steps, cupola_array_download(one, &element, NULL, steps->plain.stream)))
        return no_entry;
    double value = cupola_scalar_load(matrix->dtype, &element).value.parts[0];
    return (cpl_sparse_entry){row, row, value, value};
}

bool cpl_step_survey(cpl_steps *steps, cupola_sparse *matrix, const cpl_entries *entries) {
    const cpl_variant variant = {"sparse/survey.cuh",
                                 {{"T", matrix->dtype}, {"Index", matrix->index_dtype}}};
    int64_t length = cpl_min(matrix->shape[0], matrix->shape[1]);
    matrix->diagonal = cupola_array_retain(cpl_step_empty(steps, matrix->dtype, 1, &length));
    findings found;
    const cupola_array *words = cpl_step_findings(steps, sizeof found / sizeof(int64_t));
    const entry_addresses addresses = {cpl_step_address(steps, entries->starts),
                                       cpl_step_address(steps, entries->rows),
                                       cpl_step_address(steps, entries->columns),
                                       cpl_step_address(steps, entries->values),
                                       matrix->count,
                                       matrix->shape[0],
                                       matrix->shape[1]};
    const struct {
        entry_addresses entries;
        uint64_t diagonal, findings;
    } by_row = {addresses, cpl_step_address(steps, matrix->diagonal),
                cpl_step_address(steps, words)};
    cpl_step_launch_resident(steps, &variant, "cupola_sparse_survey_rows", matrix->shape[0],
                             &by_row, sizeof by_row);
    const struct {
        entry_addresses entries;
        uint64_t findings;
    } by_entry = {addresses, by_row.findings};
    cpl_step_launch_resident(steps, &variant, "cupola_sparse_survey_entries", matrix->count,
                             &by_entry, sizeof by_entry);
    if (!cpl_step_read(steps, words, (int64_t *)&found))
        return false;
    matrix->survey = (cpl_survey){found.longest_row,
                                  found.slice_steps,
                                  found.reach,
                                  describe(steps, &variant, &addresses, found.not_finite),
                                  describe(steps, &variant, &addresses, found.asymmetric),
                                  describe_diagonal(steps, matrix, found.weak_diagonal)};
    return steps->status == CUPOLA_OK;
}
