// Reduces near axes of at most one item a thread, in the order of reduce_rows.cuh. With no loop and
// no meeting of blocks, it compiles much faster.
#include "cupola/reduce.cuh"

namespace cupola {

extern "C" __global__ void __launch_bounds__(threads, resident_blocks)
    cupola_reduce_short_rows(const Arguments arguments) {
    const Space &space = arguments.space;
    Index result = Index(blockIdx.x) * blockDim.y + threadIdx.y;
    Batch batch;
    batch.places[0] = space.locate(threadIdx.x, result);
    batch.load(arguments.operands);
    Value total = combine_row(Reducer(), reduce_batch(arguments.operands, batch));
    if (threadIdx.x == 0 && result < Index(space.far_items))
        deliver(arguments, arguments.operands.y0, space.locate(0, result), 0, total);
}

} // namespace cupola
