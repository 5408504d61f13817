// Selects from rows that fit in a warp's registers. The wanted key is found bit by bit, from the
// top, by counting the keys below a trial value. Settings: as selection.cuh; items, for each lane;
// threads.
#include "algo/quantile/lanes.cuh"
#include "algo/quantile/selection.cuh"

namespace cupola::algo {

// A lane's share of a row. Places past the row's end hold the last key.
struct RowKeys {
    K keys[items];
    K ones, zeros; // the bits that are set in some key of the row, and clear in some

    CUPOLA_INLINE RowKeys(const Stored<T> *in, int remaining) : ones(0), zeros(0) {
        T elements[items];
#pragma unroll
        for (int k = 0; k < items; k++)
            elements[k] = 32 * k < remaining ? T(in[32 * k]) : last_element<T>(false);
#pragma unroll
        for (int k = 0; k < items; k++) {
            keys[k] = key_of(elements[k], false);
            ones |= 32 * k < remaining ? keys[k] : 0;
            zeros |= ~keys[k];
        }
        ones = union_of_lanes(ones);
        zeros = union_of_lanes(zeros);
    }

    CUPOLA_INLINE int count_below(K bound) const {
        int count = 0;
#pragma unroll
        for (int k = 0; k < items; k++)
            count += keys[k] < bound;
        return sum_of_lanes(count);
    }

    // Some key must be at least `bound`. Those below it wrap around, to beyond all the others.
    CUPOLA_INLINE K least_from(K bound) const {
        K distance = ~K(0);
#pragma unroll
        for (int k = 0; k < items; k++)
            distance = ::min(distance, keys[k] - bound);
        return bound + least_of_lanes(distance);
    }

    CUPOLA_INLINE K key_at(int rank) const {
        K found = ones & ~zeros;
        for (K open = ones & zeros; open;) {
            const K bit = K(1) << (bit_width(open) - 1);
            const int below = count_below(found | bit);
            if (below == rank)
                return least_from(found | bit);
            found |= below < rank ? bit : 0;
            open ^= bit;
        }
        return found;
    }

    // The key that follows `key`, which has this rank.
    CUPOLA_INLINE K key_after(K key, int rank) const {
        return key == last_key<T> || count_below(key + 1) > rank + 1 ? key : least_from(key + 1);
    }
};

extern "C" __global__ void __launch_bounds__(threads) cupola_select(const Selection selection) {
    const int lane = threadIdx.x % 32, length = selection.length;
    const i64 row = i64(blockIdx.x) * (threads / 32) + threadIdx.x / 32;
    if (row >= selection.rows)
        return;
    const RowKeys keys(selection.start_of(row) + lane, length - lane);
    const int numbers = selection.counts_numbers() ? keys.count_below(last_key<T>) : length;

#pragma unroll 1
    for (int quantile = 0; quantile < int(selection.count); quantile++) {
        const Spot spot = selection.spot_of(quantile, numbers);
        const K lower = selection.is_void(numbers) ? last_key<T> : keys.key_at(spot.lower);
        const K upper = spot.upper > spot.lower ? keys.key_after(lower, spot.lower) : lower;
        if (lane == 0)
            selection.out[quantile * selection.rows + row] =
                selection.result_of(spot, numbers, lower, upper);
    }
}

} // namespace cupola::algo
