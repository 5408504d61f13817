// The elementwise kernel. One item a thread is faster than several, or than a loop.
#include "cupola/elementwise.cuh"

namespace cupola {

struct Arguments {
    Space space;
    Operands operands;
};

extern "C" __global__ void cupola_map(const Arguments arguments) {
    Batch batch;
    const Place &place = batch.places[0] =
        arguments.space.locate(Index(blockIdx.x) * blockDim.x + threadIdx.x);
    batch.load(arguments.operands);
    Outputs outputs = compute(arguments.operands, batch.inputs[0], place);
    if (batch.whole)
        outputs.store<true>(arguments.operands, place);
    else
        outputs.store<false>(arguments.operands, place);
}

} // namespace cupola
