/* Finding the elements of certain ranks in each row, and the results that they give. */
#ifndef CPL_ALGO_QUANTILE_SELECT_H
#define CPL_ALGO_QUANTILE_SELECT_H

#include "algo/pipeline.h"

enum { CPL_MAX_GIVEN_RANKS = 8 };

/* Besides those of cupola_quantile_method. */
enum { CPL_METHOD_GIVEN_RANKS = -2, CPL_METHOD_MEDIAN = -1 };

typedef struct cpl_rank_query {
    const char *name; /* of the NumPy function */
    int method;
    bool interpolates, skips_nans;
    int64_t count; /* of the results for each row */
    /* The quantiles are a contiguous float64 array or, if that is NULL, the one number. */
    const cupola_array *all_q;
    double q;
    const int64_t *ranks; /* of CPL_METHOD_GIVEN_RANKS */
} cpl_rank_query;

/* Fills the contiguous `out`, whose elements are in the order (result, row). A row is all that lies
 * along the `axes` of `array`, a set of bits. The array is real, and neither is empty. */
void cpl_select_ranks(cpl_pipeline *pipeline, const cpl_rank_query *query,
                      const cupola_array *array, uint32_t axes, const cupola_array *out);

#endif
