/* The layout of kernels/algo/sparse/tiles.cuh. The guide holds the heads of the tiles. */
#include "algo/sparse/matrix.h"

#include <cupola/scan.h>

enum { ITEMS = 8, TILE_SLOTS = 32 * ITEMS };

/* As Tiles. */
typedef struct tiles {
    uint64_t heads, columns, values;
    int64_t count;
} tiles;

static tiles tiles_of(cpl_pipeline *pipeline, const cupola_sparse *matrix) {
    return (tiles){cpl_pipeline_address(pipeline, matrix->guide),
                   cpl_pipeline_address(pipeline, matrix->indices),
                   cpl_pipeline_address(pipeline, matrix->values), matrix->guide->shape[0]};
}

static cupola_dtype column_dtype(const cupola_sparse *matrix) {
    return matrix->index_dtype == CUPOLA_INT32 ? CUPOLA_UINT32 : CUPOLA_UINT64;
}

static const cupola_array *find_slot_starts(cpl_pipeline *pipeline, const cupola_sparse *matrix) {
    const cupola_array *starts =
        cpl_pipeline_slice(pipeline, matrix->starts, 0, 0, matrix->shape[0]);
    const cupola_array *ends = cpl_pipeline_slice(pipeline, matrix->starts, 0, 1, matrix->shape[0]);
    const cupola_array *lengths = cpl_pipeline_binary(pipeline, CUPOLA_OP_SUBTRACT, ends, starts);
    lengths = cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_MAXIMUM, lengths, cupola_scalar_int(1));
    return CPL_PIPELINE_CALL(pipeline, cupola_array_accumulate, CUPOLA_REDUCE_SUM, lengths, 0,
                             true);
}

static void transfer(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                     const cpl_entries *entries, const cupola_array *slot_starts, bool unpacks) {
    const cpl_variant variant = {
        "sparse/tiles_pack.cuh",
        {{"T", matrix->dtype}, {"Column", column_dtype(matrix)}, {"items", ITEMS}}};
    const struct {
        tiles tiles;
        uint64_t starts, slot_starts, columns, values;
        int64_t rows, unpacks;
    } parameters = {tiles_of(pipeline, matrix),
                    cpl_pipeline_address(pipeline, matrix->starts),
                    cpl_pipeline_address(pipeline, slot_starts),
                    cpl_pipeline_address(pipeline, entries->columns),
                    cpl_pipeline_address(pipeline, entries->values),
                    matrix->shape[0],
                    unpacks};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_pack_tiles", matrix->values->size,
                             &parameters, sizeof parameters);
}

static void unpack(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                   const cpl_entries *entries) {
    transfer(pipeline, matrix, entries, find_slot_starts(pipeline, matrix), true);
}

static void multiply(cpl_pipeline *pipeline, const cpl_product *product) {
    const cupola_sparse *matrix = product->matrix;
    const cpl_variant variant = {"sparse/tiles_product.cuh",
                                 {{"T", matrix->dtype},
                                  {"Column", column_dtype(matrix)},
                                  {"items", ITEMS},
                                  {"V", product->x->dtype}}};
    const tiles all = tiles_of(pipeline, matrix);
    if (!*product->workspace)
        *product->workspace = cpl_pipeline_empty(pipeline, product->x->dtype, 1, &all.count);
    const struct {
        tiles tiles;
        uint64_t y, carries, x;
    } parameters = {all, cpl_pipeline_address(pipeline, product->y),
                    cpl_pipeline_address(pipeline, *product->workspace),
                    cpl_pipeline_address(pipeline, product->x)};
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_multiply_tiles", 32 * all.count,
                             &parameters, sizeof parameters);
    cpl_pipeline_launch_each(pipeline, &variant, "cupola_sparse_add_carries", all.count,
                             &parameters, sizeof parameters - sizeof parameters.x);
}

static const cpl_sparse_layout layout = {"tiles", false, unpack, multiply};

void cpl_pipeline_pack_tiles(cpl_pipeline *pipeline, cupola_sparse *matrix,
                             const cpl_entries *entries) {
    const cupola_array *slot_starts = find_slot_starts(pipeline, matrix);
    int64_t slots;
    if (!cpl_pipeline_read(
            pipeline, cpl_pipeline_slice(pipeline, slot_starts, 0, matrix->shape[0], 1), &slots))
        return;
    const int64_t head_shape[] = {cpl_ceil_divide(slots, TILE_SLOTS), 2};
    slots = head_shape[0] * TILE_SLOTS;
    matrix->layout = &layout;
    matrix->guide = cupola_array_retain(cpl_pipeline_empty(pipeline, CUPOLA_INT64, 2, head_shape));
    matrix->indices =
        cupola_array_retain(cpl_pipeline_empty(pipeline, column_dtype(matrix), 1, &slots));
    matrix->values = cupola_array_retain(cpl_pipeline_empty(pipeline, matrix->dtype, 1, &slots));
    if (pipeline->status == CUPOLA_OK)
        transfer(pipeline, matrix, entries, slot_starts, false);
}
