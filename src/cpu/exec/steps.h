/* What each kind of instruction does. The decoder picks from these. */
#ifndef CPL_CPU_EXEC_STEPS_H
#define CPL_CPU_EXEC_STEPS_H

#include "cpu/exec/machine.h"

#define HAS(modifier) PTX_HAS(&op->form, modifier)

/* An address is sources[0] plus the offset, and the values follow it. */
cpl_step cpl_step_load, cpl_step_store, cpl_step_copy, cpl_step_atomic;
cpl_step cpl_step_call, cpl_step_return, cpl_step_exit, cpl_step_branch_indexed;
cpl_step cpl_step_barrier, cpl_step_collective, cpl_step_active_mask;
cpl_step cpl_step_lanes, cpl_step_pack, cpl_step_unpack, cpl_step_frame_address, cpl_step_clock;
cpl_step cpl_step_nothing, cpl_step_fence, cpl_step_sleep, cpl_step_trap, cpl_step_unsupported;
cpl_step cpl_step_texture, cpl_step_surface_load, cpl_step_surface_store;

/* The `offset` of a collective. Its member mask is sources[0]. */
enum { COLLECTIVE_SYNC, COLLECTIVE_SHUFFLE, COLLECTIVE_VOTE, COLLECTIVE_MATCH, COLLECTIVE_REDUCE };

/* The step for a function that the device supplies, such as vprintf, or NULL. */
cpl_step *cpl_builtin_named(const char *name, const ptx_instruction *call);
cpl_step cpl_step_printf;
/* The parts of a call instruction. The lists may be empty. */
typedef struct cpl_call_site {
    ptx_operand results, callee, arguments;
} cpl_call_site;
cpl_call_site cpl_call_site_of(const ptx_instruction *instruction);
/* A built-in's arguments and result. */
char *cpl_builtin_argument(const cpl_warp *warp, const cpl_op *op, uint32_t lane, uint32_t index);
uint64_t cpl_builtin_integer(const cpl_warp *warp, const cpl_op *op, uint32_t lane, uint32_t index);
void cpl_builtin_return(const cpl_warp *warp, const cpl_op *op, uint32_t lane, uint64_t value);
/* Appends the terminated string at a generic address. False after a fault. */
bool cpl_read_string(cpl_warp *warp, const cpl_op *op, uint32_t lane, uint64_t address,
                     size_t limit, cpl_text *text);
/* The program's function at `address`, or NULL. */
const cpl_function *cpl_function_at(const cpl_program *program, uint64_t address);

/* Instructions that compute a lane's result from its sources. Each table ends with a NULL name. */
typedef struct cpl_lane_entry {
    const char *name;
    cpl_lane_function *function;
    uint8_t least_sources;
} cpl_lane_entry;
extern const cpl_lane_entry cpl_integer_instructions[], cpl_float_instructions[],
    cpl_untyped_instructions[];
cpl_lane_function cpl_lane_convert;

/* `bits` of a scalar floating type, as a double. */
double cpl_float_value(uint64_t bits, ptx_type type);
/* Rounds by the host's rounding mode. */
uint64_t cpl_float_bits(double value, ptx_type type);
/* The type of one half of a packed type; other types are their own. */
static inline ptx_type cpl_element_type(ptx_type type) {
    return type == PTX_f16x2 ? PTX_f16 : type == PTX_bf16x2 ? PTX_bf16 : type;
}
/* These also apply .ftz, and the second .sat, .relu and .satfinite. */
double cpl_float_source(const cpl_op *op, uint64_t bits, ptx_type type);
uint64_t cpl_float_result(const cpl_op *op, double value, ptx_type type);

#endif
