// Elimination with partial pivoting, in one thread.
#pragma once

#include "algo/linalg/tiny.cuh"

namespace cupola::algo {

struct Factors {
    Matrix a; // U, and L below it
    int pivots[rows];
    bool is_singular = false;

    CUPOLA_INLINE Factors(const Call &call, i64 matrix) {
        load(call, matrix, a);
        CUPOLA_EACH(k, 0, rows) {
            Real best = largest_part(a[k][k]);
            pivots[k] = k;
            CUPOLA_EACH(i, k + 1, rows) {
                const Real size = largest_part(a[i][k]);
                // A NaN is taken, so that it spreads and is not mistaken for a singular matrix.
                pivots[k] = size <= best ? pivots[k] : i;
                best = op::maximum(best, size);
            }
            is_singular |= best == 0;
            CUPOLA_EACH(i, k + 1, rows)
                CUPOLA_EACH(j, 0, columns)
                    swap_if(pivots[k] == i, a[k][j], a[i][j]);
            CUPOLA_EACH(i, k + 1, rows) {
                a[i][k] = a[i][k] / a[k][k];
                CUPOLA_EACH(j, k + 1, columns)
                    a[i][j] = a[i][j] - a[i][k] * a[k][j];
            }
        }
    }
};

} // namespace cupola::algo
