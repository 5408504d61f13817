// The elementwise kernel. One item a thread is faster than several, or than a loop.
#include "cupola/elementwise.cuh"

namespace cupola {

struct Arguments {
    Space space;
    Operands operands;
};

CUPOLA_INLINE Index own_item(const Space &space) {
    if constexpr (!stacks_rows)
        return Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Index first = Index(blockIdx.x) * 32, stack = space.axes[0].divide(first);
    return first + (7 * stack + threadIdx.x / 32) * Index(space.axes[0].divisor) + threadIdx.x % 32;
}

// Turing holds no more than 1,024 threads in a multiprocessor.
extern "C" __global__ void __launch_bounds__(256, __CUDA_ARCH__ == 750 && blocks > 4 ? 4 : blocks)
    cupola_map(const Arguments arguments) {
    Batch batch;
    const Place &place = batch.places[0] = arguments.space.locate(own_item(arguments.space));
    const Operands &operands = arguments.operands;
    // A warp that took both paths would pay for both.
    if (has_usual_items && __all_sync(~0u, is_usual_item(operands, place))) {
        batch.inputs[0].load<true>(operands, place);
        compute<true>(operands, batch.inputs[0], place).store<true>(operands, place);
        return;
    }
    batch.load(operands);
    Outputs outputs = compute<false>(operands, batch.inputs[0], place);
    if (batch.whole)
        outputs.store<true>(operands, place);
    else
        outputs.store<false>(operands, place);
}

} // namespace cupola
