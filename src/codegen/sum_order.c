#include "codegen/sum_order.h"

#include "codegen/tuning.h"

/* Among how many blocks to share `batches` of work that `blocks` others also have. */
static int splits_for(int64_t batches, int64_t blocks, int64_t wanted_blocks) {
    if (batches <= 2)
        return 1;
    int64_t splits = cpl_max(1, cpl_min(batches, wanted_blocks / blocks));
    return (int)cpl_ceil_divide(batches, cpl_ceil_divide(batches, splits));
}

static int log_run_for(int64_t width, int64_t batch) {
    return width == 1 ? __builtin_ctzll((uint64_t)batch) : 0;
}

cpl_sum_order cpl_order_of_rows(int64_t results, int64_t count, int64_t width, int64_t itemsize,
                                int multiprocessors) {
    int64_t items = cpl_parts_of(count, width);
    /* Narrow loads need more of them in flight. */
    int64_t batch = cpl_min(CPL_ROW_BATCH_BYTES / (width * itemsize), CPL_LONGEST_BATCH);
    /* A lone row takes the threads that it can use. Many rows do better with full batches. */
    bool many = results > multiprocessors;
    int64_t lanes =
        cpl_power_of_two_above(cpl_parts_of(items, many ? batch : 1), CPL_BLOCK_THREADS);
    int64_t batches = cpl_parts_of(items, lanes * batch);
    /* One block keeps a row that it can hold in registers, or sum before several had met. */
    if (batches <= (many ? 4 : 8))
        return (cpl_sum_order){(int)width, batches > 2 ? CPL_MAX_LANES : (int)lanes, 1, (int)batch,
                               log_run_for(width, batch)};
    int64_t wanted =
        (int64_t)multiprocessors * (results == 1 ? CPL_RESIDENT_BLOCKS : CPL_REDUCTION_BLOCKS);
    return (cpl_sum_order){(int)width, (int)lanes, splits_for(batches, results, wanted), (int)batch,
                           log_run_for(width, batch)};
}

/* Threads lie side by side along the results, `width` to each. */
static cpl_sum_order order_of_columns(int64_t results, int64_t count, int64_t width,
                                      int multiprocessors) {
    int64_t items = cpl_parts_of(results, width), batch = width == 1 ? 8 : 4;
    int64_t across = cpl_power_of_two_above(items, CPL_WARP);
    int64_t lanes = cpl_power_of_two_above(cpl_parts_of(count, batch), CPL_BLOCK_THREADS / across);
    int64_t blocks = cpl_parts_of(items, cpl_power_of_two_above(items, CPL_BLOCK_THREADS / lanes));
    /* The last block combines the splits alone, so it must not get too many. */
    int64_t wanted = cpl_min((int64_t)multiprocessors * CPL_REDUCTION_BLOCKS, blocks * lanes * 32);
    return (cpl_sum_order){1, (int)lanes,
                           splits_for(cpl_parts_of(count, lanes * batch), blocks, wanted),
                           (int)batch, log_run_for(width, batch)};
}

/* Whether every item of `width` elements could move as one aligned vector, or nearly as fast. */
static bool suits_vectors(const cpl_expression *expression, const cpl_view *view, int64_t width) {
    int last = expression->ndim - 1, d = last;
    int64_t run = cpl_itemsize(view->dtype), vector = width * run, bits = view->offset;
    if (view->strides[last] == 0)
        return true;
    uint32_t axes = expression->reduction.axes;
    for (; d >= 0 && (axes >> d & 1) == (axes >> last & 1) && view->strides[d] == run; d--)
        run *= expression->shape[d];
    if (d == last)
        return false;
    for (; d >= 0; d--)
        bits |= view->strides[d];
    /* Over a whole array, wide items of single loads are still faster than lone elements. */
    bool is_whole = cpl_count_elements(expression->ndim, expression->shape, ~axes) == 1;
    return (bits & (vector - 1)) == 0 || (is_whole && cpl_itemsize(view->dtype) >= 4);
}

cpl_sum_order cpl_order_of(const cpl_expression *reduction, int multiprocessors) {
    int ndim = reduction->ndim;
    uint32_t axes = reduction->reduction.axes;
    int64_t count = cpl_count_elements(ndim, reduction->shape, axes), itemsize = 1;
    if (count <= CPL_SHORT_REDUCTION)
        return (cpl_sum_order){1, 1, 1, CPL_SHORT_REDUCTION};
    /* Sums of float16 and of float32 then have one order, and can share a kernel. */
    if (cpl_kind(reduction->reduction.accumulator) >= CUPOLA_KIND_FLOAT)
        itemsize = cpl_itemsize(reduction->reduction.accumulator);
    for (int i = 0; i < reduction->term_count; i++)
        if (reduction->terms[i].kind == CPL_TERM_VIEW)
            itemsize = cpl_max(itemsize, cpl_itemsize(reduction->terms[i].view.dtype));
    bool rows = cpl_reduces_rows(ndim, axes), vectors = true;
    int64_t width = cpl_min(CPL_VECTOR_BYTES / itemsize, rows ? CPL_VECTOR_BYTES : 4);
    for (int i = 0; i < reduction->term_count; i++)
        if (reduction->terms[i].kind == CPL_TERM_VIEW)
            vectors &= suits_vectors(reduction, &reduction->terms[i].view, width);
    int64_t results = cpl_count_elements(ndim, reduction->shape, ~axes);
    if (rows)
        return cpl_order_of_rows(results, count, vectors ? width : 1, itemsize, multiprocessors);
    bool few_columns = !vectors && reduction->shape[ndim - 1] <= CPL_WARP;
    return order_of_columns(results, count, few_columns ? 1 : width, multiprocessors);
}

bool cpl_reduction_is_exact(const cpl_expression *reduction) {
    const cpl_reduction *how = &reduction->reduction;
    cupola_kind kind = cpl_kind(how->accumulator);
    if (kind < CUPOLA_KIND_FLOAT || cpl_finds_position(how->reduction))
        return true;
    if (how->reduction == CUPOLA_REDUCE_MIN || how->reduction == CUPOLA_REDUCE_MAX)
        return kind == CUPOLA_KIND_FLOAT;
    /* A double holds any sum of bytes. */
    return how->reduction != CUPOLA_REDUCE_PROD && how->element == CUPOLA_FLOAT64 &&
           cpl_itemsize(reduction->dtype) == 1 && !cpl_dtype_is_float(reduction->dtype);
}
