// Eigenvalues of tiny Hermitian matrices. The outputs are a flag for a matrix that is not finite,
// the values, and with `variant` the vectors.
#include "algo/linalg/jacobi.cuh"

namespace cupola::algo {

CUPOLA_INLINE bool sweep(Matrix &a, Real (&values)[rows], Matrix &vectors) {
    bool has_turned = false;
    CUPOLA_EACH(p, 0, rows)
        CUPOLA_EACH(q, p + 1, rows) {
            if (!Rotation::is_needed(values[p], values[q], a[p][q], epsilon * epsilon))
                continue;
            const Rotation rotation(values[p], values[q], a[p][q]);
            has_turned = true;
            values[p] -= rotation.shift;
            values[q] += rotation.shift;
            rotation.turn(a, p, q);
            a[p][q] = a[q][p] = a[p][p] = a[q][q] = number(0);
            CUPOLA_EACH(i, 0, rows) {
                a[p][i] = conjugate(a[i][p]);
                a[q][i] = conjugate(a[i][q]);
            }
            if constexpr (variant)
                rotation.turn(vectors, p, q);
        }
    return has_turned;
}

extern "C" __global__ void __launch_bounds__(threads) cupola_eigh(const Call call) {
    Matrix a, vectors;
    Real values[rows];
    load<true>(call, own_matrix(call), a);
    const Real scale = normalise(a);
    set_identity(vectors);
    CUPOLA_EACH(i, 0, rows)
        values[i] = op::real(a[i][i]);
#pragma unroll 1
    for (int count = 0; count < most_sweeps && sweep(a, values, vectors); count++) {
    }
    CUPOLA_EACH(p, 0, rows) {
        CUPOLA_EACH(q, p + 1, rows) {
            const bool swaps = values[q] < values[p];
            swap_if(swaps, values[p], values[q]);
            swap_columns_if(swaps, vectors, p, q);
        }
        store_one(call, 1, values[p] * scale, p, rows);
    }
    store_one<i32>(call, 0, op::isnan(scale));
    if constexpr (variant)
        store<2, columns>(call, vectors);
}

} // namespace cupola::algo
