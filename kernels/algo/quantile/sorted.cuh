// Reads quantiles off sorted rows, with a thread for each result. Settings: as selection.cuh.
#include "algo/quantile/selection.cuh"

namespace cupola::algo {

// NaNs are last.
CUPOLA_INLINE i64 count_numbers(const Stored<T> *row, i64 length) {
    i64 low = 0, high = length;
    for (i64 probe = length - 1; low < high; probe = (low + high) >> 1) {
        const T element = row[probe];
        if (element == element)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

extern "C" __global__ void cupola_select(const Selection selection) {
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at >= selection.count * selection.rows)
        return;
    const Stored<T> *row = selection.start_of(at % selection.rows);
    const i64 numbers =
        selection.counts_numbers() ? count_numbers(row, selection.length) : selection.length;
    const Spot spot = selection.spot_of(at / selection.rows, numbers);
    selection.out[at] = selection.result_of(spot, numbers, key_of<T>(row[spot.lower], false),
                                            key_of<T>(row[spot.upper], false));
}

} // namespace cupola::algo
