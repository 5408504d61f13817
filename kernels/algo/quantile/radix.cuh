// Selects from long rows by radix, for all wanted ranks in the same passes.
//
// A wanted key is known but for its low `width` bits, and the keys that share its known bits form
// its window. A pass counts the next digit of the keys in every window. The bin that holds a rank
// is then its new window: of 2^26 uniform float32, 12 bits leave 2^22 keys, and 12 more leave 2^10.
// Two things save passes over the row:
// - Bits on which all the counted keys agree are known at once, so equal elements or small integers
//   take one or two passes, whatever their type.
// - Once the windows hold few keys, each warp copies out those that it meets, its candidates, and
//   reads only them from then on. A warp that finds too many goes on reading its part of the row.
//
// If a block is `alone` with its row, it makes all the passes, and keeps candidates in shared
// memory. Otherwise a launch is one pass: a row's blocks add up their counts, and the last to
// arrive narrows the windows. Launches that prove needless return at once.
//
// Settings: as selection.cuh; Count, which holds the length of a row; alone; threads; items, for
// each thread at a time; counter_bits; slots, a power of two with two for each quantile; and
// shared_capacity, the candidates of a warp that is alone.
#include "algo/prefix.cuh"
#include "algo/quantile/lanes.cuh"
#include "algo/quantile/selection.cuh"
#include "cupola/combine.cuh"

namespace cupola::algo {

constexpr int warps = threads / 32, tile_items = 32 * items, counters = 1 << counter_bits;
constexpr int key_bits = 8 * sizeof(T);
static_assert(slots <= 32, "each slot needs a lane");

struct Progress {
    K windows[slots];   // their lowest keys: distinct and ascending, and then all ones
    Count ranks[slots]; // among the keys in all the windows
    Count numbers;      // in the row, as Selection::is_void takes them
    Count matches;      // the keys in all the windows
    int window_count, width;

    // The windows share the counters.
    CUPOLA_INLINE int digit_bits() const {
        return ::min(width, counter_bits - bit_width(window_count - 1));
    }
};

// What a pass finds.
struct Tally {
    alignas(16) Count counts[counters]; // (window, digit)
    K ones, zeros; // the bits that are set in some counted key, and clear in some
};

// What the blocks of a row share. It starts as zero.
struct SharedRow {
    Tally tally;
    Progress progress;
    u32 arrivals;
};
constexpr int shared_row_bytes = counters * sizeof(Count) + 1024; // as in select.c
static_assert(sizeof(SharedRow) <= shared_row_bytes, "the host gives no more room");

// What a warp reads: tiles that start at first, first + step, and so on.
struct Source {
    const Stored<T> *elements;
    i64 first, step, end;
};

// Where a warp copies the elements that it counts. They are of no use once `count` is past the
// capacity.
struct Candidates {
    Stored<T> *elements;
    u32 capacity, count;

    CUPOLA_INLINE void add(const Stored<T> (&tile)[items], u32 marks, int lane) {
        const u32 own = __popc(marks), through = scan_lanes<Addition>(own, lane);
        u32 place = count + through - own;
        count += shuffle(through, 31);
        if (count > capacity)
            return;
#pragma unroll
        for (int k = 0; k < items; k++)
            if (marks >> k & 1)
                elements[place++] = tile[k];
    }
};

// A warp's count of candidates while it has none to read.
constexpr u32 not_kept = ~0u;

template <bool Several> CUPOLA_INLINE int window_for(K key, const K *windows, int last) {
    int window = 0;
#pragma unroll
    for (int step = Several ? slots / 2 : 0; step > 0; step /= 2)
        window += key >= windows[window + step] ? step : 0;
    return Several ? ::min(window, last) : 0;
}

// A key is in a window if it is at most `span` above the lowest.
template <bool Several>
CUPOLA_INLINE void count_keys(const Source &source, const Progress &progress, K span, Tally &tally,
                              Candidates &candidates) {
    const int lane = threadIdx.x % 32, last = progress.window_count - 1;
    const int bits = progress.digit_bits(), shift = progress.width - bits;
    const K only_window = progress.windows[0];
    K ones = 0, zeros = 0;
    for (i64 first = source.first; first < source.end; first += source.step) {
        const int remaining = int(::min(source.end - first, i64(tile_items))) - lane;
        const Stored<T> *in = source.elements + first + lane;
        Stored<T> tile[items];
#pragma unroll
        for (int k = 0; k < items; k++)
            tile[k] = 32 * k < remaining ? in[32 * k] : Stored<T>();
        u32 marks = 0;
#pragma unroll
        for (int k = 0; k < items; k++) {
            const K key = key_of<T>(tile[k], false);
            const int window = window_for<Several>(key, progress.windows, last);
            const K offset = key ^ (Several ? progress.windows[window] : only_window);
            if (offset <= span && 32 * k < remaining) {
                atomicAdd(&tally.counts[(window << bits) + u32(offset >> shift)], 1);
                ones |= key;
                zeros |= ~key;
                marks |= 1 << k;
            }
        }
        if (candidates.count <= candidates.capacity && __any_sync(all_lanes, marks))
            candidates.add(tile, marks, lane);
    }
    ones = union_of_lanes(ones);
    zeros = union_of_lanes(zeros);
    if (lane == 0) {
        atomicOr(&tally.ones, ones);
        atomicOr(&tally.zeros, zeros);
    }
}

// A block's part of a pass. Each warp reads its candidates if it has them, and else may keep some.
CUPOLA_INLINE void count_pass(const Selection &selection, Source source, bool is_first,
                              const Progress &progress, Tally &tally, Candidates &kept) {
    for (int k = threadIdx.x; k < counters; k += threads)
        tally.counts[k] = 0;
    if (threadIdx.x == 0)
        tally.ones = tally.zeros = 0;
    __syncthreads();

    // Leaving NaNs out of the first window makes its total the count of numbers.
    const K span =
        (last_key<T> >> (key_bits - progress.width)) - (is_first && selection.counts_numbers());
    const i64 room = selection.parts * warps * kept.capacity;
    const bool keeps = kept.count == not_kept && progress.width > progress.digit_bits() &&
                       progress.matches <= room - room / 4;
    if (kept.count != not_kept)
        source = {kept.elements, 0, tile_items, kept.count};
    Candidates found = {kept.elements, kept.capacity, keeps ? 0 : not_kept};
    if (progress.window_count == 1)
        count_keys<false>(source, progress, span, tally, found);
    else
        count_keys<true>(source, progress, span, tally, found);
    if (found.count <= found.capacity)
        kept = found;
    __syncthreads();
}

// True in the last block of the row, whose tally is then that of them all.
CUPOLA_INLINE bool add_up(Tally &tally, SharedRow &shared, u32 parts) {
    for (int k = threadIdx.x; k < counters; k += threads)
        if (tally.counts[k])
            atomicAdd(&shared.tally.counts[k], tally.counts[k]);
    if (threadIdx.x == 0) {
        atomicOr(&shared.tally.ones, tally.ones);
        atomicOr(&shared.tally.zeros, tally.zeros);
    }
    if (!Meeting{&shared.arrivals}.arrive_last(0, parts))
        return false;
#pragma unroll
    for (int k = 0; k < counters; k += threads)
        tally.counts[k + threadIdx.x] = atomicExch(&shared.tally.counts[k + threadIdx.x], 0);
    if (threadIdx.x == 0) {
        tally.ones = atomicExch(&shared.tally.ones, 0);
        tally.zeros = atomicExch(&shared.tally.zeros, 0);
    }
    __syncthreads();
    return true;
}

// Turns the counts into running totals.
CUPOLA_INLINE void accumulate(Tally &tally) {
    constexpr int share = counters / threads;
    __shared__ Count of_warps[warps];
    Pack<Count, share> &place = ((Pack<Count, share> *)tally.counts)[threadIdx.x];
    Pack<Count, share> own = place;
#pragma unroll
    for (int k = 1; k < share; k++)
        own[k] += own[k - 1];
    const Count before = sum_before<warps>(own[share - 1], of_warps);
#pragma unroll
    for (int k = 0; k < share; k++)
        own[k] += before;
    place = own;
    __syncthreads();
}

// Where a rank falls among the running totals.
struct Bin {
    int index;
    Count start, size;

    CUPOLA_INLINE Bin(const Count *totals, Count rank) : index(0), start(0) {
#pragma unroll
        for (int step = counters / 2; step > 0; step /= 2) {
            const Count total = totals[index + step - 1];
            index += total <= rank ? step : 0;
            start = total <= rank ? total : start;
        }
        size = totals[index] - start;
    }
};

// Makes a window of each distinct bin. The lanes are the slots, repeated.
CUPOLA_INLINE void open_windows(Progress &progress, const Bin &bin, Count rank, K lowest) {
    const int lane = threadIdx.x;
    int window = 0, window_count = 0;
    Count before = 0, matches = 0;
    for (u32 left = all_lanes; left; window_count++) {
        const Bin other = shuffle(bin, __ffs(left) - 1);
        left &= __ballot_sync(all_lanes, bin.index != other.index);
        window += other.index < bin.index;
        before += other.index < bin.index ? other.size : 0;
        matches += other.size;
    }
    progress.windows[window] = lowest;
    if (lane >= window_count && lane < slots)
        progress.windows[lane] = ~K(0);
    if (lane < slots)
        progress.ranks[lane] = before + (rank - bin.start);
    if (lane == 0) {
        progress.matches = matches;
        progress.window_count = window_count;
    }
}

// One warp narrows the windows by a pass's running totals or, if it can, writes the row's results.
CUPOLA_INLINE void narrow(const Selection &selection, i64 row, bool is_first, const Tally &tally,
                          Progress &progress) {
    const int lane = threadIdx.x, slot = lane % slots;
    const Count numbers = is_first ? tally.counts[counters - 1] : progress.numbers;
    const Spot spot = selection.spot_of(::min(slot / 2, int(selection.count) - 1), numbers);
    const Count rank = !is_first ? progress.ranks[slot] : slot % 2 ? spot.upper : spot.lower;
    const Bin bin(tally.counts, rank);

    const int bits = progress.digit_bits(), shift = progress.width - bits;
    const K below_digit = (K(1) << shift) - 1;
    const int width =
        selection.is_void(numbers) ? 0 : bit_width(tally.ones & tally.zeros & below_digit);
    const K lowest = progress.windows[(bin.index >> bits) % slots] |
                     K(bin.index & ((1 << bits) - 1)) << shift |
                     (tally.ones & below_digit) >> width << width;
    __syncwarp();
    if (lane == 0) {
        progress.numbers = numbers;
        progress.width = width;
    }
    if (width > 0)
        return open_windows(progress, bin, rank, lowest);
    const K upper = shuffle_down(lowest, 1);
    if (lane % 2 == 0 && lane / 2 < selection.count)
        selection.out[lane / 2 * selection.rows + row] =
            selection.result_of(spot, numbers, lowest, upper);
}

CUPOLA_INLINE void start(Progress &progress, i64 length) {
    if (threadIdx.x < slots) {
        progress.windows[threadIdx.x] = 0;
        progress.ranks[threadIdx.x] = 0;
    }
    if (threadIdx.x == 0) {
        progress.numbers = progress.matches = length;
        progress.window_count = 1;
        progress.width = key_bits;
    }
}

CUPOLA_INLINE void copy(Progress &to, const Progress &from) {
    static_assert(sizeof(Progress) <= 4 * threads, "each word needs a thread");
    if (threadIdx.x < sizeof(Progress) / 4)
        ((u32 *)&to)[threadIdx.x] = ((const u32 *)&from)[threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(threads, 1024 / threads)
    cupola_select(const Selection selection) {
    __shared__ Tally tally;
    __shared__ Progress progress;
    __shared__ Stored<T> shared_candidates[warps][alone ? shared_capacity : 1];
    const u32 parts = alone ? 1 : selection.parts, warp = threadIdx.x / 32;
    const u32 row = blockIdx.x / parts, part = blockIdx.x % parts;
    const i64 warp_of_grid = i64(blockIdx.x) * warps + warp;
    const Source source = {selection.start_of(row), i64(part * warps + warp) * tile_items,
                           i64(parts * warps) * tile_items, selection.length};
    SharedRow *const shared = (SharedRow *)(selection.shared_rows + i64(row) * shared_row_bytes);
    Candidates kept = {shared_candidates[warp], shared_capacity, not_kept};
    if constexpr (!alone)
        kept = {selection.candidates + warp_of_grid * selection.capacity, u32(selection.capacity),
                selection.pass > 0 ? selection.candidate_counts[warp_of_grid] : not_kept};

    bool is_first = alone || selection.pass == 0;
    if (is_first)
        start(progress, selection.length);
    else
        copy(progress, shared->progress);
    __syncthreads();
    for (; progress.width > 0; is_first = false) {
        count_pass(selection, source, is_first, progress, tally, kept);
        if constexpr (!alone) {
            if (threadIdx.x % 32 == 0)
                selection.candidate_counts[warp_of_grid] = kept.count;
            if (!add_up(tally, *shared, parts))
                return;
        }
        accumulate(tally);
        if (warp == 0)
            narrow(selection, row, is_first, tally, progress);
        __syncthreads();
        if constexpr (!alone)
            return copy(shared->progress, progress);
    }
}

} // namespace cupola::algo
