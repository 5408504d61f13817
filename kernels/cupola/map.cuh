// The elementwise kernel. A grid with one thread a batch is faster than one that loops.
#include "cupola/outputs.cuh"

namespace cupola {

struct Arguments {
    Space space;
    Operands operands;
};

extern "C" __global__ void cupola_map(const Arguments arguments) {
    Batch batch;
#pragma unroll
    for (int u = 0; u < unroll; u++)
        batch.places[u] =
            arguments.space.locate((Index(blockIdx.x) * unroll + u) * blockDim.x + threadIdx.x);
    batch.load(arguments.operands);
#pragma unroll
    for (int u = 0; u < unroll; u++) {
        Outputs outputs(arguments.operands, batch.inputs[u]);
        if (batch.whole)
            outputs.store<true>(arguments.operands, batch.places[u]);
        else
            outputs.store<false>(arguments.operands, batch.places[u]);
    }
}

} // namespace cupola
