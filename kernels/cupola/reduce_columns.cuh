// Reduces the far axes, in one pass. A column of the block works on one item of results, and the
// grid's y splits it.
#include "cupola/reduce.cuh"

namespace cupola {

using Column = Totals<0>;

// The block's first row gets the totals.
CUPOLA_INLINE void combine_lanes(Column (&totals)[width]) {
    __shared__ Column cells[threads];
    u32 mine = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
    for (int k = 0; k < width; k++)
#pragma unroll 1
        for (u32 bit = 1; bit < blockDim.y; bit *= 2) {
            cells[mine] = totals[k];
            __syncthreads();
            if (!(threadIdx.y & bit))
                totals[k].add(cells[mine + bit * blockDim.x]);
            __syncthreads();
        }
}

CUPOLA_INLINE void add_batch(const Operands &operands, Batch &batch, Column (&totals)[width]) {
    BadIndex bad_index;
    Outputs outputs[unroll];
#pragma unroll
    for (int u = 0; u < unroll; u++)
#pragma unroll
        for (int k = 0; k < width; k++) {
            Column lifted = evaluate<0>(operands, batch.inputs[u], batch.places[u], k, Known(),
                                        outputs[u], bad_index);
            totals[k].add(lifted, batch.places[u].has(k));
        }
#pragma unroll
    for (int u = 0; u < unroll; u++)
        store_outputs(operands, batch.places[u], outputs[u]);
}

extern "C" __global__ void __launch_bounds__(threads)
    cupola_reduce_columns(const Arguments arguments) {
    const Space &space = arguments.space;
    Index item = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Column totals[width];
#pragma unroll
    for (int k = 0; k < width; k++)
        totals[k].clear();
#pragma unroll 1
    for (Share share(threadIdx.y, blockDim.y, blockIdx.y, gridDim.y);
         share.first < Index(space.far_items); share.advance()) {
        Batch batch;
#pragma unroll
        for (int u = 0; u < unroll; u++)
            batch.places[u] = space.locate(item, share.item(u));
        batch.load(arguments.operands);
        add_batch(arguments.operands, batch, totals);
    }
    combine_lanes(totals);

    if (gridDim.y > 1) {
        auto partials = (Column(*)[width])arguments.meeting.partials + item;
        u32 per_split = gridDim.x * blockDim.x;
#pragma unroll
        for (int k = 0; k < width; k++) {
            if (threadIdx.y == 0)
                partials[blockIdx.y * per_split][k] = totals[k];
            totals[k].clear();
        }
        if (!arguments.meeting.arrive_last(blockIdx.x, gridDim.y))
            return;
#pragma unroll 1
        for (u32 split = threadIdx.y; split < gridDim.y; split += blockDim.y)
#pragma unroll
            for (int k = 0; k < width; k++)
                totals[k].add(partials[split * per_split][k]);
        combine_lanes(totals);
    }

    Place place = space.locate(item);
    if (threadIdx.y != 0)
        return;
    Inputs inputs;
    inputs.load<false>(arguments.operands, place);
#pragma unroll
    for (int k = 0; k < width; k++) {
        Known known;
        totals[k].finish(known, arguments.count);
        if (place.has(k))
            store_results(arguments.operands, inputs, place, k, known);
    }
}

} // namespace cupola
