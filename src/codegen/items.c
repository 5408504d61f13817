/* Cuts a schedule's fastest axis, the row, into items, and picks each tensor's access.
 *
 * An item is what one thread handles at a time: `width` elements, 16 bytes of the widest tensor if
 * it can be. For `a + b` on contiguous 100 x 40 float32, the row has 4,000 elements: 1,000 items of
 * four neighbours. In `a[:, 1:] + b[:, 1:]` rows of 39 start off a 16-byte boundary, so each
 * element is loaded alone. Rows of 3 would leave most of an item empty, so there items run on from
 * one row into the next, which is called ragged. For `a + c.T`, c is contiguous along the other
 * axis than the result, so it goes through tiles in shared memory. */
#include "codegen/schedule.h"
#include "codegen/tuning.h"

enum {
    TILE_LEAST_EXTENT = 16,
    TILE_UNROLL = 8,
    /* Per position, in 48 KiB of shared memory. */
    SMALL_TILE_BYTES = 40,
    LARGE_TILE_BYTES = 8,
    /* Longer expressions get narrower items, or they would compile slowly. */
    SHORT_PROGRAM_VALUES = 12,
    /* A job streams if it has so many elements, and takes at most so many instructions for each. */
    STREAMED_ELEMENTS = 1 << 18,
    LIGHT_COST = 100,
    /* From this length on, the rows of a job that streams get wider items. */
    LONG_ROW = 1000,
};

static cpl_value *value_of(cpl_job *job, int t) {
    return &job->program.values[job->tensors[t].value];
}

/* The low bits of every address at which the tensor's axis `first` and those after it start. */
static uint64_t address_bits(const cpl_job *job, const cpl_schedule *schedule,
                             const cpl_tensor *tensor, int first) {
    uint64_t bits = (tensor->base + (uint64_t)tensor->offset) | tensor->reach.bits;
    for (int d = first; d < job->program.rank; d++)
        bits |= (uint64_t)cpl_stride_along(tensor, schedule->axes[d]);
    return bits;
}

static void choose_plain_accesses(cpl_job *job, const cpl_schedule *schedule) {
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        cpl_value *value = value_of(job, t);
        if (value->detail == CPL_ACCESS_POSITION)
            continue;
        bool constant = cpl_tensor_is_read(job, tensor) && schedule->row_length > 1 &&
                        cpl_stride_along(tensor, schedule->axes[0]) == 0;
        bool aligned =
            !(address_bits(job, schedule, tensor, 0) & (uint64_t)(cpl_itemsize(value->dtype) - 1));
        value->detail = !aligned   ? CPL_ACCESS_UNALIGNED
                        : constant ? CPL_ACCESS_SAME
                                   : CPL_ACCESS_STRIDED;
    }
}

static bool moves_along_row(const cpl_job *job, const cpl_tensor *tensor) {
    const cpl_value *value = cpl_tensor_value(job, tensor);
    return value->detail != CPL_ACCESS_POSITION && value->detail != CPL_ACCESS_SAME &&
           value->code != CPL_VALUE_RESULT;
}

/* Whether the tensor is contiguous along the first `axes` axes, and aligned for `width`. */
static bool is_contiguous(const cpl_job *job, const cpl_schedule *schedule,
                          const cpl_tensor *tensor, int axes, int64_t width) {
    const cpl_value *value = cpl_tensor_value(job, tensor);
    int64_t itemsize = cpl_itemsize(value->dtype), run = itemsize;
    for (int d = 0; d < axes; run *= schedule->axes[d++].extent) {
        if (schedule->axes[d].extent > 1 && cpl_stride_along(tensor, schedule->axes[d]) != run)
            return false;
        /* A vector is fetched or left as a whole. */
        for (int i = 0; i < 2 && value->code == CPL_VALUE_FETCH && width > 1; i++)
            if (value->operands[i] != CPL_NO_VALUE &&
                job->axes[value->operands[i]] & schedule->axes[d].merged)
                return false;
    }
    uint64_t vector = (uint64_t)cpl_min(width * itemsize, CPL_VECTOR_BYTES);
    return !(address_bits(job, schedule, tensor, axes) & (vector - 1));
}

static bool rows_are_contiguous(const cpl_job *job, const cpl_schedule *schedule, int64_t width) {
    for (int t = 0; t < job->counts.tensors; t++)
        if (moves_along_row(job, &job->tensors[t]) &&
            !is_contiguous(job, schedule, &job->tensors[t], 1, width))
            return false;
    return true;
}

static int64_t widest_itemsize(const cpl_job *job) {
    int64_t widest = 1;
    for (int t = 0; t < job->counts.tensors; t++)
        if (moves_along_row(job, &job->tensors[t]))
            widest = cpl_max(widest, cpl_itemsize(cpl_tensor_value(job, &job->tensors[t])->dtype));
    return widest;
}

/* Whether a thread needs 8 elements in flight, as a large and light job does where they are narrow,
 * or where most of its loads find what a neighbour has fetched. */
static bool streams(const cpl_job *job) {
    return job->program.skeleton == CPL_SKELETON_MAP && job->counts.cost <= LIGHT_COST &&
           cpl_count_elements(job->ndim, job->shape, UINT32_MAX) >= STREAMED_ELEMENTS;
}

/* As many elements as make up a vector of the widest tensor. */
static int64_t width_for(const cpl_job *job) {
    /* Arithmetic then hides the loads, and a second element would double the registers. */
    if (job->program.value_count > CPL_USUAL_VALUES)
        return 1;
    bool narrow = job->program.value_count > SHORT_PROGRAM_VALUES ||
                  job->program.skeleton == CPL_SKELETON_REDUCE_COLUMNS;
    return cpl_min(CPL_VECTOR_BYTES / widest_itemsize(job), !narrow        ? CPL_VECTOR_BYTES
                                                            : streams(job) ? 8
                                                                           : 4);
}

static void set_items(cpl_job *job, cpl_schedule *schedule, int64_t width, int64_t spacing,
                      bool ragged) {
    cpl_program *program = &job->program;
    int axes = ragged ? program->near_rank : 1;
    for (int t = 0; t < job->counts.tensors; t++) {
        cpl_value *value = value_of(job, t);
        if (spacing && moves_along_row(job, &job->tensors[t]) &&
            is_contiguous(job, schedule, &job->tensors[t], axes, spacing == 1 ? width : 1))
            value->detail = CPL_ACCESS_CONTIGUOUS;
        else if (ragged && value->detail == CPL_ACCESS_SAME)
            value->detail = CPL_ACCESS_STRIDED;
    }
    program->width = (uint8_t)width;
    program->spacing = (uint8_t)spacing;
    program->ragged = ragged;
    for (int d = 1; d < axes; d++)
        schedule->row_length *= schedule->axes[d].extent;

    int64_t items = cpl_parts_of(schedule->row_length, width);
    /* Whole warps also keep an aligned tensor aligned in each part of a row. */
    if (spacing == CPL_WARP || (spacing == 0 && items > (int64_t)8 * CPL_WARP))
        items = cpl_parts_of(items, CPL_WARP) * CPL_WARP;
    /* Blocks that straddle two short rows would both fetch them. */
    if (program->skeleton == CPL_SKELETON_REDUCE_COLUMNS && items < CPL_WARP)
        items = cpl_power_of_two_above(items, CPL_WARP);
    schedule->near_items = items;
    if (!ragged)
        schedule->axes[0].extent = items;
    for (int d = axes; d < program->near_rank; d++)
        schedule->near_items *= schedule->axes[d].extent;
}

/* The order of a sum fixes the items of its rows. */
static void choose_row_items(cpl_job *job, int multiprocessors, cpl_schedule *schedule) {
    if (job->is_exact && job->program.passes == 1 && job->order.lanes * job->order.width > 1) {
        int64_t width = width_for(job);
        job->order =
            cpl_order_of_rows(cpl_count_elements(job->ndim, job->shape, ~job->reduced_axes),
                              cpl_count_elements(job->ndim, job->shape, job->reduced_axes),
                              rows_are_contiguous(job, schedule, width) ? width : 1,
                              widest_itemsize(job), multiprocessors);
    }
    int64_t width = job->order.width;
    set_items(job, schedule, width, 1,
              job->program.near_rank > 1 && schedule->row_length % width != 0);
}

static void choose_items(cpl_job *job, cpl_schedule *schedule) {
    const cpl_program *program = &job->program;
    int64_t width = width_for(job), length = schedule->row_length;
    bool columns = program->skeleton == CPL_SKELETON_REDUCE_COLUMNS;
    bool vectors = rows_are_contiguous(job, schedule, width);
    bool streams_long_rows = program->rank > 1 && length >= LONG_ROW && streams(job) &&
                             job->counts.cost <= LIGHT_COST / 2;
    if (!columns && program->rank > 1 && length < CPL_WARP && (!vectors || length % width != 0))
        set_items(job, schedule, cpl_min(width, 4), CPL_WARP, true);
    else if (vectors)
        set_items(job, schedule, width, 1, false);
    /* The threads of a few columns do best side by side. */
    else if (columns && (length <= CPL_WARP || job->counts.total_bytes > 2 * 8))
        set_items(job, schedule, 1, 0, false);
    /* A short row would leave most of its last warp idle. */
    else if ((program->rank == 1 || length >= 4 * width * CPL_WARP) &&
             rows_are_contiguous(job, schedule, 1))
        set_items(job, schedule, streams_long_rows && width == 4 ? 8 : width, CPL_WARP, false);
    else
        set_items(job, schedule, cpl_min(width, 4), 0, false);
}

static bool runs_across(const cpl_job *job, const cpl_tensor *tensor, cpl_axis row,
                        cpl_axis other) {
    const cpl_value *value = cpl_tensor_value(job, tensor);
    int64_t across = cpl_magnitude(cpl_stride_along(tensor, other));
    return value->code == CPL_VALUE_INPUT && value->detail == CPL_ACCESS_STRIDED && across != 0 &&
           across <= 2 * cpl_itemsize(value->dtype) &&
           across < cpl_magnitude(cpl_stride_along(tensor, row)) &&
           other.extent >= TILE_LEAST_EXTENT;
}

/* An axis along which some input is contiguous while the outputs are not, or 0. */
static int crossing_axis(const cpl_job *job, const cpl_schedule *schedule) {
    for (int d = 1; d < job->program.rank && schedule->row_length >= TILE_LEAST_EXTENT; d++)
        for (int t = 0; t < job->counts.tensors; t++)
            if (runs_across(job, &job->tensors[t], schedule->axes[0], schedule->axes[d]))
                return d;
    return 0;
}

static void choose_tiles(cpl_job *job, cpl_schedule *schedule, int crossing) {
    cpl_program *program = &job->program;
    cpl_axis *axes = schedule->axes, column = axes[crossing];
    axes[crossing] = axes[1];
    axes[1] = column;
    int64_t bytes = 0;
    for (int t = 0; t < job->counts.tensors; t++) {
        cpl_value *value = value_of(job, t);
        if (runs_across(job, &job->tensors[t], axes[0], column) &&
            bytes + cpl_itemsize(value->dtype) <= SMALL_TILE_BYTES) {
            bytes += cpl_itemsize(value->dtype);
            value->detail = CPL_ACCESS_TILED;
        }
    }
    program->skeleton = CPL_SKELETON_TRANSPOSE;
    program->width = bytes <= LARGE_TILE_BYTES ? 2 : 1;
    program->unroll = program->value_count > SHORT_PROGRAM_VALUES ? 2 : TILE_UNROLL;
    schedule->column_length = column.extent;
    schedule->near_items = 1;
    for (int d = 0; d < program->rank; d++) {
        if (d < 2)
            axes[d].extent = cpl_parts_of(axes[d].extent, (int64_t)CPL_WARP * program->width);
        schedule->near_items *= axes[d].extent;
    }
}

void cpl_schedule_items(cpl_job *job, int multiprocessors, cpl_schedule *schedule) {
    schedule->row_length = schedule->axes[0].extent;
    schedule->column_length = 0;
    choose_plain_accesses(job, schedule);
    int crossing = job->reduced_axes ? 0 : crossing_axis(job, schedule);
    if (crossing)
        choose_tiles(job, schedule, crossing);
    else if (job->program.skeleton == CPL_SKELETON_REDUCE_ROWS)
        choose_row_items(job, multiprocessors, schedule);
    else
        choose_items(job, schedule);
}
