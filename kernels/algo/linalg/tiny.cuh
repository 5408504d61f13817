// What the kernels share that give each matrix a thread. Every loop over a matrix is unrolled, so
// that it stays in registers. Settings: T, rows, columns, variant, threads.
#pragma once

#include "algo/linalg/numbers.cuh"

#define CUPOLA_EACH(i, from, to) _Pragma("unroll") for (int i = from; i < to; i++)

namespace cupola::algo {

// In elements.
struct Strides {
    i64 matrix, row, column;
};

// The outputs are contiguous.
struct Call {
    void *out[4];
    const T *a, *b;
    i64 count, groups, sides;
    Strides a_strides, b_strides;
};

using Matrix = T[rows][columns];

CUPOLA_INLINE i64 thread_number() {
    return i64(blockIdx.x) * threads + threadIdx.x;
}

// Threads beyond the stack repeat its last matrix, so that warps stay whole.
CUPOLA_INLINE i64 own_matrix(const Call &call) {
    return ::min(thread_number(), call.count - 1);
}

// With `lower`, the upper triangle is the mirror image of the lower, and is not read.
template <bool lower = false> CUPOLA_INLINE void load(const Call &call, i64 matrix, Matrix &a) {
    const T *start = call.a + matrix * call.a_strides.matrix;
    CUPOLA_EACH(i, 0, rows)
        CUPOLA_EACH(j, 0, (lower ? i + 1 : columns)) {
            a[i][j] = start[i * call.a_strides.row + j * call.a_strides.column];
            if constexpr (lower)
                a[j][i] = i == j ? number(op::real(a[i][j])) : conjugate(a[i][j]);
        }
}

// Results leave through shared memory. Stored directly, each of a warp's elements would go to
// another sector, which is several times as slow. The whole warp must call `send`.
template <int length, int output> struct Outbox {
    static constexpr int pitch = length | 1; // spreads the threads over the banks

    static CUPOLA_INLINE T *of_thread(int thread) {
        __shared__ T elements[threads * pitch];
        return elements + thread * pitch;
    }

    static CUPOLA_INLINE void send(const Call &call) {
        const int lane = threadIdx.x % 32;
        const i64 first = thread_number() - lane;
        const int count = ::min(call.count - first, i64(32)) * length;
        const T *from = of_thread(threadIdx.x - lane);
        __syncwarp();
#pragma unroll 4
        for (int at = lane; at < count; at += 32)
            static_cast<T *>(call.out[output])[first * length + at] =
                from[at / length * pitch + at % length];
    }
};

// Writes the first `kept` columns.
template <int output, int kept, int height, int width>
CUPOLA_INLINE void store(const Call &call, const T (&a)[height][width]) {
    using Box = Outbox<height * kept, output>;
    CUPOLA_EACH(i, 0, height)
        CUPOLA_EACH(j, 0, kept)
            Box::of_thread(threadIdx.x)[i * kept + j] = a[i][j];
    Box::send(call);
}

// For a result that is a number or a short vector. Only a thread that has a matrix writes.
template <class Value>
CUPOLA_INLINE void store_one(const Call &call, int output, Value value, int at = 0,
                             int length = 1) {
    if (thread_number() < call.count)
        static_cast<Value *>(call.out[output])[thread_number() * length + at] = value;
}

} // namespace cupola::algo
