/* The running results of any operation. */
#include "algo/counting/fold.h"
#include "algo/scan.h"
#include "algo/task.h"

#include <cupola/counting.h>
#include <cupola/scan.h>

/* The longest row that gets one thread. It is short, since lanes on different rows read apart. */
enum { SHORT_ROW = 16 };

static const cupola_array *scan_rows(cpl_pipeline *pipeline, cupola_op op, cupola_dtype dtype,
                                     const cupola_array *rows) {
    const cupola_array *in = cpl_pipeline_contiguous(pipeline, rows, dtype), *tile_states = NULL;
    if (!in)
        return NULL;
    const int64_t parameters[] = {in->size, in->shape[in->ndim - 1]};
    cpl_scan_tiling tiling = cpl_scan_tile(
        cpl_itemsize(dtype), cpl_itemsize(cpl_dtype_accumulator(dtype)), parameters[1] < in->size);
    tiling.variant.file = "counting/running.cuh";
    tiling.variant.settings[CPL_SCAN_SETTINGS] = (cpl_setting){"T", dtype};
    cupola_kernel *kernel = cpl_pipeline_op_kernel(
        pipeline, &(cpl_op_variant){op, dtype, {tiling.variant}}, "cupola_running");

    int64_t tiles = cpl_ceil_divide(in->size, tiling.tile_items);
    if (tiles > 1)
        tile_states = CPL_PIPELINE_CALL(pipeline, cupola_array_zeros, CUPOLA_UINT64, 1,
                                        &(int64_t){tiles * tiling.tile_state_words});
    const cupola_array *out = cpl_pipeline_reserve(pipeline, dtype, in->ndim, in->shape);
    cpl_pipeline_defer_launch(pipeline,
                              &(cpl_task_request){"accumulate", 3, 2, {out, tile_states, in}},
                              kernel, tiles, tiling.threads, parameters, sizeof parameters);
    return out;
}

static bool suits_scan(const cupola_array *array, int axis) {
    if (array->size == 0)
        return false;
    if (cpl_count_elements(array->ndim, array->shape, ~1U << axis) == 1)
        return array->shape[axis] > SHORT_ROW;
    return !cpl_scan_suits_columns(array, axis);
}

static const cupola_array *accumulate_with(cpl_pipeline *pipeline, cupola_op op,
                                           const cupola_array *array, int axis) {
    cupola_dtype dtype = cpl_fold_dtype(pipeline, op, array, "accumulate");
    if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    cupola_reduction reduction;
    if (cpl_op_as_reduction(op, dtype, &reduction)) {
        cupola_array_options options = pipeline->operation.options;
        options.dtype = dtype;
        return pipeline->delivered = CPL_PIPELINE_VIEW(pipeline, cupola_array_accumulate, reduction,
                                                       array, axis, false, &options);
    }
    op = cpl_op_simplest(op, dtype);
    if (cpl_op_reorders(op) && suits_scan(array, axis)) {
        const cupola_array *rows = cpl_pipeline_move_axis(pipeline, array, axis, -1);
        return cpl_pipeline_move_axis(pipeline, scan_rows(pipeline, op, dtype, rows), -1, axis);
    }
    cpl_fold fold = cpl_fold_over(pipeline, op, dtype, array, axis, axis + 1);
    fold.keeps_all = true;
    return cpl_pipeline_fold(pipeline, fold, array->ndim, array->shape);
}

cupola_status cupola_array_accumulate_with(cupola_op op, const cupola_array *array, int axis,
                                           const cupola_array_options *options,
                                           cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, accumulate_with(&pipeline, op, array, axis), result);
}
