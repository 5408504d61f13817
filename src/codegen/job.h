/* One launch of a generated kernel: an expression graph, the memory and numbers that it works on,
 * and the way that the work is shared among threads. */
#ifndef CPL_CODEGEN_JOB_H
#define CPL_CODEGEN_JOB_H

#include "codegen/program.h"
#include "layout/shape.h"

enum {
    CPL_MAX_TENSORS = 24,
    CPL_MAX_SCALARS = 32,
    CPL_MAX_JOB_ARGUMENT_BYTES = 4096,
    CPL_MAX_VALUE_BYTES = 32, /* of a reduction's running value */
    CPL_NO_ROOM = -1,
};

/* An input or output, seen in the job's shape. */
typedef struct cpl_tensor {
    cupola_buffer *buffer; /* only compared and passed back; NULL for a position */
    int64_t offset;
    uint64_t base; /* the buffer's address, or 0 while it has none; a new one is aligned */
    int step;
    int64_t strides[CUPOLA_MAX_DIMS];
} cpl_tensor;

typedef struct cpl_number {
    uint64_t words[2];
} cpl_number;

typedef struct cpl_job {
    cpl_program program;
    int ndim;
    const int64_t *shape;
    bool reduces;
    uint32_t reduced_axes;
    int tensor_count, scalar_count;
    cpl_tensor tensors[CPL_MAX_TENSORS];
    cpl_number scalars[CPL_MAX_SCALARS];
} cpl_job;

/* `shape` must outlive the job. */
void cpl_job_start(cpl_job *job, int ndim, const int64_t *shape);

/* These give the number of a step, or CPL_NO_ROOM, which they also pass on. An input or an
 * operation that the job has already is not added again. */
int cpl_job_input(cpl_job *job, cupola_buffer *buffer, int64_t offset, cupola_dtype dtype,
                  const int64_t *strides);
/* The int64 sum of each index times its stride. */
int cpl_job_position(cpl_job *job, int64_t offset, const int64_t *strides);
int cpl_job_scalar(cpl_job *job, cupola_dtype dtype, cpl_number number);
int cpl_job_operation(cpl_job *job, cupola_op op, cupola_dtype dtype, const int *operands);
int cpl_job_convert(cpl_job *job, int step, cupola_dtype dtype);
int cpl_job_output(cpl_job *job, int step, cupola_buffer *buffer, int64_t offset,
                   cupola_dtype dtype, const int64_t *strides);

static inline const cpl_step *cpl_tensor_step(const cpl_job *job, const cpl_tensor *tensor) {
    return &job->program.steps[tensor->step];
}

/* Whether two sets of strides reach the same elements in `shape`. */
static inline bool cpl_strides_equal(int ndim, const int64_t *shape, const int64_t *a,
                                     const int64_t *b) {
    for (int d = 0; d < ndim; d++)
        if (a[d] != b[d] && shape[d] != 1)
            return false;
    return true;
}

/* One axis of the kernel's space. */
typedef struct cpl_axis {
    int64_t extent;
    int source; /* the job's axis whose strides it has, or -1 for strides of 0 */
} cpl_axis;

typedef struct cpl_schedule {
    cpl_axis axes[CUPOLA_MAX_DIMS + 1]; /* fastest first; axis 0 counts items, or tiles */
    int64_t row_length, column_length, near_items, far_items;
    unsigned grid[3], block[3];
    int64_t partial_bytes; /* of workspace, where blocks share a result */
} cpl_schedule;

/* Chooses the kernel and completes the job's program. Only reduced axes may be empty. */
void cpl_job_schedule(cpl_job *job, int multiprocessors, cpl_schedule *schedule);

/* The tail of a reduction kernel's arguments. */
typedef struct cpl_reduction_arguments {
    uint64_t counters, partials;
    int64_t count;
    uint64_t read_back, ticket;
} cpl_reduction_arguments;

/* Lays out the kernel's one parameter, once every tensor has its base, and gives its size. */
size_t cpl_job_arguments(const cpl_job *job, const cpl_schedule *schedule,
                         const cpl_reduction_arguments *reduction,
                         uint64_t words[CPL_MAX_JOB_ARGUMENT_BYTES / 8]);

#endif
