/* Elimination with partial pivoting on NVIDIA's libraries: cuBLAS for many matrices or small ones,
 * and cuSOLVER for one large matrix at a time. */
#ifndef CPL_ALGO_LINALG_LU_H
#define CPL_ALGO_LINALG_LU_H

#include "algo/linalg/stack.h"

typedef struct cpl_lu {
    /* Stored by columns. The caller gives the matrices and the right sides, which may be NULL, and
     * gets the factors and the solutions. */
    const cupola_array *a, *b;
    const cupola_array *diagonals; /* of U, if there are no right sides */
    const cupola_array *pivots;    /* rows, counted from 1 */
    const cupola_array *info;      /* not 0 for a singular matrix */
} cpl_lu;

bool cpl_pipeline_lu(cpl_pipeline *pipeline, const cpl_stack *stack, cpl_lu *lu);

#endif
