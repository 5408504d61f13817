// A built-in reduction, run down the middle axis of a contiguous (outer, length, inner) array, by
// a thread for each column. Settings: In, and those of reducer.cuh.
#include "algo/reducer.cuh"

namespace cupola::algo {

// Columns may be few, so each thread keeps many loads in flight.
constexpr int batch = sizeof(In) <= 4 ? 32 : 128 / sizeof(In);

extern "C" __global__ void cupola_accumulate_columns(const Stored<In> *in, Out *out, i64 columns,
                                                     i64 length, i64 inner) {
    const i64 column = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (column >= columns)
        return;
    i64 at = column / inner * length * inner + column % inner;
    Running running = convert<Running>(in[at]);
    out[at] = convert<Out>(running);
    auto advance = [&](In element) {
        at += inner;
        running = Operator::combine(running, convert<Running>(element));
        out[at] = convert<Out>(running);
    };

    i64 left = length - 1;
    for (; left >= batch; left -= batch) {
        In elements[batch];
#pragma unroll
        for (int k = 0; k < batch; k++)
            elements[k] = in[at + (k + 1) * inner];
#pragma unroll
        for (int k = 0; k < batch; k++)
            advance(elements[k]);
    }
    for (; left > 0; left--)
        advance(in[at + inner]);
}

} // namespace cupola::algo
