/* How a kernel reports an out-of-range index, or a negative integer exponent, without making its
 * caller wait: it writes to host memory of the context, and the next call that has waited for the
 * device looks there. */
#ifndef CPL_RUNTIME_CONTEXT_BAD_INDEX_H
#define CPL_RUNTIME_CONTEXT_BAD_INDEX_H

#include "runtime/context/context.h"

/* In place of a length, says that `index` is an exponent. As checked_pow in op/math.cuh. */
enum { CPL_NEGATIVE_EXPONENT = -1 };

typedef struct cpl_bad_index {
    int64_t index;
    int64_t length_plus_one; /* of the axis; 0 while there is nothing to report */
} cpl_bad_index;

/* Where kernels of the current `context` write a cpl_bad_index. */
cupola_status cpl_bad_index_address(cupola_context *context, uint64_t *address);
/* CUPOLA_ERROR_INDEX if `report` holds one. `remark` ends the message. */
cupola_status cpl_bad_index_status(cpl_bad_index report, const char *remark);
/* The same for the context's report, which is then forgotten. An exponent is CUPOLA_ERROR_VALUE. */
cupola_status cpl_bad_index_take(cupola_context *context);

#endif
