// Between sorted entries and the layout of tiles.cuh, with its settings.
#include "algo/sparse/tiles.cuh"

namespace cupola::algo {

// `slot_starts` are to slots what `starts` are to entries.
CUPOLA_SPARSE_KERNEL cupola_sparse_pack_tiles(Tiles tiles, const i64 *starts,
                                              const i64 *slot_starts, Column *columns, T *values,
                                              i64 rows, i64 unpacks) {
    const i64 slot = thread_number(), tile = slot / tile_slots;
    if (tile >= tiles.count)
        return;
    const int within = int(slot % tile_slots);
    const i64 place = tile * tile_slots + within % items * 32 + within / items;
    const i64 row = last_at_most(slot_starts, rows + 1, slot);
    const i64 at = starts[row] + slot - slot_starts[row];
    const bool is_entry = row < rows && at < starts[row + 1];
    if (unpacks) {
        if (is_entry) {
            columns[at] = tiles.columns[place] & no_column;
            values[at] = tiles.values[place];
        }
        return;
    }
    const i64 last_slot = row < rows ? slot_starts[row + 1] - 1 : -1;
    tiles.columns[place] =
        (is_entry ? columns[at] : no_column) | (slot == last_slot ? ends_row : 0);
    tiles.values[place] = is_entry ? values[at] : T{};
    if (within == 0)
        tiles.heads[tile] = {
            row, last_slot / tile_slots == tile ? tile - slot_starts[row] / tile_slots : 0};
}

} // namespace cupola::algo
