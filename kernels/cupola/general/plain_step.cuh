// The steps that inner loops are made of. Each depends on the one before, so latency is all.
#pragma once

#include "cupola/general/numbers.cuh"
#include "cupola/reducers.cuh"
#include "cupola/warp.cuh"

namespace cupola::general {

template <class T>
CUPOLA_INLINE T *element(const PlainStep &step, int operand, u32 inner, u32 outer) {
    T *address = (T *)(step.addresses[operand] +
                       i64(i32(inner * step.inner[operand] + outer * step.outer[operand])));
    __builtin_assume(__isGlobal(address)); // which makes for a quicker instruction
    return address;
}

template <class T> CUPOLA_INLINE T number(const PlainStep &step, int operand) {
    return bit_cast<T>(Unsigned<T>(step.addresses[operand]));
}

template <class T> CUPOLA_INLINE bool compare(Op code, T a, T b) {
    bool if_less = code == Op::less || code == Op::less_equal || code == Op::not_equal;
    bool if_more = code == Op::greater || code == Op::greater_equal || code == Op::not_equal;
    bool if_same = code == Op::equal || code == Op::less_equal || code == Op::greater_equal;
    return a < b ? if_less : a > b ? if_more : a == b ? if_same : code == Op::not_equal;
}

// Leaves the results in `a`. The commonest operations need no call.
template <class T>
CUPOLA_INLINE void calculate(Op code, T (&a)[2], const T (&b)[2], bool has_second) {
#define CUPOLA_PLAIN(name, ...)                                                     \
    if (code == Op::name) {                                                         \
        _Pragma("unroll") for (int j = 0; j < 2; j++) a[j] = op::name(__VA_ARGS__); \
        return;                                                                     \
    }
    CUPOLA_PLAIN(multiply, a[j], b[j])
    CUPOLA_PLAIN(add, a[j], b[j])
    CUPOLA_PLAIN(subtract, a[j], b[j])
    if (code == Op::copy)
        return;
    if constexpr (is_float<T>) {
        // A made-up second element could take the division's slow path.
        if (code == Op::divide) {
            a[0] = op::divide(a[0], b[0]);
            if (has_second)
                a[1] = op::divide(a[1], b[1]);
            return;
        }
    }
    if constexpr (!is_complex<T>) {
        CUPOLA_PLAIN(minimum, a[j], b[j])
        CUPOLA_PLAIN(maximum, a[j], b[j])
        CUPOLA_PLAIN(abs, a[j])
    }
    CUPOLA_PLAIN(negative, a[j])
    CUPOLA_PLAIN(square, a[j])
    using Wide = choose<is_integer<T>, i64, T>;
    a[0] = unpack<T>(calculate_any<Wide>(code, pack(a[0]), pack(b[0]), {}));
    if (has_second)
        a[1] = unpack<T>(calculate_any<Wide>(code, pack(a[1]), pack(b[1]), {}));
}

// The inner index counts all elements, and the outer strides make up for that.
template <class T> CUPOLA_INLINE void map(const PlainStep &step, u32 thread, u32 threads) {
    constexpr int n = 2;
    const Head head = step.head;
#pragma unroll 1
    for (u32 first = thread; first < step.count; first += n * threads) {
        u32 inner[n], outer[n];
        T a[n], b[n];
#pragma unroll
        for (int j = 0; j < n; j++) {
            inner[j] = first + j * threads;
            outer[j] = (__umulhi(inner[j], step.length) + inner[j]) >> head.log_lanes;
            bool exists = j == 0 || inner[j] < step.count;
            a[j] = number<T>(step, 1);
            b[j] = number<T>(step, 2);
            if (exists && !(head.flags & first_is_number))
                a[j] = *element<T>(step, 1, inner[j], outer[j]);
            if (exists && !(head.flags & second_is_number))
                b[j] = *element<T>(step, 2, inner[j], outer[j]);
        }
        if (head.flags & gives_bool) {
#pragma unroll
            for (int j = 0; j < n; j++)
                if (j == 0 || inner[j] < step.count)
                    *element<bool>(step, 0, inner[j], outer[j]) = compare(head.op, a[j], b[j]);
            continue;
        }
        calculate(head.op, a, b, inner[1] < step.count);
#pragma unroll
        for (int j = 0; j < n; j++)
            if (j == 0 || inner[j] < step.count)
                *element<T>(step, 0, inner[j], outer[j]) = a[j];
    }
}

// One lane's share of a row. Four loads are in flight, whatever the width of an item.
template <class T> CUPOLA_INLINE T sum_lane(const PlainStep &step, u32 row, u32 lane) {
    const u32 log_width = step.head.log_width, last = (1 << log_width) - 1;
    const u32 round = 1 << step.head.log_lanes << log_width;
    T total = 0;
#pragma unroll 1
    for (u32 first = lane << log_width; first < step.length; first += round * (4 >> log_width)) {
        T a[4], b[4];
#pragma unroll
        for (u32 j = 0; j < 4; j++) {
            u32 at = first + (j >> log_width) * round + (j & last);
            // Adding -0 changes nothing.
            a[j] = at < step.length ? *element<T>(step, 1, at, row) : T(-0.0);
            b[j] = at < step.length && step.head.op == Op::multiply ? *element<T>(step, 2, at, row)
                                                                    : T(1);
        }
        T item = 0;
#pragma unroll
        for (u32 j = 0; j < 4; j++) {
            item = j & last ? item + a[j] * b[j] : a[j] * b[j];
            total = (j & last) == last ? total + item : total;
        }
    }
    return total;
}

__shared__ Number totals_of_warps[most_threads / 32];

// Every lane gets the total of all. With more than 32 lanes, every thread must take part.
template <class Reducer, class T> CUPOLA_INLINE T combine_lanes(T total, u32 lane, u32 lanes) {
#pragma unroll 1
    for (u32 count = lanes;; count /= 32) {
#pragma unroll
        for (u32 bit = 1; bit < 32; bit *= 2)
            if (bit < count)
                total = Reducer::combine(total, shuffle_xor(total, bit));
        if (count <= 32)
            return total;
        if (threadIdx.x % 32 == 0)
            totals_of_warps[threadIdx.x / 32] = pack(total);
        __syncthreads();
        total = unpack<T>(totals_of_warps[(threadIdx.x - lane) / 32 + (lane & (count / 32 - 1))]);
        __syncthreads();
    }
}

// Sums or dot products along the inner axis.
template <class T> CUPOLA_INLINE void sum(const PlainStep &step, u32 thread, u32 threads) {
    const u32 log_lanes = step.head.log_lanes, lanes = 1 << log_lanes;
#pragma unroll 1
    for (u32 first = 0; first < step.count; first += threads >> log_lanes) {
        u32 row = first + (thread >> log_lanes), lane = thread & (lanes - 1);
        T total = row < step.count ? sum_lane<T>(step, row, lane) : T(0);
        total = combine_lanes<reducer::sum<T>>(total, lane, lanes);
        if (lane == 0 && row < step.count)
            *element<T>(step, 0, 0, row) = total;
    }
}

// Sends the `count` bytes of operand 1 to the host, which watches operand 0. Each word carries a
// ticket beside its half of them, so no fence is needed.
CUPOLA_INLINE void read_back(const PlainStep &step, u32 thread) {
    if (thread != 0)
        return;
    const u64 from = step.addresses[1], ticket = u64(step.length) << 32;
    u64 bits = step.count == 8   ? *(const u64 *)from
               : step.count == 4 ? *(const u32 *)from
               : step.count == 2 ? *(const u16 *)from
                                 : *(const u8 *)from;
    *(Pack<u64, 2> *)step.addresses[0] = {{ticket | u32(bits), ticket | bits >> 32}};
}

} // namespace cupola::general
