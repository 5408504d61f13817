/* Everything that decides the text of a generated kernel. Its used bytes are the kernel's key. */
#ifndef CPL_CODEGEN_PROGRAM_H
#define CPL_CODEGEN_PROGRAM_H

#include "base/text.h"
#include "codegen/tuning.h"
#include "layout/typing.h"

enum { CPL_MAX_STEPS = 200 };

/* A step's code is a cupola_op or one of these. CUPOLA_OP_COPY converts to the step's dtype. */
enum { CPL_STEP_INPUT = 253, CPL_STEP_SCALAR, CPL_STEP_OUTPUT };

/* As Access in kernels/cupola/operands.cuh. */
typedef enum cpl_access {
    CPL_ACCESS_CONTIGUOUS,
    CPL_ACCESS_SAME,
    CPL_ACCESS_STRIDED,
    CPL_ACCESS_UNALIGNED,
    CPL_ACCESS_POSITION,
    CPL_ACCESS_TILED,
} cpl_access;

/* One value of the expression graph. */
typedef struct cpl_step {
    uint8_t code, dtype;
    uint8_t access;                     /* of an input or output */
    uint8_t operands[CPL_MAX_OPERANDS]; /* earlier steps */
} cpl_step;

typedef enum cpl_skeleton {
    CPL_SKELETON_MAP,
    CPL_SKELETON_TRANSPOSE,
    CPL_SKELETON_REDUCE_ROWS,
    CPL_SKELETON_REDUCE_SHORT_ROWS,
    CPL_SKELETON_REDUCE_COLUMNS,
} cpl_skeleton;

/* kernels/cupola/operands.cuh explains the terms. A reduction's only output step names the element
 * and, if its second operand is not 0, the element's position. */
typedef struct cpl_program {
    uint8_t skeleton, reduction;
    uint8_t rank, near_rank, width, spacing, unroll;
    bool wide_index;
    uint8_t step_count;
    cpl_step steps[CPL_MAX_STEPS];
} cpl_program;

enum { CPL_REDUCE_THREADS = 256 };

static inline size_t cpl_program_bytes(const cpl_program *program) {
    return offsetof(cpl_program, steps) + program->step_count * sizeof(cpl_step);
}

static inline bool cpl_program_runs_in_one_wave(const cpl_program *program) {
    return program->spacing == 1 && program->unroll >= CPL_ROW_UNROLL;
}

/* `key` is a cpl_program. */
void cpl_program_write(cpl_text *source, const void *key);
const char *cpl_program_kernel_name(const cpl_program *program);

#endif
