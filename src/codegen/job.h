/* One launch of a generated kernel: an expression graph, and the memory and numbers that it works
 * on. */
#ifndef CPL_CODEGEN_JOB_H
#define CPL_CODEGEN_JOB_H

#include "codegen/program.h"
#include "codegen/sum_order.h"

enum { CPL_MAX_TENSORS = 48, CPL_USUAL_SCALARS = 48, CPL_MAX_SCALARS = 384, CPL_NO_ROOM = -1 };

/* Where a fetch may lead whose address the kernel shifts. It is all zero for any other access. */
typedef struct cpl_reach {
    int64_t low, high; /* the bytes [low, high) of the buffer */
    /* The union of the bits of all possible shifts, which tells their alignment. The top bit is
     * always set. */
    uint64_t bits;
} cpl_reach;

/* An input or output, seen in the job's shape. */
typedef struct cpl_tensor {
    cupola_buffer *buffer; /* only compared and passed back; NULL for a position */
    int64_t offset;
    uint64_t base; /* the buffer's address, or 0 while it has none; a new one is aligned */
    cpl_reach reach;
    int value;
    int64_t strides[CUPOLA_MAX_DIMS];
} cpl_tensor;

/* How much a job holds, apart from its values. Restoring this drops what was added since. */
typedef struct cpl_job_counts {
    int tensors, scalars, scalar_words;
    int cost;        /* roughly the instructions for one element */
    int total_bytes; /* of the running values of all reductions */
} cpl_job_counts;

typedef struct cpl_job {
    cpl_program program;
    cpl_job_counts counts;
    /* It may have more than the usual values and scalars. Such a kernel is slow to compile. */
    bool is_long;
    int ndim;
    int64_t shape[CUPOLA_MAX_DIMS]; /* from the slowest axis to the fastest */
    /* These matter if it has a reduction, and then some axis is reduced. */
    uint32_t reduced_axes;
    bool reduces_rows;
    bool is_exact; /* any order will do */
    cpl_sum_order order;

    uint32_t axes[CPL_MAX_VALUES]; /* along which each value varies */
    cpl_tensor tensors[CPL_MAX_TENSORS];
    cpl_number scalars[CPL_MAX_SCALARS];
} cpl_job;

void cpl_job_start(cpl_job *job, int ndim, const int64_t *shape);

/* These give the number of a value, or CPL_NO_ROOM, which they also pass on. What the job has
 * already is not added again, but for a number. */
int cpl_job_input(cpl_job *job, const cpl_view *view);
/* The element if `guard` is true, from `shift` bytes further on. Each may be CPL_NO_VALUE. */
int cpl_job_fetch(cpl_job *job, const cpl_view *view, int guard, int shift, cpl_reach reach);
/* `offset` plus each index times its stride, as an int32 or int64. */
int cpl_job_position(cpl_job *job, cupola_dtype dtype, int64_t offset, const int64_t *strides);
int cpl_job_scalar(cpl_job *job, cupola_dtype dtype, cpl_number number);
/* Any other code. Operands that it does not take are CPL_NO_VALUE. */
int cpl_job_value(cpl_job *job, int code, cupola_dtype dtype, int detail, int a, int b, int c);
int cpl_job_convert(cpl_job *job, int value, cupola_dtype dtype);
/* `code` is CPL_VALUE_OUTPUT or CPL_VALUE_RESULT. */
int cpl_job_output(cpl_job *job, int code, int value, const cpl_view *view);

/* The bytes that a view spans, with no bits yet. */
cpl_reach cpl_reach_of(int ndim, const int64_t *shape, const cpl_view *view);
/* Whether reading `view`, with that reach, may touch a byte of `written`, in the same buffer. */
bool cpl_job_may_read(const cpl_job *job, const cpl_view *view, const cpl_reach *reach,
                      const cpl_view *written);

/* Whether `count` more outputs would fit. */
bool cpl_job_has_room(const cpl_job *job, int count);
/* Numbers the passes, once the job has all its outputs. */
void cpl_job_finish(cpl_job *job);

static inline const cpl_value *cpl_tensor_value(const cpl_job *job, const cpl_tensor *tensor) {
    return &job->program.values[tensor->value];
}

static inline cpl_view cpl_tensor_view(const cpl_job *job, const cpl_tensor *tensor) {
    return (cpl_view){tensor->buffer, tensor->offset, tensor->strides,
                      cpl_tensor_value(job, tensor)->dtype};
}

static inline bool cpl_tensor_is_read(const cpl_job *job, const cpl_tensor *tensor) {
    return cpl_tensor_value(job, tensor)->code <= CPL_VALUE_FETCH;
}

#endif
