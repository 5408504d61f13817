/* The kernels that give each matrix a thread, which holds it in registers. */
#ifndef CPL_ALGO_LINALG_TINY_H
#define CPL_ALGO_LINALG_TINY_H

#include "algo/linalg/stack.h"
#include "algo/task.h"

/* Whether a thread has room for so many elements. */
bool cpl_stack_is_tiny(const cpl_stack *stack, int64_t elements);

typedef struct cpl_tiny_call {
    const char *file; /* under kernels/algo, with a kernel of that `name` */
    const char *name;
    int variant;                /* the file's own setting */
    const cupola_array *out[4]; /* contiguous, or NULL; the first is not */
    const cupola_array *a, *b;
    int64_t groups; /* the threads for each matrix, if that is not 1 */
} cpl_tiny_call;

bool cpl_pipeline_run_tiny(cpl_pipeline *pipeline, const cpl_stack *stack, cpl_tiny_call call);

#endif
