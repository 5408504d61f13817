/* Orders and merges a job's axes, and chooses its kernel, its accesses and its grid.
 *
 * Axes go fastest first, and two become one where every tensor steps evenly from one to the other.
 * The first is the row. It is cut into items, which are what one thread handles at a time: `width`
 * elements, 16 bytes of the widest tensor if it can be. In a reduction, the near axes lie along
 * memory and the far ones across it; either may be the reduced ones.
 *
 * For `a + b` on contiguous 100 x 40 float32, the axes merge into a row of 4,000 elements: 1,000
 * items of four neighbours. In `a[:, 1:] + b[:, 1:]` they cannot merge, and rows of 39 start off a
 * 16-byte boundary, so each element is loaded alone. For `a + c.T`, c is contiguous along the other
 * axis than the result, so it goes through tiles in shared memory. */
#include "codegen/job.h"
#include "codegen/tuning.h"
#include "layout/dtype.h"

enum {
    VECTOR_BYTES = 16,
    WARP = 32,
    TILE_WARPS = 8,
    TILE_LEAST_EXTENT = 16,
    /* Per position, in 48 KiB of shared memory. */
    SMALL_TILE_BYTES = 40,
    LARGE_TILE_BYTES = 8,
    /* Longer expressions are unrolled less: they would compile slowly, and gain nothing. */
    SHORT_PROGRAM_STEPS = 12,
    /* Leaves room for indices that run a grid's length past the end. */
    NARROW_INDEX_LIMIT = 1 << 30,
};

/* Rounds up. Divisions are much of a small launch's schedule, and most are by a power of two. */
static int64_t parts_of(int64_t number, int64_t power_of_two) {
    return (number + power_of_two - 1) >> __builtin_ctzll((uint64_t)power_of_two);
}

static int64_t stride_along(const cpl_tensor *tensor, cpl_axis axis) {
    return axis.source < 0 ? 0 : tensor->strides[axis.source];
}

/* `limit` is a power of two. */
static int64_t power_of_two_above(int64_t number, int64_t limit) {
    number = cpl_min(number, limit);
    return number <= 1 ? 1 : (int64_t)1 << (64 - __builtin_clzll((uint64_t)number - 1));
}

/* Whether the tensor is read or written once for each position. */
static bool streams(const cpl_job *job, const cpl_tensor *tensor) {
    const cpl_step *step = cpl_tensor_step(job, tensor);
    return step->access != CPL_ACCESS_POSITION && !(job->reduces && step->code == CPL_STEP_OUTPUT);
}

static bool is_reduced(const cpl_job *job, int axis) {
    return job->reduced_axes >> axis & 1;
}

/* Writes follow the first output, and a reduction follows its inputs. */
static void order_axes(const cpl_job *job, int *order) {
    const int64_t *votes[CPL_MAX_TENSORS];
    int voters = 0;
    for (int t = 0; t < job->tensor_count && job->ndim > 1; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        if (job->reduces ? streams(job, tensor)
                         : !voters && cpl_tensor_step(job, tensor)->code == CPL_STEP_OUTPUT)
            votes[voters++] = tensor->strides;
    }
    cpl_axes_by_stride(job->ndim, job->shape, voters, votes, order);
}

static bool continues(const cpl_job *job, cpl_axis axis, int next) {
    for (int t = 0; t < job->tensor_count; t++)
        if (job->tensors[t].strides[next] != job->tensors[t].strides[axis.source] * axis.extent)
            return false;
    return true;
}

/* Lists the reduced or the kept axes, fastest first and merged where every tensor allows. */
static int gather_axes(const cpl_job *job, const int *order, bool reduced, cpl_axis *axes) {
    int count = 0;
    for (int i = job->ndim - 1; i >= 0; i--) {
        int d = order[i];
        if (job->shape[d] == 1 || is_reduced(job, d) != reduced)
            continue;
        if (job->shape[d] == 0) {
            axes[0] = (cpl_axis){0, -1};
            return 1;
        }
        if (count > 0 && continues(job, axes[count - 1], d))
            axes[count - 1].extent *= job->shape[d];
        else
            axes[count++] = (cpl_axis){job->shape[d], d};
    }
    return count;
}

/* Whether the near axes are the reduced ones: the fastest is reduced, or there is no element. */
static bool reduces_rows(const cpl_job *job, const int *order) {
    bool rows = true, any_reduced = false;
    for (int i = 0; i < job->ndim; i++) {
        int64_t extent = job->shape[order[i]];
        if (extent == 0)
            return true;
        if (extent > 1) {
            rows = is_reduced(job, order[i]);
            any_reduced |= rows;
        }
    }
    return rows || !any_reduced;
}

static void arrange_axes(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    int order[CUPOLA_MAX_DIMS];
    order_axes(job, order);
    bool rows = job->reduces && reduces_rows(job, order);
    int rank = gather_axes(job, order, rows, schedule->axes);
    if (rank == 0) {
        schedule->axes[rank++] = (cpl_axis){1, -1};
    }
    program->near_rank = (uint8_t)rank;
    if (job->reduces)
        rank += gather_axes(job, order, !rows, schedule->axes + rank);
    program->rank = (uint8_t)rank;
    program->skeleton = !job->reduces ? CPL_SKELETON_MAP
                        : rows        ? CPL_SKELETON_REDUCE_ROWS
                                      : CPL_SKELETON_REDUCE_COLUMNS;
    schedule->row_length = schedule->axes[0].extent;
}

/* The low bits of every address at which the tensor's axis `first` and those after it start. */
static uint64_t address_bits(const cpl_job *job, const cpl_schedule *schedule,
                             const cpl_tensor *tensor, int first) {
    uint64_t bits = tensor->base + (uint64_t)tensor->offset;
    for (int d = first; d < job->program.rank; d++)
        bits |= (uint64_t)stride_along(tensor, schedule->axes[d]);
    return bits;
}

static void choose_plain_accesses(cpl_job *job, const cpl_schedule *schedule) {
    for (int t = 0; t < job->tensor_count; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        cpl_step *step = &job->program.steps[tensor->step];
        if (step->access == CPL_ACCESS_POSITION)
            continue;
        bool constant = step->code == CPL_STEP_INPUT && schedule->row_length > 1 &&
                        stride_along(tensor, schedule->axes[0]) == 0;
        bool aligned =
            !(address_bits(job, schedule, tensor, 0) & (uint64_t)(cpl_itemsize(step->dtype) - 1));
        step->access = !aligned   ? CPL_ACCESS_UNALIGNED
                       : constant ? CPL_ACCESS_SAME
                                  : CPL_ACCESS_STRIDED;
    }
}

static bool moves_along_row(const cpl_job *job, const cpl_tensor *tensor) {
    return streams(job, tensor) && cpl_tensor_step(job, tensor)->access != CPL_ACCESS_SAME;
}

/* Whether every tensor that moves along a row is contiguous there, and aligned for `width`. */
static bool rows_are_contiguous(const cpl_job *job, const cpl_schedule *schedule, int64_t width) {
    for (int t = 0; t < job->tensor_count; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        int64_t itemsize = cpl_itemsize(cpl_tensor_step(job, tensor)->dtype);
        if (moves_along_row(job, tensor) &&
            ((schedule->row_length > 1 && stride_along(tensor, schedule->axes[0]) != itemsize) ||
             address_bits(job, schedule, tensor, 1) & (uint64_t)(width * itemsize - 1)))
            return false;
    }
    return true;
}

/* As many elements as make up a vector of the widest tensor. */
static int64_t width_for(const cpl_job *job) {
    int64_t widest = 1;
    for (int t = 0; t < job->tensor_count; t++)
        if (moves_along_row(job, &job->tensors[t]))
            widest = cpl_max(widest, cpl_itemsize(cpl_tensor_step(job, &job->tensors[t])->dtype));
    bool narrow = job->program.step_count > SHORT_PROGRAM_STEPS ||
                  job->program.skeleton == CPL_SKELETON_REDUCE_COLUMNS;
    return cpl_min(parts_of(VECTOR_BYTES, widest), narrow ? 4 : VECTOR_BYTES);
}

static void choose_items(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    int64_t width = width_for(job), spacing = 1;
    if (!rows_are_contiguous(job, schedule, width)) {
        /* A short row would leave most of its last warp idle. */
        bool long_rows = program->rank == 1 || schedule->row_length >= 4 * width * WARP;
        spacing = long_rows && rows_are_contiguous(job, schedule, 1) ? WARP : 0;
        /* The threads of a few columns do best side by side. */
        bool few_columns =
            program->skeleton == CPL_SKELETON_REDUCE_COLUMNS && schedule->row_length <= WARP;
        width = few_columns ? 1 : spacing ? width : cpl_min(width, 4);
    }
    for (int t = 0; t < job->tensor_count && spacing; t++)
        if (moves_along_row(job, &job->tensors[t]))
            program->steps[job->tensors[t].step].access = CPL_ACCESS_CONTIGUOUS;
    program->width = (uint8_t)width;
    program->spacing = (uint8_t)spacing;

    int64_t items = parts_of(schedule->row_length, width);
    /* Whole warps also keep an aligned tensor aligned in each part of a row. */
    if (spacing == WARP || (spacing == 0 && items > (int64_t)8 * WARP))
        items = cpl_ceil_divide(items, WARP) * WARP;
    /* Blocks that straddle two short rows would both fetch them. */
    if (program->skeleton == CPL_SKELETON_REDUCE_COLUMNS && items < WARP)
        items = power_of_two_above(items, WARP);
    schedule->axes[0].extent = items;
}

static bool runs_across(const cpl_job *job, const cpl_tensor *tensor, cpl_axis row,
                        cpl_axis other) {
    const cpl_step *step = cpl_tensor_step(job, tensor);
    int64_t across = cpl_magnitude(stride_along(tensor, other));
    return step->code == CPL_STEP_INPUT && step->access == CPL_ACCESS_STRIDED && across != 0 &&
           across <= 2 * cpl_itemsize(step->dtype) &&
           across < cpl_magnitude(stride_along(tensor, row)) && other.extent >= TILE_LEAST_EXTENT;
}

/* An axis along which some input is contiguous while the outputs are not, or 0. */
static int crossing_axis(const cpl_job *job, const cpl_schedule *schedule) {
    for (int d = 1; d < job->program.rank && schedule->row_length >= TILE_LEAST_EXTENT; d++)
        for (int t = 0; t < job->tensor_count; t++)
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
    for (int t = 0; t < job->tensor_count; t++) {
        cpl_step *step = &program->steps[job->tensors[t].step];
        if (runs_across(job, &job->tensors[t], axes[0], column) &&
            bytes + cpl_itemsize(step->dtype) <= SMALL_TILE_BYTES) {
            bytes += cpl_itemsize(step->dtype);
            step->access = CPL_ACCESS_TILED;
        }
    }
    program->skeleton = CPL_SKELETON_TRANSPOSE;
    program->width = bytes <= LARGE_TILE_BYTES ? 2 : 1;
    schedule->column_length = column.extent;
    for (int d = 0; d < 2; d++)
        axes[d].extent = cpl_ceil_divide(axes[d].extent, (int64_t)WARP * program->width);
}

static void count_items(cpl_job *job, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    schedule->near_items = schedule->far_items = 1;
    int64_t largest = cpl_max(schedule->row_length, schedule->column_length);
    for (int d = 0; d < program->rank; d++) {
        *(d < program->near_rank ? &schedule->near_items : &schedule->far_items) *=
            schedule->axes[d].extent;
        for (int t = 0; t < job->tensor_count; t++)
            largest =
                cpl_max(largest, cpl_magnitude(stride_along(&job->tensors[t], schedule->axes[d])));
    }
    largest = cpl_max(largest, cpl_max(schedule->near_items, schedule->far_items));
    program->wide_index = largest > NARROW_INDEX_LIMIT;
}

static void set_grid(cpl_schedule *schedule, int64_t blocks, int64_t splits, int64_t x, int64_t y) {
    schedule->grid[0] = (unsigned)blocks;
    schedule->grid[1] = (unsigned)splits;
    schedule->block[0] = (unsigned)x;
    schedule->block[1] = (unsigned)y;
    schedule->grid[2] = schedule->block[2] = 1;
}

/* Among how many blocks to share `batches` of work that `blocks` others also have. */
static int64_t splits_for(int64_t batches, int64_t blocks, int64_t wanted_blocks) {
    if (batches <= 2)
        return 1;
    int64_t splits = cpl_max(1, cpl_min(batches, wanted_blocks / blocks));
    return cpl_ceil_divide(batches, cpl_ceil_divide(batches, splits));
}

/* Whether each item can have a thread of its own. */
static bool rows_are_short(const cpl_schedule *schedule, int multiprocessors) {
    return schedule->near_items <= (schedule->far_items > multiprocessors ? 2 : CPL_REDUCE_THREADS);
}

static void share_rows(const cpl_program *program, int multiprocessors, cpl_schedule *schedule) {
    int64_t rows = schedule->far_items;
    /* A lone row takes the threads that it can use. Many rows do better with full batches. */
    int64_t per_thread = rows > multiprocessors ? program->unroll : 1;
    int64_t x = power_of_two_above(parts_of(schedule->near_items, per_thread), CPL_REDUCE_THREADS);
    int64_t y = power_of_two_above(rows, CPL_REDUCE_THREADS / x);
    x = cpl_max(x, WARP / y);
    int64_t blocks = parts_of(rows, y);
    int64_t splits =
        splits_for(parts_of(schedule->near_items, x * program->unroll), blocks,
                   (int64_t)multiprocessors * (cpl_program_runs_in_one_wave(program) && blocks == 1
                                                   ? CPL_RESIDENT_BLOCKS
                                                   : CPL_ROW_BLOCKS));
    set_grid(schedule, blocks, splits, x, y);
    schedule->partial_bytes = splits > 1 ? blocks * splits * CPL_MAX_VALUE_BYTES : 0;
}

static void share_columns(const cpl_program *program, int multiprocessors, cpl_schedule *schedule) {
    int64_t x = power_of_two_above(schedule->near_items, CPL_COLUMN_THREADS);
    int64_t y =
        power_of_two_above(parts_of(schedule->far_items, program->unroll), CPL_REDUCE_THREADS / x);
    x = power_of_two_above(schedule->near_items, CPL_REDUCE_THREADS / y);
    int64_t blocks = parts_of(schedule->near_items, x);
    int64_t batches = parts_of(schedule->far_items, y * program->unroll);
    /* The last block combines the splits alone, so it must not get too many. */
    int64_t wanted = cpl_min((int64_t)multiprocessors * CPL_COLUMN_BLOCKS, blocks * y * 32);
    int64_t splits = splits_for(batches, blocks, wanted);
    set_grid(schedule, blocks, splits, x, y);
    schedule->partial_bytes =
        splits > 1 ? blocks * splits * x * program->width * CPL_MAX_VALUE_BYTES : 0;
}

/* Fewer items in flight for each thread where one item is much work already. */
static uint8_t unroll_for(const cpl_job *job, int most) {
    int work = job->program.step_count * job->program.width;
    return (uint8_t)(work > 16 * SHORT_PROGRAM_STEPS  ? 1
                     : work > 4 * SHORT_PROGRAM_STEPS ? (most + 1) / 2
                                                      : most);
}

void cpl_job_schedule(cpl_job *job, int multiprocessors, cpl_schedule *schedule) {
    cpl_program *program = &job->program;
    schedule->column_length = schedule->partial_bytes = 0;
    arrange_axes(job, schedule);
    choose_plain_accesses(job, schedule);
    int crossing = job->reduces ? 0 : crossing_axis(job, schedule);
    if (crossing)
        choose_tiles(job, schedule, crossing);
    else
        choose_items(job, schedule);
    count_items(job, schedule);

    switch ((cpl_skeleton)program->skeleton) {
    case CPL_SKELETON_MAP:
        program->unroll = 1;
        set_grid(schedule, parts_of(schedule->near_items, CPL_MAP_THREADS), 1, CPL_MAP_THREADS, 1);
        break;
    case CPL_SKELETON_TRANSPOSE:
        program->unroll = program->step_count > SHORT_PROGRAM_STEPS ? 2 : CPL_TILE_UNROLL;
        set_grid(schedule, schedule->near_items, 1, WARP, TILE_WARPS);
        break;
    case CPL_SKELETON_REDUCE_ROWS:
    case CPL_SKELETON_REDUCE_SHORT_ROWS:
        if (rows_are_short(schedule, multiprocessors)) {
            program->skeleton = CPL_SKELETON_REDUCE_SHORT_ROWS;
            program->unroll = 1;
        } else {
            /* Narrow loads need more of them in flight. */
            program->unroll = unroll_for(job, CPL_ROW_UNROLL * (program->spacing == WARP ? 2 : 1));
        }
        share_rows(program, multiprocessors, schedule);
        break;
    case CPL_SKELETON_REDUCE_COLUMNS:
        program->unroll = unroll_for(job, CPL_COLUMN_UNROLL * (program->width == 1 ? 2 : 1));
        share_columns(program, multiprocessors, schedule);
        break;
    }
}
