// Reduces the near axes. A row of the block works on one result, and the grid's y splits it.
#include "cupola/reduce.cuh"

namespace cupola {

extern "C" __global__ void __launch_bounds__(threads, resident_blocks)
    cupola_reduce_rows(const Arguments arguments) {
    const Space &space = arguments.space;
    Index result = Index(blockIdx.x) * blockDim.y + threadIdx.y;
    Value total = Reducer::neutral();
#pragma unroll 1
    for (Index first = Index(blockIdx.y) * unroll * blockDim.x + threadIdx.x;
         first < Index(space.near_items); first += gridDim.y * unroll * blockDim.x) {
        Batch batch;
#pragma unroll
        for (int u = 0; u < unroll; u++)
            batch.places[u] = space.locate(first + u * blockDim.x, result);
        batch.load(arguments.operands);
        // A subtotal shortens the chain of roundings.
        total = Reducer::combine(total, reduce_batch(arguments.operands, batch));
    }
    if (combine_rows(Reducer(), total, arguments.meeting) && result < Index(space.far_items))
        deliver(arguments, arguments.operands.y0, space.locate(0, result), 0, total);
}

} // namespace cupola
