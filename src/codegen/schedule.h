/* The way that a job's work is shared among threads. */
#ifndef CPL_CODEGEN_SCHEDULE_H
#define CPL_CODEGEN_SCHEDULE_H

#include "codegen/job.h"

enum { CPL_MAX_JOB_ARGUMENT_BYTES = 4096 };

/* One axis of the kernel's space. */
typedef struct cpl_axis {
    int64_t extent;
    int source;      /* the job's axis whose strides it has, or -1 for strides of 0 */
    uint32_t merged; /* all the job's axes that it stands for */
} cpl_axis;

typedef struct cpl_schedule {
    cpl_axis axes[CUPOLA_MAX_DIMS + 1]; /* fastest first; axis 0 counts items, or tiles */
    int64_t row_length, column_length, near_items, far_items;
    unsigned grid[3], block[3];
    int64_t partial_bytes; /* of workspace, where blocks share a result */
} cpl_schedule;

/* Chooses the kernel, and completes the program of a finished job. */
void cpl_job_schedule(cpl_job *job, int multiprocessors, cpl_schedule *schedule);

/* The part of that which cuts the axes into items, and picks each tensor's access. */
void cpl_schedule_items(cpl_job *job, int multiprocessors, cpl_schedule *schedule);

static inline int64_t cpl_stride_along(const cpl_tensor *tensor, cpl_axis axis) {
    return axis.source < 0 ? 0 : tensor->strides[axis.source];
}

/* Where the blocks of a reduction meet. As Meeting in kernels/cupola/combine.cuh. */
typedef struct cpl_meeting {
    uint64_t counters, partials;
} cpl_meeting;

/* Lays out the kernel's one parameter, once every tensor has its base, and gives its size. */
size_t cpl_job_arguments(const cpl_job *job, const cpl_schedule *schedule, cpl_meeting meeting,
                         uint64_t words[CPL_MAX_JOB_ARGUMENT_BYTES / 8]);

#endif
