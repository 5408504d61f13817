// A stable radix sort of long rows, which reads and writes the elements once for each byte of them
// ("Onesweep", Adinets and Merrill, 2022). Each block sorts a tile by one digit in shared memory,
// and learns from the tiles before it where its share of each digit goes.
//
// Settings: T; Count, an unsigned type with two bits to spare above the length of a row; threads;
// items, for each thread; and whether the elements' first positions move with them, `tracked`.
#include "algo/order.cuh"
#include "algo/prefix.cuh"

namespace cupola::algo {

constexpr int digits = 256, passes = sizeof(T), warps = threads / 32, tile_items = threads * items;
static_assert(threads >= digits, "each digit needs a thread");

CUPOLA_INLINE u32 digit_of(Key<T> key, int pass) {
    if constexpr (sizeof(key) == 8)
        return u32(key >> 8 * pass) % digits;
    else
        return __byte_perm(key, 0, 0x4440 + pass);
}

// Counts every digit of every pass into `counts` (row, pass, digit), which starts as zero. A row
// has `parts` blocks.
extern "C" __global__ void __launch_bounds__(threads)
    cupola_sort_count(const Stored<T> *in, Count *counts, i64 length, i64 parts, i64 descending) {
    constexpr int batch = 8;
    __shared__ u32 tally[passes * digits];
    for (int k = threadIdx.x; k < passes * digits; k += threads)
        tally[k] = 0;
    __syncthreads();

    const u32 row = blockIdx.x / u32(parts), part = blockIdx.x % u32(parts);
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
                atomicAdd(&tally[pass * digits + digit_of(key, pass)], 1);
        }
    }
    __syncthreads();
    for (int k = threadIdx.x; k < passes * digits; k += threads)
        if (tally[k])
            atomicAdd(&counts[i64(row) * passes * digits + k], Count(tally[k]));
}

struct Addition {
    template <class N> static CUPOLA_INLINE N combine(N a, N b) {
        return a + b;
    }
};

// The sum of `count` over all earlier threads. The whole block calls it.
template <class N> CUPOLA_INLINE N sum_before(N count, N *of_warp) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    N sum = scan_lanes<Addition>(count, lane);
    if (lane == 31)
        of_warp[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int w = 0; w < digits / 32 - 1; w++)
        sum += w < warp ? of_warp[w] : 0;
    return sum - count;
}

// The lanes that have the same digit. Eight votes are quicker than match.any.
CUPOLA_INLINE u32 lanes_alike(u32 digit) {
    u32 alike = all_lanes;
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        // As C++, this compiles to half as many instructions again.
        u32 agreeing;
        asm volatile("{ .reg .pred set;\n"
                     "and.b32 %0, %1, %2;\n"
                     "setp.ne.u32 set, %0, 0;\n"
                     "vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
                     "@!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(1 << bit));
        alike &= agreeing;
    }
    return alike;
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
    const Stored<T> *in;
    T *out;                    // null if only positions are wanted of this pass
    const Count *positions_in; // null in the first pass
    Count *positions_out;
    i64 *final_positions; // in the last pass, in place of positions_out
    const Count *counts;
    Count *notes; // (row, tile, digit), zero at first
    i64 length, tiles, pass, descending;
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
        atomicAdd(&cursor[digit_of(key_of(elements[k], descending), pass)], 1);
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
        start = sum_before(has_digit ? counts[thread] : 0, row_sums);
        if (has_digit)
            *note = is_total | (start + count);
    }
    const u32 local_start = sum_before(count, tile_sums);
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
        const u32 digit = digit_of(key_of(elements[k], descending), pass);
        const u32 alike = lanes_alike(digit), before = __popc(alike & ((1u << lane) - 1));
        const u32 place = cursor[digit] + before;
        __syncwarp();
        if (alike >> lane == 1)
            cursor[digit] = place + 1;
        __syncwarp();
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
        const Count to = shifts[digit_of(key_of(element, descending), pass)] + place;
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
