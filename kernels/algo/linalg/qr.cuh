// Householder's QR with a block for each matrix, in LAPACK's format: the matrix is stored by
// columns, and reflector k is 1 - factor[k] v v*, where v is 1 on the diagonal and column k below
// it.
//
// A warp works on one column at a time. Row i always belongs to lane i % 32, so a lane reads only
// its own writes until the next barrier. Settings: T.
#include "algo/linalg/numbers.cuh"
#include "cupola/warp.cuh"

namespace cupola::algo {

// This lane's first row from `k` on.
CUPOLA_INLINE i64 first_row(i64 k) {
    return k + ((threadIdx.x - k) & 31);
}

// Turns a column into reflector k, with the diagonal element of R in place of its 1.
CUPOLA_INLINE T make_reflector(T *column, i64 rows, i64 k) {
    const T top = warp_sum(first_row(k) == k ? column[k] : number(0));
    Real below = 0, sum = 0;
    for (i64 i = first_row(k + 1); i < rows; i += 32)
        below = op::maximum(below, largest_part(column[i]));
    below = over_warp(below, op::maximum<Real>);
    if (below == 0 && op::imag(top) == 0)
        return number(0);
    // Scaling keeps the squares in range.
    const Real scale = op::maximum(below, largest_part(top));
    for (i64 i = first_row(k); i < rows; i += 32)
        sum += squared(column[i] / scale);
    const T diagonal = number(-::copysign(::sqrt(warp_sum(sum)), op::real(top)));
    const T divisor = top / scale - diagonal;
    for (i64 i = first_row(k); i < rows; i += 32)
        column[i] = i == k ? diagonal * scale : column[i] / scale / divisor;
    return number(0) - divisor / op::real(diagonal);
}

CUPOLA_INLINE void apply_reflector(const T *reflector, T factor, i64 rows, i64 k, T *column) {
    T sum = number(0);
    for (i64 i = first_row(k); i < rows; i += 32)
        sum = sum + (i == k ? column[i] : conjugate(reflector[i]) * column[i]);
    const T amount = factor * warp_sum(sum);
    for (i64 i = first_row(k); i < rows; i += 32)
        column[i] = column[i] - (i == k ? amount : reflector[i] * amount);
}

struct Reflect {
    T *a, *factors;
    i64 rows, columns;
    i64 unused; // the host gives both kernels three numbers
};

extern "C" __global__ void cupola_reflect(const Reflect call) {
    const i64 rows = call.rows, columns = call.columns, count = ::min(rows, columns);
    T *a = call.a + blockIdx.x * rows * columns, *factors = call.factors + blockIdx.x * count;
    const int warp = threadIdx.x / 32, warps = blockDim.x / 32;
    for (i64 k = 0; k < count; k++) {
        if (warp == 0) {
            const T factor = make_reflector(a + k * rows, rows, k);
            if (threadIdx.x == 0)
                factors[k] = factor;
        }
        __syncthreads();
        // Warp 0 takes the next column, so it may go on to that with no barrier.
        for (i64 j = k + 1 + warp; j < columns; j += warps)
            apply_reflector(a + k * rows, conjugate(factors[k]), rows, k, a + j * rows);
    }
}

struct FormQ {
    T *q;
    const T *a, *factors;
    i64 rows, columns, q_columns;
};

extern "C" __global__ void cupola_form_q(const FormQ call) {
    const i64 rows = call.rows, count = ::min(rows, call.columns);
    const T *a = call.a + blockIdx.x * rows * call.columns;
    for (i64 j = threadIdx.x / 32; j < call.q_columns; j += blockDim.x / 32) {
        T *column = call.q + (blockIdx.x * call.q_columns + j) * rows;
        for (i64 i = first_row(0); i < rows; i += 32)
            column[i] = number(i == j);
        for (i64 k = ::min(j, count - 1); k >= 0; k--)
            apply_reflector(a + k * rows, call.factors[blockIdx.x * count + k], rows, k, column);
    }
}

} // namespace cupola::algo
