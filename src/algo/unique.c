#include "algo/pipeline.h"

#include <cupola/indexing.h>
#include <cupola/scan.h>
#include <cupola/sort.h>

/* An array's elements in order, as runs of equal ones. */
typedef struct runs {
    const cupola_array *sorted, *order;
    const cupola_array *edges;           /* whether each element starts a run, and then true */
    const cupola_array *bounds, *starts; /* where the edges are, with and without that last one */
    int64_t count;
} runs;

static runs find_runs(cpl_steps *steps, const cupola_array *array, bool with_order) {
    runs found = {0};
    int64_t size = array->size;
    const cupola_array *flat = cpl_step_flatten(steps, array);
    if (with_order) {
        found.order = CPL_STEP(steps, cupola_array_argsort, flat, 0, false);
        found.sorted = CPL_STEP(steps, cupola_array_take, flat, found.order, CUPOLA_BOUNDS_CLIP);
    } else {
        found.sorted = CPL_STEP(steps, cupola_array_sort, flat, 0, false);
    }

    cupola_array *edges = cpl_step_empty(steps, CUPOLA_BOOL, 1, &(int64_t){size + 1});
    cpl_step_fill(steps, cpl_step_view(steps, edges, 0, 1, &(int64_t){size ? 2 : 1}, &size),
                  cupola_scalar_int(1));
    if (size > 1) {
        const cupola_operand neighbours[] = {{cpl_step_slice(steps, found.sorted, 0, 0, size - 1)},
                                             {cpl_step_slice(steps, found.sorted, 0, 1, size - 1)}};
        cupola_array_options between = steps->plain;
        between.out = cpl_step_slice(steps, edges, 0, 1, size - 1);
        CPL_VIEW_STEP(steps, cupola_array_apply, CUPOLA_OP_NOT_EQUAL, neighbours, &between);
    }
    found.edges = edges;
    found.bounds = cpl_step_flatten(steps, CPL_STEP(steps, cupola_array_nonzero, edges));
    found.count = found.bounds ? found.bounds->size - 1 : 0;
    found.starts = cpl_step_slice(steps, found.bounds, 0, 0, found.count);
    return found;
}

static const cupola_array *find_inverse(cpl_steps *steps, const cupola_array *array,
                                        const runs *found) {
    /* The edges after the first, summed, number the runs from 0. */
    const cupola_array *numbers = cpl_step_slice(steps, found->edges, 0, 1, array->size);
    numbers = CPL_STEP(steps, cupola_array_accumulate, CUPOLA_REDUCE_SUM, numbers, 0, true);
    numbers = cpl_step_slice(steps, numbers, 0, 0, array->size);
    cupola_array *inverse = CPL_VIEW_STEP(steps, cpl_array_allocate, CUPOLA_INT64, array->ndim,
                                          array->shape, &steps->operation.options);
    if (inverse)
        steps->status = cupola_array_put(inverse, found->order, numbers, CUPOLA_BOUNDS_CLIP,
                                         steps->plain.stream);
    return inverse;
}

static const cupola_array *find_counts(cpl_steps *steps, const runs *found) {
    const cupola_operand ends_and_starts[] = {
        {cpl_step_slice(steps, found->bounds, 0, 1, found->count)}, {found->starts}};
    return CPL_LAST_STEP(steps, cupola_array_apply, CUPOLA_OP_SUBTRACT, ends_and_starts);
}

cupola_status cupola_array_unique(const cupola_array *array, const cupola_array_options *options,
                                  cupola_array **values, cupola_array **indices,
                                  cupola_array **inverse, cupola_array **counts) {
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &array));
    if (steps.operation.options.out || steps.operation.options.dtype)
        cpl_steps_fail(&steps, CUPOLA_ERROR_VALUE,
                       "unique has several results, so it takes no `out` and no dtype");
    cpl_steps_check_numeric(&steps, array, "unique");
    const runs found = find_runs(&steps, array, indices || inverse);

    cupola_array **wanted[] = {values, indices, inverse, counts};
    const cupola_array *made[CPL_COUNT(wanted)] = {NULL};
    if (values)
        made[0] = CPL_LAST_STEP(&steps, cupola_array_take, found.sorted, found.starts,
                                CUPOLA_BOUNDS_CLIP);
    if (indices)
        made[1] =
            CPL_LAST_STEP(&steps, cupola_array_take, found.order, found.starts, CUPOLA_BOUNDS_CLIP);
    if (inverse)
        made[2] = find_inverse(&steps, array, &found);
    if (counts)
        made[3] = find_counts(&steps, &found);
    for (size_t i = 0; i < CPL_COUNT(wanted); i++)
        if (wanted[i] && steps.status == CUPOLA_OK)
            *wanted[i] = cupola_array_retain((cupola_array *)made[i]);
    return cpl_steps_end(&steps);
}
