// The product for the layout of tiles.cuh. Settings: V, and those of that file.
#include "algo/sparse/tiles.cuh"

namespace cupola::algo {

// Writes the part of each row that lies in the tile where it ends. The rest of a tile is its carry.
CUPOLA_SPARSE_KERNEL cupola_sparse_multiply_tiles(Tiles tiles, V *y, V *carries, const V *x) {
    const i64 tile = thread_number() / 32;
    const int lane = threadIdx.x % 32;
    if (tile >= tiles.count)
        return;
    Column columns[items];
    Factor<T, V> values[items];
    V terms[items];
#pragma unroll
    for (int k = 0; k < items; k++)
        columns[k] = __ldcs(&tiles.columns[tile * tile_slots + k * 32 + lane]);
#pragma unroll
    for (int k = 0; k < items; k++)
        values[k] =
            convert<Factor<T, V>>(load_once(&tiles.values[tile * tile_slots + k * 32 + lane]));
    y += __ldg(&tiles.heads[tile].row);
#pragma unroll
    for (int k = 0; k < items; k++) {
        const Column column = columns[k] & no_column;
        terms[k] = values[k] * (column != no_column ? load_cached(&x[column]) : V{});
    }

    int ends = 0;
    V open = {}; // what follows the last end of a row
#pragma unroll
    for (int k = 0; k < items; k++) {
        ends += columns[k] >= ends_row;
        open = columns[k] >= ends_row ? V{} : open + terms[k];
    }
    // A lane's open sum takes in those of the lanes back to the nearest that has an end.
    const u32 closing = __ballot_sync(all_lanes, ends > 0) << (31 - lane);
    const int span = ::min(__clz(closing), lane);
    int ends_so_far = ends;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const V earlier_sum = shuffle_up(open, distance);
        const int earlier_ends = shuffle_up(ends_so_far, distance);
        open += distance <= span ? earlier_sum : V{};
        ends_so_far += distance <= lane ? earlier_ends : 0;
    }
    if (lane == 31)
        carries[tile] = open;

    open = shuffle_up(open, 1);
    V sum = lane > 0 ? open : V{};
    int row = ends_so_far - ends;
#pragma unroll
    for (int k = 0; k < items; k++) {
        sum += terms[k];
        if (columns[k] >= ends_row) {
            y[row++] = sum;
            sum = {};
        }
    }
}

// A thread for each tile completes the row that began before it. Its warp helps with long ones.
CUPOLA_SPARSE_KERNEL cupola_sparse_add_carries(Tiles tiles, V *y, const V *carries) {
    constexpr int few = 4;
    const i64 tile = thread_number();
    const int lane = threadIdx.x % 32;
    const TileHead head = tile < tiles.count ? tiles.heads[tile] : TileHead{};
    V sum = {};
#pragma unroll
    for (int back = 1; back <= few; back++)
        sum += back <= head.earlier_tiles ? carries[tile - back] : V{};
    for (u32 waiting = __ballot_sync(all_lanes, head.earlier_tiles > few); waiting;
         waiting &= waiting - 1) {
        const int owner = __ffs(waiting) - 1;
        const i64 count = shuffle(head.earlier_tiles, owner);
        const V *end = carries + (tile - lane + owner);
        V part = {};
#pragma unroll 16
        for (i64 back = few + 1 + lane; back <= count; back += 32)
            part += end[-back];
        part = warp_sum(part);
        sum += lane == owner ? part : V{};
    }
    if (head.earlier_tiles > 0)
        y[head.row] += sum;
}

} // namespace cupola::algo
