/* Applying an operation at the places that index arrays choose, however often each is chosen.
 *
 * Where the order cannot matter, one kernel updates the table atomically. Otherwise the updates are
 * sorted by their places, stably, and a thread applies those of each place in turn. */
#include "algo/counting/combiner.h"
#include "algo/counting/operation.h"
#include "algo/indexing.h"
#include "algo/task.h"
#include "runtime/memory/buffer.h"

#include <cupola/counting.h>
#include <cupola/sort.h>

#include <string.h>

enum {
    THREADS = 256,
    ITEMS = 4,
    ATOMIC_BYTES = 4, /* the least that compare-and-swap takes */
    LONG_ROW = 16,
    /* Copying this many elements of a table there and back costs less than sorting one update. */
    COPIED_PER_UPDATE = 16,
};

typedef struct update_request {
    cpl_typing typing;
    cupola_operand values; /* unused if the operation takes one operand */
    cpl_selection selection;
    int64_t count, strides[CUPOLA_MAX_DIMS]; /* the values' in the selection's shape */
} update_request;

/* As in NumPy's `at`, a number is never weak. An integer that the table holds takes its dtype if
 * that changes no result, since more updates can then be atomic. */
static cupola_scalar typed_number(cupola_op op, cupola_scalar number, cupola_dtype dtype) {
    number.weak = false;
    if (!cpl_dtype_is_integer(dtype) || !cpl_dtype_is_integer(number.dtype) ||
        cpl_op_find(op)->header != CPL_HEADER_BASIC)
        return number;
    uint64_t element;
    cupola_scalar_store(&number, dtype, &element);
    cupola_scalar stored = cupola_scalar_load(dtype, &element);
    bool fits = stored.value.integer == number.value.integer &&
                (stored.value.integer >= 0 || cpl_kind(dtype) == cpl_kind(number.dtype));
    return fits ? stored : number;
}

static bool choose_types(cpl_pipeline *pipeline, cupola_op op, cupola_dtype dtype,
                         const cupola_operand *values, update_request *asked) {
    if (!cpl_pipeline_check_op(pipeline, op, values ? 2 : 1,
                               values ? "`at` with values" : "`at` without values"))
        return false;
    cupola_scalar given[CPL_MAX_OPERANDS] = {{dtype}};
    bool is_number = values && !values->array;
    if (values) {
        given[1] = is_number ? typed_number(op, values->scalar, dtype)
                             : (cupola_scalar){values->array->dtype};
        asked->values = (cupola_operand){values->array, given[1]};
    }
    return CPL_PIPELINE_OK(pipeline,
                           cpl_typing_resolve(op, given, is_number ? 2 : 0, &asked->typing));
}

/* Whether converting the values to `dtype` first, and then any order, gives the same result. */
static bool can_be_atomic(const cpl_typing *typing, cupola_dtype dtype) {
    cupola_dtype work = typing->operands[0];
    cupola_op op = cpl_op_simplest(typing->op, work);
    if (op == CUPOLA_OP_SUBTRACT)
        op = CUPOLA_OP_ADD;
    if (!cpl_op_reorders(op))
        return false;
    if (cpl_kind(dtype) == CUPOLA_KIND_COMPLEX)
        return op == CUPOLA_OP_ADD && cpl_kind(work) == CUPOLA_KIND_COMPLEX;
    /* Integers wrap, which changes only their order. */
    bool picks = op == CUPOLA_OP_MAXIMUM || op == CUPOLA_OP_MINIMUM;
    return work == dtype || (cpl_dtype_is_float(dtype) && cpl_dtype_is_float(work)) ||
           (cpl_dtype_is_integer(dtype) && cpl_dtype_is_integer(work) && !picks);
}

/* Whether its elements are aligned, and the words around narrow ones lie within its buffer. */
static bool takes_atomics(const cupola_array *table) {
    int64_t bytes = cpl_itemsize(cpl_dtype_real(table->dtype)), low, high;
    if (cpl_array_alignment(table) < bytes)
        return false;
    cpl_layout_extent(cpl_array_layout(table), &low, &high);
    return bytes >= ATOMIC_BYTES ||
           (cpl_array_alignment_at(table, -table->offset) >= ATOMIC_BYTES &&
            cpl_ceil_divide(table->offset + high, ATOMIC_BYTES) * ATOMIC_BYTES <=
                (int64_t)table->buffer->size);
}

/* Lanes that go along a row of the table never meet. */
static bool walks_rows(const cpl_walk *walk) {
    const cpl_walk_axis *last = &walk->axes[walk->ndim - 1];
    return last->extent >= LONG_ROW && last->strides[CPL_WALK_TABLE] != 0;
}

/* A complex sum is two real ones. */
static void update_atomically(cpl_pipeline *pipeline, const update_request *asked) {
    const cupola_array *table = asked->selection.table, *values = asked->values.array;
    cupola_dtype dtype = cpl_dtype_real(table->dtype);
    cupola_dtype in = values ? cpl_dtype_real(values->dtype) : dtype;
    bool negates = asked->typing.op == CUPOLA_OP_SUBTRACT;
    cupola_op op = negates ? CUPOLA_OP_ADD : cpl_op_simplest(asked->typing.op, dtype);
    int64_t bytes = cpl_itemsize(dtype), low, high;
    cpl_layout_extent(cpl_array_layout(table), &low, &high);
    cpl_walk walk;
    cpl_walk_plan(&walk, &asked->selection, asked->strides, dtype == table->dtype ? 1 : 2,
                  cpl_itemsize(in), bytes);

    int64_t items = asked->selection.index_count <= 2 ? ITEMS : 1;
    const cpl_combiner combiner =
        cpl_combiner_plan(pipeline->operation.context,
                          &(cpl_combiner_request){walk.count, items, (high - low) / bytes,
                                                  cpl_max(bytes, ATOMIC_BYTES),
                                                  CPL_STATIC_SHARED_BYTES, !walks_rows(&walk)});
    const cpl_op_variant variant = {
        op,
        dtype,
        {cpl_walk_variant(&walk),
         combiner.variant,
         {"counting/at.cuh", {{"T", dtype}, {"In", in}, {"negates", negates}, {"items", items}}}}};
    struct {
        cpl_sharing sharing;
        int64_t lowest;
        cpl_number neutral, value;
    } more = {combiner.sharing, low,
              cpl_pipeline_constant(pipeline, cpl_op_neutral(op, dtype), dtype)};
    if (!values)
        more.value = cpl_pipeline_constant(pipeline, asked->values.scalar, dtype);
    cpl_pipeline_walk(pipeline, &walk,
                      &(cpl_walk_launch){"at", table, values,
                                         cpl_pipeline_op_kernel(pipeline, &variant, "cupola_at"),
                                         combiner.blocks, CPL_COMBINER_THREADS, &more,
                                         sizeof more / 8});
}

/* For each update in C order, how far its element lies beyond `low`, or -1. */
static const cupola_array *find_offsets(cpl_pipeline *pipeline, const update_request *asked,
                                        int64_t low, cupola_dtype dtype) {
    const cpl_selection *selection = &asked->selection;
    const cupola_array *offsets = cpl_pipeline_reserve(pipeline, dtype, 1, &asked->count);
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_strides_dense(selection->ndim, selection->shape, cpl_itemsize(dtype), CUPOLA_ORDER_C,
                      strides);
    cpl_walk walk;
    cpl_walk_plan(&walk, selection, strides, 1, 0, 0);
    cpl_variant variant = cpl_walk_variant(&walk);
    variant.file = "counting/offsets.cuh";
    variant.settings[CPL_WALK_SETTINGS] = (cpl_setting){"Offset", dtype};
    cpl_pipeline_walk(pipeline, &walk,
                      &(cpl_walk_launch){"at", offsets, NULL,
                                         cpl_pipeline_kernel(pipeline, &variant, "cupola_offsets"),
                                         cpl_ceil_divide(walk.count, THREADS), THREADS, &low, 1});
    return offsets;
}

static void update_in_order(cpl_pipeline *pipeline, const update_request *asked) {
    const cpl_selection *selection = &asked->selection;
    const cpl_typing *typing = &asked->typing;
    const cupola_array *table = selection->table, *values = NULL;
    int64_t low, high;
    cpl_layout_extent(cpl_array_layout(table), &low, &high);
    cupola_dtype offset_dtype = high - low <= INT32_MAX ? CUPOLA_INT32 : CUPOLA_INT64;
    const cupola_array *offsets = find_offsets(pipeline, asked, low, offset_dtype);
    const cupola_array *order =
        CPL_PIPELINE_CALL(pipeline, cupola_array_argsort, offsets, 0, false);
    offsets = CPL_PIPELINE_CALL(pipeline, cupola_array_take, offsets, order, CUPOLA_BOUNDS_CLIP);
    int operands = cpl_op_find(typing->op)->operands;
    if (operands == 2) {
        values = cpl_pipeline_view(pipeline, asked->values.array, 0, selection->ndim,
                                   selection->shape, asked->strides);
        values = CPL_PIPELINE_CALL(pipeline, cupola_array_take, values, order, CUPOLA_BOUNDS_CLIP);
        values = cpl_pipeline_cast(pipeline, values, typing->operands[1]);
    }
    const cpl_op_variant variant = {typing->op,
                                    typing->operands[0],
                                    {{"counting/at_in_order.cuh",
                                      {{"T", table->dtype},
                                       {"A", typing->operands[0]},
                                       {"B", typing->operands[operands - 1]},
                                       {"Result", typing->result},
                                       {"Offset", offset_dtype},
                                       {"operands", operands}}}}};
    cupola_kernel *kernel = cpl_pipeline_op_kernel(pipeline, &variant, "cupola_at_in_order");
    const int64_t parameters[] = {asked->count, low,
                                  (int64_t)cpl_pipeline_report_address(pipeline)};
    cpl_pipeline_defer_launch(
        pipeline,
        &(cpl_task_request){"at", 3, 1, {table, offsets, values}, typing->op == CUPOLA_OP_POW},
        kernel, cpl_ceil_divide(asked->count, THREADS), THREADS, parameters, sizeof parameters);
}

/* Only a real number for an atomic update travels among the kernel's parameters. */
static void prepare_values(cpl_pipeline *pipeline, update_request *asked, bool is_atomic) {
    cupola_operand *values = &asked->values;
    cupola_dtype work = asked->typing.operands[1];
    bool is_complex = cpl_kind(work) == CUPOLA_KIND_COMPLEX;
    if (!values->array) {
        cpl_number number = cpl_pipeline_constant(pipeline, values->scalar, work);
        values->scalar = cupola_scalar_load(work, number.words);
        if (is_atomic && !is_complex)
            return;
        values->array = CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_COPY, values);
    }
    /* Real values are converted as they are read. */
    if (values->array)
        values->array =
            cpl_pipeline_aligned(pipeline, values->array, is_complex ? work : values->array->dtype);
    values->array =
        cpl_pipeline_values_for(pipeline, &asked->selection, values->array, asked->strides);
}

/* Goes through an aligned copy of the table that ends in whole words. */
static void update_copy(cpl_pipeline *pipeline, cpl_index_request index, update_request *asked) {
    cupola_array *table = (cupola_array *)index.array;
    int64_t strides[CUPOLA_MAX_DIMS], padded = table->size + ATOMIC_BYTES;
    cpl_strides_dense(table->ndim, table->shape, cpl_itemsize(table->dtype), CUPOLA_ORDER_C,
                      strides);
    cupola_array *copy = CPL_PIPELINE_CALL(pipeline, cupola_array_zeros, table->dtype, 1, &padded);
    index.array = copy = cpl_pipeline_view(pipeline, copy, 0, table->ndim, table->shape, strides);
    if (cpl_pipeline_assign(pipeline, copy, table) &&
        cpl_pipeline_select(pipeline, &index, &asked->selection))
        update_atomically(pipeline, asked);
    cpl_pipeline_assign(pipeline, table, copy);
}

static void apply_at(cpl_pipeline *pipeline, cupola_op op, const cpl_index_request *index,
                     const cupola_operand *values) {
    const cupola_array *table = index->array;
    update_request asked;
    if (!choose_types(pipeline, op, table->dtype, values, &asked) ||
        !cpl_pipeline_select(pipeline, index, &asked.selection))
        return;
    asked.count = cpl_count_elements(asked.selection.ndim, asked.selection.shape, UINT32_MAX);
    bool is_atomic = table->size > 0 && can_be_atomic(&asked.typing, table->dtype);
    bool needs_copy = is_atomic && !takes_atomics(table);
    if (needs_copy && (table->size / COPIED_PER_UPDATE > cpl_max(asked.count, THREADS) ||
                       cpl_layout_may_self_overlap(cpl_array_layout(table))))
        is_atomic = false;

    memset(asked.strides, 0, sizeof asked.strides);
    if (values)
        prepare_values(pipeline, &asked, is_atomic);
    if (!cpl_selection_has_work(pipeline, &asked.selection))
        return;
    if (!is_atomic)
        update_in_order(pipeline, &asked);
    else if (needs_copy)
        update_copy(pipeline, *index, &asked);
    else
        update_atomically(pipeline, &asked);
}

cupola_status cupola_array_apply_at(cupola_op op, cupola_array *array, int axis, int count,
                                    const cupola_array *const *indices,
                                    const cupola_operand *values, cupola_bounds bounds,
                                    cupola_stream *stream) {
    const cpl_index_request index = {array,         axis,   count,
                                     indices,       bounds, .values = values ? values->array : NULL,
                                     .writes = true};
    const cupola_array *inputs[2 + CUPOLA_MAX_DIMS];
    const cupola_array_options options = {sizeof options, stream};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin_indexing(&pipeline, &index, &options, inputs));
    apply_at(&pipeline, op, &index, values);
    return cpl_pipeline_end(&pipeline);
}
