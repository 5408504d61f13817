// The steps of any reduction.
#pragma once

#include "cupola/general/any_element.cuh"
#include "cupola/reducers.cuh"

namespace cupola::general {

// The running value of any reduction.
struct Total {
    Number value;
    i64 position;
};
static_assert(sizeof(Total) == 24, "as CPL_STEP_TOTAL_BYTES");

template <class T> CUPOLA_INLINE Total neutral(Reduction how) {
    bool least = how == Reduction::min || how == Reduction::all || how == Reduction::argmin;
    bool most = how == Reduction::max || how == Reduction::any || how == Reduction::argmax;
    return {pack(least  ? reducer::min<T>::neutral()
                 : most ? reducer::max<T>::neutral()
                        : convert<T>(int(how == Reduction::prod))),
            reducer::extreme<i64, true>()};
}

template <class Reducer, class T> CUPOLA_INLINE Total combine_as(Total a, Total b) {
    auto value = Reducer::combine(Reducer::lift(unpack<T>(a.value), a.position),
                                  Reducer::lift(unpack<T>(b.value), b.position));
    if constexpr (is_same<decltype(value), T>)
        return {pack(value)};
    else
        return {pack(value.element), value.position};
}

template <class T> CUPOLA_INLINE Total combine_in(Reduction how, Total a, Total b) {
    switch (how) {
    case Reduction::prod:
        return combine_as<reducer::prod<T>, T>(a, b);
    case Reduction::min:
    case Reduction::all:
        return combine_as<reducer::min<T>, T>(a, b);
    case Reduction::max:
    case Reduction::any:
        return combine_as<reducer::max<T>, T>(a, b);
    case Reduction::argmin:
        return combine_as<reducer::argmin<T>, T>(a, b);
    case Reduction::argmax:
        return combine_as<reducer::argmax<T>, T>(a, b);
    default:
        return combine_as<reducer::sum<T>, T>(a, b);
    }
}

__device__ __noinline__ Total combine(Reduction how, Dtype dtype, Total a, Total b) {
    return CUPOLA_IN_TYPE_OF(dtype, combine_in, how, a, b);
}

template <class T> CUPOLA_INLINE Number mean_of(Number total, i64 count) {
    return pack(reducer::mean<T>::finish(unpack<T>(total), count));
}

// Element `at` of those that make up a result. Any position is in the term after the first.
CUPOLA_INLINE Total lift(const AnyStep &step, Offsets offsets, i64 result, i64 at) {
    if (step.work == Work::reduce_partials)
        return ((const Total *)step.address)[at * step.count + result];
    offsets.advance(step, at, step.kept_rank, step.rank);
    Number value = evaluate(step, offsets.of[1], offsets.of[2], offsets.of[3]);
    value = recast(recast(value, step.result, step.element), step.element, step.accumulator);
    return {value, i64(step.operands[2].words[0] + offsets.of[2])};
}

CUPOLA_INLINE void deliver(const AnyStep &step, i64 offset, Total total) {
    Dtype dtype = step.accumulator;
    Number value = settle(total.value, dtype);
    if (step.reduction == Reduction::argmin || step.reduction == Reduction::argmax) {
        value = pack(total.position);
        dtype = Dtype::i64;
    } else if (step.reduction == Reduction::mean) {
        value = CUPOLA_IN_TYPE_OF(dtype, mean_of, value, step.length);
        dtype = dtype == Dtype::c64 || dtype == Dtype::c128 ? Dtype::c128 : Dtype::f64;
    }
    store(step.operands[0], offset, value, dtype);
}

// In the order of src/codegen/sum_order.h. Every thread of the grid takes part. A share is what one
// split has of one result, and `shares` of them lie side by side in a block.
CUPOLA_INLINE void reduce(const AnyStep &step) {
    __shared__ Total totals[most_threads];
    const Reduction how = step.reduction;
    const Dtype dtype = step.accumulator;
    const bool of_partials = step.work == Work::reduce_partials;
    const u32 lanes = 1 << step.head.log_lanes, shares = blockDim.x / lanes;
    const u32 lane = step.rows ? threadIdx.x % lanes : threadIdx.x / shares;
    const i64 width = of_partials ? 1 : 1 << step.head.log_width, run = 1 << step.log_run;
    const i64 splits = of_partials ? 1 : step.splits,
              length = of_partials ? step.splits : step.length;
#pragma unroll 1
    for (i64 first = i64(blockIdx.x) * shares; first < step.count * splits;
         first += gridDim.x * shares) {
        i64 share = first + (step.rows ? threadIdx.x / lanes : threadIdx.x % shares);
        i64 split = splits > 1 ? share / step.count : 0, result = share - split * step.count;
        bool exists = share < step.count * splits;
        Offsets offsets = {};
        offsets.advance(step, result, 0, step.kept_rank);
        Total total = CUPOLA_IN_TYPE_OF(dtype, neutral, how), item = total;
#pragma unroll 1
        for (i64 at = (split * run * lanes + lane) * width, items = 0; exists && at < length;
             at++) {
            Total lifted = lift(step, offsets, result, at);
            item = at & (width - 1) ? combine(how, dtype, item, lifted) : lifted;
            if (((at + 1) & (width - 1)) == 0 || at + 1 == length) {
                total = combine(how, dtype, total, item);
                at += (lanes - 1 + (++items & (run - 1) ? 0 : (splits - 1) * run * lanes)) * width;
            }
        }
#pragma unroll 1
        for (u32 bit = 1; bit < lanes; bit *= 2) {
            totals[threadIdx.x] = total;
            __syncthreads();
            if (!(lane & (2 * bit - 1)))
                total = combine(how, dtype, total,
                                totals[threadIdx.x + bit * (step.rows ? 1 : shares)]);
            __syncthreads();
        }
        if (exists && lane == 0 && step.work == Work::reduce_to_partials)
            ((Total *)step.address)[share] = total;
        else if (exists && lane == 0)
            deliver(step, offsets.of[0], total);
    }
}

} // namespace cupola::general
