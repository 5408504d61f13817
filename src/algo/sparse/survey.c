/* One look at all entries, for the choice of a layout and for the solver's checks. */
#include "algo/sparse/matrix.h"

#include <cupola/transfer.h>

/* As Findings in kernels/algo/sparse/survey.cuh. */
typedef struct findings {
    int64_t longest_row, slice_steps, reach, not_finite, asymmetric, not_hermitian, weak_diagonal,
        zero_diagonal;
} findings;

static const cpl_sparse_entry no_entry = {.row = -1};

static cpl_sparse_entry describe(cpl_pipeline *pipeline, const cpl_variant *variant,
                                 const cpl_entry_addresses *entries, int64_t from_end) {
    cpl_sparse_entry entry = no_entry;
    if (!from_end)
        return entry;
    const cupola_array *words = cpl_pipeline_findings(pipeline, sizeof entry / sizeof(int64_t));
    const struct {
        cpl_entry_addresses entries;
        int64_t place;
        uint64_t entry;
    } parameters = {*entries, entries->count - from_end, cpl_pipeline_address(pipeline, words)};
    cpl_pipeline_launch_each(pipeline, variant, "cupola_sparse_describe_entry", 1, &parameters,
                             sizeof parameters);
    cpl_pipeline_read(pipeline, words, (int64_t *)&entry);
    return entry;
}

static cpl_sparse_entry describe_diagonal(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                          int64_t from_end) {
    if (!from_end)
        return no_entry;
    int64_t row = matrix->shape[0] - from_end;
    const cupola_array *one = cpl_pipeline_slice(pipeline, matrix->diagonal, 0, row, 1);
    double element[2];
    if (!CPL_PIPELINE_OK(pipeline,
                         cupola_array_download(one, element, NULL, pipeline->plain.stream)))
        return no_entry;
    const cupola_scalar value = cupola_scalar_load(matrix->dtype, element);
    return (cpl_sparse_entry){
        row, row, {value.value.parts[0], cpl_is_complex(matrix->dtype) ? value.value.parts[1] : 0}};
}

cpl_entry_addresses cpl_pipeline_entry_addresses(cpl_pipeline *pipeline,
                                                 const cupola_sparse *matrix,
                                                 const cpl_entries *entries) {
    return (cpl_entry_addresses){cpl_pipeline_address(pipeline, entries->starts),
                                 cpl_pipeline_address(pipeline, entries->rows),
                                 cpl_pipeline_address(pipeline, entries->columns),
                                 cpl_pipeline_address(pipeline, entries->values),
                                 matrix->count,
                                 matrix->shape[0],
                                 matrix->shape[1]};
}

bool cpl_pipeline_survey(cpl_pipeline *pipeline, cupola_sparse *matrix,
                         const cpl_entries *entries) {
    const cpl_variant variant = {"sparse/survey.cuh",
                                 {{"T", matrix->dtype}, {"Index", matrix->index_dtype}}};
    int64_t length = cpl_min(matrix->shape[0], matrix->shape[1]);
    matrix->diagonal = cupola_array_retain(cpl_pipeline_empty(pipeline, matrix->dtype, 1, &length));
    findings found;
    const cupola_array *words = cpl_pipeline_findings(pipeline, sizeof found / sizeof(int64_t));
    const cpl_entry_addresses addresses = cpl_pipeline_entry_addresses(pipeline, matrix, entries);
    const struct {
        cpl_entry_addresses entries;
        uint64_t diagonal, findings;
    } by_row = {addresses, cpl_pipeline_address(pipeline, matrix->diagonal),
                cpl_pipeline_address(pipeline, words)};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_survey_rows", matrix->shape[0],
                                 &by_row, sizeof by_row);
    const struct {
        cpl_entry_addresses entries;
        uint64_t findings;
    } by_entry = {addresses, by_row.findings};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_survey_entries", matrix->count,
                                 &by_entry, sizeof by_entry);
    if (!cpl_pipeline_read(pipeline, words, (int64_t *)&found))
        return false;
    matrix->survey = (cpl_survey){found.longest_row,
                                  found.slice_steps,
                                  found.reach,
                                  describe(pipeline, &variant, &addresses, found.not_finite),
                                  describe(pipeline, &variant, &addresses, found.asymmetric),
                                  describe(pipeline, &variant, &addresses, found.not_hermitian),
                                  describe_diagonal(pipeline, matrix, found.weak_diagonal),
                                  describe_diagonal(pipeline, matrix, found.zero_diagonal)};
    if (!cpl_is_complex(matrix->dtype))
        matrix->survey.not_hermitian = matrix->survey.asymmetric;
    return pipeline->status == CUPOLA_OK;
}
