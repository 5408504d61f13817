// Finds the true elements of a contiguous mask. A warp takes `chunk` of them: it counts them in one
// launch and, once the counts are summed, lists them in another. Settings: chunk, ndim.
#include "cupola/warp.cuh"

namespace cupola::algo {

struct Search {
    const u8 *mask;
    i64 *counts;      // for each chunk: its own when counting, and up to its end when listing
    i64 *coordinates; // (ndim, found); null when counting
    i64 size, found;
    i64 shape[ndim];
};

extern "C" __global__ void cupola_nonzero(const Search search) {
    constexpr int batch = 16;
    const int lane = threadIdx.x % 32;
    const i64 warp = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
    const i64 end = ::min((warp + 1) * chunk, search.size);
    if (warp * chunk >= end)
        return;

    i64 next = search.coordinates && warp > 0 ? search.counts[warp - 1] : 0;
    for (i64 first = warp * chunk; first < end; first += 32 * batch) {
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
        u32 count = next;
        for (int distance = 16; distance > 0; distance /= 2)
            count += shuffle_down(count, distance);
        if (lane == 0)
            search.counts[warp] = count;
    }
}

} // namespace cupola::algo
