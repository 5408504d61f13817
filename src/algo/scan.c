/* Launching scans, and the built-in ones. */
#include "algo/scan.h"

#include "array/reduce.h"

#include <cupola/scan.h>

#include <string.h>

enum {
    PREFETCH_BYTES = 4 << 20,
    REGISTER_BYTES_PER_BLOCK = 80 << 10,
    COLUMN_THREADS = 64,
};

static bool is_power_of_two(int64_t number) {
    return (number & (number - 1)) == 0;
}

bool cpl_scan_suits_columns(const cupola_array *array, int axis) {
    enum { MANY_COLUMNS = 8192, SHORT_COLUMN = 512 };
    int64_t length = array->shape[axis];
    return length <= SHORT_COLUMN || array->size / length >= MANY_COLUMNS;
}

cpl_scan_tiling cpl_scan_tile(int64_t in_bytes, int64_t value_bytes, bool segmented) {
    int64_t widest = cpl_max(cpl_max(in_bytes, value_bytes), 4);
    int64_t width = widest < 16 && is_power_of_two(value_bytes) ? 16 / widest : 1;
    int64_t state_bytes = value_bytes;
    if (segmented) /* a 4-byte flag follows the value */
        state_bytes = 2 * cpl_max(value_bytes, 4);
    /* A thread keeps a pack and a state for each row in registers, of which a larger block has
     * fewer. */
    int64_t threads = state_bytes <= 8 ? 512 : 256;
    int64_t rows =
        REGISTER_BYTES_PER_BLOCK / threads / (width * cpl_max(in_bytes, 4) + state_bytes);
    rows = cpl_max(1, cpl_min(rows, 8));
    int64_t tile_items = threads * rows * width;
    return (cpl_scan_tiling){
        .variant.settings = {{"threads", threads},
                             {"rows", rows},
                             {"width", width},
                             {"tile_states_per_lane", state_bytes <= 16 ? 2 : 1},
                             {"lookahead", PREFETCH_BYTES / (tile_items * cpl_max(in_bytes, 4))},
                             {"segmented", segmented}},
        .threads = threads,
        .tile_items = tile_items,
        .tile_state_words = cpl_ceil_divide(state_bytes, 4),
    };
}

bool cpl_pipeline_scan(cpl_pipeline *pipeline, cupola_kernel *kernel, const cpl_scan_tiling *tiling,
                       const cupola_array *in, const cupola_array *out, int64_t length) {
    int64_t tiles = cpl_ceil_divide(in->size, tiling->tile_items);
    const cupola_array *tile_states = NULL;
    if (tiles > 1) {
        tile_states = cpl_pipeline_empty(pipeline, CUPOLA_UINT64, 1,
                                         &(int64_t){tiles * tiling->tile_state_words});
        cpl_pipeline_clear(pipeline, tile_states);
    }
    const struct {
        uint64_t in, out, tile_states;
        int64_t count, length;
    } parameters = {cpl_pipeline_address(pipeline, in), cpl_pipeline_address(pipeline, out),
                    cpl_pipeline_address(pipeline, tile_states), in->size, length};
    int64_t warps = cpl_ceil_divide(in->size, 32 * tiling->tile_items / tiling->threads);
    return cpl_pipeline_launch(pipeline, kernel, tiles, cpl_min(32 * warps, tiling->threads),
                               &parameters, sizeof parameters);
}

static void accumulate_rows(cpl_pipeline *pipeline, cupola_reduction reduction,
                            const cupola_array *in, const cupola_array *out, int64_t length) {
    int64_t value_bytes = cpl_itemsize(cpl_dtype_accumulator(out->dtype));
    cpl_scan_tiling tiling = cpl_scan_tile(cpl_itemsize(in->dtype), value_bytes, length < in->size);
    const cpl_setting more[] = {{"In", in->dtype}, {"Out", out->dtype}, {"reduction", reduction}};
    tiling.variant.file = "accumulate.cuh";
    memcpy(tiling.variant.settings + CPL_SCAN_SETTINGS, more, sizeof more);
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &tiling.variant, "cupola_scan");
    cpl_pipeline_scan(pipeline, kernel, &tiling, in, out, length);
}

static void accumulate_columns(cpl_pipeline *pipeline, cupola_reduction reduction,
                               const cupola_array *in, const cupola_array *out, int64_t length,
                               int64_t inner) {
    const cpl_variant variant = {
        "accumulate_columns.cuh",
        {{"In", in->dtype}, {"Out", out->dtype}, {"reduction", reduction}},
    };
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_accumulate_columns");
    const struct {
        uint64_t in, out;
        int64_t columns, length, inner;
    } parameters = {cpl_pipeline_address(pipeline, in), cpl_pipeline_address(pipeline, out),
                    in->size / length, length, inner};
    cpl_pipeline_launch(pipeline, kernel, cpl_ceil_divide(parameters.columns, COLUMN_THREADS),
                        COLUMN_THREADS, &parameters, sizeof parameters);
}

static const cupola_array *accumulate(cpl_pipeline *pipeline, cupola_reduction reduction,
                                      const cupola_array *array, int axis, cupola_dtype dtype,
                                      bool is_result) {
    /* The kernels convert straight to their running type, which for float16 is wider. */
    cupola_dtype read_as = cpl_dtype_is_narrow_float(dtype) ? dtype : array->dtype;
    int64_t length = array->shape[axis];
    int64_t inner = cpl_count_elements(array->ndim, array->shape, ~1U << axis);

    if (inner > 1 && !cpl_scan_suits_columns(array, axis)) {
        const cupola_array *rows = cpl_pipeline_move_axis(pipeline, array, axis, -1);
        rows = rows ? accumulate(pipeline, reduction, rows, rows->ndim - 1, dtype, false) : NULL;
        return cpl_pipeline_move_axis(pipeline, rows, -1, axis);
    }
    const cupola_array *in = cpl_pipeline_contiguous(pipeline, array, read_as);
    const cupola_array *out =
        is_result ? cpl_pipeline_target(pipeline, dtype, array->ndim, array->shape, in)
                  : cpl_pipeline_empty(pipeline, dtype, array->ndim, array->shape);
    if (!out || out->size == 0)
        return out;
    if (inner > 1)
        accumulate_columns(pipeline, reduction, in, out, length, inner);
    else
        accumulate_rows(pipeline, reduction, in, out, length);
    return out;
}

static const cupola_array *accumulate_from_initial(cpl_pipeline *pipeline,
                                                   cupola_reduction reduction,
                                                   const cupola_array *array, int axis,
                                                   cupola_dtype dtype) {
    if (reduction != CUPOLA_REDUCE_SUM && reduction != CUPOLA_REDUCE_PROD)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "only sums and products have an initial value");
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, array->shape, (size_t)array->ndim * sizeof *shape);
    shape[axis]++;
    const cupola_array *running = accumulate(pipeline, reduction, array, axis, dtype, false);
    cupola_array *out = cpl_pipeline_target(pipeline, dtype, array->ndim, shape, NULL);
    cpl_pipeline_fill(pipeline, cpl_pipeline_slice(pipeline, out, axis, 0, 1),
                      cupola_scalar_int(reduction == CUPOLA_REDUCE_PROD));
    cpl_pipeline_assign(pipeline, cpl_pipeline_slice(pipeline, out, axis, 1, shape[axis] - 1),
                        running);
    return out;
}

static cupola_dtype running_dtype(const cpl_pipeline *pipeline, cupola_reduction reduction,
                                  cupola_dtype dtype) {
    if (reduction <= CUPOLA_REDUCE_PROD)
        dtype = cpl_total_dtype(dtype, pipeline->operation.options.out);
    return cpl_pipeline_dtype(pipeline, dtype);
}

static const cupola_array *check_and_accumulate(cpl_pipeline *pipeline, cupola_reduction reduction,
                                                const cupola_array *array, int axis,
                                                bool include_initial) {
    if ((unsigned)reduction > CUPOLA_REDUCE_MAX)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "only sum, prod, min and max can be accumulated");
    if (!cpl_pipeline_check_numeric(pipeline, array, "a running sum, product or extreme"))
        return NULL;
    cupola_dtype dtype = running_dtype(pipeline, reduction, array->dtype);
    if (!cpl_dtype_is_numeric(dtype))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "the result's dtype must be numeric");
    if (array->ndim == 0)
        array = cpl_pipeline_flatten(pipeline, array);
    if (!array || !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    return include_initial ? accumulate_from_initial(pipeline, reduction, array, axis, dtype)
                           : accumulate(pipeline, reduction, array, axis, dtype, true);
}

cupola_status cupola_array_accumulate(cupola_reduction reduction, const cupola_array *array,
                                      int axis, bool include_initial,
                                      const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(
        &pipeline, check_and_accumulate(&pipeline, reduction, array, axis, include_initial),
        result);
}
