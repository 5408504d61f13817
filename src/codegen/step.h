/* Encodes an expression as steps of the general kernel, kernels/cupola/general.cuh. */
#ifndef CPL_CODEGEN_STEP_H
#define CPL_CODEGEN_STEP_H

#include "codegen/sum_order.h"

enum { CPL_STEP_THREADS = 512, CPL_STEP_UNIT = 16, CPL_STEP_OPERANDS = 4 };
/* The sizes of the kernel's AnyStep, Axis and Total. */
enum { CPL_ANY_STEP_BYTES = 176, CPL_STEP_AXIS_BYTES = 48, CPL_STEP_TOTAL_BYTES = 24 };

/* The start of every step. Whoever lists it sets the barrier and the warps. */
typedef struct cpl_step_head {
    uint8_t form, op, flags, units, first_warp, warps, log_lanes, log_width;
} cpl_step_head;

enum { CPL_STEP_AFTER_BARRIER = 1 };

/* What an encoded step still needs. */
typedef struct cpl_step {
    int64_t threads;    /* that it can keep busy */
    int least_block;    /* if not 0, every thread of a block of at least this size must run it */
    uint64_t *partials; /* where the address of its workspace goes, if it needs one */
    /* Each word holds an offset, to which its buffer's address must be added. The first is the
     * target's. */
    int place_count;
    struct {
        cupola_buffer *buffer;
        uint64_t *word;
    } places[CPL_STEP_OPERANDS];
} cpl_step;

bool cpl_step_can_encode(const cpl_expression *expression);
/* A join takes a step for each piece, and a reduction that is split takes two. */
int cpl_step_count(const cpl_expression *expression, int multiprocessors);
/* The most that one of those steps can take. */
static inline size_t cpl_step_most_bytes(const cpl_expression *expression) {
    return CPL_ANY_STEP_BYTES + CPL_STEP_AXIS_BYTES * (size_t)expression->ndim;
}

/* The workspace of a reduction that is split. */
static inline int64_t cpl_step_partial_bytes(int64_t results, cpl_sum_order order) {
    return results * order.splits * CPL_STEP_TOTAL_BYTES;
}

/* Writes step number `part` at `head`, which is aligned for a word. `aligned` says that every
 * buffer starts on a 16-byte boundary. */
void cpl_step_encode(const cpl_expression *expression, int part, bool aligned, int multiprocessors,
                     cpl_step_head *head, cpl_step *step);
/* A step that writes an aligned element of up to 8 bytes to two words at `slot`, each with the
 * ticket above its half of the element. */
void cpl_step_encode_read_back(const cpl_view *element, uint64_t slot, uint32_t ticket,
                               cpl_step_head *head, cpl_step *step);

#endif
