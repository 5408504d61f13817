// Selects from very short rows. A thread sorts a row in its registers, so rows may have any
// strides.
//
// Settings: as selection.cuh; items, at least the length of a row; threads; for_median; and
// `staged` if the rows are contiguous and are to be fetched through shared memory.
#include "algo/quantile/selection.cuh"

namespace cupola::algo {

// Batcher's merge exchange (Knuth, section 5.2.2). Templates make its loops, since one that the
// compiler failed to unroll would move the keys out of registers.
template <int Top, int P = Top, int Q = Top, int Residue = 0, int Distance = P>
CUPOLA_INLINE void sort_keys(K (&keys)[items]) {
#pragma unroll
    for (int k = 0; k < items - Distance; k++) {
        if ((k & P) != Residue)
            continue;
        const K a = keys[k], b = keys[k + Distance];
        keys[k] = ::min(a, b);
        keys[k + Distance] = ::max(a, b);
    }
    if constexpr (Q > P)
        sort_keys<Top, P, Q / 2, P, Q - P>(keys);
    else if constexpr (P > 1)
        sort_keys<Top, P / 2>(keys);
}

// The highest power of two below `items`.
constexpr int top = items > 32 ? 32 : items > 16 ? 16 : items > 8 ? 8 : items > 4 ? 4 : 2;
static_assert(top < items && items <= 2 * top, "no network has this size");

// Leaves a gap after every 32 elements, so that rows of even length start in different banks.
CUPOLA_INLINE int skewed(int place) {
    return place + u32(place) / 32;
}

CUPOLA_INLINE void fetch_staged(const Selection &selection, T (&elements)[items]) {
    __shared__ T stage[staged ? threads * items / 32 * 33 : 1];
    const int length = selection.length;
    const i64 first_row = i64(blockIdx.x) * threads;
    const int rows = ::min(selection.rows - first_row, i64(threads));
    const int thread = threadIdx.x, remaining = rows * length - thread;
    const Stored<T> *in = selection.in + first_row * length + thread;
#pragma unroll
    for (int k = 0; k < items; k++)
        elements[k] = k * threads < remaining ? T(in[k * threads]) : T(0);
#pragma unroll
    for (int k = 0; k < items; k++)
        stage[skewed(thread) + skewed(k * threads)] = elements[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < items; k++)
        elements[k] = k < length ? stage[skewed(thread * length + k)] : last_element<T>(false);
}

CUPOLA_INLINE void fetch_strided(const Selection &selection, i64 row, T (&elements)[items]) {
    const int length = selection.length;
    const Stored<T> *in = selection.start_of(::min(row, selection.rows - 1));
#pragma unroll
    for (int k = 0; k < items; k++, in += selection.stride)
        elements[k] = k < length ? T(*in) : last_element<T>(false);
}

extern "C" __global__ void __launch_bounds__(threads) cupola_select(Selection selection) {
    // In rows so short, finding the ranks is much of the work. These constants fold it away.
    if constexpr (for_median) {
        selection.method = Method::median;
        selection.count = 1;
        selection.interpolates = false;
    }
    const i64 row = i64(blockIdx.x) * threads + threadIdx.x;
    T elements[items];
    if constexpr (staged)
        fetch_staged(selection, elements);
    else
        fetch_strided(selection, row, elements);
    if (row >= selection.rows)
        return;

    K keys[items];
    int numbers = 0;
#pragma unroll
    for (int k = 0; k < items; k++) {
        keys[k] = key_of(elements[k], false);
        numbers += elements[k] == elements[k];
    }
    numbers = selection.counts_numbers() ? numbers : selection.length;
    sort_keys<top>(keys);

#pragma unroll 1
    for (int quantile = 0; quantile < int(selection.count); quantile++) {
        const Spot spot = selection.spot_of(quantile, numbers);
        // The compiler would turn a test for equality into an index, and spill the keys.
        K lower = keys[0], next = keys[1];
#pragma unroll
        for (int k = 1; k < items; k++) {
            lower = k <= int(spot.lower) ? keys[k] : lower;
            next = k <= int(spot.lower) ? keys[::min(k + 1, items - 1)] : next;
        }
        selection.out[quantile * selection.rows + row] =
            selection.result_of(spot, numbers, lower, spot.upper > spot.lower ? next : lower);
    }
}

} // namespace cupola::algo
