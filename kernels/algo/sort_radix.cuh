// A stable radix sort of long rows, which reads and writes the elements once for each byte of them
// ("Onesweep", Adinets and Merrill, 2022). Each block sorts a tile by one digit in shared memory,
// and learns from the tiles before it where its share of each digit goes.
// With pivots, the digit is an element's bucket among them, and one pass partitions the row.
//
// Settings: T; Count, an unsigned type with two bits to spare above the length of a row; threads;
// items, for each thread; whether the elements' first positions move with them, `tracked`; and
// most_pivots, which is 0 for a sort.
#include "algo/order.cuh"
#include "algo/prefix.cuh"
#include "algo/ranking.cuh"

namespace cupola::algo {

using RowPivots = Pivots<T, most_pivots>;
constexpr int digits = most_pivots ? 32 : 256, passes = most_pivots ? 1 : sizeof(T);
constexpr int digit_bits = most_pivots ? RowPivots::bucket_bits : 8;
constexpr int warps = threads / 32, tile_items = threads * items;
static_assert(threads >= digits, "each digit needs a thread");

CUPOLA_INLINE u32 digit_of(Key<T> key, int pass, const RowPivots &pivots) {
    if constexpr (most_pivots > 0)
        return pivots.bucket_of(key);
    else if constexpr (sizeof(key) == 8)
        return u32(key >> 8 * pass) % digits;
    else
        return __byte_perm(key, 0, 0x4440 + pass);
}

// Counts every digit of every pass into `counts` (row, pass, digit), which starts as zero. A row
// has `parts` blocks. `all_pivots` has the shape (pivot, row).
extern "C" __global__ void __launch_bounds__(threads)
    cupola_sort_count(Count *counts, const Stored<T> *in, const Stored<T> *all_pivots, i64 length,
                      i64 parts, i64 descending, i64 pivot_count) {
    constexpr int batch = 8;
    __shared__ u32 tally[passes * digits];
    for (int k = threadIdx.x; k < passes * digits; k += threads)
        tally[k] = 0;
    __syncthreads();

    const u32 row = blockIdx.x / u32(parts), part = blockIdx.x % u32(parts);
    const RowPivots pivots(all_pivots + row, gridDim.x / u32(parts), pivot_count);
    in += row * length;
    for (i64 first = i64(part) * batch * threads + threadIdx.x; first < length;
         first += parts * batch * threads) {
        const int remaining = ::min(length - first, i64(batch * threads));
        T elements[batch];
#pragma unroll
        for (int k = 0; k < batch; k++)
            elements[k] = in[first + (k * threads < remaining ? k * threads : 0)];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            if (k * threads >= remaining)
                break;
            const Key<T> key = key_of(elements[k], descending);
#pragma unroll
            for (int pass = 0; pass < passes; pass++)
                atomicAdd(&tally[pass * digits + digit_of(key, pass, pivots)], 1);
        }
    }
    __syncthreads();
    for (int k = threadIdx.x; k < passes * digits; k += threads)
        if (tally[k])
            atomicAdd(&counts[i64(row) * passes * digits + k], Count(tally[k]));
}

// A tile's note about a digit is zero, then its own count, then where the next tile's share starts.
constexpr Count is_total = Count(1) << (8 * sizeof(Count) - 1), is_own = is_total / 2;

// Where the share of `tile` starts. `note` is its own note, and the row's first tile has a total.
CUPOLA_INLINE Count find_start(const volatile Count *note, int tile) {
    constexpr int batch = 4;
    Count start = 0;
    for (int back = 1;;) {
        Count seen[batch];
#pragma unroll
        for (int k = 0; k < batch; k++)
            seen[k] = *(note - i64(::min(back + k, tile)) * digits);
#pragma unroll
        for (int k = 0; k < batch; k++) {
            if (seen[k] == 0)
                break;
            start += seen[k] % is_own;
            if (seen[k] & is_total)
                return start;
            back++;
        }
    }
}

struct Sweep {
    Count *notes; // (row, tile, digit), zero at first
    T *out;       // null if only positions are wanted of this pass
    Count *positions_out;
    i64 *final_positions; // in the last pass, in place of positions_out
    const Stored<T> *in;
    const Count *positions_in; // null in the first pass
    const Count *counts;
    const Stored<T> *pivots;
    i64 length, tiles, pass, descending, pivot_count;
};

extern "C" __global__ void __launch_bounds__(threads, 3) cupola_sort_sweep(const Sweep sweep) {
    __shared__ u32 cursors[warps][digits];
    __shared__ T sorted[tile_items];
    __shared__ Count sorted_positions[tracked ? tile_items : 1];
    __shared__ Count shifts[digits]; // from a place in `sorted` to one in the row
    __shared__ Count row_sums[warps];
    __shared__ u32 tile_sums[warps];

    const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32, pass = sweep.pass;
    const bool descending = sweep.descending;
    const u32 row = blockIdx.x / u32(sweep.tiles), tile = blockIdx.x % u32(sweep.tiles);
    const i64 row_start = row * sweep.length, tile_start = i64(tile) * tile_items;
    const int present = ::min(sweep.length - tile_start, i64(tile_items));
    const int mine = warp * 32 * items + lane;
    const RowPivots pivots(sweep.pivots + row, gridDim.x / u32(sweep.tiles), sweep.pivot_count);

    // Stand-ins fill the last tile. They sort behind everything, and are not written.
    T elements[items];
    Count positions[items];
    const Stored<T> *in = sweep.in + row_start + tile_start + mine;
#pragma unroll
    for (int k = 0; k < items; k++)
        elements[k] = 32 * k < present - mine ? T(in[32 * k]) : last_element<T>(descending);
    if constexpr (tracked) {
#pragma unroll
        for (int k = 0; k < items; k++) {
            const i64 at = tile_start + mine + 32 * k;
            const bool known = sweep.positions_in && 32 * k < present - mine;
            positions[k] = known ? sweep.positions_in[row_start + at] : Count(at);
        }
    }

    // Counting comes before ranking, so that later tiles need not wait for the slow part.
    u32 *const cursor = cursors[warp];
#pragma unroll
    for (int digit = 0; digit < digits; digit += 32)
        cursor[digit + lane] = 0;
    __syncwarp();
#pragma unroll
    for (int k = 0; k < items; k++)
        atomicAdd(&cursor[digit_of(key_of(elements[k], descending), pass, pivots)], 1);
    __syncthreads();

    const bool has_digit = thread < digits;
    volatile Count *const note = sweep.notes + i64(blockIdx.x) * digits + thread;
    u32 count = 0;
    if (has_digit) {
#pragma unroll
        for (int w = 0; w < warps; w++)
            count += cursors[w][thread];
        if (tile > 0)
            *note = is_own | count;
    }
    Count start = 0;
    if (tile == 0) {
        const Count *counts = sweep.counts + (i64(row) * passes + pass) * digits;
        start = sum_before<digits / 32>(has_digit ? counts[thread] : 0, row_sums);
        if (has_digit)
            *note = is_total | (start + count);
    }
    const u32 local_start = sum_before<digits / 32>(count, tile_sums);
    if (has_digit) {
        u32 next = local_start;
#pragma unroll
        for (int w = 0; w < warps; w++) {
            const u32 share = cursors[w][thread];
            cursors[w][thread] = next;
            next += share;
        }
    }
    __syncthreads();

#pragma unroll
    for (int k = 0; k < items; k++) {
        const u32 digit = digit_of(key_of(elements[k], descending), pass, pivots);
        const u32 place = take_place<digit_bits>(cursor, digit, lane);
        sorted[place] = elements[k];
        if constexpr (tracked)
            sorted_positions[place] = positions[k];
    }

    if (has_digit) {
        if (tile > 0) {
            start = find_start(note, tile);
            *note = is_total | (start + count);
        }
        shifts[thread] = start - local_start;
    }
    __syncthreads();

    T *const out = sweep.out + row_start;
#pragma unroll
    for (int k = 0; k < items; k++) {
        const int place = k * threads + thread;
        const T element = sorted[place];
        const Count to = shifts[digit_of(key_of(element, descending), pass, pivots)] + place;
        if (place >= present)
            continue;
        if (!tracked || sweep.out)
            out[to] = element;
        if (tracked && sweep.final_positions)
            sweep.final_positions[row_start + to] = sorted_positions[place];
        else if (tracked)
            sweep.positions_out[row_start + to] = sorted_positions[place];
    }
}

} // namespace cupola::algo
