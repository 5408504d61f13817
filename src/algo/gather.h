/* Moving elements between an array and the places in a table that index arrays choose. */
#ifndef CPL_ALGO_GATHER_H
#define CPL_ALGO_GATHER_H

#include "algo/pipeline.h"

#include <cupola/indexing.h>

/* Each position in `shape` chooses one element of `table`. */
typedef struct cpl_selection {
    const cupola_array *table;
    cupola_bounds bounds;
    int ndim;
    int64_t shape[CUPOLA_MAX_DIMS], table_strides[CUPOLA_MAX_DIMS];
    /* The indices belong to the table's axes from `axis` on. They are aligned, of one dtype, and
     * seen in `shape` by `index_strides`. */
    int axis, index_count;
    const cupola_array *indices[CUPOLA_MAX_DIMS];
    int64_t index_strides[CUPOLA_MAX_DIMS][CUPOLA_MAX_DIMS];
} cpl_selection;

/* `values` has the table's dtype, and is seen in the selection's shape by `strides`. What is
 * written overlaps nothing that is read. */
bool cpl_pipeline_move_selected(cpl_pipeline *pipeline, const cpl_selection *selection,
                                const cupola_array *values, const int64_t *strides, bool scatters);

/* Whether reading the selection can be deferred, and so fused with its neighbours; and that. */
bool cpl_selection_can_defer(const cpl_selection *selection);
const cupola_array *cpl_pipeline_defer_selected(cpl_pipeline *pipeline,
                                                const cpl_selection *selection);

#endif
