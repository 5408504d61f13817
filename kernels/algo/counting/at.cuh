// Updates the elements that a walk chooses with an operation whose order does not matter.
// Settings: those of the includes; T, the table's type; In, that of the values; negates, to add
// their negatives; items, for each thread at a time.
#include "algo/counting/combiner.cuh"
#include "algo/walk.cuh"

namespace cupola::algo {

struct At {
    Walk walk;
    Sharing sharing;
    i64 lowest;       // the offset of the table's element whose key is 0
    Constant neutral; // a T
    Constant value;   // an In, for a walk that reads no values
};

extern "C" __global__ void __launch_bounds__(threads, 2) cupola_at(const At at) {
    using Value = Partial<T>;
    const Walk &walk = at.walk;
    Combiner<T, Value> combiner = {reinterpret_cast<T *>(walk.written + at.lowest), at.sharing,
                                   convert<Value>(at.neutral.as<T>())};
    combiner.begin();
    const i64 begin = blockIdx.x * at.sharing.chunk;
    const i64 end = ::min(begin + at.sharing.chunk, walk.count);
    for (i64 tile = begin; tile < end; tile += threads * items) {
        const i64 first = tile + threadIdx.x;
        Step steps[items];
        Stored<In> given[items];
#pragma unroll
        for (int k = 0; k < items; k++) {
            steps[k] = walk.fetch(first + k * threads);
            given[k] = at.value.as<Stored<In>>();
            if (walk.read)
                given[k] = *reinterpret_cast<const Stored<In> *>(walk.read + steps[k].in_values);
        }
        Key keys[items];
        Value values[items];
#pragma unroll
        for (int k = 0; k < items; k++) {
            const bool exists = walk.resolve(steps[k]) & (first + k * threads < end);
            keys[k] = exists ? Key(u64(steps[k].in_table - at.lowest) / sizeof(T)) : no_key;
            values[k] = convert<Value>(convert<T>(given[k]));
            if constexpr (negates)
                values[k] = op::negative(values[k]);
        }
        combiner.add(keys, values);
    }
    combiner.end();
}

} // namespace cupola::algo
