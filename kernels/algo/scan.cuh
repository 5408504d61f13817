// A single-pass scan of contiguous elements. A block scans a tile, in which each warp holds `rows`
// rows of 32 packs of `width` elements.
//
// Settings: threads, rows, width, tile_states_per_lane, lookahead, segmented. An
// Operator has a type Value, combine(a, b) and, for an exclusive scan, neutral().
#pragma once

#include "algo/look_back.cuh"

namespace cupola::algo {

constexpr int row_items = 32 * width, warp_items = rows * row_items, warps = threads / 32;
constexpr int tile_items = warps * warp_items;
static_assert(!segmented || rows * width <= 32, "a thread keeps its segments' starts in one word");

template <class Operator> struct Whole {
    using Value = typename Operator::Value;
    using State = Value;
    static CUPOLA_INLINE State make(Value value, bool) {
        return value;
    }
    static CUPOLA_INLINE Value value_of(State state) {
        return state;
    }
    static CUPOLA_INLINE State combine(State a, State b) {
        return Operator::combine(a, b);
    }
};

// Starts afresh in each segment, which scans all rows of a matrix as one vector.
template <class Operator> struct Segments {
    using Value = typename Operator::Value;
    struct State {
        Value value;
        u32 restarts;
    };
    static CUPOLA_INLINE State make(Value value, bool restarts) {
        return {value, restarts};
    }
    static CUPOLA_INLINE Value value_of(State state) {
        return state.value;
    }
    static CUPOLA_INLINE State combine(State a, State b) {
        return {b.restarts ? b.value : Operator::combine(a.value, b.value),
                a.restarts | b.restarts};
    }
};

// Bit row * width + k says whether that element of the thread starts a segment.
CUPOLA_INLINE u32 find_restarts(i64 first, i64 length) {
    constexpr i64 far = 1 << 30; // beyond any tile
    const i64 phase = u64(first) % u64(length);
    const int period = ::min(length, far), step = row_items % period;
    int until = phase == 0 ? 0 : ::min(length - phase, far);
    u32 restarts = 0;
#pragma unroll
    for (int row = 0; row < rows; row++) {
        int left = until;
#pragma unroll
        for (int k = 0; k < width; k++) {
            restarts |= u32(left == 0) << (row * width + k);
            left = (left == 0 ? period : left) - 1;
        }
        until += (until < step ? period : 0) - step;
    }
    return restarts;
}

template <class T> CUPOLA_INLINE bool holds_packs(const T *elements) {
    return width > 1 && u64(elements) % alignof(Pack<T, width>) == 0;
}

// `remaining` elements exist from `in` on. Copies of the last stand in for those that do not, so
// that the operator meets only real values.
template <class In>
CUPOLA_INLINE void load_rows(Pack<In, width> (&packs)[rows], const In *in, int remaining,
                             bool full) {
    if (full && holds_packs(in)) {
#pragma unroll
        for (int row = 0; row < rows; row++)
            packs[row] = *reinterpret_cast<const Pack<In, width> *>(in + row * row_items);
        return;
    }
#pragma unroll
    for (int row = 0; row < rows; row++)
#pragma unroll
        for (int k = 0; k < width; k++)
            packs[row][k] = in[::min(row * row_items + k, remaining - 1)];
}

// Blocks spend much of their time waiting for each other. Fetching a later block's elements into
// the L2 cache keeps the memory busy meanwhile.
template <class In> CUPOLA_INLINE void prefetch_tile(const In *in, i64 start, i64 count) {
    constexpr int line = 128, bytes = tile_items * sizeof(In);
    if (start + tile_items > count)
        return;
#pragma unroll
    for (int at = 0; at < bytes; at += threads * line)
        if (at + threadIdx.x * line < bytes)
            asm volatile(
                "prefetch.global.L2 [%0];" ::"l"(u64(in + start) + at + threadIdx.x * line));
}

template <class Out>
CUPOLA_INLINE void store_pack(const Pack<Out, width> &pack, Out *out, int remaining, bool whole) {
    if (whole) {
        *reinterpret_cast<Pack<Out, width> *>(out) = pack;
        return;
    }
#pragma unroll
    for (int k = 0; k < width; k++)
        if (k < remaining)
            out[k] = pack[k];
}

// `length` is that of a segment. `out` may be `in`. A lone tile may leave out its empty warps.
template <class Operator, bool exclusive, class In, class Out>
CUPOLA_INLINE void scan_tile(const In *in, Out *out, void *tile_states, i64 count, i64 length) {
    using Op = choose<segmented, Segments<Operator>, Whole<Operator>>;
    using Value = typename Operator::Value;
    using State = typename Op::State;
    // Bytes, because a user's type may have a constructor.
    __shared__ Bytes<sizeof(State), alignof(State)> shared[warps];
    State *const of_warp = reinterpret_cast<State *>(shared);

    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const i64 tile_start = i64(blockIdx.x) * tile_items;
    const i64 first = tile_start + (warp * warp_items + lane * width);
    const bool full = count - tile_start >= tile_items;
    const int remaining = ::min(count - first, i64(warp_items));

    Pack<In, width> packs[rows];
    load_rows(packs, in + first, remaining, full);
    prefetch_tile(in, tile_start + i64(lookahead) * tile_items, count);
    const u32 restarts = segmented ? find_restarts(first, length) : 0;
    auto element = [&](int row, int k) {
        return Op::make(convert<Value>(packs[row][k]), restarts >> (row * width + k) % 32 & 1);
    };

    // What the warp holds before each pack; nothing for its very first.
    State before[rows], total;
#pragma unroll
    for (int row = 0; row < rows; row++) {
        State state = element(row, 0);
#pragma unroll
        for (int k = 1; k < width; k++)
            state = Op::combine(state, element(row, k));
        state = scan_lanes<Op>(state, lane);
        if (row > 0)
            state = Op::combine(total, state);
        before[row] = shuffle_up(state, 1);
        if (row > 0 && lane == 0)
            before[row] = total;
        total = shuffle(state, 31);
    }

    if (lane == 0)
        of_warp[warp] = total;
    __syncthreads();
    if (warp == 0) {
        const int last_warp = blockDim.x / 32 - 1;
        State through = scan_lanes<Op>(of_warp[::min(lane, last_warp)], lane);
        State prefix = look_back<Op, tile_states_per_lane>(
            static_cast<TileState<State> *>(tile_states), shuffle(through, last_warp), lane);
        State earlier = shuffle_up(through, 1);
        if (lane > 0)
            prefix = blockIdx.x == 0 ? earlier : Op::combine(prefix, earlier);
        __syncwarp();
        if (lane <= last_warp)
            of_warp[lane] = prefix;
    }
    __syncthreads();

    const State prefix = of_warp[warp];
    const bool first_warp = blockIdx.x == 0 && warp == 0, whole = full && holds_packs(out);
#pragma unroll
    for (int row = 0; row < rows; row++) {
        State state = prefix;
        if (row > 0 || lane > 0)
            state = first_warp ? before[row] : Op::combine(prefix, before[row]);
        Pack<Out, width> results;
#pragma unroll
        for (int k = 0; k < width; k++) {
            const bool very_first = row == 0 && k == 0 && first == 0;
            if constexpr (exclusive)
                results[k] = convert<Out>(very_first ? Operator::neutral() : Op::value_of(state));
            state = very_first ? element(row, k) : Op::combine(state, element(row, k));
            if constexpr (!exclusive)
                results[k] = convert<Out>(Op::value_of(state));
        }
        store_pack(results, out + first + row * row_items, remaining - row * row_items, whole);
    }
}

} // namespace cupola::algo

#define CUPOLA_SCAN_KERNEL(Operator, exclusive, In, Out)                                     \
    extern "C" __global__ void __launch_bounds__(cupola::algo::threads, 2) cupola_scan(      \
        const In *in_, Out *out_, void *tile_states_, long long count_, long long length_) { \
        cupola::algo::scan_tile<Operator, exclusive>((const cupola::Stored<In> *)in_, out_,  \
                                                     tile_states_, count_, length_);         \
    }
