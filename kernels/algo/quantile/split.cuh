// A stable partition of short rows around their pivots, with a warp for each row. It reads the row
// once to count the buckets, and again to fill them. Settings: T, most_pivots, threads, and whether
// the result is the elements' positions, `tracked`.
#include "algo/order.cuh"
#include "algo/prefix.cuh"
#include "algo/ranking.cuh"

namespace cupola::algo {

using RowPivots = Pivots<T, most_pivots>;

// Calls visit(element, position) in every lane, also with positions past the row's end.
template <class Visit> CUPOLA_INLINE void walk_row(const Stored<T> *in, int length, Visit visit) {
    constexpr int batch = 8;
    const int lane = threadIdx.x % 32;
    for (int first = 0; first < length; first += 32 * batch) {
        T elements[batch];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            const int position = first + 32 * k + lane;
            elements[k] = position < length ? T(in[position]) : last_element<T>(false);
        }
#pragma unroll
        for (int k = 0; k < batch; k++)
            if (first + 32 * k < length)
                visit(elements[k], first + 32 * k + lane);
    }
}

// `all_pivots` has the shape (pivot, row).
extern "C" __global__ void __launch_bounds__(threads)
    cupola_split(void *result, const Stored<T> *in, const Stored<T> *all_pivots, i64 rows,
                 i64 length, i64 pivot_count) {
    __shared__ u32 cursors[threads / 32][32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const i64 row = i64(blockIdx.x) * (threads / 32) + warp, row_start = row * length;
    if (row >= rows)
        return;
    const RowPivots pivots(all_pivots + row, rows, pivot_count);
    u32 *const cursor = cursors[warp];

    cursor[lane] = 0;
    __syncwarp();
    walk_row(in + row_start, length, [&](T element, int) {
        atomicAdd(&cursor[pivots.bucket_of(key_of(element, false))], 1);
    });
    __syncwarp();
    const u32 count = cursor[lane];
    cursor[lane] = scan_lanes<Addition>(count, lane) - count;
    __syncwarp();

    // The stand-ins past the row's end come behind everything, and are not written.
    walk_row(in + row_start, length, [&](T element, int position) {
        const u32 bucket = pivots.bucket_of(key_of(element, false));
        const int place = take_place<RowPivots::bucket_bits>(cursor, bucket, lane);
        if (place < length && tracked)
            ((i64 *)result)[row_start + place] = position;
        else if (place < length)
            ((T *)result)[row_start + place] = element;
    });
}

} // namespace cupola::algo
