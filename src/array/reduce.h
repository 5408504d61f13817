#ifndef CPL_ARRAY_REDUCE_H
#define CPL_ARRAY_REDUCE_H

#include "array/array.h"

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
