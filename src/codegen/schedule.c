/* Merges a job's axes, and chooses its kernel and its grid.
 *
 * The schedule's axes go fastest first, and two become one where every tensor steps evenly from one
 * to the other. In a reduction, the near axes lie along memory and the far ones across it; either
 * may be the reduced ones. items.c then cuts the near axes into items. */
#include "codegen/schedule.h"

#include "codegen/tuning.h"

enum {
    TILE_WARPS = 8,
    /* Leaves room for indices that run a grid's length past the end. */
    NARROW_INDEX_LIMIT = 1 << 30,
    /* What a thread can keep of a row from one pass to the next. */
    RESIDENT_BYTES = 256,
    /* Instructions in a batch, beyond which a longer one only takes time to compile. */
    BATCH_COST = 400,
};

static bool continues(const cpl_job *job, cpl_axis axis, int next) {
    for (int t = 0; t < job->counts.tensors; t++)
        if (job->tensors[t].strides[next] != job->tensors[t].strides[axis.source] * axis.extent)
            return false;
    return true;
}

/* Lists the axes of `wanted`, fastest first and merged where every tensor allows. */
static int gather_axes(const cpl_job *job, uint32_t wanted, cpl_axis *axes) {
    int count = 0;
    for (int d = job->ndim - 1; d >= 0; d--) {
        if (job->shape[d] == 1 || !(wanted >> d & 1))
            continue;
        if (count > 0 && continues(job, axes[count - 1], d)) {
            axes[count - 1].extent *= job->shape[d];
            axes[count - 1].merged |= 1U << d;
        } else {
            axes[count++] = (cpl_axis){job->shape[d], d, 1U << d};
        }
    }
    return count;
}

static void arrange_axes(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    bool rows = job->reduced_axes && job->reduces_rows;
    uint32_t near = rows ? job->reduced_axes : ~job->reduced_axes;
    int rank = gather_axes(job, near, schedule->axes);
    if (rank == 0)
        schedule->axes[rank++] = (cpl_axis){1, -1};
    program->near_rank = (uint8_t)rank;
    program->rank = (uint8_t)(rank + gather_axes(job, ~near, schedule->axes + rank));
    program->skeleton = !job->reduced_axes ? CPL_SKELETON_MAP
                        : rows             ? CPL_SKELETON_REDUCE_ROWS
                                           : CPL_SKELETON_REDUCE_COLUMNS;
    schedule->far_items = cpl_count_elements(job->ndim, job->shape, ~near);
}

static bool needs_wide_index(const cpl_job *job, const cpl_schedule *schedule) {
    int64_t largest = cpl_max(cpl_max(schedule->row_length, schedule->column_length),
                              cpl_max(schedule->near_items, schedule->far_items));
    for (int d = 0; d < job->program.rank; d++)
        for (int t = 0; t < job->counts.tensors; t++)
            largest = cpl_max(largest,
                              cpl_magnitude(cpl_stride_along(&job->tensors[t], schedule->axes[d])));
    return largest > NARROW_INDEX_LIMIT;
}

static void note_still_axes(cpl_job *job, const cpl_schedule *schedule) {
    int rank = (int)cpl_min(job->program.rank, 8);
    for (int t = 0; t < job->counts.tensors && rank > 1; t++)
        for (int d = 0; d < rank; d++)
            job->program.values[job->tensors[t].value].still |=
                (cpl_stride_along(&job->tensors[t], schedule->axes[d]) == 0) << d;
}

static void set_grid(cpl_schedule *schedule, int64_t blocks, int64_t splits, int64_t x, int64_t y) {
    schedule->grid[0] = (unsigned)blocks;
    schedule->grid[1] = (unsigned)splits;
    schedule->block[0] = (unsigned)x;
    schedule->block[1] = (unsigned)y;
    schedule->grid[2] = schedule->block[2] = 1;
}

/* The bytes of an item that a thread loads in the passes before `passes`. */
static int64_t item_bytes(const cpl_job *job, int passes) {
    int64_t bytes = 0;
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_value *value = cpl_tensor_value(job, &job->tensors[t]);
        if (value->code == CPL_VALUE_INPUT && value->pass < passes &&
            value->detail != CPL_ACCESS_SAME && value->detail != CPL_ACCESS_POSITION)
            bytes += cpl_max(cpl_itemsize(value->dtype) * job->program.width, 4);
    }
    return bytes;
}

/* Fewer items in flight for each thread where one item is much work, or many registers. */
static uint8_t unroll_for(const cpl_job *job) {
    int64_t unroll = job->order.batch, cost = (int64_t)job->counts.cost * job->program.width;
    int64_t bytes = item_bytes(job, job->program.passes);
    if (job->reduces_rows && unroll * bytes * 2 <= CPL_ROW_BATCH_BYTES)
        unroll = cpl_min(2 * unroll, CPL_LONGEST_BATCH);
    while (unroll > 1 && (unroll * cost > BATCH_COST || unroll * bytes > 2 * CPL_ROW_BATCH_BYTES))
        unroll /= 2;
    return (uint8_t)unroll;
}

/* Whether two reads are about a row apart, as in a stencil. */
static bool reads_next_row(const cpl_job *job, const cpl_schedule *schedule) {
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        int64_t row = cpl_magnitude(cpl_stride_along(tensor, schedule->axes[1]));
        for (int o = 0; o < t && tensor->buffer && cpl_tensor_is_read(job, tensor); o++) {
            int64_t distance = cpl_magnitude(job->tensors[o].offset - tensor->offset);
            if (job->tensors[o].buffer == tensor->buffer && 2 * distance > row &&
                2 * distance < 5 * row)
                return true;
        }
    }
    return false;
}

/* Guards and shifts take registers that the usual items can do without. So a kernel with either is
 * held to those that let so many blocks share a multiprocessor, unless it is long. */
static uint8_t blocks_for(const cpl_job *job) {
    bool fetches = false;
    for (int t = 0; t < job->counts.tensors; t++)
        fetches |= cpl_tensor_value(job, &job->tensors[t])->code == CPL_VALUE_FETCH;
    if (!fetches || job->program.ragged || job->counts.cost * job->program.width > 2 * BATCH_COST)
        return 0;
    return job->counts.cost * job->program.width <= BATCH_COST ? 6 : 4;
}

static void share_items(cpl_job *job, cpl_schedule *schedule) {
    enum { WARPS = CPL_BLOCK_THREADS / CPL_WARP };
    cpl_program *program = &job->program;
    int64_t across = schedule->axes[0].extent,
            blocks = cpl_parts_of(schedule->near_items, CPL_BLOCK_THREADS);
    program->unroll = 1;
    program->blocks = blocks_for(job);
    /* Warps then find each other's rows in the multiprocessor's cache. */
    program->stacks_rows = program->rank > 1 && !program->ragged && across % CPL_WARP == 0 &&
                           across >= CPL_BLOCK_THREADS / 2 &&
                           schedule->near_items >= across * 8 * WARPS &&
                           reads_next_row(job, schedule);
    if (program->stacks_rows)
        blocks = cpl_parts_of(schedule->near_items / across, WARPS) * (across / CPL_WARP);
    set_grid(schedule, blocks, 1, CPL_BLOCK_THREADS, 1);
}

/* Each split leaves its totals for each result. Padding at most doubles their size. */
static void reserve_partials(const cpl_job *job, cpl_schedule *schedule, int64_t results) {
    if (job->order.splits > 1)
        schedule->partial_bytes = results * job->order.splits * 2 * job->counts.total_bytes;
}

static void share_rows(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    int64_t x = job->order.lanes, rows = schedule->far_items;
    int64_t y = cpl_power_of_two_above(rows, cpl_max(CPL_BLOCK_THREADS / x, 1));
    set_grid(schedule, cpl_parts_of(rows, y), job->order.splits, x, cpl_max(y, CPL_WARP / x));
    int64_t held = cpl_parts_of(schedule->near_items, x);
    held += held > CPL_SHORT_REDUCTION ? -held & 3 : 0; /* fewer kernels for lengths that vary */
    program->resident = program->passes > 1 && held <= 2 * (int64_t)job->order.batch &&
                        held * item_bytes(job, program->passes - 1) <= RESIDENT_BYTES;
    program->unroll = program->resident ? (uint8_t)held : unroll_for(job);
    /* One kernel serves every length, unless it holds the row. */
    program->warps =
        (program->resident && x <= CPL_BLOCK_THREADS ? CPL_BLOCK_THREADS : CPL_MAX_LANES) /
        CPL_WARP;
    bool light = program->passes == 1 && program->unroll >= job->order.batch;
    program->blocks = light ? CPL_RESIDENT_BLOCKS * CPL_BLOCK_THREADS / CPL_MAX_LANES : 0;
    reserve_partials(job, schedule, rows);
}

static void share_columns(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    int64_t y = job->order.lanes;
    int64_t x = cpl_power_of_two_above(schedule->near_items, CPL_BLOCK_THREADS / y);
    int64_t blocks = cpl_parts_of(schedule->near_items, x);
    set_grid(schedule, blocks, job->order.splits, x, y);
    program->unroll = unroll_for(job);
    program->warps = CPL_BLOCK_THREADS / CPL_WARP;
    reserve_partials(job, schedule, blocks * x * program->width);
}

void cpl_job_schedule(cpl_job *job, int multiprocessors, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    arrange_axes(job, schedule);
    cpl_schedule_items(job, multiprocessors, schedule);
    note_still_axes(job, schedule);
    program->wide_index = needs_wide_index(job, schedule);
    program->log_run = job->reduced_axes && program->passes == 1 ? (uint8_t)job->order.log_run : 0;
    schedule->partial_bytes = 0;
    switch ((cpl_skeleton)program->skeleton) {
    case CPL_SKELETON_MAP:
        share_items(job, schedule);
        break;
    case CPL_SKELETON_TRANSPOSE:
        set_grid(schedule, schedule->near_items, 1, CPL_WARP, TILE_WARPS);
        break;
    case CPL_SKELETON_REDUCE_ROWS:
        share_rows(job, schedule);
        break;
    case CPL_SKELETON_REDUCE_COLUMNS:
        share_columns(job, schedule);
        break;
    }
}
