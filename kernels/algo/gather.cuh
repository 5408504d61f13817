// Moves words between `values`, which is walked in order, and the places in `table` that index
// arrays choose. Settings: word_bytes; Index; Position, which counts words; ndim; index_count;
// bounds (a cupola_bounds); scatters; threads; items, for each thread.
#include "cupola/types.cuh"

namespace cupola::algo {

using Word =
    choose<word_bytes == 1, u8, choose<word_bytes == 2, u16, Pack<u32, (word_bytes + 3) / 4>>>;
constexpr int wraps = 2, clips = 3;

// As cpl_bad_index. One store writes it, so it never mixes two threads' reports.
struct alignas(16) BadIndex {
    i64 index, length_plus_one;
};

struct Gather {
    char *values, *table;
    BadIndex *report;
    i64 count;
    struct {
        const char *start;
        i64 length, stride; // of the table's axis that it indexes
    } indices[index_count];
    struct {
        Divider extent;
        i64 values_stride, table_stride, index_strides[index_count];
    } axes[ndim];
};

// Brings `index` within `length`, or reports it and returns false.
CUPOLA_INLINE bool resolve(Index given, i64 length, BadIndex *report, i64 &index) {
    constexpr i64 largest = ~u64(0) >> 1;
    index = !is_signed<Index> && u64(given) > largest ? largest : i64(given);
    if constexpr (bounds == clips) {
        index = ::max(i64(0), ::min(index, length - 1));
        return true;
    }
    if constexpr (bounds == wraps)
        index = is_signed<Index> ? index % length : i64(u64(given) % length);
    const i64 asked = index;
    index += index < 0 ? length : 0;
    if (u64(index) < u64(length))
        return true;
    *report = {asked, length + 1};
    return false;
}

extern "C" __global__ void __launch_bounds__(threads) cupola_gather(const Gather gather) {
    const i64 first = i64(blockIdx.x) * (threads * items) + threadIdx.x;
    char *values[items], *table[items];
    Index given[items][index_count];
#pragma unroll
    for (int k = 0; k < items; k++) {
        Position rest = ::min(first + k * threads, gather.count - 1);
        i64 index_offsets[index_count] = {};
        values[k] = gather.values;
        table[k] = gather.table;
#pragma unroll
        for (int a = ndim - 1; a >= 0; a--) {
            const auto &axis = gather.axes[a];
            const Position outer = a > 0 ? axis.extent.divide(rest) : 0;
            const Position at = rest - outer * Position(axis.extent.divisor);
            rest = outer;
            values[k] += at * axis.values_stride;
            table[k] += at * axis.table_stride;
#pragma unroll
            for (int j = 0; j < index_count; j++)
                index_offsets[j] += at * axis.index_strides[j];
        }
#pragma unroll
        for (int j = 0; j < index_count; j++)
            given[k][j] =
                *reinterpret_cast<const Index *>(gather.indices[j].start + index_offsets[j]);
    }

    Word words[items];
    bool valid[items];
#pragma unroll
    for (int k = 0; k < items; k++) {
        valid[k] = true;
#pragma unroll
        for (int j = 0; j < index_count; j++) {
            i64 index;
            valid[k] &= resolve(given[k][j], gather.indices[j].length, gather.report, index);
            table[k] += index * gather.indices[j].stride;
        }
        words[k] = {};
        if (valid[k])
            words[k] = *reinterpret_cast<const Word *>(scatters ? values[k] : table[k]);
    }
#pragma unroll
    for (int k = 0; k < items; k++)
        if (first + k * threads < gather.count && (valid[k] || !scatters))
            *reinterpret_cast<Word *>(scatters ? table[k] : values[k]) = words[k];
}

} // namespace cupola::algo
