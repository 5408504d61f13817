/* Moving elements between an array and the places in a table that index arrays choose. */
#ifndef CPL_ALGO_GATHER_H
#define CPL_ALGO_GATHER_H

#include "algo/variant.h"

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

/* Whether it has any element. A table with an empty indexed axis is then a failure. */
bool cpl_selection_has_work(cpl_pipeline *pipeline, const cpl_selection *selection);

/* The columns of an axis's strides, and how many settings walk.cuh takes. */
enum { CPL_WALK_VALUES, CPL_WALK_TABLE, CPL_WALK_FIRST_INDEX, CPL_WALK_SETTINGS = 5 };

typedef struct cpl_walk_axis {
    int64_t extent, strides[CPL_WALK_FIRST_INDEX + CUPOLA_MAX_DIMS];
} cpl_walk_axis;

/* A selection as kernels/algo/walk.cuh goes through it: in C order, along few axes. */
typedef struct cpl_walk {
    const cpl_selection *selection;
    int ndim, columns;
    int64_t count; /* of steps */
    cpl_walk_axis axes[CUPOLA_MAX_DIMS + 1];
} cpl_walk;

/* The values are seen in the selection's shape by `strides`. Each element takes `parts` steps, of
 * `table_part` and `values_part` bytes. */
void cpl_walk_plan(cpl_walk *walk, const cpl_selection *selection, const int64_t *strides,
                   int64_t parts, int64_t values_part, int64_t table_part);
cpl_variant cpl_walk_variant(const cpl_walk *walk);

/* The kernel's one parameter is a Walk and then the `more_count` words of `more`. */
typedef struct cpl_walk_launch {
    const char *name;
    const cupola_array *written, *read; /* the second may be NULL */
    cupola_kernel *kernel;
    int64_t blocks, threads;
    const void *more;
    size_t more_count;
} cpl_walk_launch;

/* With CUPOLA_BOUNDS_RAISE it also waits, and fails for a bad index. */
bool cpl_pipeline_walk(cpl_pipeline *pipeline, const cpl_walk *walk, const cpl_walk_launch *launch);

/* `values` has the table's dtype, and is seen in the selection's shape by `strides`. What is
 * written overlaps nothing that is read. */
bool cpl_pipeline_move_selected(cpl_pipeline *pipeline, const cpl_selection *selection,
                                const cupola_array *values, const int64_t *strides, bool scatters);

/* Whether reading the selection can be deferred, and so fused with its neighbours; and that. */
bool cpl_selection_can_defer(const cpl_selection *selection);
const cupola_array *cpl_pipeline_defer_selected(cpl_pipeline *pipeline,
                                                const cpl_selection *selection);

#endif
