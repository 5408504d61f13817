/* Short rows are sorted in shared memory, and long ones digit by digit. */
#include "algo/sort.h"

#include "algo/task.h"
#include "algo/variant.h"
#include "codegen/sum_order.h"

#include <cupola/indexing.h>
#include <cupola/sort.h>

enum {
    SHORT_ROW = 2048,
    SHORT_THREADS = 512,
    DIGITS = 256,
    BUCKETS = 32,
    RADIX_THREADS = 256,
    RADIX_BYTES_PER_THREAD = 128,
    COUNT_BLOCKS_PER_MULTIPROCESSOR = 16,
};

static void sort_short_rows(cpl_pipeline *pipeline, const cpl_sorting *job) {
    int64_t order = 0;
    while ((INT64_C(1) << order) < job->length)
        order++;
    int64_t block_rows = cpl_min(job->rows, SHORT_ROW >> order);
    int64_t threads = cpl_min(32 * cpl_ceil_divide(block_rows << order, 64), SHORT_THREADS);
    const cpl_variant variant = {"sort_short.cuh",
                                 {{"T", job->in->dtype}, {"capacity", SHORT_ROW}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_sort_short");
    const int64_t parameters[] = {job->tracked, job->rows,  job->length,
                                  order,        block_rows, job->descending};
    cpl_pipeline_defer_launch(pipeline, &(cpl_task_request){job->name, 2, 1, {job->out, job->in}},
                              kernel, cpl_ceil_divide(job->rows, block_rows), threads, parameters,
                              sizeof parameters);
}

int64_t cpl_most_pivots(const cpl_sorting *job) {
    return job->pivots ? cpl_power_of_two_above(job->pivot_count, BUCKETS / 2) : 0;
}

/* What the passes over long rows share. */
typedef struct radix_plan {
    cpl_variant variant;
    cupola_dtype count_dtype;
    int64_t passes, digits, tiles;
} radix_plan;

static radix_plan plan_passes(const cpl_sorting *job) {
    int64_t itemsize = cpl_itemsize(job->in->dtype);
    /* The stand-ins of the last tile are counted too, hence the margin below 2^30. */
    cupola_dtype count_dtype = job->length < (1 << 30) - (1 << 16) ? CUPOLA_UINT32 : CUPOLA_UINT64;
    int64_t item_bytes = cpl_max(itemsize, 4) + (job->tracked ? cpl_itemsize(count_dtype) : 0);
    int64_t items = cpl_min(RADIX_BYTES_PER_THREAD / item_bytes, itemsize < 4 ? 16 : 32);
    return (radix_plan){
        .variant = {"sort_radix.cuh",
                    {{"T", job->in->dtype},
                     {"Count", count_dtype},
                     {"threads", RADIX_THREADS},
                     {"items", items},
                     {"tracked", job->tracked},
                     {"most_pivots", cpl_most_pivots(job)}}},
        .count_dtype = count_dtype,
        .passes = job->pivots ? 1 : itemsize,
        .digits = job->pivots ? BUCKETS : DIGITS,
        .tiles = cpl_ceil_divide(job->length, RADIX_THREADS * items),
    };
}

/* The digits of every pass, counted in one reading. */
static const cupola_array *count_digits(cpl_pipeline *pipeline, const cpl_sorting *job,
                                        const radix_plan *plan) {
    const int64_t shape[] = {job->rows, plan->passes, plan->digits};
    const cupola_array *counts = cpl_pipeline_reserve(pipeline, plan->count_dtype, 3, shape);
    int64_t blocks =
        (int64_t)pipeline->operation.context->multiprocessors * COUNT_BLOCKS_PER_MULTIPROCESSOR;
    int64_t parts = cpl_min(plan->tiles, cpl_ceil_divide(blocks, job->rows));
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &plan->variant, "cupola_sort_count");
    cpl_pipeline_defer_clear(pipeline, job->name, counts);
    const int64_t parameters[] = {job->length, parts, job->descending, job->pivot_count};
    cpl_pipeline_defer_launch(
        pipeline, &(cpl_task_request){job->name, 3, 1, {counts, job->in, job->pivots}}, kernel,
        job->rows * parts, RADIX_THREADS, parameters, sizeof parameters);
    return counts;
}

void cpl_sort_by_digits(cpl_pipeline *pipeline, const cpl_sorting *job) {
    const radix_plan plan = plan_passes(job);
    const cupola_array *counts = count_digits(pipeline, job, &plan);
    const cupola_array *notes = cpl_pipeline_reserve(
        pipeline, plan.count_dtype, 3, (int64_t[]){job->rows, plan.tiles, plan.digits});
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &plan.variant, "cupola_sort_sweep");

    /* Passes write to these in turn. The last takes side 0, and needs no room for what it drops. */
    const cupola_array *elements[2] = {job->tracked ? NULL : job->out}, *positions[2] = {NULL};
    for (int side = 0; side < 2; side++) {
        if (plan.passes <= 2 - side)
            continue;
        if (!elements[side])
            elements[side] = cpl_pipeline_reserve(pipeline, job->in->dtype, 1, &job->in->size);
        if (job->tracked)
            positions[side] = cpl_pipeline_reserve(pipeline, plan.count_dtype, 1, &job->in->size);
    }
    for (int64_t pass = 0; pass < plan.passes; pass++) {
        int64_t side = (plan.passes - 1 - pass) % 2;
        bool ends_tracking = job->tracked && pass == plan.passes - 1;
        /* As Sweep in kernels/algo/sort_radix.cuh. */
        const cpl_task_request request = {
            job->name,
            8,
            4,
            {notes, ends_tracking ? NULL : elements[side], ends_tracking ? NULL : positions[side],
             ends_tracking ? job->out : NULL, pass ? elements[!side] : job->in,
             pass ? positions[!side] : NULL, counts, job->pivots}};
        const int64_t parameters[] = {job->length, plan.tiles, pass, job->descending,
                                      job->pivot_count};
        cpl_pipeline_defer_clear(pipeline, job->name, notes);
        cpl_pipeline_defer_launch(pipeline, &request, kernel, job->rows * plan.tiles, RADIX_THREADS,
                                  parameters, sizeof parameters);
    }
}

const cupola_array *cpl_arrange_rows(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                     cpl_sorting job, cpl_arranger *arrange) {
    bool is_last = axis == array->ndim - 1;
    const cupola_array *rows = is_last ? array : cpl_pipeline_move_axis(pipeline, array, axis, -1);
    job.in = cpl_pipeline_contiguous(pipeline, rows, array->dtype);
    if (!job.in)
        return NULL;
    const cupola_array_options *options = &pipeline->operation.options;
    cupola_dtype dtype = job.tracked ? CUPOLA_INT64 : array->dtype;
    job.out = is_last && (options->out || options->allocate || options->pool)
                  ? cpl_pipeline_target(pipeline, dtype, rows->ndim, rows->shape, NULL)
                  : cpl_pipeline_reserve(pipeline, dtype, rows->ndim, rows->shape);
    if (job.out && job.out->size > 0) {
        job.length = array->shape[axis];
        job.rows = array->size / job.length;
        arrange(pipeline, &job);
    }
    return is_last ? job.out : cpl_pipeline_move_axis(pipeline, job.out, -1, axis);
}

static void sort_rows(cpl_pipeline *pipeline, const cpl_sorting *job) {
    (job->length <= SHORT_ROW ? sort_short_rows : cpl_sort_by_digits)(pipeline, job);
}

/* Refines `order`, which may be NULL, by a more significant key. */
static const cupola_array *order_by(cpl_pipeline *pipeline, const cupola_array *order,
                                    const cupola_array *key, int axis, bool descending) {
    if (!order)
        return CPL_PIPELINE_CALL(pipeline, cupola_array_argsort, key, axis, descending);
    key = CPL_PIPELINE_CALL(pipeline, cupola_array_take_along_axis, key, order, axis,
                            CUPOLA_BOUNDS_CLIP);
    const cupola_array *moves =
        CPL_PIPELINE_CALL(pipeline, cupola_array_argsort, key, axis, descending);
    return CPL_PIPELINE_CALL(pipeline, cupola_array_take_along_axis, order, moves, axis,
                             CUPOLA_BOUNDS_CLIP);
}

/* NumPy's order: numbers, then those with a NaN imaginary part, real part, and both. */
static const cupola_array *order_complex(cpl_pipeline *pipeline, const cupola_array *array,
                                         int axis, bool descending) {
    const cupola_array *real = cpl_pipeline_unary(pipeline, CUPOLA_OP_REAL, array);
    const cupola_array *imaginary = cpl_pipeline_unary(pipeline, CUPOLA_OP_IMAG, array);
    const cupola_scalar two = {CUPOLA_UINT8, .value.natural = 2};
    const cupola_array *rank = cpl_pipeline_unary(pipeline, CUPOLA_OP_ISNAN, real);
    rank = cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_MULTIPLY, rank, two);
    rank = cpl_pipeline_binary(pipeline, CUPOLA_OP_ADD, rank,
                               cpl_pipeline_unary(pipeline, CUPOLA_OP_ISNAN, imaginary));
    const cupola_array *order = order_by(pipeline, NULL, imaginary, axis, descending);
    order = order_by(pipeline, order, real, axis, descending);
    return order_by(pipeline, order, rank, axis, false);
}

static const cupola_array *sort(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                bool descending, bool wants_positions) {
    if (!cpl_pipeline_check_numeric(pipeline, array, "sorting") ||
        !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    const cpl_sorting job = {wants_positions ? "argsort" : "sort", wants_positions, descending};
    if (cpl_kind(array->dtype) != CUPOLA_KIND_COMPLEX)
        return cpl_arrange_rows(pipeline, array, axis, job, sort_rows);
    const cupola_array *order = order_complex(pipeline, array, axis, descending);
    if (wants_positions)
        return order;
    return CPL_PIPELINE_LAST(pipeline, cupola_array_take_along_axis, array, order, axis,
                             CUPOLA_BOUNDS_CLIP);
}

cupola_status cupola_array_sort(const cupola_array *array, int axis, bool descending,
                                const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, sort(&pipeline, array, axis, descending, false), result);
}

cupola_status cupola_array_argsort(const cupola_array *array, int axis, bool descending,
                                   const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, sort(&pipeline, array, axis, descending, true), result);
}
