// A binary search for each value. Settings: T.
#include "algo/order.cuh"

namespace cupola::algo {

struct Search {
    i64 *places;
    const Stored<T> *sorted, *values;
    i64 length, count, right;
};

extern "C" __global__ void cupola_search(const Search search) {
    const auto [places, sorted, values, length, count, right] = search;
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
