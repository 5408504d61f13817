// The elementwise kernel. One item a thread is faster than several, or than a loop.
#include "cupola/elementwise.cuh"

namespace cupola {

struct Arguments {
    Space space;
    Operands operands;
};

// The unusual items should not set how many threads fit a multiprocessor.
extern "C" __global__ void __launch_bounds__(256, has_usual_items ? 4 : 0)
    cupola_map(const Arguments arguments) {
    Batch batch;
    const Place &place = batch.places[0] =
        arguments.space.locate(Index(blockIdx.x) * blockDim.x + threadIdx.x);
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
