/* Partitions rows: selects the elements of the given ranks, and moves the others around them. */
#include "algo/quantile/select.h"
#include "algo/sort.h"
#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/quantile.h>
#include <cupola/sort.h>

#include <inttypes.h>
#include <string.h>

enum {
    /* The longest rows that are sorted instead, and that one warp partitions. */
    SORTED_ROW = 16,
    WARP_ROW = 4096,
    THREADS = 128,
};

static void split_short_rows(cpl_pipeline *pipeline, const cpl_sorting *job) {
    const cpl_variant variant = {"quantile/split.cuh",
                                 {{"T", job->in->dtype},
                                  {"most_pivots", cpl_most_pivots(job)},
                                  {"threads", THREADS},
                                  {"tracked", job->tracked}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_split");
    const int64_t parameters[] = {job->rows, job->length, job->pivot_count};
    cpl_pipeline_defer_launch(
        pipeline, &(cpl_task_request){job->name, 3, 1, {job->out, job->in, job->pivots}}, kernel,
        cpl_ceil_divide(job->rows, THREADS / 32), THREADS, parameters, sizeof parameters);
}

static void partition_rows(cpl_pipeline *pipeline, const cpl_sorting *asked) {
    cpl_sorting job = *asked;
    job.pivots =
        cpl_pipeline_reserve(pipeline, job.in->dtype, 2, (int64_t[]){job.pivot_count, job.rows});
    if (!job.pivots)
        return;
    const cpl_rank_query query = {job.name, CPL_METHOD_GIVEN_RANKS, .count = job.pivot_count,
                                  .ranks = job.ranks};
    cpl_select_ranks(pipeline, &query, job.in, UINT32_C(1) << (job.in->ndim - 1), job.pivots);
    (job.length <= WARP_ROW ? split_short_rows : cpl_sort_by_digits)(pipeline, &job);
}

/* Distinct and ascending. One more than a kernel takes is enough to tell that there are too many.
 */
typedef struct rank_set {
    int64_t count, ranks[CPL_MAX_GIVEN_RANKS + 1];
} rank_set;

static void add_rank(rank_set *set, int64_t rank) {
    int64_t at = 0;
    while (at < set->count && set->ranks[at] < rank)
        at++;
    if (set->count > CPL_MAX_GIVEN_RANKS || (at < set->count && set->ranks[at] == rank))
        return;
    memmove(set->ranks + at + 1, set->ranks + at, (size_t)(set->count++ - at) * sizeof rank);
    set->ranks[at] = rank;
}

static cupola_status read_ranks(int64_t count, const int64_t *kth, int64_t length, rank_set *set) {
    if (count < 0 || (count > 0 && !kth))
        return cpl_fail(CUPOLA_ERROR_VALUE, "kth is NULL, or its count is negative");
    for (int64_t i = 0; i < count; i++) {
        if (kth[i] < -length || kth[i] >= length)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "kth %" PRId64 " is out of bounds for an axis with size %" PRId64,
                            kth[i], length);
        add_rank(set, kth[i] < 0 ? kth[i] + length : kth[i]);
    }
    return CUPOLA_OK;
}

static const cupola_array *partition(cpl_pipeline *pipeline, const cupola_array *array,
                                     int64_t count, const int64_t *kth, int axis, bool tracked) {
    const char *name = tracked ? "argpartition" : "partition";
    rank_set set = {0};
    if (!cpl_pipeline_check_numeric(pipeline, array, name) ||
        !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)) ||
        (array->size > 0 &&
         !CPL_PIPELINE_OK(pipeline, read_ranks(count, kth, array->shape[axis], &set))))
        return NULL;
    if (set.count == 0 || set.count > CPL_MAX_GIVEN_RANKS || array->shape[axis] <= SORTED_ROW ||
        cpl_kind(array->dtype) == CUPOLA_KIND_COMPLEX)
        return CPL_PIPELINE_LAST(pipeline, (tracked ? cupola_array_argsort : cupola_array_sort),
                                 array, axis, false);
    const cpl_sorting job = {name, tracked, .pivot_count = set.count, .ranks = set.ranks};
    return cpl_arrange_rows(pipeline, array, axis, job, partition_rows);
}

cupola_status cupola_array_partition(const cupola_array *array, int64_t count, const int64_t *kth,
                                     int axis, const cupola_array_options *options,
                                     cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, partition(&pipeline, array, count, kth, axis, false),
                               result);
}

cupola_status cupola_array_argpartition(const cupola_array *array, int64_t count,
                                        const int64_t *kth, int axis,
                                        const cupola_array_options *options,
                                        cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, partition(&pipeline, array, count, kth, axis, true),
                               result);
}
