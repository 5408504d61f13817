/* What other operations use of reductions. */
#ifndef CPL_ARRAY_REDUCE_H
#define CPL_ARRAY_REDUCE_H

#include "array/array.h"

/* The dtype of NumPy's sums and products of `input`, unless one is asked for. `out` may be NULL. */
cupola_dtype cpl_total_dtype(cupola_dtype input, const cupola_array *out);

/* The products of two arrays' elements, each seen in `shape`, summed along `axes`. */
typedef struct cpl_contraction {
    const cupola_array *a, *b; /* with no `b`, the elements of `a` are summed */
    int ndim;
    const int64_t *shape, *a_strides, *b_strides;
    uint32_t axes;
} cpl_contraction;

/* Deferred, like any reduction. The result has the other axes, in C order. */
cupola_status cpl_array_contract(const cpl_contraction *product,
                                 const cupola_array_options *options, cupola_array **result);

#endif
