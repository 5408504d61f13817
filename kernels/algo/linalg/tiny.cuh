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

// Writes the first `kept` columns.
template <int kept, int height, int width>
CUPOLA_INLINE void store(void *out, i64 matrix, const T (&a)[height][width]) {
    CUPOLA_EACH(i, 0, height)
        CUPOLA_EACH(j, 0, kept)
            static_cast<T *>(out)[(matrix * height + i) * kept + j] = a[i][j];
}

} // namespace cupola::algo
