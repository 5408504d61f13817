// Every warp gets a tile of equally many slots, however the rows fall. A slot holds an entry, or
// stands in for an empty row, and the top bit of its column says whether it ends a row. Each lane
// owns `items` successive slots, which are stored interleaved. Settings: T, Column, items.
#pragma once

#include "algo/sparse/common.cuh"

namespace cupola::algo {

constexpr int tile_slots = 32 * items;
constexpr Column ends_row = Column(1) << (8 * sizeof(Column) - 1), no_column = ends_row - 1;

// The row of a tile's first slot, and how many earlier tiles have a part of it if it ends here.
struct alignas(16) TileHead {
    i64 row, earlier_tiles;
};

struct Tiles {
    TileHead *heads;
    Column *columns;
    T *values;
    i64 count;
};

} // namespace cupola::algo
