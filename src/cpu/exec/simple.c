/* Steps that neither touch memory nor wait. */
#include "base/clock.h"
#include "cpu/check/async.h"
#include "cpu/exec/steps.h"

#include <fenv.h>

cpl_cpu_flow cpl_cpu_step_lanes(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    int rounding = cpl_rounding_of(op);
    if (rounding != FE_TONEAREST)
        fesetround(rounding);
    FOR_LANES(lane, lanes) {
        cpl_cpu_lane values = {
            cpl_get(warp, op->sources[0], lane), cpl_get(warp, op->sources[1], lane),
            cpl_get(warp, op->sources[2], lane), cpl_get(warp, op->sources[3], lane),
            .carry = warp->carry >> lane & 1};
        cpl_set(warp, op->results[0], lane, op->lane_function(op, &values));
        if (op->results[1])
            cpl_set(warp, op->results[1], lane, values.second);
        if (HAS(cc))
            warp->carry = (warp->carry & ~(1u << lane)) | (uint32_t)values.carry << lane;
    }
    if (rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_pack(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    unsigned bits = ptx_bits(op->form.types[0]) / op->count;
    FOR_LANES(lane, lanes) {
        uint64_t value = 0;
        for (unsigned i = 0; i < op->count; i++)
            value |= (cpl_get(warp, op->sources[i], lane) & ~(~(uint64_t)0 << bits)) << i * bits;
        cpl_set(warp, op->results[0], lane, value);
    }
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_unpack(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    unsigned bits = ptx_bits(op->form.types[0]) / op->count;
    FOR_LANES(lane, lanes) {
        uint64_t value = cpl_get(warp, op->sources[0], lane);
        for (unsigned i = 0; i < op->count; i++)
            cpl_set(warp, op->results[i], lane, value >> i * bits);
    }
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_frame_address(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    FOR_LANES(lane, lanes)
        cpl_set(warp, op->results[0], lane, cpl_address_offset(warp, op));
    return FLOW_NEXT;
}

/* The device's clock runs at 1 GHz. */
cpl_cpu_flow cpl_cpu_step_clock(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    uint64_t now = cpl_nanoseconds() >> op->offset;
    FOR_LANES(lane, lanes)
        cpl_set(warp, op->results[0], lane, now);
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_nothing(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    (void)warp, (void)op, (void)lanes;
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_fence(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    atomic_thread_fence(memory_order_seq_cst);
    if (cpl_cpu.checks)
        cpl_check_fence(warp, op, lanes);
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_proxy_fence(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    if (cpl_cpu.checks && HAS(async))
        cpl_check_proxy_fence(warp, lanes);
    return FLOW_NEXT;
}

/* The kernel ahead has always ended. */
cpl_cpu_flow cpl_cpu_step_grid_dependency(cpl_cpu_warp *warp, const cpl_cpu_op *op,
                                          uint32_t lanes) {
    (void)warp, (void)lanes;
    if (cpl_cpu.checks && HAS(wait))
        cpl_check_overlap(0);
    return FLOW_NEXT;
}

/* PTX allows a sleep of no length. */
cpl_cpu_flow cpl_cpu_step_sleep(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    (void)op, (void)lanes;
    warp->polls += POLL_COST_OF_LOCK;
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_trap(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    return cpl_fault(warp, op, cpl_first_lane(lanes), CUDA_ERROR_LAUNCH_FAILED, NULL, "trap");
}

cpl_cpu_flow cpl_cpu_step_unsupported(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    const char *special = "";
    for (uint32_t i = 0; i < op->source->operand_count; i++)
        if (op->source->operands[i].kind == PTX_SPECIAL)
            special = op->source->operands[i].name;
    return cpl_fault(warp, op, cpl_first_lane(lanes), CUDA_ERROR_NOT_SUPPORTED,
                     "run this kernel on a GPU", "the CPU device lacks the instruction '%s%s%s'",
                     op->source->opcode, *special ? " " : "", special);
}
