// Applies updates that have been sorted by their elements' offsets. The thread at the start of each
// run applies the whole run. Settings: T, the table's type; A, B and Result, the operation's;
// Offset; operands.
#include "algo/counting/operation.cuh"

namespace cupola::algo {

struct AtInOrder {
    char *table; // which need not be aligned
    const Offset *offsets;
    const Stored<B> *values;
    i64 count, lowest;
    u64 report;
};

template <class Old> CUPOLA_INLINE Result updated(Old old, const AtInOrder &at, i64 position) {
    if constexpr (operands == 1)
        return operate<Result>(old);
    else
        return operate_checked<Result>(old, convert<B>(at.values[position]), at.report);
}

extern "C" __global__ void cupola_at_in_order(const AtInOrder at) {
    i64 position = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (position >= at.count)
        return;
    const Offset offset = at.offsets[position];
    if (offset < 0 || (position > 0 && at.offsets[position - 1] == offset))
        return;
    auto &place = *reinterpret_cast<Bytes<sizeof(T), 1> *>(at.table + at.lowest + offset);
    T element = convert<T>(bit_cast<Stored<T>>(place));
    do
        element = convert<T>(updated(convert<A>(element), at, position));
    while (++position < at.count && at.offsets[position] == offset);
    place = bit_cast<Bytes<sizeof(T), 1>>(element);
}

} // namespace cupola::algo
