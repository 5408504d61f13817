/* The distinct elements of an array, as the starts of the runs in its sorted form. */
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

static runs find_runs(cpl_pipeline *pipeline, const cupola_array *array, bool with_order) {
    runs found = {0};
    int64_t size = array->size;
    const cupola_array *flat = cpl_pipeline_flatten(pipeline, array);
    if (with_order) {
        found.order = CPL_PIPELINE_CALL(pipeline, cupola_array_argsort, flat, 0, false);
        found.sorted =
            CPL_PIPELINE_CALL(pipeline, cupola_array_take, flat, found.order, CUPOLA_BOUNDS_CLIP);
    } else {
        found.sorted = CPL_PIPELINE_CALL(pipeline, cupola_array_sort, flat, 0, false);
    }

    cupola_array *edges = cpl_pipeline_empty(pipeline, CUPOLA_BOOL, 1, &(int64_t){size + 1});
    cpl_pipeline_fill(pipeline,
                      cpl_pipeline_view(pipeline, edges, 0, 1, &(int64_t){size ? 2 : 1}, &size),
                      cupola_scalar_int(1));
    if (size > 1) {
        const cupola_operand neighbours[] = {
            {cpl_pipeline_slice(pipeline, found.sorted, 0, 0, size - 1)},
            {cpl_pipeline_slice(pipeline, found.sorted, 0, 1, size - 1)}};
        cpl_pipeline_apply_into(pipeline, cpl_pipeline_slice(pipeline, edges, 0, 1, size - 1),
                                CUPOLA_OP_NOT_EQUAL, neighbours);
    }
    found.edges = edges;
    found.bounds =
        cpl_pipeline_flatten(pipeline, CPL_PIPELINE_CALL(pipeline, cupola_array_nonzero, edges));
    found.count = found.bounds ? found.bounds->size - 1 : 0;
    found.starts = cpl_pipeline_slice(pipeline, found.bounds, 0, 0, found.count);
    return found;
}

static const cupola_array *find_inverse(cpl_pipeline *pipeline, const cupola_array *array,
                                        const runs *found) {
    /* The edges after the first, summed, number the runs from 0. */
    const cupola_array *numbers = cpl_pipeline_slice(pipeline, found->edges, 0, 1, array->size);
    numbers =
        CPL_PIPELINE_CALL(pipeline, cupola_array_accumulate, CUPOLA_REDUCE_SUM, numbers, 0, true);
    numbers = cpl_pipeline_slice(pipeline, numbers, 0, 0, array->size);
    cupola_array *inverse =
        CPL_PIPELINE_VIEW(pipeline, cpl_array_allocate, CUPOLA_INT64, array->ndim, array->shape,
                          &pipeline->operation.options);
    if (inverse)
        pipeline->status = cupola_array_put(inverse, found->order, numbers, CUPOLA_BOUNDS_CLIP,
                                            pipeline->plain.stream);
    return inverse;
}

static const cupola_array *find_counts(cpl_pipeline *pipeline, const runs *found) {
    const cupola_operand ends_and_starts[] = {
        {cpl_pipeline_slice(pipeline, found->bounds, 0, 1, found->count)}, {found->starts}};
    return CPL_PIPELINE_LAST(pipeline, cupola_array_apply, CUPOLA_OP_SUBTRACT, ends_and_starts);
}

cupola_status cupola_array_unique(const cupola_array *array, const cupola_array_options *options,
                                  cupola_array **values, cupola_array **indices,
                                  cupola_array **inverse, cupola_array **counts) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    if (pipeline.operation.options.out || pipeline.operation.options.dtype)
        cpl_pipeline_fail(&pipeline, CUPOLA_ERROR_VALUE,
                          "unique has several results, so it takes no `out` and no dtype");
    cpl_pipeline_check_numeric(&pipeline, array, "unique");
    const runs found = find_runs(&pipeline, array, indices || inverse);

    cupola_array **wanted[] = {values, indices, inverse, counts};
    const cupola_array *made[CPL_COUNT(wanted)] = {NULL};
    if (values)
        made[0] = CPL_PIPELINE_LAST(&pipeline, cupola_array_take, found.sorted, found.starts,
                                    CUPOLA_BOUNDS_CLIP);
    if (indices)
        made[1] = CPL_PIPELINE_LAST(&pipeline, cupola_array_take, found.order, found.starts,
                                    CUPOLA_BOUNDS_CLIP);
    if (inverse)
        made[2] = find_inverse(&pipeline, array, &found);
    if (counts)
        made[3] = find_counts(&pipeline, &found);
    for (size_t i = 0; i < CPL_COUNT(wanted); i++)
        if (wanted[i] && pipeline.status == CUPOLA_OK)
            *wanted[i] = cupola_array_retain((cupola_array *)made[i]);
    return cpl_pipeline_end(&pipeline);
}
