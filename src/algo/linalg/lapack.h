/* Calling one of cuSOLVER's routines for a whole stack, with its workspace from the pool. */
#ifndef CPL_ALGO_LINALG_LAPACK_H
#define CPL_ALGO_LINALG_LAPACK_H

#include "algo/linalg/stack.h"
#include "vendor/cusolver.h"

enum { CPL_MAX_LAPACK_ARRAYS = 4 };

typedef struct cpl_lapack cpl_lapack;

/* The functions give cuSOLVER's status. */
typedef struct cpl_lapack_routine {
    int (*measure)(cpl_lapack *call); /* sets the bytes that it needs; may be NULL */
    int (*run)(cpl_lapack *call);
    bool is_batched, works_with_host;
} cpl_lapack_routine;

struct cpl_lapack {
    /* The caller's. The arrays are contiguous stacks or NULL, and may all be written. */
    const cpl_lapack_routine *routine;
    const cupola_array *arrays[CPL_MAX_LAPACK_ARRAYS];
    int64_t m, n, k;
    bool vectors;
    bool was_perturbed; /* set by a routine that has changed its input to converge */

    /* For the routine. The addresses are those of the `count` matrices whose turn it is. */
    const cpl_cusolver *solver;
    void *handle, *params, *jacobi_params, *host_work;
    int type, real_type, precision, count;
    uint64_t at[CPL_MAX_LAPACK_ARRAYS], info, work;
    size_t itemsize, work_bytes, host_bytes;
};

/* What the routines for any type begin with, and end with. */
#define CPL_LAPACK(call) (call)->handle, (call)->params
#define CPL_LAPACK_SIZES(call) &(call)->work_bytes, &(call)->host_bytes
#define CPL_LAPACK_WORK(call) \
    (call)->work, (call)->work_bytes, (call)->host_work, (call)->host_bytes, (call)->info

/* Opens cuSOLVER, or fails the pipeline and gives NULL. */
const cpl_cusolver *cpl_pipeline_cusolver(cpl_pipeline *pipeline, const cpl_stack *stack);

/* Gives LAPACK's `info` for each matrix, as int32. */
const cupola_array *cpl_pipeline_lapack(cpl_pipeline *pipeline, const cpl_stack *stack,
                                        cpl_lapack *call);

/* A copy of contiguous `matrices` whose memory will not move, and the address of each in it. */
const cupola_array *cpl_pipeline_addresses(cpl_pipeline *pipeline, const cupola_array **matrices);

#endif
