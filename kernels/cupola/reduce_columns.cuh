// Reduces the far axes. A column of the block works on one item of results, and the grid's y
// splits it.
#include "cupola/reduce.cuh"

namespace cupola {

// The block's first row gets the results.
CUPOLA_INLINE void combine_columns(Value (&totals)[width]) {
    __shared__ Value cells[threads];
    u32 mine = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
    for (int k = 0; k < width; k++)
#pragma unroll 1
        for (u32 half = blockDim.y / 2; half > 0; half /= 2) {
            cells[mine] = totals[k];
            __syncthreads();
            if (threadIdx.y < half)
                totals[k] = Reducer::combine(totals[k], cells[mine + half * blockDim.x]);
            __syncthreads();
        }
}

extern "C" __global__ void __launch_bounds__(threads)
    cupola_reduce_columns(const Arguments arguments) {
    const Space &space = arguments.space;
    Index item = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Value totals[width];
#pragma unroll
    for (int k = 0; k < width; k++)
        totals[k] = Reducer::neutral();
#pragma unroll 1
    for (Index first = Index(blockIdx.y) * unroll * blockDim.y + threadIdx.y;
         first < Index(space.far_items); first += gridDim.y * unroll * blockDim.y) {
        Batch batch;
#pragma unroll
        for (int u = 0; u < unroll; u++)
            batch.places[u] = space.locate(item, first + u * blockDim.y);
        batch.load(arguments.operands);
#pragma unroll
        for (int k = 0; k < width; k++) {
            Value subtotal = Reducer::neutral();
#pragma unroll
            for (int u = 0; u < unroll; u++) {
                Value value =
                    evaluate(arguments.operands, batch.inputs[u], k, batch.places[u].has(k));
                if (batch.places[u].has(k))
                    subtotal = Reducer::combine(subtotal, value);
            }
            totals[k] = Reducer::combine(totals[k], subtotal);
        }
    }
    combine_columns(totals);

    if (gridDim.y > 1) {
        auto partials = (Value(*)[width])arguments.meeting.partials + item;
        u32 per_split = gridDim.x * blockDim.x;
#pragma unroll
        for (int k = 0; k < width; k++) {
            if (threadIdx.y == 0)
                partials[blockIdx.y * per_split][k] = totals[k];
            totals[k] = Reducer::neutral();
        }
        if (!arguments.meeting.arrive_last(blockIdx.x, gridDim.y))
            return;
#pragma unroll 1
        for (u32 split = threadIdx.y; split < gridDim.y; split += blockDim.y)
#pragma unroll
            for (int k = 0; k < width; k++)
                totals[k] = Reducer::combine(totals[k], partials[split * per_split][k]);
        combine_columns(totals);
    }

    Place place = space.locate(item);
#pragma unroll
    for (int k = 0; k < width; k++)
        if (threadIdx.y == 0 && place.has(k))
            deliver(arguments, arguments.operands.y0, place, k, totals[k]);
}

} // namespace cupola
