// Cholesky factors of tiny matrices. The outputs are a flag for a matrix that is not positive
// definite, and the lower factor.
#include "algo/linalg/tiny.cuh"

namespace cupola::algo {

extern "C" __global__ void __launch_bounds__(threads) cupola_cholesky(const Call call) {
    Matrix a;
    load<true>(call, own_matrix(call), a);
    bool is_indefinite = false;
    CUPOLA_EACH(k, 0, rows) {
        is_indefinite |= op::real(a[k][k]) <= 0;
        const Real root = ::sqrt(op::real(a[k][k]));
        a[k][k] = number(root);
        CUPOLA_EACH(i, k + 1, rows) {
            a[i][k] = a[i][k] / root;
            a[k][i] = number(0);
            CUPOLA_EACH(j, k + 1, i + 1)
                a[i][j] = a[i][j] - a[i][k] * conjugate(a[j][k]);
        }
    }
    store_one<i32>(call, 0, is_indefinite);
    store<1, columns>(call, a);
}

} // namespace cupola::algo
