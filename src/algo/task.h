/* A library's call or a hand-written kernel as a step that is deferred: see lazy/task.h. */
#ifndef CPL_ALGO_TASK_H
#define CPL_ALGO_TASK_H

#include "algo/pipeline.h"
#include "lazy/task.h"

/* What a task touches. The first array has elements. The address of one that has none, or is NULL,
 * is 0. Arrays that are written must not overlap the others. */
typedef struct cpl_task_request {
    const char *name;   /* of the NumPy function, for profiles and reports; a literal */
    int count, written; /* the written ones come first */
    const cupola_array *arrays[CPL_MAX_TASK_ARRAYS];
    bool may_report; /* a bad input, so it runs even if its results are dropped */
} cpl_task_request;

/* These say whether all is still well. Their `bytes` are at most CPL_MAX_TASK_BYTES. */

/* The kernel's parameters are the arrays' addresses, and then these `bytes`. */
bool cpl_pipeline_defer_launch(cpl_pipeline *pipeline, const cpl_task_request *request,
                               cupola_kernel *kernel, int64_t blocks, int64_t threads,
                               const void *parameters, size_t bytes);
bool cpl_pipeline_defer_call(cpl_pipeline *pipeline, const cpl_task_request *request,
                             const cpl_task_type *type, const void *arguments, size_t bytes);
/* A task that sets a contiguous array of 4-byte or 8-byte elements to zero. */
bool cpl_pipeline_defer_clear(cpl_pipeline *pipeline, const char *name, const cupola_array *array);
/* For a call that may keep the host busy, or the device for long. It runs now and under no lock,
 * after this thread's pending work and any other that it depends on. */
bool cpl_pipeline_call_now(cpl_pipeline *pipeline, const cpl_task_request *request,
                           const cpl_task_type *type, const void *arguments);

#endif
