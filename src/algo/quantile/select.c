/* Chooses the kernel that selects from rows of a given length, and sizes its launches. */
#include "algo/quantile/select.h"

#include "algo/task.h"
#include "algo/variant.h"
#include "codegen/divider.h"
#include "codegen/sum_order.h"

#include <cupola/sort.h>
#include <cupola/view.h>

#include <string.h>

enum {
    /* The longest rows that go to a thread, to a warp, to a small block, and always to one block.
     */
    THREAD_ROW = 64,
    WARP_ROW = 1024,
    SMALL_BLOCK_ROW = 16384,
    BLOCK_ROW = 32768,
    /* Longer contiguous rows reach their threads through shared memory. */
    UNSTAGED_ROW = 4,
    /* More quantiles are read off sorted rows. */
    MOST_QUANTILES = 16,
    THREADS = 128,
    /* The large blocks of the radix select, of which a multiprocessor holds two. */
    RADIX_THREADS = 512,
    RADIX_BLOCKS_PER_MULTIPROCESSOR = 2,
    RADIX_BYTES_PER_THREAD = 64,
    RADIX_COUNTER_BITS = 12,
    /* Room for candidates: a warp's bytes of shared memory, or one element in so many of a row. */
    CANDIDATE_BYTES = 1024,
    CANDIDATE_SHARE = 8,
    /* What SharedRow in kernels/algo/quantile/radix.cuh has besides its counts. */
    SHARED_ROW_EXTRA_BYTES = 1024,
};

/* As Selection in kernels/algo/quantile/selection.cuh, after its addresses. */
typedef struct parameters {
    int64_t rows, length, count;
    cpl_divider inner;
    int64_t outer_stride, inner_stride, stride;
    int64_t method, interpolates, skips_nans;
    double q;
    uint64_t report;
    int64_t ranks[CPL_MAX_GIVEN_RANKS];
    int64_t parts, pass, capacity;
} parameters;

typedef struct select_job {
    const cpl_rank_query *query;
    const cupola_array *out, *shared_rows, *candidates, *candidate_counts;
    const cupola_array *in; /* (outer, inner, length) */
    parameters parameters;
} select_job;

static void launch(cpl_pipeline *pipeline, const select_job *job, const cpl_variant *variant,
                   int64_t blocks, int64_t threads) {
    const cupola_array *all_q = job->query->all_q;
    const cpl_task_request request = {
        job->query->name,
        6,
        4,
        {job->out, job->shared_rows, job->candidates, job->candidate_counts, job->in, all_q},
        .may_report = all_q != NULL};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, variant, "cupola_select");
    cpl_pipeline_defer_launch(pipeline, &request, kernel, blocks, threads, &job->parameters,
                              sizeof job->parameters);
}

static void select_by_network(cpl_pipeline *pipeline, const select_job *job) {
    int64_t length = job->parameters.length, step = length <= 32 ? 4 : 16;
    int64_t items = cpl_ceil_divide(length, step) * step;
    int64_t threads = items * cpl_itemsize(job->in->dtype) <= 256 ? THREADS : THREADS / 2;
    bool staged = length > UNSTAGED_ROW && cupola_array_is_contiguous(job->in, CUPOLA_ORDER_C);
    const cpl_variant variant = {"quantile/network.cuh",
                                 {{"T", job->in->dtype},
                                  {"R", job->out->dtype},
                                  {"items", items},
                                  {"threads", threads},
                                  {"staged", staged},
                                  {"for_median", job->query->method == CPL_METHOD_MEDIAN}}};
    launch(pipeline, job, &variant, cpl_ceil_divide(job->parameters.rows, threads), threads);
}

static void select_by_bisection(cpl_pipeline *pipeline, const select_job *job) {
    int64_t items = cpl_power_of_two_above(job->parameters.length, WARP_ROW) / 32;
    const cpl_variant variant = {
        "quantile/bisect.cuh",
        {{"T", job->in->dtype}, {"R", job->out->dtype}, {"items", items}, {"threads", THREADS}}};
    launch(pipeline, job, &variant, cpl_ceil_divide(job->parameters.rows, THREADS / 32), THREADS);
}

static void select_from_sorted(cpl_pipeline *pipeline, const select_job *job) {
    const cpl_variant variant = {"quantile/sorted.cuh",
                                 {{"T", job->in->dtype}, {"R", job->out->dtype}}};
    launch(pipeline, job, &variant, cpl_ceil_divide(job->out->size, THREADS), THREADS);
}

/* The settings of kernels/algo/quantile/radix.cuh. */
typedef struct radix_settings {
    cupola_dtype count_dtype;
    bool alone;
    int64_t threads, items, counter_bits, slots;
} radix_settings;

static int64_t resident_blocks(const cpl_pipeline *pipeline) {
    return (int64_t)pipeline->operation.context->multiprocessors * RADIX_BLOCKS_PER_MULTIPROCESSOR;
}

static radix_settings plan_radix(const cpl_pipeline *pipeline, const select_job *job) {
    int64_t length = job->parameters.length;
    bool is_small = length <= SMALL_BLOCK_ROW, is_huge = length > UINT32_MAX;
    int64_t items = RADIX_BYTES_PER_THREAD / cpl_max(cpl_itemsize(job->in->dtype), 4);
    return (radix_settings){
        .count_dtype = is_huge ? CUPOLA_UINT64 : CUPOLA_UINT32,
        .alone =
            length <= BLOCK_ROW || (job->parameters.rows >= resident_blocks(pipeline) && !is_huge),
        .threads = is_small ? RADIX_THREADS / 2 : RADIX_THREADS,
        .items = is_small ? cpl_min(items, 8) : items,
        .counter_bits = RADIX_COUNTER_BITS - is_small,
        .slots = 2 * cpl_power_of_two_above(job->parameters.count, MOST_QUANTILES),
    };
}

/* Shares each row among blocks, and gives the most passes that they may need. */
static int64_t share_rows(cpl_pipeline *pipeline, select_job *job, const radix_settings *plan) {
    int64_t rows = job->parameters.rows, length = job->parameters.length;
    int64_t tiles = cpl_ceil_divide(length, plan->threads * plan->items);
    int64_t parts = cpl_min(tiles, cpl_max(resident_blocks(pipeline) / rows, 1));
    int64_t warps = rows * parts * plan->threads / 32;
    int64_t capacity = cpl_ceil_divide(tiles, parts) * 32 * plan->items / CANDIDATE_SHARE;
    job->parameters.parts = parts;
    job->parameters.capacity = capacity;

    int64_t words =
        ((cpl_itemsize(plan->count_dtype) << plan->counter_bits) + SHARED_ROW_EXTRA_BYTES) / 4;
    job->shared_rows = cpl_pipeline_reserve(pipeline, CUPOLA_UINT32, 2, (int64_t[]){rows, words});
    cpl_pipeline_defer_clear(pipeline, job->query->name, job->shared_rows);
    job->candidate_counts = cpl_pipeline_reserve(pipeline, CUPOLA_UINT32, 1, &warps);

    int64_t later_bits = cpl_max(8 * cpl_itemsize(job->in->dtype) - plan->counter_bits, 0);
    int64_t passes = 1 + cpl_ceil_divide(later_bits, plan->counter_bits -
                                                         __builtin_ctzll((uint64_t)plan->slots));
    /* Neither the first pass nor the last keeps candidates. */
    if (passes > 2)
        job->candidates =
            cpl_pipeline_reserve(pipeline, job->in->dtype, 2, (int64_t[]){warps, capacity});
    else
        job->parameters.capacity = 0;
    return passes;
}

static void select_by_radix(cpl_pipeline *pipeline, select_job *job) {
    const radix_settings plan = plan_radix(pipeline, job);
    const cpl_variant variant = {
        "quantile/radix.cuh",
        {{"T", job->in->dtype},
         {"R", job->out->dtype},
         {"Count", plan.count_dtype},
         {"alone", plan.alone},
         {"threads", plan.threads},
         {"items", plan.items},
         {"counter_bits", plan.counter_bits},
         {"slots", plan.slots},
         {"shared_capacity", CANDIDATE_BYTES / cpl_itemsize(job->in->dtype)}},
    };
    int64_t launches = plan.alone ? 1 : share_rows(pipeline, job, &plan);
    for (; job->parameters.pass < launches; job->parameters.pass++)
        launch(pipeline, job, &variant, job->parameters.rows * job->parameters.parts, plan.threads);
}

/* Sees the array as (outer, inner, length), where the inner rows are those of the axes after the
 * last of `axes`. It is a copy only if the strides need one. */
static const cupola_array *as_rows(cpl_pipeline *pipeline, const cupola_array *array,
                                   uint32_t axes) {
    int order[CUPOLA_MAX_DIMS], by_stride[CUPOLA_MAX_DIMS], placed = 0;
    int64_t shape[] = {1, 1, 1};
    for (int d = 0; d < array->ndim; d++) {
        bool is_kept = !(axes >> d & 1);
        shape[is_kept ? axes >> d == 0 : 2] *= array->shape[d];
        if (is_kept)
            order[placed++] = d;
    }
    /* The order within a row does not matter, so it is that of memory. */
    const int64_t *strides = array->strides;
    cpl_axes_by_stride(array->ndim, array->shape, 1, &strides, by_stride);
    for (int d = 0; d < array->ndim; d++)
        if (axes >> by_stride[d] & 1)
            order[placed++] = by_stride[d];
    array = CPL_PIPELINE_VIEW(pipeline, cupola_array_transpose, array, array->ndim, order);
    return cpl_pipeline_reshape(pipeline, array, 3, shape);
}

static parameters describe(const cpl_rank_query *query, const cupola_array *rows) {
    int64_t itemsize = cpl_itemsize(rows->dtype);
    parameters described = {
        .rows = rows->shape[0] * rows->shape[1],
        .length = rows->shape[2],
        .count = query->count,
        .inner = cpl_divider_for(rows->shape[1]),
        .outer_stride = rows->strides[0] / itemsize,
        .inner_stride = rows->strides[1] / itemsize,
        .stride = rows->strides[2] / itemsize,
        .method = query->method,
        .interpolates = query->interpolates,
        .skips_nans = query->skips_nans,
        .q = query->q,
        .parts = 1,
    };
    if (query->ranks)
        memcpy(described.ranks, query->ranks, (size_t)query->count * sizeof(int64_t));
    return described;
}

void cpl_select_ranks(cpl_pipeline *pipeline, const cpl_rank_query *query,
                      const cupola_array *array, uint32_t axes, const cupola_array *out) {
    int64_t rows = out->size / query->count, length = array->size / rows;
    /* A thread's network sorts its row anyway, but then gives the results one after another. */
    bool sorts =
        query->count > cpl_max(MOST_QUANTILES, length <= THREAD_ROW ? cpl_min(rows, INT32_MAX) : 0);
    const cupola_array *in = as_rows(pipeline, array, axes);
    if (sorts)
        in = CPL_PIPELINE_CALL(pipeline, cupola_array_sort, in, 2, false);
    else if (in && length > THREAD_ROW && in->strides[2] != cpl_itemsize(in->dtype))
        in = cpl_pipeline_contiguous(pipeline, in, in->dtype);
    in = cpl_pipeline_aligned(pipeline, in, array->dtype);
    if (!in)
        return;

    select_job job = {query, out, .in = in, .parameters = describe(query, in)};
    if (query->all_q)
        job.parameters.report = cpl_pipeline_report_address(pipeline);
    if (sorts)
        select_from_sorted(pipeline, &job);
    else if (length <= THREAD_ROW)
        select_by_network(pipeline, &job);
    else if (length <= WARP_ROW)
        select_by_bisection(pipeline, &job);
    else
        select_by_radix(pipeline, &job);
}
