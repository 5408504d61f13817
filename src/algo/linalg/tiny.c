#include "algo/linalg/tiny.h"

#include "algo/variant.h"

enum {
    THREADS = 64, /* whose results fit in shared memory */
    /* A thread has 1,020 bytes of registers. The code is unrolled, and grows as the order cubed. */
    MOST_BYTES = 640,
    LONGEST_SIDE = 8,
};

bool cpl_stack_is_tiny(const cpl_stack *stack, int64_t elements) {
    return cpl_max(stack->rows, stack->columns) <= LONGEST_SIDE &&
           elements * cpl_itemsize(stack->dtype) <= MOST_BYTES;
}

bool cpl_pipeline_run_tiny(cpl_pipeline *pipeline, const cpl_stack *stack, cpl_tiny_call call) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    /* As the end of Call in kernels/algo/linalg/tiny.cuh. */
    struct {
        int64_t count, groups, sides, a_strides[3], b_strides[3];
    } parameters = {stack->count, cpl_max(call.groups, 1), call.b ? call.b->shape[2] : 0};
    for (int d = 0; d < 3; d++) {
        parameters.a_strides[d] = call.a->strides[d] / cpl_itemsize(stack->dtype);
        parameters.b_strides[d] = call.b ? call.b->strides[d] / cpl_itemsize(stack->dtype) : 0;
    }
    const cpl_variant variant = {call.file,
                                 {{"T", stack->dtype},
                                  {"rows", call.a->shape[1]},
                                  {"columns", call.a->shape[2]},
                                  {"variant", call.variant},
                                  {"threads", THREADS}}};
    const cpl_task_request request = {
        stack->name, 6, 4, {call.out[0], call.out[1], call.out[2], call.out[3], call.a, call.b}};
    return cpl_pipeline_defer_launch(pipeline, &request,
                                     cpl_pipeline_kernel(pipeline, &variant, call.name),
                                     cpl_ceil_divide(stack->count * parameters.groups, THREADS),
                                     THREADS, &parameters, sizeof parameters);
}
