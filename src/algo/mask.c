/* Indexing by boolean masks, through the positions of their true elements. */
#include "algo/variant.h"
#include "array/known_mask.h"
#include "runtime/memory/scratch.h"

#include <cupola/indexing.h>
#include <cupola/rearrange.h>
#include <cupola/scan.h>
#include <cupola/view.h>

#include <string.h>

/* A warp takes whole batches. Up to so many chunks, one block sums their counts. */
enum { BATCH = 512, LONGEST_CHUNK = 2048, FEW_CHUNKS = 4096, WARPS = 8 };

/* As in kernels/algo/nonzero.cuh. */
typedef struct search {
    uint64_t mask, counts, coordinates, counter;
    int64_t chunk, size, found, shape[CUPOLA_MAX_DIMS];
} search;

static int64_t chunk_for(int64_t size) {
    return cpl_min(cpl_ceil_divide(size + 1, (int64_t)FEW_CHUNKS * BATCH) * BATCH, LONGEST_CHUNK);
}

static bool launch(cpl_pipeline *pipeline, const cupola_array *mask, const cupola_array *counts,
                   const cupola_array *coordinates) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    const cpl_variant variant = {"nonzero.cuh", {{"warps", WARPS}, {"ndim", mask->ndim}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_nonzero");
    search parameters = {cpl_pipeline_address(pipeline, mask),
                         cpl_pipeline_address(pipeline, counts),
                         cpl_pipeline_address(pipeline, coordinates),
                         0,
                         chunk_for(mask->size),
                         mask->size,
                         coordinates ? coordinates->shape[1] : 0};
    if (!coordinates && counts->size <= FEW_CHUNKS &&
        !CPL_PIPELINE_OK(pipeline,
                         cpl_stream_scratch(pipeline->operation.stream, CPL_SCRATCH_COUNTER_BYTES,
                                            &parameters.counter)))
        return false;
    size_t shape_bytes = (size_t)mask->ndim * sizeof(int64_t);
    memcpy(parameters.shape, mask->shape, shape_bytes);
    return cpl_pipeline_launch(pipeline, kernel, cpl_ceil_divide(counts->size, WARPS),
                               (int64_t)32 * WARPS, &parameters,
                               offsetof(search, shape) + shape_bytes);
}

static const cupola_array *nonzero(cpl_pipeline *pipeline, const cupola_array *array) {
    if (array->ndim == 0)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "nonzero needs an array with an axis; reshape it to (1,)");
    if (!cpl_pipeline_check_numeric(pipeline, array, "nonzero"))
        return NULL;
    int64_t shape[2] = {array->ndim, 0},
            chunks = cpl_ceil_divide(array->size, chunk_for(array->size));
    const cupola_array *mask = cpl_pipeline_contiguous(pipeline, array, CUPOLA_BOOL);
    const cupola_array *counts = cpl_pipeline_empty(pipeline, CUPOLA_INT64, 1, &chunks);
    if (chunks > 0 && launch(pipeline, mask, counts, NULL)) {
        if (chunks > FEW_CHUNKS)
            counts = CPL_PIPELINE_CALL(pipeline, cupola_array_accumulate, CUPOLA_REDUCE_SUM, counts,
                                       0, false);
        cpl_pipeline_read(pipeline, cpl_pipeline_slice(pipeline, counts, 0, chunks - 1, 1),
                          &shape[1]);
    }
    const cupola_array *coordinates = cpl_pipeline_target(pipeline, CUPOLA_INT64, 2, shape, NULL);
    if (shape[1] > 0)
        launch(pipeline, mask, counts, coordinates);
    return coordinates;
}

cupola_status cupola_array_nonzero(const cupola_array *array, const cupola_array_options *options,
                                   cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, nonzero(&pipeline, array), result);
}

static bool check_mask(cpl_pipeline *pipeline, const cupola_array *array, int *axis,
                       const cupola_array *mask) {
    if (mask->dtype != CUPOLA_BOOL)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "a mask must be of type bool, not %s",
                                 cupola_dtype_name(mask->dtype));
    /* A 0-d mask adds an axis, which may come last. */
    if ((*axis < 0 || *axis > array->ndim) &&
        !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(*axis, array->ndim, axis)))
        return false;
    if (*axis + mask->ndim > array->ndim ||
        !cpl_shapes_equal(mask->ndim, mask->shape, mask->ndim, array->shape + *axis))
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_INDEX,
            "a boolean index of shape %s does not match an array of shape %s from axis %d on",
            cpl_shape_format(mask->ndim, mask->shape).text,
            cpl_shape_format(array->ndim, array->shape).text, *axis);
    return true;
}

/* Along all the mask's axes, or along one that runs through it. */
static const cupola_array *coordinates_of(cpl_pipeline *pipeline, const cupola_array *mask,
                                          int axes) {
    if (pipeline->status != CUPOLA_OK)
        return NULL;
    pipeline->made = cpl_mask_recall(mask, pipeline->operation.stream);
    const cupola_array *coordinates =
        pipeline->made ? cpl_pipeline_keep(pipeline, CUPOLA_OK) : NULL;
    if (coordinates && coordinates->shape[0] == axes)
        return coordinates;
    const cupola_array *searched = axes == mask->ndim ? mask : cpl_pipeline_flatten(pipeline, mask);
    if ((coordinates = CPL_PIPELINE_CALL(pipeline, cupola_array_nonzero, searched)))
        cpl_mask_note(mask, coordinates);
    return coordinates;
}

/* A mask as integer indices, which are all in range, into a view of the array. */
typedef struct places {
    cupola_array *view;
    int count;
    const cupola_array *indices[CUPOLA_MAX_DIMS];
} places;

/* Merges the masked axes where the strides allow, because one index moves fewer bytes. */
static places find_places(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                          const cupola_array *mask) {
    places found = {(cupola_array *)array, mask->ndim};
    if (mask->ndim == 0) {
        found = (places){CPL_PIPELINE_VIEW(pipeline, cupola_array_expand_dims, array, 1, &axis), 1};
    } else if (mask->ndim > 1 && array->size > 0) {
        int ndim = array->ndim - mask->ndim + 1;
        int64_t shape[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS];
        for (int a = 0; a < ndim; a++)
            shape[a] = a == axis ? mask->size : array->shape[a < axis ? a : a + mask->ndim - 1];
        if (cpl_layout_reshape(cpl_array_layout(array), ndim, shape, CUPOLA_ORDER_C, strides))
            found = (places){cpl_pipeline_view(pipeline, array, 0, ndim, shape, strides), 1};
    }
    const cupola_array *coordinates = coordinates_of(pipeline, mask, found.count);
    for (int j = 0; j < found.count; j++)
        found.indices[j] = CPL_PIPELINE_VIEW(pipeline, cupola_array_index, coordinates, 1,
                                             &(cupola_index){CUPOLA_INDEX_AT, j});
    return found;
}

cupola_status cupola_array_select(const cupola_array *array, int axis, const cupola_array *mask,
                                  const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {array, mask}, *selected = NULL;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    if (check_mask(&pipeline, array, &axis, mask)) {
        const places found = find_places(&pipeline, array, axis, mask);
        selected = CPL_PIPELINE_LAST(&pipeline, cupola_array_gather, found.view, axis, found.count,
                                     found.indices, CUPOLA_BOUNDS_CLIP);
    }
    return cpl_pipeline_finish(&pipeline, selected, result);
}

static void assign_one_value(cpl_pipeline *pipeline, cupola_array *array, int axis,
                             const cupola_array *mask, const cupola_array *value) {
    int64_t strides[CUPOLA_MAX_DIMS] = {0};
    memcpy(strides + axis, mask->strides, (size_t)mask->ndim * sizeof *strides);
    mask = cpl_pipeline_view(pipeline, mask, 0, array->ndim, array->shape, strides);
    value = cpl_pipeline_cast(pipeline, cpl_pipeline_view(pipeline, value, 0, 0, strides, strides),
                              array->dtype);
    const cupola_operand operands[] = {{mask}, {value}, {array}};
    cpl_pipeline_apply_into(pipeline, array, CUPOLA_OP_WHERE, operands);
}

static void assign_values(cpl_pipeline *pipeline, cupola_array *array, int axis,
                          const cupola_array *mask, const cupola_array *values) {
    const places found = find_places(pipeline, array, axis, mask);
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cupola_array_scatter(found.view, axis, found.count, found.indices,
                                                values, CUPOLA_BOUNDS_CLIP, pipeline->plain.stream);
}

cupola_status cupola_array_assign_selected(cupola_array *array, int axis, const cupola_array *mask,
                                           const cupola_array *values, cupola_stream *stream) {
    const cupola_array *inputs[] = {array, mask, values};
    const cupola_array_options options = {sizeof options, stream};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, &options, 3, inputs));
    if (check_mask(&pipeline, array, &axis, mask))
        (values->size == 1 ? assign_one_value : assign_values)(&pipeline, array, axis, mask,
                                                               values);
    return cpl_pipeline_end(&pipeline);
}
