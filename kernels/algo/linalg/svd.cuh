// Singular values of tiny matrices that are not wide. Rotations from the right make the columns
// orthogonal, which gives A V = U S. The outputs are a flag for a matrix that is not finite, U, S
// and V*. `variant` is the number of columns of U, or 0 for no vectors.
#include "algo/linalg/jacobi.cuh"

namespace cupola::algo {

using Left = T[rows][rows];
using Right = T[columns][columns];

CUPOLA_INLINE T column_product(const Matrix &a, int p, int q) {
    T sum = number(0);
    CUPOLA_EACH(i, 0, rows)
        sum = sum + conjugate(a[i][p]) * a[i][q];
    return sum;
}

CUPOLA_INLINE bool sweep(Matrix &a, Right &v) {
    bool has_turned = false;
    CUPOLA_EACH(p, 0, columns)
        CUPOLA_EACH(q, p + 1, columns) {
            const Real first = op::real(column_product(a, p, p));
            const Real second = op::real(column_product(a, q, q));
            const T between = column_product(a, p, q);
            // Rounding leaves the product of orthogonal columns a little above epsilon.
            if (!Rotation::is_needed(first * rows, second, between, epsilon * epsilon * epsilon))
                continue;
            const Rotation rotation(first, second, between);
            has_turned = true;
            rotation.turn(a, p, q);
            if constexpr (variant > 0)
                rotation.turn(v, p, q);
        }
    return has_turned;
}

// Dividing the columns by their lengths would fail for lengths of 0, and give no further columns.
// Givens's rotations always give a unitary U, and leave `a` diagonal.
CUPOLA_INLINE void find_left_vectors(Matrix &a, Left &u) {
    set_identity(u);
    CUPOLA_EACH(p, 0, columns) {
        CUPOLA_EACH(q, p + 1, rows) {
            const Real length = ::hypot(op::abs(a[p][p]), op::abs(a[q][p]));
            if (length < epsilon * epsilon)
                continue;
            const T cosine = a[p][p] / length, sine = a[q][p] / length;
            CUPOLA_EACH(j, p, columns) {
                const T top = a[p][j], bottom = a[q][j];
                a[p][j] = conjugate(cosine) * top + conjugate(sine) * bottom;
                a[q][j] = cosine * bottom - sine * top;
            }
            CUPOLA_EACH(i, 0, rows) {
                const T left = u[i][p], right = u[i][q];
                u[i][p] = left * cosine + right * sine;
                u[i][q] = right * conjugate(cosine) - left * conjugate(sine);
            }
        }
    }
    // A square matrix's last column has had no rotation to make its diagonal element positive.
    const T last = a[columns - 1][columns - 1];
    if (rows == columns && op::abs(last) >= epsilon * epsilon)
        CUPOLA_EACH(i, 0, rows)
            u[i][rows - 1] = u[i][rows - 1] * (last / op::abs(last));
}

extern "C" __global__ void __launch_bounds__(threads) cupola_svd(const Call call) {
    Matrix a;
    Right v;
    load(call, own_matrix(call), a);
    const Real scale = normalise(a);
    set_identity(v);
#pragma unroll 1
    for (int count = 0; count < most_sweeps && sweep(a, v); count++) {
    }
    Real values[columns];
    CUPOLA_EACH(p, 0, columns)
        values[p] = ::sqrt(op::real(column_product(a, p, p)));
    CUPOLA_EACH(p, 0, columns) {
        CUPOLA_EACH(q, p + 1, columns) {
            const bool swaps = values[q] > values[p];
            swap_if(swaps, values[p], values[q]);
            swap_columns_if(swaps, a, p, q);
            swap_columns_if(swaps, v, p, q);
        }
        store_one(call, 2, values[p] * scale, p, columns);
    }
    store_one<i32>(call, 0, op::isnan(scale));
    if constexpr (variant > 0) {
        Left u;
        find_left_vectors(a, u);
        store<1, variant>(call, u);
        Right adjoint;
        CUPOLA_EACH(i, 0, columns)
            CUPOLA_EACH(j, 0, columns)
                adjoint[i][j] = conjugate(v[j][i]);
        store<3, columns>(call, adjoint);
    }
}

} // namespace cupola::algo
