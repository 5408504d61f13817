/* What reducing and accumulating with any operation share: kernels/algo/counting/fold.cuh. */
#ifndef CPL_ALGO_COUNTING_FOLD_H
#define CPL_ALGO_COUNTING_FOLD_H

#include "algo/counting/operation.h"

/* An operation down the middle axis of `in`, seen as (outer, length, inner). */
typedef struct cpl_fold {
    cupola_op op;
    cupola_dtype dtype;            /* what it runs in */
    const cupola_array *in, *mask; /* contiguous; the mask may be NULL, and needs `initial` */
    int64_t outer, length, inner;
    const cupola_array *starts; /* of segments, as contiguous int64; NULL for a single one */
    const cupola_scalar *initial;
    bool keeps_all; /* the running values */
} cpl_fold;

/* Checks that `op` can be applied to its own results, and gives the dtype for that. */
cupola_dtype cpl_fold_dtype(cpl_pipeline *pipeline, cupola_op op, const cupola_array *array,
                            const char *method);
/* Takes the extents from the axes `first` to `end`, which is left out, of `array`. The elements are
 * taken as `dtype`. */
cpl_fold cpl_fold_over(cpl_pipeline *pipeline, cupola_op op, cupola_dtype dtype,
                       const cupola_array *array, int first, int end);
/* The results in C order, in this shape. */
const cupola_array *cpl_pipeline_fold(cpl_pipeline *pipeline, cpl_fold fold, int ndim,
                                      const int64_t *shape);

/* The built-in reduction that does the same, if there is one. */
bool cpl_op_as_reduction(cupola_op op, cupola_dtype dtype, cupola_reduction *reduction);

#endif
