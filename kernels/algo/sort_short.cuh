// Sorts short rows in shared memory with a bitonic network. Ties are broken by position, which
// makes it stable. Settings: T, capacity.
#include "algo/order.cuh"

namespace cupola::algo {

// A row is padded to 2^`order` slots, and a block takes `block_rows` rows. The result is the
// elements or, if `tracked`, the positions that they come from.
extern "C" __global__ void cupola_sort_short(void *result, const Stored<T> *in, i64 tracked,
                                             i64 rows, i64 length, i64 order, i64 block_rows,
                                             i64 descending) {
    __shared__ Key<T> keys[capacity];
    __shared__ u16 origins[capacity];
    const i64 first_row = blockIdx.x * block_rows;
    const int padded = 1 << order, slots = ::min(block_rows, rows - first_row) << order;

    for (int slot = threadIdx.x; slot < slots; slot += blockDim.x) {
        const int column = slot & (padded - 1);
        const i64 row_start = (first_row + (slot >> order)) * length;
        keys[slot] = column < length ? key_of<T>(in[row_start + column], descending) : ~Key<T>(0);
        origins[slot] = column;
    }
    __syncthreads();

    for (int run = 2; run <= padded; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            // The first step mirrors the upper half of each run, so every run ends up ascending.
            const int to_partner = gap == run / 2 ? run - 1 : gap;
            for (int pair = threadIdx.x; pair < slots / 2; pair += blockDim.x) {
                const int low = 2 * pair - (pair & (gap - 1)), high = low ^ to_partner;
                const Key<T> a = keys[low], b = keys[high];
                const u16 from_a = origins[low], from_b = origins[high];
                if (a > b || (a == b && from_a > from_b)) {
                    keys[low] = b;
                    keys[high] = a;
                    origins[low] = from_b;
                    origins[high] = from_a;
                }
            }
            __syncthreads();
        }
    }

    for (int slot = threadIdx.x; slot < slots; slot += blockDim.x) {
        const int column = slot & (padded - 1);
        const i64 row_start = (first_row + (slot >> order)) * length;
        if (column < length && !tracked)
            ((T *)result)[row_start + column] = in[row_start + origins[slot]];
        if (column < length && tracked)
            ((i64 *)result)[row_start + column] = origins[slot];
    }
}

} // namespace cupola::algo
