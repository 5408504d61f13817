// Reduces the near axes. A row of the block works on one result, and the grid's y splits it.
//
// With several passes, as in a softmax, a row is never split. If it is `resident`, one batch holds
// all of it, so it is read once and stays in registers.
#include "cupola/reduce.cuh"

namespace cupola {

// Every thread of a row of the block gets the row's totals.
template <int now> CUPOLA_INLINE void combine_lanes(Totals<now> &totals) {
    __shared__ Totals<now> of_warps[threads / 32];
#pragma unroll 1
    for (u32 count = blockDim.x;; count /= 32) {
#pragma unroll 1
        for (u32 bit = 1; bit < ::min(count, 32u); bit *= 2)
            totals.add_neighbour(bit);
        if (count <= 32)
            return;
        u32 warps = count / 32;
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.y * warps + threadIdx.x / 32] = totals;
        __syncthreads();
        totals = of_warps[threadIdx.y * warps + (threadIdx.x & (warps - 1))];
    }
}

// False in the blocks that leave the rest to another.
template <int now> CUPOLA_INLINE bool combine_splits(Totals<now> &totals, const Meeting &meeting) {
#pragma unroll 1
    for (u32 splits = passes > 1 ? 1 : gridDim.y;; splits = 1) {
        combine_lanes(totals);
        if (splits == 1)
            return true;
        auto partials = (Totals<now> *)meeting.partials + blockIdx.x * splits;
        if (threadIdx.x == 0)
            partials[blockIdx.y] = totals;
        if (!meeting.arrive_last(blockIdx.x, splits))
            return false;
        totals.clear();
#pragma unroll 1
        for (u32 split = threadIdx.x; split < splits; split += blockDim.x)
            totals.add(partials[split]);
    }
}

template <int now>
CUPOLA_INLINE void add_batch(const Operands &operands, Batch &batch, const Known &known,
                             Totals<now> &totals) {
    BadIndex bad_index;
    Outputs outputs[unroll];
#pragma unroll
    for (int u = 0; u < unroll; u++) {
        const Place &place = batch.places[u];
        Totals<now> item;
#pragma unroll
        for (int k = 0; k < width; k++) {
            Totals<now> lifted =
                evaluate<now>(operands, batch.inputs[u], place, k, known, outputs[u], bad_index);
            if (k == 0)
                item = lifted;
            else
                item.add(lifted, place.has(k));
        }
        totals.add(item, place.has(0));
    }
    if constexpr (now == passes - 1)
#pragma unroll
        for (int u = 0; u < unroll; u++)
            store_outputs(operands, batch.places[u], outputs[u]);
}

template <int now>
CUPOLA_INLINE bool run_passes(const Arguments &arguments, Index row, Batch &batch, Known &known) {
    const Space &space = arguments.space;
    Share share(threadIdx.x, blockDim.x, passes > 1 ? 0 : blockIdx.y, passes > 1 ? 1 : gridDim.y);
    Totals<now> totals;
    totals.clear();
#pragma unroll 1
    do {
        if constexpr (!resident || now == 0)
#pragma unroll
            for (int u = 0; u < unroll; u++)
                batch.places[u] = space.locate(share.item(u), row);
        batch.load<(resident ? now : every_pass)>(arguments.operands);
        add_batch(arguments.operands, batch, known, totals);
        share.advance();
    } while (!resident && share.first < Index(space.near_items));
    if constexpr (Totals<now>::any) {
        if (!combine_splits(totals, arguments.meeting))
            return false;
        totals.finish(known, arguments.count);
    }
    if constexpr (now + 1 < passes)
        return run_passes<now + 1>(arguments, row, batch, known);
    return true;
}

extern "C" __global__ void __launch_bounds__(threads, blocks)
    cupola_reduce_rows(const Arguments arguments) {
    Index row = Index(blockIdx.x) * blockDim.y + threadIdx.y;
    Batch batch;
    Known known;
    if (!run_passes<0>(arguments, row, batch, known))
        return;
#define CUPOLA_IS_THERE(name, T, access, still, pass) || true
    if constexpr (false CUPOLA_RESULTS(CUPOLA_IS_THERE)) {
        __syncthreads(); // a result may overwrite what the row's other threads read
        Place place = arguments.space.locate(0, row);
        if (threadIdx.x == 0 && place.has(0)) {
            Inputs inputs;
            inputs.load<false>(arguments.operands, place);
            store_results(arguments.operands, inputs, place, 0, known);
        }
    }
}

} // namespace cupola
