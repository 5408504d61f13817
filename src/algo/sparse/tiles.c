/* The layout of kernels/algo/sparse/tiles.cuh. The guide holds the heads of the tiles. */
#include "algo/sparse/matrix.h"

#include <cupola/scan.h>

enum { ITEMS = 8, TILE_SLOTS = 32 * ITEMS };

/* As Tiles. */
typedef struct tiles {
    uint64_t heads, columns, values;
    int64_t count;
} tiles;

static tiles tiles_of(cpl_steps *steps, const cupola_sparse *matrix) {
    return (tiles){cpl_step_address(steps, matrix->guide), cpl_step_address(steps, matrix->indices),
                   cpl_step_address(steps, matrix->values), matrix->guide->shape[0]};
}

static cupola_dtype column_dtype(const cupola_sparse *matrix) {
    return matrix->index_dtype == CUPOLA_INT32 ? CUPOLA_UINT32 : CUPOLA_UINT64;
}

static const cupola_array *find_slot_starts(cpl_steps *steps, const cupola_sparse *matrix) {
    const cupola_array *starts = cpl_step_slice(steps, matrix->starts, 0, 0, matrix->shape[0]);
    const cupola_array *ends = cpl_step_slice(steps, matrix->starts, 0, 1, matrix->shape[0]);
    const cupola_array *lengths = cpl_step_binary(steps, CUPOLA_OP_SUBTRACT, ends, starts);
    lengths = cpl_step_with_scalar(steps, CUPOLA_OP_MAXIMUM, lengths, cupola_scalar_int(1));
    return CPL_STEP(steps, cupola_array_accumulate, CUPOLA_REDUCE_SUM, lengths, 0, true);
}

static void transfer(cpl_steps *steps, const cupola_sparse *matrix, const cpl_entries *entries,
                     const cupola_array *slot_starts, bool unpacks) {
    const cpl_variant variant = {
        "sparse/tiles_pack.cuh",
        {{"T", matrix->dtype}, {"Column", column_dtype(matrix)}, {"items", ITEMS}}};
    const struct {
        tiles tiles;
        uint64_t starts, slot_starts, columns, values;
        int64_t rows, unpacks;
    } parameters = {tiles_of(steps, matrix),
                    cpl_step_address(steps, matrix->starts),
                    cpl_step_address(steps, slot_starts),
                    cpl_step_address(steps, entries->columns),
                    cpl_step_address(steps, entries->values),
                    matrix->shape[0],
                    unpacks};
    cpl_step_launch_each(steps, &variant, "cupola_sparse_pack_tiles", matrix->values->size,
                         &parameters, sizeof parameters);
}

static void unpack(cpl_steps *steps, const cupola_sparse *matrix, const cpl_entries *entries) {
    transfer(steps, matrix, entries, find_slot_starts(steps, matrix), true);
}

static void multiply(cpl_steps *steps, const cpl_product *product) {
    const cupola_sparse *matrix = product->matrix;
    const cpl_variant variant = {"sparse/tiles_product.cuh",
                                 {{"T", matrix->dtype},
                                  {"Column", column_dtype(matrix)},
                                  {"items", ITEMS},
                                  {"V", product->x->dtype}}};
    const tiles all = tiles_of(steps, matrix);
    if (!*product->workspace)
        *product->workspace = cpl_step_empty(steps, product->x->dtype, 1, &all.count);
    const struct {
        tiles tiles;
        uint64_t y, carries, x;
    } parameters = {all, cpl_step_address(steps, product->y),
                    cpl_step_address(steps, *product->workspace),
                    cpl_step_address(steps, product->x)};
    cpl_step_launch_each(steps, &variant, "cupola_sparse_multiply_tiles", 32 * all.count,
                         &parameters, sizeof parameters);
    cpl_step_launch_each(steps, &variant, "cupola_sparse_add_carries", all.count, &parameters,
                         sizeof parameters - sizeof parameters.x);
}

static const cpl_sparse_layout layout = {"tiles", false, unpack, multiply};

void cpl_step_pack_tiles(cpl_steps *steps, cupola_sparse *matrix, const cpl_entries *entries) {
    const cupola_array *slot_starts = find_slot_starts(steps, matrix);
    int64_t slots;
    if (!cpl_step_read(steps, cpl_step_slice(steps, slot_starts, 0, matrix->shape[0], 1), &slots))
        return;
    const int64_t head_shape[] = {cpl_ceil_divide(slots, TILE_SLOTS), 2};
    slots = head_shape[0] * TILE_SLOTS;
    matrix->layout = &layout;
    matrix->guide = cupola_array_retain(cpl_step_empty(steps, CUPOLA_INT64, 2, head_shape));
    matrix->indices = cupola_array_retain(cpl_step_empty(steps, column_dtype(matrix), 1, &slots));
    matrix->values = cupola_array_retain(cpl_step_empty(steps, matrix->dtype, 1, &slots));
    if (steps->status == CUPOLA_OK)
        transfer(steps, matrix, entries, slot_starts, false);
}
