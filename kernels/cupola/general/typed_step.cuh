// Steps along any number of axes, whose operands all have one type. They take a fraction of the
// instructions that finding out each operand's type does.
#pragma once

#include "cupola/general/plain_step.cuh"
#include "cupola/reducers.cuh"

namespace cupola::general {

// How far the target and two terms are from their first elements, for `n` elements at once.
template <int n> struct NearOffsets {
    i32 of[n][3];

    CUPOLA_INLINE void advance(const AnyStep &step, i32 (&numbers)[n], int begin, int end) {
#pragma unroll 1
        for (int d = begin; d < end; d++) {
            const Axis &axis = step.axis(d);
#pragma unroll
            for (int j = 0; j < n; j++) {
                i32 rest = d + 1 < end ? axis.extent.divide(numbers[j]) : 0;
#pragma unroll
                for (int i = 0; i < 3; i++)
                    of[j][i] +=
                        (numbers[j] - rest * i32(axis.extent.divisor)) * i32(axis.strides[i]);
                numbers[j] = rest;
            }
        }
    }
};

template <class T> CUPOLA_INLINE T *element(const Operand &operand, i32 offset) {
    T *address = (T *)(operand.words[0] + offset);
    __builtin_assume(__isGlobal(address));
    return address;
}

template <class T> CUPOLA_INLINE T term(const AnyStep &step, int i, i32 offset, bool exists) {
    const Operand &operand = step.operands[i];
    if (exists && i <= step.terms && operand.source == Source::memory)
        return *element<T>(operand, offset);
    return unpack<T>({operand.words[0], operand.words[1]});
}

template <class T>
__device__ __noinline__ void typed_map(const AnyStep &step, u32 thread, u32 threads) {
    constexpr int n = 2;
#pragma unroll 1
    for (u32 first = thread; first < u32(step.count); first += n * threads) {
        const bool exists[n] = {true, first + threads < u32(step.count)};
        i32 numbers[n] = {i32(first), i32(first + threads)};
        NearOffsets<n> offsets = {};
        offsets.advance(step, numbers, 0, step.rank);
        T a[n], b[n];
#pragma unroll
        for (int j = 0; j < n; j++) {
            a[j] = term<T>(step, 1, offsets.of[j][1], exists[j]);
            b[j] = term<T>(step, 2, offsets.of[j][2], exists[j]);
        }
        calculate(step.head.op, a, b, exists[1]);
#pragma unroll
        for (int j = 0; j < n; j++)
            if (exists[j])
                *element<T>(step.operands[0], offsets.of[j][0]) = a[j];
    }
}

// As sum_lane.
template <class Reducer, class T>
CUPOLA_INLINE T reduce_lane(const AnyStep &step, const NearOffsets<1> &row, u32 lane) {
    const u32 log_width = step.head.log_width, last = (1 << log_width) - 1;
    const u32 round = 1 << step.head.log_lanes << log_width, length = step.length;
    T total = Reducer::neutral();
#pragma unroll 1
    for (u32 first = lane << log_width; first < length; first += round * (4 >> log_width)) {
        i32 numbers[4];
        bool exists[4];
        NearOffsets<4> offsets = {};
#pragma unroll
        for (u32 j = 0; j < 4; j++) {
            numbers[j] = first + (j >> log_width) * round + (j & last);
            exists[j] = u32(numbers[j]) < length;
        }
        offsets.advance(step, numbers, step.kept_rank, step.rank);
        T a[4], b[4], item = total;
#pragma unroll
        for (u32 j = 0; j < 4; j++) {
            a[j] = term<T>(step, 1, row.of[0][1] + offsets.of[j][1], exists[j]);
            b[j] = term<T>(step, 2, row.of[0][2] + offsets.of[j][2], exists[j]);
        }
        bool has_item = false;
#pragma unroll
        for (u32 j = 0; j < 4; j++) {
            T value = step.head.op == Op::multiply ? op::multiply(a[j], b[j]) : a[j];
            item = !(j & last) ? value : exists[j] ? Reducer::combine(item, value) : item;
            has_item = j & last ? has_item : exists[j];
            total = (j & last) == last && has_item ? Reducer::combine(total, item) : total;
        }
    }
    return total;
}

template <class Reducer>
__device__ __noinline__ void typed_reduction(const AnyStep &step, u32 thread, u32 threads) {
    using T = typename Reducer::Value;
    const u32 log_lanes = step.head.log_lanes, lane = thread & ((1 << log_lanes) - 1);
#pragma unroll 1
    for (u32 first = 0; first < u32(step.count); first += threads >> log_lanes) {
        i32 row[1] = {i32(first + (thread >> log_lanes))};
        const bool exists = row[0] < step.count;
        NearOffsets<1> offsets = {};
        offsets.advance(step, row, 0, step.kept_rank);
        T total = exists ? reduce_lane<Reducer, T>(step, offsets, lane) : Reducer::neutral();
        total = combine_lanes<Reducer>(total, lane, 1 << log_lanes);
        if (step.reduction == Reduction::mean)
            total = convert<T>(reducer::mean<T>::finish(total, step.length));
        if (lane == 0 && exists)
            *element<T>(step.operands[0], offsets.of[0][0]) = total;
    }
}

template <class T> CUPOLA_INLINE void run_typed(const AnyStep &step, u32 thread, u32 threads) {
    if (step.work == Work::map)
        return typed_map<T>(step, thread, threads);
    if constexpr (!is_complex<T>) {
        if (step.reduction == Reduction::min)
            return typed_reduction<reducer::min<T>>(step, thread, threads);
        if (step.reduction == Reduction::max)
            return typed_reduction<reducer::max<T>>(step, thread, threads);
    }
    typed_reduction<reducer::sum<T>>(step, thread, threads);
}

} // namespace cupola::general
