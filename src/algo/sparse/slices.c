/* The layout of kernels/algo/sparse/slices.cuh. The guide holds the lengths of the rows. */
#include "algo/sparse/matrix.h"

enum {
    /* Rows up to this length never keep a warp for long, however uneven or few they are. */
    SHORT_ROW = 32,
    /* With longer ones, a thread a row must be enough to fill the device. */
    MIN_LONG_ROWS = 1 << 15,
    /* Loads that a thread has in flight. The widest numbers would need too many registers. */
    BATCH = 8,
    COMPLEX128_BATCH = 4,
};

/* As Slices. */
typedef struct slices {
    uint64_t starts, lengths, offsets, values;
} slices;

static slices slices_of(cpl_pipeline *pipeline, const cupola_sparse *matrix) {
    return (slices){cpl_pipeline_address(pipeline, matrix->starts),
                    cpl_pipeline_address(pipeline, matrix->guide),
                    cpl_pipeline_address(pipeline, matrix->indices),
                    cpl_pipeline_address(pipeline, matrix->values)};
}

static cupola_dtype offset_dtype(const cupola_sparse *matrix) {
    return matrix->survey.reach <= INT16_MAX ? CUPOLA_INT16 : CUPOLA_INT32;
}

static void transfer(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                     const cpl_entries *entries, bool unpacks) {
    const cpl_variant variant = {"sparse/slices_pack.cuh",
                                 {{"T", matrix->dtype}, {"Offset", offset_dtype(matrix)}}};
    const struct {
        slices slices;
        uint64_t columns, values;
        int64_t rows, unpacks;
    } parameters = {slices_of(pipeline, matrix), cpl_pipeline_address(pipeline, entries->columns),
                    cpl_pipeline_address(pipeline, entries->values), matrix->shape[0], unpacks};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_pack_slices", matrix->shape[0],
                             &parameters, sizeof parameters);
}

static void unpack(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                   const cpl_entries *entries) {
    transfer(pipeline, matrix, entries, true);
}

static void multiply(cpl_pipeline *pipeline, const cpl_product *product) {
    const cupola_sparse *matrix = product->matrix;
    int batch = product->x->dtype == CUPOLA_COMPLEX128 ? COMPLEX128_BATCH : BATCH;
    const cpl_variant variant = {
        "sparse/slices_product.cuh",
        {{"T", matrix->dtype}, {"Offset", offset_dtype(matrix)}, {"batch", batch}}};
    struct {
        cpl_row_operands operands;
        slices slices;
    } parameters = {.slices = slices_of(pipeline, matrix)};
    cpl_pipeline_multiply_rows(pipeline, product, variant, "cupola_sparse_multiply_slices", 1,
                               &parameters, sizeof parameters);
}

static const cpl_sparse_layout layout = {"slices", true, unpack, multiply};

static bool suits(const cupola_sparse *matrix) {
    const cpl_survey *survey = &matrix->survey;
    if (matrix->index_dtype != CUPOLA_INT32)
        return false;
    bool keeps_half_the_lanes_busy = 16 * survey->slice_steps <= matrix->count;
    return survey->longest_row <= SHORT_ROW ||
           (survey->longest_row <= UINT8_MAX && matrix->shape[0] >= MIN_LONG_ROWS &&
            keeps_half_the_lanes_busy);
}

void cpl_pipeline_pack_slices(cpl_pipeline *pipeline, cupola_sparse *matrix,
                              const cpl_entries *entries) {
    if (!suits(matrix))
        return;
    matrix->layout = &layout;
    matrix->guide =
        cupola_array_retain(cpl_pipeline_empty(pipeline, CUPOLA_UINT8, 1, matrix->shape));
    matrix->indices =
        cupola_array_retain(cpl_pipeline_empty(pipeline, offset_dtype(matrix), 1, &matrix->count));
    matrix->values =
        cupola_array_retain(cpl_pipeline_empty(pipeline, matrix->dtype, 1, &matrix->count));
    transfer(pipeline, matrix, entries, false);
}
