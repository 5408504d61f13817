/* Hand-written kernels that take an elementwise operation as a setting, and the algebra of those
 * operations. */
#ifndef CPL_ALGO_COUNTING_OPERATION_H
#define CPL_ALGO_COUNTING_OPERATION_H

#include "algo/variant.h"

enum { CPL_MAX_KERNEL_FILES = 3 };

/* A kernel's source: `op` for kernels/algo/counting/operation.cuh, and then each file with its own
 * settings. `dtype` is what the operation computes in. */
typedef struct cpl_op_variant {
    cupola_op op;
    cupola_dtype dtype;
    cpl_variant files[CPL_MAX_KERNEL_FILES];
} cpl_op_variant;

/* Borrowed from the context. */
cupola_kernel *cpl_pipeline_op_kernel(cpl_pipeline *pipeline, const cpl_op_variant *variant,
                                      const char *name);

/* False, with a failure that names `method`, unless `op` is one that takes so many operands. */
bool cpl_pipeline_check_op(cpl_pipeline *pipeline, cupola_op op, int operands, const char *method);
/* The plainest operation that does the same as `op` on two operands of `dtype`. */
cupola_op cpl_op_simplest(cupola_op op, cupola_dtype dtype);
/* Whether `op` is associative and commutative, but for rounding. */
bool cpl_op_reorders(cupola_op op);
/* For such an operation, the number of `dtype` that changes no other. */
cupola_scalar cpl_op_neutral(cupola_op op, cupola_dtype dtype);

/* `value` in the form of a kernel's Constant. */
cpl_number cpl_pipeline_constant(cpl_pipeline *pipeline, cupola_scalar value, cupola_dtype dtype);

#endif
