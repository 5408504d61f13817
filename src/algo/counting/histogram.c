/* Counting in bins that are numbered, or lie between edges: kernels/algo/counting/histogram.cuh. */
#include "algo/counting/combiner.h"
#include "algo/counting/operation.h"
#include "algo/task.h"

#include <cupola/counting.h>
#include <cupola/rearrange.h>
#include <cupola/view.h>

#include <inttypes.h>

enum {
    VECTOR_BYTES = 16,
    /* What a thread has in flight, and the most items that this may be. */
    THREAD_BYTES = 64,
    MOST_NUMBERS = 16,
    MOST_POINTS = 8,
    EDGE_BYTES = 16 << 10,
    COUNT_BYTES = 4,
    /* The bins that bincount fills while it still looks for the largest number. */
    EARLY_BINS = CPL_STATIC_SHARED_BYTES / COUNT_BYTES,
    /* The totals, the largest number, the weights and the edges. */
    ARRAYS_BEFORE_SAMPLES = 4,
    MOST_SOURCES = CPL_MAX_TASK_ARRAYS - ARRAYS_BEFORE_SAMPLES,
};

/* The kernel's parameters after the addresses. */
typedef struct histogram_parameters {
    cpl_sharing sharing;
    int64_t count, bins, edge_count, weights_stride;
    struct {
        int64_t offset, stride, bins;
    } along[CUPOLA_MAX_DIMS];
} histogram_parameters;

/* The arrays are aligned, and only the totals and the samples must be there. */
typedef struct tally {
    const cupola_array *totals, *largest, *weights, *edges, *samples[MOST_SOURCES];
    int dims, sources; /* with one source, axes differ by their offsets */
    histogram_parameters parameters;
} tally;

static bool has_vectors(const cupola_array *array, int64_t offset, int64_t stride) {
    return stride == cpl_itemsize(array->dtype) &&
           cpl_array_alignment_at(array, offset) >= VECTOR_BYTES;
}

static int64_t width_of(const tally *job, int axes) {
    const histogram_parameters *given = &job->parameters;
    int64_t widest = cpl_itemsize(job->samples[0]->dtype);
    for (int a = 0; a < axes; a++)
        if (!has_vectors(job->samples[a % job->sources], given->along[a].offset,
                         given->along[a].stride))
            return 1;
    if (job->weights && !has_vectors(job->weights, 0, given->weights_stride))
        return 1;
    return VECTOR_BYTES / cpl_max(widest, job->weights ? cpl_itemsize(job->weights->dtype) : 1);
}

static void launch(cpl_pipeline *pipeline, tally *job) {
    histogram_parameters *given = &job->parameters;
    if (pipeline->status != CUPOLA_OK || given->count == 0 || given->bins == 0)
        return;
    const cupola_array *weights = job->weights;
    given->weights_stride = weights ? weights->strides[0] : 0;
    int axes = job->dims ? job->dims : 1;
    cupola_dtype sample = job->samples[0]->dtype, weight = weights ? weights->dtype : sample;
    int64_t bytes = axes * cpl_itemsize(sample) + (weights ? cpl_itemsize(weight) : 0);
    int64_t most = job->dims || weights ? MOST_POINTS : MOST_NUMBERS, items = 1;
    while (2 * items <= most && 2 * items * bytes <= THREAD_BYTES)
        items *= 2;
    int64_t width = cpl_min(width_of(job, axes), items), edge_bytes = job->dims ? EDGE_BYTES : 0;

    const cpl_combiner combiner = cpl_combiner_plan(
        pipeline->operation.context,
        &(cpl_combiner_request){given->count, items, given->bins,
                                weights ? cpl_itemsize(job->totals->dtype) : COUNT_BYTES,
                                CPL_STATIC_SHARED_BYTES - edge_bytes, weights != NULL});
    given->sharing = combiner.sharing;
    const cpl_op_variant variant = {CUPOLA_OP_ADD,
                                    job->totals->dtype,
                                    {combiner.variant,
                                     {"counting/histogram.cuh",
                                      {{"Sample", sample},
                                       {"Weight", weight},
                                       {"Total", job->totals->dtype},
                                       {"weighted", weights != NULL},
                                       {"dims", job->dims},
                                       {"Edge", job->edges ? job->edges->dtype : CUPOLA_FLOAT32},
                                       {"edge_bytes", edge_bytes},
                                       {"sources", job->sources},
                                       {"width", width},
                                       {"rows", items / width}}}}};
    cpl_task_request request = {job->dims ? "histogram" : "bincount",
                                ARRAYS_BEFORE_SAMPLES + job->sources,
                                2,
                                {job->totals, job->largest, weights, job->edges}};
    for (int s = 0; s < job->sources; s++)
        request.arrays[ARRAYS_BEFORE_SAMPLES + s] = job->samples[s];
    cpl_pipeline_defer_launch(
        pipeline, &request, cpl_pipeline_op_kernel(pipeline, &variant, "cupola_histogram"),
        combiner.blocks, CPL_COMBINER_THREADS, given,
        offsetof(histogram_parameters, along) + (size_t)axes * sizeof *given->along);
}

static bool check_vector(cpl_pipeline *pipeline, const cupola_array *array, const char *what,
                         cupola_kind highest, const cupola_array *same_length) {
    if (array->ndim != 1)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the %s must be a vector, not an array of shape %s", what,
                                 cpl_shape_format(array->ndim, array->shape).text);
    if (cpl_kind(array->dtype) > highest)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                                 "the %s must be %s, not %s; convert them first", what,
                                 highest == CUPOLA_KIND_SIGNED  ? "integers"
                                 : highest == CUPOLA_KIND_FLOAT ? "real numbers"
                                                                : "numbers",
                                 cupola_dtype_name(array->dtype));
    if (same_length && array->size != same_length->size)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "there are %" PRId64 " %s, but %" PRId64 " are needed",
                                 array->size, what, same_length->size);
    return true;
}

static const cupola_array *aligned(cpl_pipeline *pipeline, const cupola_array *array) {
    return array ? cpl_pipeline_aligned(pipeline, array, array->dtype) : NULL;
}

static const cupola_array *zeros(cpl_pipeline *pipeline, cupola_dtype dtype, int64_t length) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_zeros, dtype, 1, &length);
}

/* Waits for the one element of `largest`, in which a negative number shows as a huge one. */
static int64_t read_length(cpl_pipeline *pipeline, const cupola_array *largest,
                           cupola_dtype dtype) {
    int64_t found = 0;
    if (!cpl_pipeline_read(pipeline, cpl_pipeline_cast(pipeline, largest, CUPOLA_INT64), &found))
        return 0;
    if (cpl_kind(dtype) == CUPOLA_KIND_SIGNED && (uint64_t)found >> (8 * cpl_itemsize(dtype) - 1))
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "bincount takes no negative numbers; add an offset to them");
    else if (found < 0 || found == INT64_MAX)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "bincount met %" PRIu64 ", and no array is that long; use unique",
                          (uint64_t)found);
    return pipeline->status == CUPOLA_OK ? found + 1 : 0;
}

static const cupola_array *largest_of(cpl_pipeline *pipeline, const cupola_array *numbers) {
    static const cupola_dtype of_size[] = {
        [1] = CUPOLA_UINT8, [2] = CUPOLA_UINT16, [4] = CUPOLA_UINT32, [8] = CUPOLA_UINT64};
    if (numbers->dtype != CUPOLA_BOOL)
        numbers = CPL_PIPELINE_VIEW(pipeline, cupola_array_reinterpret, numbers,
                                    of_size[cpl_itemsize(numbers->dtype)]);
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, CUPOLA_REDUCE_MAX, numbers, 0, NULL,
                             false);
}

/* Most numbers are small, and then the pass that finds the largest has also counted them all. */
static const cupola_array *count_early(cpl_pipeline *pipeline, tally job, int64_t *length) {
    cupola_dtype dtype = job.samples[0]->dtype;
    int64_t bins = cpl_max(cpl_itemsize(dtype) == 1 ? 256 : EARLY_BINS, *length);
    const cupola_array *both = zeros(pipeline, CUPOLA_INT64, bins + 1);
    job.parameters.bins = bins;
    job.totals = cpl_pipeline_slice(pipeline, both, 0, 0, bins);
    job.largest = cpl_pipeline_slice(pipeline, both, 0, bins, 1);
    launch(pipeline, &job);
    *length = cpl_max(*length, read_length(pipeline, job.largest, dtype));
    return *length > bins ? NULL
                          : cpl_pipeline_unary(pipeline, CUPOLA_OP_COPY,
                                               cpl_pipeline_slice(pipeline, both, 0, 0, *length));
}

static const cupola_array *bincount(cpl_pipeline *pipeline, const cupola_array *numbers,
                                    const cupola_array *weights, int64_t length) {
    if (!check_vector(pipeline, numbers, "numbers to count", CUPOLA_KIND_SIGNED, NULL) ||
        (weights && !check_vector(pipeline, weights, "weights", CUPOLA_KIND_FLOAT, numbers)))
        return NULL;
    if (length < 0 || length == INT64_MAX)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "minlength must be the length of an array, not %" PRId64, length);
    /* As in NumPy, no weights at all leave the totals integers. */
    if (numbers->size == 0)
        return zeros(pipeline, CUPOLA_INT64, length);
    if (!(numbers = aligned(pipeline, numbers)))
        return NULL;
    tally job = {.weights = aligned(pipeline, weights),
                 .samples = {numbers},
                 .sources = 1,
                 .parameters = {.count = numbers->size, .along = {{0, numbers->strides[0]}}}};
    const cupola_array *counts = NULL;
    if (weights)
        length =
            cpl_max(length, read_length(pipeline, largest_of(pipeline, numbers), numbers->dtype));
    else if ((counts = count_early(pipeline, job, &length)))
        return counts;
    job.parameters.bins = length;
    job.totals = zeros(pipeline, weights ? CUPOLA_FLOAT64 : CUPOLA_INT64, length);
    launch(pipeline, &job);
    return job.totals;
}

cupola_status cupola_array_bincount(const cupola_array *numbers, const cupola_array *weights,
                                    int64_t least_length, const cupola_array_options *options,
                                    cupola_array **result) {
    const cupola_array *inputs[] = {numbers, weights};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, weights ? 2 : 1, inputs));
    return cpl_pipeline_finish(&pipeline, bincount(&pipeline, numbers, weights, least_length),
                               result);
}

static cupola_dtype common_dtype(int count, const cupola_array *const *arrays) {
    cupola_dtype dtype = arrays[0]->dtype;
    for (int i = 1; i < count; i++)
        dtype = cupola_dtype_promote(dtype, arrays[i]->dtype);
    return dtype;
}

/* More axes than a node can name arrays are stacked. */
static void place_samples(cpl_pipeline *pipeline, tally *job, const cupola_array *const *samples) {
    bool stacks = job->dims > MOST_SOURCES;
    cupola_dtype dtype = common_dtype(job->dims, samples);
    job->sources = stacks ? 1 : job->dims;
    for (int s = 0; s < job->sources; s++)
        job->samples[s] =
            stacks ? CPL_PIPELINE_CALL(pipeline, cupola_array_stack, job->dims, samples, 0)
                   : cpl_pipeline_aligned(pipeline, samples[s], dtype);
    for (int a = 0; a < job->dims && pipeline->status == CUPOLA_OK; a++) {
        const cupola_array *source = job->samples[a % job->sources];
        job->parameters.along[a].offset = stacks ? a * source->strides[0] : 0;
        job->parameters.along[a].stride = source->strides[source->ndim - 1];
    }
}

static void place_edges(cpl_pipeline *pipeline, tally *job, const cupola_array *const *edges,
                        cupola_dtype sample) {
    /* A wider type of the same kind compares alike. */
    cupola_dtype dtype = cupola_dtype_promote(sample, common_dtype(job->dims, edges));
    dtype = dtype == CUPOLA_BOOL ? CUPOLA_UINT8 : cpl_dtype_accumulator(dtype);
    job->edges = job->dims == 1
                     ? edges[0]
                     : CPL_PIPELINE_CALL(pipeline, cupola_array_concat, job->dims, edges, 0);
    job->edges = cpl_pipeline_contiguous(pipeline, job->edges, dtype);
    job->parameters.edge_count = job->edges ? job->edges->size : 0;
}

static const cupola_array *add_up(cpl_pipeline *pipeline, tally job, const cupola_array *weights) {
    cupola_kind kind = weights ? cpl_kind(weights->dtype) : CUPOLA_KIND_SIGNED;
    job.weights = aligned(pipeline, weights);
    job.totals = zeros(pipeline,
                       kind == CUPOLA_KIND_FLOAT      ? CUPOLA_FLOAT64
                       : kind == CUPOLA_KIND_UNSIGNED ? CUPOLA_UINT64
                                                      : CUPOLA_INT64,
                       job.parameters.bins);
    launch(pipeline, &job);
    return job.totals;
}

static const cupola_array *add_up_complex(cpl_pipeline *pipeline, const tally *job,
                                          const cupola_array *weights) {
    cupola_dtype real = cpl_dtype_real(weights->dtype);
    const cupola_array *parts[2];
    for (int p = 0; p < 2; p++)
        parts[p] = add_up(
            pipeline, *job,
            CPL_PIPELINE_VIEW(pipeline, cupola_array_field, weights, real, p * cpl_itemsize(real)));
    const cupola_array *pairs = CPL_PIPELINE_CALL(pipeline, cupola_array_stack, 2, parts, 1);
    pairs = cpl_pipeline_flatten(pipeline, pairs);
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_reinterpret, pairs, CUPOLA_COMPLEX128);
}

static const cupola_array *histogram(cpl_pipeline *pipeline, int ndim,
                                     const cupola_array *const *samples,
                                     const cupola_array *const *edges,
                                     const cupola_array *weights) {
    tally job = {.dims = ndim, .parameters.count = samples[0]->size};
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int a = 0; a < ndim; a++) {
        if (!check_vector(pipeline, samples[a], "coordinates", CUPOLA_KIND_FLOAT, samples[0]) ||
            !check_vector(pipeline, edges[a], "edges", CUPOLA_KIND_FLOAT, NULL))
            return NULL;
        if (edges[a]->size == 0 || edges[a]->size > INT32_MAX)
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                     "an axis needs 1 to %d edges, not %" PRId64, INT32_MAX,
                                     edges[a]->size);
        shape[a] = job.parameters.along[a].bins = edges[a]->size - 1;
    }
    if ((weights && !check_vector(pipeline, weights, "weights", CUPOLA_KIND_COMPLEX, samples[0])) ||
        !CPL_PIPELINE_OK(pipeline,
                         cpl_shape_check(ndim, shape, sizeof(double), &job.parameters.bins)))
        return NULL;
    place_samples(pipeline, &job, samples);
    place_edges(pipeline, &job, edges, common_dtype(ndim, samples));
    const cupola_array *totals = weights && cpl_kind(weights->dtype) == CUPOLA_KIND_COMPLEX
                                     ? add_up_complex(pipeline, &job, weights)
                                     : add_up(pipeline, job, weights);
    return cpl_pipeline_reshape(pipeline, totals, ndim, shape);
}

cupola_status cupola_array_histogram(int ndim, const cupola_array *const *samples,
                                     const cupola_array *const *edges, const cupola_array *weights,
                                     const cupola_array_options *options, cupola_array **result) {
    if (ndim < 1 || ndim > CUPOLA_MAX_DIMS || !samples || !edges)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a histogram has 1 to %d axes, not %d", CUPOLA_MAX_DIMS,
                        samples && edges ? ndim : 0);
    const cupola_array *inputs[2 * CUPOLA_MAX_DIMS + 1];
    int count = 0;
    for (int a = 0; a < ndim; a++) {
        inputs[count++] = samples[a];
        inputs[count++] = edges[a];
    }
    inputs[count] = weights;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, count + (weights != NULL), inputs));
    return cpl_pipeline_finish(&pipeline, histogram(&pipeline, ndim, samples, edges, weights),
                               result);
}
