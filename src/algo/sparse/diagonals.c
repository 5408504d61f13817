/* The layouts of kernels/algo/sparse/diagonals.cuh. The guide holds the masks, and a stencil has no
 * values. */
#include "algo/sparse/matrix.h"

#include <cupola/indexing.h>
#include <cupola/transfer.h>

/* A smaller matrix gains too little for a kernel of its own. */
enum { MIN_ROWS = 64 };

/* As Packing in diagonals_pack.cuh. */
typedef struct packing {
    uint64_t starts, columns, values, masks, packed;
    int64_t rows, pitch;
    cpl_diagonals diagonals;
} packing;

static int64_t pitch_of(const cupola_sparse *matrix) {
    return 32 * cpl_ceil_divide(matrix->shape[0], 32);
}

static cupola_dtype mask_dtype(const cupola_sparse *matrix) {
    return matrix->diagonals.count <= 8 ? CUPOLA_UINT8 : CUPOLA_UINT32;
}

static cpl_variant packing_variant(const cupola_sparse *matrix) {
    return (cpl_variant){"sparse/diagonals_pack.cuh",
                         {{"T", matrix->dtype}, {"Mask", mask_dtype(matrix)}}};
}

static packing packing_of(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                          const cpl_entries *entries) {
    return (packing){cpl_pipeline_address(pipeline, matrix->starts),
                     cpl_pipeline_address(pipeline, entries->columns),
                     cpl_pipeline_address(pipeline, entries->values),
                     cpl_pipeline_address(pipeline, matrix->guide),
                     cpl_pipeline_address(pipeline, matrix->values),
                     matrix->shape[0],
                     pitch_of(matrix),
                     matrix->diagonals};
}

static void unpack(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                   const cpl_entries *entries) {
    const cpl_variant variant = packing_variant(matrix);
    const packing job = packing_of(pipeline, matrix, entries);
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_unpack_diagonals", job.rows, &job,
                             sizeof job);
}

static void multiply(cpl_pipeline *pipeline, const cpl_product *product) {
    const cupola_sparse *matrix = product->matrix;
    const cpl_variant variant = {"sparse/diagonals_product.cuh",
                                 {{"T", matrix->dtype},
                                  {"Mask", mask_dtype(matrix)},
                                  {"diagonal_count", matrix->diagonals.count},
                                  {"is_stencil", !matrix->values}}};
    struct {
        cpl_row_operands operands;
        uint64_t masks, packed;
        int64_t pitch;
        cpl_diagonals diagonals;
    } parameters = {.masks = cpl_pipeline_address(pipeline, matrix->guide),
                    .packed = cpl_pipeline_address(pipeline, matrix->values),
                    .pitch = pitch_of(matrix),
                    .diagonals = matrix->diagonals};
    int64_t row_loads = matrix->diagonals.count * (matrix->values ? 2 : 1);
    int64_t thread_rows = row_loads <= 8 ? 2 : 1;
    cpl_pipeline_multiply_rows(pipeline, product, variant, "cupola_sparse_multiply_diagonals",
                               thread_rows, &parameters, sizeof parameters);
}

static const cpl_sparse_layout stencil_layout = {"stencil", true, unpack, multiply};
static const cpl_sparse_layout diagonals_layout = {"diagonals", true, unpack, multiply};

/* Whether so many diagonals would be at least two thirds full. */
static bool are_few_enough(const cupola_sparse *matrix, int64_t diagonals) {
    return diagonals <= CPL_MAX_DIAGONALS && 2 * diagonals * matrix->shape[0] <= 3 * matrix->count;
}

static bool find_diagonals(cpl_pipeline *pipeline, cupola_sparse *matrix,
                           const cpl_entries *entries) {
    int64_t reach = matrix->survey.reach, width = 2 * reach + 1;
    const cupola_array *used = cpl_pipeline_empty(pipeline, CUPOLA_UINT32, 1, &width);
    const cupola_array *samples =
        cpl_pipeline_empty(pipeline, cpl_wide_dtype(matrix->dtype), 1, &width);
    cpl_pipeline_clear(pipeline, used);
    const cpl_variant variant = packing_variant(matrix);
    const uint64_t parameters[] = {cpl_pipeline_address(pipeline, entries->rows),
                                   cpl_pipeline_address(pipeline, entries->columns),
                                   cpl_pipeline_address(pipeline, entries->values),
                                   (uint64_t)matrix->count,
                                   (uint64_t)reach,
                                   cpl_pipeline_address(pipeline, used),
                                   cpl_pipeline_address(pipeline, samples)};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_find_diagonals", matrix->count,
                                 parameters, sizeof parameters);
    const cupola_array *places = CPL_PIPELINE_CALL(pipeline, cupola_array_nonzero, used);
    if (!places || !are_few_enough(matrix, places->size))
        return false;

    cpl_diagonals *diagonals = &matrix->diagonals;
    int64_t found[CPL_MAX_DIAGONALS];
    samples = CPL_PIPELINE_CALL(pipeline, cupola_array_take, samples, places, CUPOLA_BOUNDS_CLIP);
    if (!cpl_pipeline_read(pipeline, places, found) ||
        !CPL_PIPELINE_OK(pipeline, cupola_array_download(samples, diagonals->samples, NULL,
                                                         pipeline->plain.stream)))
        return false;
    diagonals->count = places->size;
    for (int d = 0; d < diagonals->count; d++)
        diagonals->offsets[d] = (int32_t)(found[d] - reach);
    return true;
}

/* Fills the masks, and the values if the matrix has room for them. True if it needs that room. */
static bool pack(cpl_pipeline *pipeline, const cupola_sparse *matrix, const cpl_entries *entries) {
    const cpl_variant variant = packing_variant(matrix);
    const cupola_array *finding = cpl_pipeline_findings(pipeline, 1);
    const struct {
        packing job;
        uint64_t varies;
    } parameters = {packing_of(pipeline, matrix, entries), cpl_pipeline_address(pipeline, finding)};
    cpl_pipeline_launch_resident(pipeline, &variant, "cupola_sparse_pack_diagonals",
                                 matrix->shape[0], &parameters, sizeof parameters);
    int64_t varies = 0;
    return cpl_pipeline_read(pipeline, finding, &varies) && varies;
}

void cpl_pipeline_pack_diagonals(cpl_pipeline *pipeline, cupola_sparse *matrix,
                                 const cpl_entries *entries) {
    if (matrix->index_dtype != CUPOLA_INT32 || matrix->shape[0] < MIN_ROWS || matrix->count == 0 ||
        matrix->survey.reach > matrix->count ||
        !are_few_enough(matrix, matrix->survey.longest_row) ||
        !find_diagonals(pipeline, matrix, entries))
        return;
    matrix->guide =
        cupola_array_retain(cpl_pipeline_empty(pipeline, mask_dtype(matrix), 1, matrix->shape));
    matrix->layout = &stencil_layout;
    if (!pack(pipeline, matrix, entries))
        return;
    const int64_t shape[] = {matrix->diagonals.count, pitch_of(matrix)};
    matrix->values = cupola_array_retain(cpl_pipeline_empty(pipeline, matrix->dtype, 2, shape));
    matrix->layout = &diagonals_layout;
    pack(pipeline, matrix, entries);
}
