// A tiled matrix product for any numeric type and strides. A block of 16 x 16 threads computes a
// square tile, each thread `span` x `span` of its elements. Settings: T, span.
#include "cupola/op/basic.cuh"

namespace cupola::algo {

using Sum = Accumulator<T>;
constexpr int side = 16, tile = side * span, threads = side * side;

// Strides count elements. `outer` runs over the rows of the left operand and the columns of the
// right, and `inner` is what the sum runs over.
struct Operand {
    i64 outer_length, batch_stride, outer_stride, inner_stride;
};

struct Product {
    T *out;
    const Stored<T> *left_start, *right_start;
    Operand left, right;
    i64 inner_length;
};

using Panel = Sum[side][tile + 1];

template <class S> CUPOLA_INLINE S multiply_add(S a, S b, S sum) {
    if constexpr (is_float<S>)
        return ::fma(a, b, sum);
    else
        return op::add(op::multiply(a, b), sum);
}

// Neighbouring threads take the axis whose elements are neighbours.
CUPOLA_INLINE void load_panel(Panel &panel, const Stored<T> *start, const Operand &from, i64 batch,
                              i64 outer_start, i64 inner_start, int depth) {
    const int fast = threadIdx.x % side, slow = threadIdx.x / side;
    const int inner = from.inner_stride == 1 ? fast : slow;
    const Stored<T> *line =
        start + batch * from.batch_stride + (inner_start + inner) * from.inner_stride;
#pragma unroll
    for (int k = 0; k < span; k++) {
        const int outer = k * side + (from.inner_stride == 1 ? slow : fast);
        const bool exists = inner < depth && outer_start + outer < from.outer_length;
        panel[inner][outer] = exists ? convert<Sum>(line[(outer_start + outer) * from.outer_stride])
                                     : convert<Sum>(0);
    }
}

extern "C" __global__ void __launch_bounds__(threads) cupola_matmul(const Product product) {
    const auto &[out, left_start, right_start, left, right, inner_length] = product;
    __shared__ Panel left_panel, right_panel;
    const i64 rows = left.outer_length, columns = right.outer_length;
    const u32 across = (columns + tile - 1) / tile, down = (rows + tile - 1) / tile;
    const i64 batch = blockIdx.x / across / down;
    const i64 top = i64(blockIdx.x / across % down) * tile, first = i64(blockIdx.x % across) * tile;
    const int x = threadIdx.x % side, y = threadIdx.x / side;

    Sum sums[span][span] = {};
    for (i64 inner = 0; inner < inner_length; inner += side) {
        const int depth = ::min(inner_length - inner, i64(side));
        load_panel(left_panel, left_start, left, batch, top, inner, depth);
        load_panel(right_panel, right_start, right, batch, first, inner, depth);
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < depth; k++)
#pragma unroll
            for (int i = 0; i < span; i++)
#pragma unroll
                for (int j = 0; j < span; j++)
                    sums[i][j] = multiply_add(left_panel[k][i * side + y],
                                              right_panel[k][j * side + x], sums[i][j]);
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < span; i++)
#pragma unroll
        for (int j = 0; j < span; j++) {
            const i64 row = top + i * side + y, column = first + j * side + x;
            if (row < rows && column < columns)
                out[(batch * rows + row) * columns + column] = convert<T>(sums[i][j]);
        }
}

} // namespace cupola::algo
