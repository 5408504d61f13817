#include "algo/variant.h"

#include "runtime/context/context.h"

#include <cupola/indexing.h>
#include <cupola/sort.h>

enum {
    SHORT_ROW = 2048,
    SHORT_THREADS = 512,
    DIGITS = 256,
    RADIX_THREADS = 256,
    RADIX_BYTES_PER_THREAD = 128,
    COUNT_BLOCKS_PER_MULTIPROCESSOR = 16,
};

/* Contiguous rows to sort. Exactly one of the outputs is set. */
typedef struct sorting {
    const cupola_array *in, *out, *positions;
    int64_t rows, length;
    bool descending;
} sorting;

static void sort_short_rows(cpl_pipeline *pipeline, const sorting *job) {
    int64_t order = 0;
    while ((INT64_C(1) << order) < job->length)
        order++;
    int64_t block_rows = cpl_min(job->rows, SHORT_ROW >> order);
    int64_t threads = cpl_min(32 * cpl_ceil_divide(block_rows << order, 64), SHORT_THREADS);
    const cpl_variant variant = {"sort_short.cuh",
                                 {{"T", job->in->dtype}, {"capacity", SHORT_ROW}}};
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_sort_short");
    const struct {
        uint64_t in, out, positions;
        int64_t rows, length, order, block_rows, descending;
    } parameters = {cpl_pipeline_address(pipeline, job->in),
                    cpl_pipeline_address(pipeline, job->out),
                    cpl_pipeline_address(pipeline, job->positions),
                    job->rows,
                    job->length,
                    order,
                    block_rows,
                    job->descending};
    cpl_pipeline_launch(pipeline, kernel, cpl_ceil_divide(job->rows, block_rows), threads,
                        &parameters, sizeof parameters);
}

/* The digits of every pass, counted in one reading. */
static const cupola_array *count_digits(cpl_pipeline *pipeline, const sorting *job,
                                        const cpl_variant *variant, cupola_dtype count_dtype,
                                        int64_t tiles) {
    const int64_t shape[] = {job->rows, cpl_itemsize(job->in->dtype), DIGITS};
    const cupola_array *counts = cpl_pipeline_empty(pipeline, count_dtype, 3, shape);
    int64_t blocks =
        (int64_t)pipeline->operation.context->multiprocessors * COUNT_BLOCKS_PER_MULTIPROCESSOR;
    int64_t parts = cpl_min(tiles, cpl_ceil_divide(blocks, job->rows));
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, variant, "cupola_sort_count");
    cpl_pipeline_clear(pipeline, counts);
    const struct {
        uint64_t in, counts;
        int64_t length, parts, descending;
    } parameters = {cpl_pipeline_address(pipeline, job->in), cpl_pipeline_address(pipeline, counts),
                    job->length, parts, job->descending};
    cpl_pipeline_launch(pipeline, kernel, job->rows * parts, RADIX_THREADS, &parameters,
                        sizeof parameters);
    return counts;
}

/* As Sweep in kernels/algo/sort_radix.cuh. */
typedef struct radix_pass {
    uint64_t in, out, positions_in, positions_out, final_positions, counts, notes;
    int64_t length, tiles, pass, descending;
} radix_pass;

static void sort_long_rows(cpl_pipeline *pipeline, const sorting *job) {
    cupola_dtype dtype = job->in->dtype;
    /* The stand-ins of the last tile are counted too, hence the margin below 2^30. */
    cupola_dtype count_dtype = job->length < (1 << 30) - (1 << 16) ? CUPOLA_UINT32 : CUPOLA_UINT64;
    bool tracked = job->positions != NULL;
    int64_t passes = cpl_itemsize(dtype), size = job->in->size;
    int64_t item_bytes = cpl_max(passes, 4) + (tracked ? cpl_itemsize(count_dtype) : 0);
    int64_t items = cpl_min(RADIX_BYTES_PER_THREAD / item_bytes, passes < 4 ? 16 : 32);
    int64_t tiles = cpl_ceil_divide(job->length, RADIX_THREADS * items);
    const cpl_variant variant = {
        "sort_radix.cuh",
        {{"T", dtype},
         {"Count", count_dtype},
         {"threads", RADIX_THREADS},
         {"items", items},
         {"tracked", tracked}},
    };
    const cupola_array *counts = count_digits(pipeline, job, &variant, count_dtype, tiles);
    const cupola_array *notes =
        cpl_pipeline_empty(pipeline, count_dtype, 3, (int64_t[]){job->rows, tiles, DIGITS});
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, &variant, "cupola_sort_sweep");

    /* Passes write to these in turn. The last takes side 0, and needs no room for what it drops. */
    uint64_t elements[2] = {cpl_pipeline_address(pipeline, job->out)}, positions[2] = {0};
    for (int side = 0; side < 2; side++) {
        if (passes <= 2 - side)
            continue;
        if (!elements[side])
            elements[side] =
                cpl_pipeline_address(pipeline, cpl_pipeline_empty(pipeline, dtype, 1, &size));
        if (tracked)
            positions[side] =
                cpl_pipeline_address(pipeline, cpl_pipeline_empty(pipeline, count_dtype, 1, &size));
    }
    radix_pass next = {.in = cpl_pipeline_address(pipeline, job->in),
                       .counts = cpl_pipeline_address(pipeline, counts),
                       .notes = cpl_pipeline_address(pipeline, notes),
                       .length = job->length,
                       .tiles = tiles,
                       .descending = job->descending};
    for (; next.pass < passes; next.pass++) {
        int64_t side = (passes - 1 - next.pass) % 2;
        bool ends_tracking = tracked && next.pass == passes - 1;
        next.out = ends_tracking ? 0 : elements[side];
        next.positions_out = positions[side];
        next.final_positions = ends_tracking ? cpl_pipeline_address(pipeline, job->positions) : 0;
        cpl_pipeline_clear(pipeline, notes);
        cpl_pipeline_launch(pipeline, kernel, job->rows * tiles, RADIX_THREADS, &next, sizeof next);
        next.in = next.out;
        next.positions_in = next.positions_out;
    }
}

static const cupola_array *sort_real(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                     bool descending, bool wants_positions) {
    bool is_last = axis == array->ndim - 1;
    const cupola_array *rows = is_last ? array : cpl_pipeline_move_axis(pipeline, array, axis, -1);
    rows = cpl_pipeline_contiguous(pipeline, rows, array->dtype);
    if (!rows)
        return NULL;
    cupola_dtype dtype = wants_positions ? CUPOLA_INT64 : array->dtype;
    const cupola_array *out =
        is_last ? cpl_pipeline_target(pipeline, dtype, rows->ndim, rows->shape, NULL)
                : cpl_pipeline_empty(pipeline, dtype, rows->ndim, rows->shape);
    if (out && out->size > 0) {
        int64_t length = array->shape[axis];
        const sorting job = {rows,
                             wants_positions ? NULL : out,
                             wants_positions ? out : NULL,
                             rows->size / length,
                             length,
                             descending};
        (length <= SHORT_ROW ? sort_short_rows : sort_long_rows)(pipeline, &job);
    }
    return is_last ? out : cpl_pipeline_move_axis(pipeline, out, -1, axis);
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
    if (cpl_kind(array->dtype) != CUPOLA_KIND_COMPLEX)
        return sort_real(pipeline, array, axis, descending, wants_positions);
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
