// Writes, as the walk's values, how far each chosen element lies beyond the table's lowest, or -1
// for a bad index. Settings: those of walk.cuh; Offset.
#include "algo/walk.cuh"

namespace cupola::algo {

struct Offsets {
    Walk walk;
    i64 lowest;
};

extern "C" __global__ void cupola_offsets(const Offsets offsets) {
    const i64 position = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (position >= offsets.walk.count)
        return;
    Step step = offsets.walk.fetch(position);
    const bool valid = offsets.walk.resolve(step);
    *reinterpret_cast<Offset *>(offsets.walk.written + step.in_values) =
        valid ? Offset(step.in_table - offsets.lowest) : -1;
}

} // namespace cupola::algo
