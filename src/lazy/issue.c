#include "lazy/issue.h"

#include "codegen/tuning.h"
#include "lazy/schedule_cache.h"
#include "runtime/memory/buffer.h"
#include "runtime/memory/scratch.h"
#include "runtime/module/launch.h"

#include <cupola/fusion.h>

#include <string.h>

static cupola_status use_buffers(cpl_job *job, cupola_stream *stream) {
    for (int t = 0; t < job->tensor_count; t++) {
        cpl_tensor *tensor = &job->tensors[t];
        if (tensor->buffer) {
            CPL_TRY(cpl_buffer_use(tensor->buffer, stream));
            tensor->base = tensor->buffer->address;
        }
    }
    return CUPOLA_OK;
}

static cupola_status prepare(cpl_job *job, cupola_stream *stream, cpl_cached_schedule **prepared) {
    cpl_program *program = &job->program;
    for (int t = 0; t < job->tensor_count; t++)
        job->tensors[t].base = job->tensors[t].buffer ? job->tensors[t].buffer->address : 0;
    cpl_job_key key;
    if (cpl_schedule_cache_find(stream->context, job, &key, prepared)) {
        memcpy(program, (*prepared)->program_head, sizeof(*prepared)->program_head);
        return CUPOLA_OK;
    }
    cpl_cached_schedule *place = *prepared;
    place->key.bytes = 0;
    cpl_job_schedule(job, stream->context->multiprocessors, &place->schedule);
    memcpy(place->program_head, program, sizeof place->program_head);
    CPL_TRY(cpl_kernel_cache_get(stream->context, cpl_program_write,
                                 cpl_program_kernel_name(program), program,
                                 cpl_program_bytes(program), &place->kernel));
    memcpy(&place->key, &key, offsetof(cpl_job_key, words) + key.bytes);
    return CUPOLA_OK;
}

cupola_status cpl_job_launch(cpl_job *job, const cpl_reduction *reduction, cupola_stream *stream,
                             bool fused, bool *declined) {
    cpl_cached_schedule *prepared;
    CPL_TRY(prepare(job, stream, &prepared));
    (void)fused;
    *declined = false;

    const cpl_schedule *schedule = &prepared->schedule;
    cpl_reduction_arguments tail = {0};
    if (reduction)
        tail = (cpl_reduction_arguments){0, 0, reduction->count, reduction->read_back,
                                         reduction->ticket};
    if (schedule->partial_bytes) {
        CPL_TRY(cpl_stream_scratch(
            stream, CPL_SCRATCH_COUNTER_BYTES + (uint64_t)schedule->partial_bytes, &tail.counters));
        tail.partials = tail.counters + CPL_SCRATCH_COUNTER_BYTES;
    }
    CPL_TRY(use_buffers(job, stream));
    uint64_t arguments[CPL_MAX_JOB_ARGUMENT_BYTES / 8];
    size_t bytes = cpl_job_arguments(job, schedule, &tail, arguments);
    return cpl_launch(prepared->kernel, schedule->grid, schedule->block, 0, stream, arguments,
                      bytes);
}
