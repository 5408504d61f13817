// An associative operation, run along contiguous rows. Settings: T, and those of scan.cuh.
#include "algo/counting/operation.cuh"
#include "algo/scan.cuh"

namespace cupola::algo {

struct Operator {
    using Value = Accumulator<T>;
    static CUPOLA_INLINE Value combine(Value a, Value b) {
        return operate<Value>(a, b);
    }
};

struct Running {
    T *out;
    void *tile_states;
    const Stored<T> *in;
    i64 count, length;
};

extern "C" __global__ void __launch_bounds__(threads, 2) cupola_running(const Running scan) {
    scan_tile<Operator, false>(scan.in, scan.out, scan.tile_states, scan.count, scan.length);
}

} // namespace cupola::algo
