/* How a kernel reports an out-of-range index, a negative integer exponent or a bad matrix without
 * making its caller wait: it writes to host memory of the context, and the next call that has
 * waited for the device looks there. */
#ifndef CPL_RUNTIME_CONTEXT_BAD_INDEX_H
#define CPL_RUNTIME_CONTEXT_BAD_INDEX_H

#include "runtime/context/context.h"

/* In place of a length, says that `index` is an exponent. As in cupola/bad_index.cuh. */
enum { CPL_NEGATIVE_EXPONENT = -1 };

/* In place of a length, these say that `index` is a matrix's place in its stack. */
typedef enum cpl_matrix_fault {
    CPL_MATRIX_SINGULAR = -2,
    CPL_MATRIX_INDEFINITE = -3,
    CPL_MATRIX_NOT_FINITE = -4,
    CPL_MATRIX_UNCONVERGED = -5,
} cpl_matrix_fault;

/* The same for a place among quantiles. As in cupola/bad_index.cuh. */
enum { CPL_BAD_QUANTILE = -6 };

const char *cpl_matrix_fault_cause(cpl_matrix_fault fault);
const char *cpl_matrix_fault_cure(cpl_matrix_fault fault);

typedef struct cpl_bad_index {
    int64_t index;
    int64_t length_plus_one; /* of the axis; 0 while there is nothing to report */
} cpl_bad_index;

/* Where kernels of the current `context` write a cpl_bad_index. */
cupola_status cpl_bad_index_address(cupola_context *context, uint64_t *address);
/* CUPOLA_ERROR_INDEX if `report` holds one. `remark` ends the message. */
cupola_status cpl_bad_index_status(cpl_bad_index report, const char *remark);
/* The same for the context's report, which is then forgotten. An exponent is CUPOLA_ERROR_VALUE,
 * and a matrix CUPOLA_ERROR_LINALG. */
cupola_status cpl_bad_index_take(cupola_context *context);

#endif
