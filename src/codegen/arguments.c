/* Fills the structs of kernels/cupola/operands.cuh, whose members are all 8-byte words. */
#include "codegen/divider.h"
#include "codegen/schedule.h"

#include <string.h>

static uint64_t *put_space(uint64_t *at, const cpl_program *program, const cpl_schedule *schedule) {
    for (int d = 0; d < program->rank; d++, at += 2) {
        int64_t extent = schedule->axes[d].extent;
        bool divides = d + 1 != program->near_rank && d + 1 != program->rank;
        cpl_divider divider = divides ? cpl_divider_for(extent) : (cpl_divider){extent};
        memcpy(at, &divider, sizeof divider);
    }
    *at++ = (uint64_t)schedule->row_length;
    *at++ = (uint64_t)schedule->near_items;
    *at++ = (uint64_t)schedule->far_items;
    return at;
}

static uint64_t *put_tensors(uint64_t *at, const cpl_job *job, const cpl_schedule *schedule,
                             unsigned code) {
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        if (cpl_tensor_value(job, tensor)->code != code)
            continue;
        *at++ = tensor->base + (uint64_t)tensor->offset;
        for (int d = 0; d < job->program.rank; d++)
            *at++ = (uint64_t)cpl_stride_along(tensor, schedule->axes[d]);
    }
    return at;
}

size_t cpl_job_arguments(const cpl_job *job, const cpl_schedule *schedule, cpl_meeting meeting,
                         uint64_t words[CPL_MAX_JOB_ARGUMENT_BYTES / 8]) {
    const cpl_program *program = &job->program;
    uint64_t *at = put_space(words, program, schedule);
    at = put_tensors(at, job, schedule, CPL_VALUE_INPUT);
    at = put_tensors(at, job, schedule, CPL_VALUE_FETCH);
    at = put_tensors(at, job, schedule, CPL_VALUE_OUTPUT);
    at = put_tensors(at, job, schedule, CPL_VALUE_RESULT);
    for (int v = 0, scalar = 0; scalar < job->counts.scalars; v++) {
        if (program->values[v].code != CPL_VALUE_SCALAR)
            continue;
        const cpl_number *number = &job->scalars[scalar++];
        *at++ = number->words[0];
        if (program->values[v].dtype == CUPOLA_COMPLEX128)
            *at++ = number->words[1];
    }
    if (program->skeleton == CPL_SKELETON_TRANSPOSE)
        *at++ = (uint64_t)schedule->column_length;
    if (job->reduced_axes) {
        *at++ = meeting.counters;
        *at++ = meeting.partials;
        *at++ = (uint64_t)cpl_count_elements(job->ndim, job->shape, job->reduced_axes);
    }
    return (size_t)(at - words) * sizeof *at;
}
