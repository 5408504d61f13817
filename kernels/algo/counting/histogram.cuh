// Counts samples in bins, or adds up their weights.
//
// Settings: those of combiner.cuh; Sample; Weight; Total; weighted; dims, the number of axes with
// edges, or 0 if the samples are the bins' numbers; Edge; edge_bytes, of shared memory for the
// edges; sources, the arrays of samples; width, the neighbours that one load takes; rows, of such
// loads in flight.
#include "algo/counting/combiner.cuh"
#include "algo/counting/intervals.cuh"

namespace cupola::algo {

constexpr int axes = dims > 0 ? dims : 1, items = rows * width;
using Value = choose<weighted, Total, u32>;

struct Histogram {
    Total *totals;
    u64 *largest; // if not null, takes the largest bin's number, as an unsigned one
    const char *weights;
    const Edge *edges; // of all axes, one after another
    const char *samples[sources];
    Sharing sharing;
    i64 count, bins, edge_count, weights_stride;
    struct {
        i64 offset, stride, bins;
    } along[axes];
};

// The items of the thread whose first one is at `first`. Those from `end` on repeat the last.
template <class T>
CUPOLA_INLINE void load(T (&elements)[items], const char *start, i64 stride, i64 first, i64 end,
                        bool is_full) {
    if (width > 1 && is_full) {
        // Casting straight from memory would load byte by byte.
        WordsOf<T, width> packs[rows];
#pragma unroll
        for (int row = 0; row < rows; row++)
            packs[row] = *reinterpret_cast<const WordsOf<T, width> *>(
                start + (first + row * threads * width) * sizeof(T));
#pragma unroll
        for (int k = 0; k < items; k++)
            elements[k] = bit_cast<Pack<T, width>>(packs[k / width])[k % width];
        return;
    }
#pragma unroll
    for (int k = 0; k < items; k++) {
        const i64 at = ::min(first + (k / width * threads * width + k % width), end - 1);
        elements[k] = *reinterpret_cast<const T *>(start + at * stride);
    }
}

template <class E> CUPOLA_INLINE const E *stage_edges(const E *edges, i64 count) {
    constexpr int room = edge_bytes / sizeof(E);
    __shared__ E staged[room];
    if (count > room)
        return edges;
    for (int i = threadIdx.x; i < count; i += threads)
        staged[i] = edges[i];
    __syncthreads();
    return staged;
}

// Samples that are their bins' numbers.
template <class S> struct Numbers {
    Unsigned<Sample> largest = 0;

    CUPOLA_INLINE void begin(const Histogram &) {}

    CUPOLA_INLINE Key refine(const Histogram &histogram, int, Key, S sample) {
        const auto number = convert<Unsigned<Sample>>(sample);
        largest = ::max(largest, number);
        return number < u64(histogram.bins) ? Key(number) : no_key;
    }

    CUPOLA_INLINE void end(const Histogram &histogram) {
        if (!histogram.largest)
            return;
        largest = warp_max(largest);
        if (threadIdx.x % 32 == 0 && largest > *const_cast<volatile u64 *>(histogram.largest))
            atomicMax(histogram.largest, u64(largest));
    }
};

// Samples that lie between edges.
template <class S> struct Grid {
    Intervals<Edge> intervals[axes];

    CUPOLA_INLINE void begin(const Histogram &histogram) {
        const Edge *edges = stage_edges(histogram.edges, histogram.edge_count);
#pragma unroll
        for (int a = 0; a < axes; a++) {
            intervals[a].set(edges, histogram.along[a].bins);
            edges += histogram.along[a].bins + 1;
        }
    }

    // From the bin's number over the earlier axes to that over this one too.
    CUPOLA_INLINE Key refine(const Histogram &, int axis, Key key, S sample) const {
        const auto &here = intervals[axis];
        const Edge x = convert<Edge>(sample);
        return key != no_key && here.cover(x) ? key * here.count + here.find(x) : no_key;
    }

    CUPOLA_INLINE void end(const Histogram &) {}
};

extern "C" __global__ void __launch_bounds__(threads, 2)
    cupola_histogram(const Histogram histogram) {
    choose<dims == 0, Numbers<Stored<Sample>>, Grid<Stored<Sample>>> bins;
    Combiner<Total, Value, !weighted> combiner = {histogram.totals, histogram.sharing, Value(0)};
    bins.begin(histogram);
    combiner.begin();
    const i64 begin = blockIdx.x * histogram.sharing.chunk;
    const i64 end = ::min(begin + histogram.sharing.chunk, histogram.count);
    for (i64 tile = begin; tile < end; tile += threads * items) {
        const i64 first = tile + threadIdx.x * width;
        const int left = ::min(end - tile, i64(threads * items));
        const bool is_full = left == threads * items;
        Stored<Sample> samples[axes][items];
        Stored<Weight> weights[items];
#pragma unroll
        for (int a = 0; a < axes; a++)
            load(samples[a], histogram.samples[a % sources] + histogram.along[a].offset,
                 histogram.along[a].stride, first, end, is_full);
        if constexpr (weighted)
            load(weights, histogram.weights, histogram.weights_stride, first, end, is_full);

        Key keys[items];
        Value values[items];
#pragma unroll
        for (int k = 0; k < items; k++) {
            keys[k] = 0;
#pragma unroll
            for (int a = 0; a < axes; a++)
                keys[k] = bins.refine(histogram, a, keys[k], samples[a][k]);
            if (int((k / width * threads + threadIdx.x) * width + k % width) >= left)
                keys[k] = no_key;
            values[k] = weighted ? convert<Value>(weights[k]) : Value(1);
        }
        combiner.add(keys, values);
    }
    combiner.end();
    bins.end(histogram);
}

} // namespace cupola::algo
