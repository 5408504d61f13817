/* The parts of sorting that selection and partitioning use too. */
#ifndef CPL_ALGO_SORT_H
#define CPL_ALGO_SORT_H

#include "algo/pipeline.h"

/* Rows to put in order. */
typedef struct cpl_sorting {
    const char *name; /* of the NumPy function */
    bool tracked;     /* the result is the positions that the elements come from */
    bool descending;
    /* For a partition: the ascending ranks of the pivots and, once they are found, their values in
     * the shape (pivot, row). */
    int64_t pivot_count;
    const int64_t *ranks;
    const cupola_array *pivots;
    /* Contiguous, and not empty. */
    const cupola_array *in, *out;
    int64_t rows, length;
} cpl_sorting;

/* The setting `most_pivots` of the kernels. */
int64_t cpl_most_pivots(const cpl_sorting *job);

typedef void cpl_arranger(cpl_pipeline *pipeline, const cpl_sorting *job);

/* Completes `job` with the rows along `axis` and a result, which `arrange` fills. */
const cupola_array *cpl_arrange_rows(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                     cpl_sorting job, cpl_arranger *arrange);
/* For long rows: a radix sort or, if the job has pivots, a stable partition around them. */
void cpl_sort_by_digits(cpl_pipeline *pipeline, const cpl_sorting *job);

#endif
