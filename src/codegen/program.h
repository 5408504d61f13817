/* Everything that decides the text of a generated kernel. Its used bytes are the kernel's key. */
#ifndef CPL_CODEGEN_PROGRAM_H
#define CPL_CODEGEN_PROGRAM_H

#include "base/text.h"
#include "layout/typing.h"

enum { CPL_USUAL_VALUES = 240, CPL_MAX_VALUES = 1280, CPL_NO_VALUE = UINT16_MAX };

/* A value's code is a cupola_op or one of these. CUPOLA_OP_COPY converts to the value's dtype. */
enum {
    CPL_VALUE_INPUT = CPL_FIRST_OWN_CODE,
    CPL_VALUE_FETCH, /* a load if the first operand is true, shifted by the second; or else zero */
    CPL_VALUE_SCALAR,
    CPL_VALUE_ZERO,
    CPL_VALUE_NEGATIVE,      /* whether a position is; its detail is a cpl_likelihood */
    CPL_VALUE_OUTPUT,        /* stored for each element */
    CPL_VALUE_RESULT,        /* stored once for all that are reduced together */
    CPL_VALUE_REDUCE,        /* of an element and perhaps its position, over the reduced axes */
    CPL_VALUE_FOLD,          /* a reduction's total, or none at first, with one more element */
    CPL_VALUE_MEAN,          /* of a total and a count */
    CPL_VALUE_CHECKED_INDEX, /* of an index, a length and where to report; -1 if it is bad */
};

/* As Access in kernels/cupola/tensor.cuh. */
typedef enum cpl_access {
    CPL_ACCESS_CONTIGUOUS,
    CPL_ACCESS_SAME,
    CPL_ACCESS_STRIDED,
    CPL_ACCESS_UNALIGNED,
    CPL_ACCESS_POSITION,
    CPL_ACCESS_TILED,
} cpl_access;

/* A kernel has a path of its own for the items where all is as it usually is. In a stencil, that is
 * everywhere but at the edges. */
typedef enum cpl_likelihood { CPL_EITHER, CPL_USUALLY_TRUE, CPL_USUALLY_FALSE } cpl_likelihood;

/* One value of the expression graph. */
typedef struct cpl_value {
    uint8_t code, dtype;
    uint16_t detail;                     /* the cpl_access of memory, or a cupola_reduction */
    uint16_t operands[CPL_MAX_OPERANDS]; /* earlier values, or CPL_NO_VALUE */
    /* The first pass over a row that can know it. For an input, the first that needs it. */
    uint8_t pass : 7;
    uint8_t per_result : 1; /* it does not vary along the reduced axes */
    uint8_t still;          /* of the schedule's first axes, those where memory has a stride of 0 */
} cpl_value;

typedef enum cpl_skeleton {
    CPL_SKELETON_MAP,
    CPL_SKELETON_TRANSPOSE,
    CPL_SKELETON_REDUCE_ROWS,
    CPL_SKELETON_REDUCE_COLUMNS,
} cpl_skeleton;

/* kernels/cupola/space.cuh and reduce_rows.cuh explain the terms. */
typedef struct cpl_program {
    uint8_t stacks_rows; /* a block's warps take the same part of successive rows */
    uint8_t skeleton, rank, near_rank, width, spacing, unroll, passes;
    bool wide_index, ragged, resident;
    uint8_t warps;   /* the most that a reduction's block has */
    uint8_t blocks;  /* that must fit a multiprocessor, or 0 */
    uint8_t log_run; /* see sum_order.h */
    uint16_t value_count;
    cpl_value values[CPL_MAX_VALUES];
} cpl_program;

_Static_assert(sizeof(cpl_value) == 12 && offsetof(cpl_program, values) == 16,
               "a key has no padding");

static inline size_t cpl_program_bytes(const cpl_program *program) {
    return offsetof(cpl_program, values) + program->value_count * sizeof(cpl_value);
}

/* `key` is a cpl_program. */
void cpl_program_write(cpl_text *source, const void *key);
const char *cpl_program_kernel_name(const cpl_program *program);

#endif
