/* Joins that are deferred, so that the kernel which uses one reads its pieces where they lie. */
#ifndef CPL_ALGO_JOIN_H
#define CPL_ALGO_JOIN_H

#include "algo/pipeline.h"

#include <string.h>

/* An expression with no pieces yet. False if such a join has to be copied piece by piece. */
static inline bool cpl_join_start(cpl_expression *join, cupola_dtype dtype, int ndim,
                                  const int64_t *shape, int axis) {
    enum { MOST_AXES = 16 }; /* with which all its pieces still fit a kernel's arguments */
    memset(join, 0, offsetof(cpl_expression, terms));
    join->kind = CPL_EXPRESSION_JOIN;
    join->op = CUPOLA_OP_COPY;
    join->dtype = dtype;
    join->ndim = ndim;
    join->shape = shape;
    join->join_axis = axis;
    return cpl_dtype_is_numeric(dtype) && ndim <= MOST_AXES;
}

/* Appends a piece of `length`, which starts `shift` bytes into `array`. False if it cannot. */
static inline bool cpl_join_add(cpl_expression *join, const cupola_array *array, int64_t shift,
                                const int64_t *strides, int64_t length) {
    if (join->term_count == CPL_MAX_TERMS || !cpl_dtype_is_numeric(array->dtype))
        return false;
    int piece = join->term_count++;
    join->terms[piece] = (cpl_term){CPL_TERM_VIEW,
                                    join->dtype,
                                    {array->buffer, array->offset + shift, strides, array->dtype},
                                    .end = cpl_piece_start(join, piece) + length};
    return true;
}

#endif
