// A binary search for each value. Settings: T.
#include "algo/order.cuh"

namespace cupola::algo {

extern "C" __global__ void cupola_search(const Stored<T> *sorted, const Stored<T> *values,
                                         i64 *places, i64 length, i64 count, i64 right) {
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at >= count)
        return;
    const T value = values[at];
    i64 low = 0, high = length;
    while (low < high) {
        const i64 middle = (low + high) >> 1;
        const T met = sorted[middle];
        if (right ? !sorts_before(value, met) : sorts_before(met, value))
            low = middle + 1;
        else
            high = middle;
    }
    places[at] = low;
}

} // namespace cupola::algo
