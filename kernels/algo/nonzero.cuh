// Finds the true elements of a contiguous mask. A warp takes `chunk` of them: it counts them in one
// launch and, once the counts are summed, lists them in another. Settings: warps, ndim.
#include "algo/prefix.cuh"
#include "cupola/combine.cuh"

namespace cupola::algo {

struct Search {
    const u8 *mask;
    i64 *counts;      // for each chunk: its own when counting, and up to its end when listing
    i64 *coordinates; // (ndim, found); null when counting
    u32 *counter;     // if the last block that counts is to sum the counts
    i64 chunk, size, found;
    i64 shape[ndim];
};

// Turns the counts into running totals, which fit 32 bits.
CUPOLA_INLINE void sum_counts(i64 *counts, int length) {
    __shared__ u32 of_warps[warps];
    const int share = (length + 32 * warps - 1) / (32 * warps);
    const int first = threadIdx.x * share, end = ::min(first + share, length);
    u32 own = 0;
    for (int at = first; at < end; at++)
        own += counts[at];
    u32 total = sum_before<warps>(own, of_warps);
    for (int at = first; at < end; at++)
        counts[at] = total += counts[at];
}

extern "C" __global__ void cupola_nonzero(const Search search) {
    constexpr int batch = 16;
    const int lane = threadIdx.x % 32;
    const i64 warp = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
    const i64 start = warp * search.chunk, end = ::min(start + search.chunk, search.size);

    i64 next = search.coordinates && warp > 0 && start < end ? search.counts[warp - 1] : 0;
    for (i64 first = start; first < end; first += 32 * batch) {
        const int remaining = end - first - lane;
        u32 marks = 0;
#pragma unroll
        for (int k = 0; k < batch; k++)
            marks |= u32(32 * k < remaining && search.mask[first + lane + 32 * k]) << k;
        if (!search.coordinates) {
            next += __popc(marks);
            continue;
        }
#pragma unroll 4
        for (int k = 0; k < batch; k++) {
            const bool marked = marks >> k & 1;
            const u32 votes = __ballot_sync(all_lanes, marked);
            const i64 place = next + __popc(votes & ((1u << lane) - 1));
            next += __popc(votes);
            // Another stream may have changed the mask since it was counted.
            if (!marked || place >= search.found)
                continue;
            u64 position = first + lane + 32 * k;
#pragma unroll
            for (int axis = ndim - 1; axis > 0; axis--) {
                search.coordinates[axis * search.found + place] = position % search.shape[axis];
                position /= search.shape[axis];
            }
            search.coordinates[place] = position;
        }
    }
    if (!search.coordinates) {
        const u32 count = warp_sum(u32(next));
        if (lane == 0 && start < end)
            search.counts[warp] = count;
        if (search.counter && Meeting{search.counter}.arrive_last(0, gridDim.x))
            sum_counts(search.counts, (u32(search.size) - 1) / u32(search.chunk) + 1);
    }
}

} // namespace cupola::algo
