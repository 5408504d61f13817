// Applies an operation down the middle axis of a contiguous (outer, length, inner) array.
//
// That axis is cut into segments, and the elements of each are dealt out in turn to `parts`
// threads. So the result has the shape (outer, segments, parts, inner), unless it `keeps_all` the
// running values. Settings: In; T, what it runs in; keeps_all; batch, the loads in flight.
#include "algo/counting/operation.cuh"
#include "cupola/bad_index.cuh"

namespace cupola::algo {

struct Fold {
    T *out;
    const Stored<In> *in;
    const b8 *mask;    // like `in`, or null; it needs an initial value
    const i64 *starts; // of the segments, or null for a single one
    i64 results, length, inner, segments, parts, has_initial;
    u64 report;
    Constant initial; // also the result of a part with no element
};

// As in NumPy's reduceat, a segment ends where the next starts, but has at least one element.
CUPOLA_INLINE bool find_segment(const Fold &fold, i64 segment, i64 &begin, i64 &end) {
    begin = fold.starts[segment];
    if (u64(begin) >= u64(fold.length)) {
        report_fault(fold.report, {begin, fold.length + 1});
        return false;
    }
    if (segment + 1 < fold.segments)
        end = ::max(begin + 1, ::min(end, fold.starts[segment + 1]));
    return true;
}

extern "C" __global__ void cupola_fold(const Fold fold) {
    const i64 result = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (result >= fold.results)
        return;
    const i64 row = result / fold.inner, segment = row / fold.parts;
    i64 begin = 0, end = fold.length;
    if (fold.starts && !find_segment(fold, segment % fold.segments, begin, end)) {
        fold.out[result] = convert<T>(0);
        return;
    }
    begin += row % fold.parts;
    const i64 step = fold.parts * fold.inner;
    i64 at = (segment / fold.segments * fold.length + begin) * fold.inner + result % fold.inner;
    i64 left = begin < end ? (end - begin + fold.parts - 1) / fold.parts : 0;

    T running = fold.initial.as<T>();
    auto take = [&](T value) {
        running = value;
        if (keeps_all)
            fold.out[at] = running;
        at += step;
    };
    if (!fold.has_initial && left > 0) {
        take(convert<T>(fold.in[at]));
        left--;
    }
    for (; left >= batch && !fold.mask; left -= batch) {
        Stored<In> elements[batch];
#pragma unroll
        for (int k = 0; k < batch; k++)
            elements[k] = fold.in[at + k * step];
#pragma unroll
        for (int k = 0; k < batch; k++)
            take(operate_checked<T>(running, convert<T>(elements[k]), fold.report));
    }
#pragma unroll 1
    for (; left > 0; left--)
        take(fold.mask && !fold.mask[at]
                 ? running
                 : operate_checked<T>(running, convert<T>(fold.in[at]), fold.report));
    if (!keeps_all)
        fold.out[result] = running;
}

} // namespace cupola::algo
