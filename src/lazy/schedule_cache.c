#include "lazy/schedule_cache.h"

#include "base/table.h"
#include "lazy/queue.h"

#include <string.h>

enum { PLACES = 32, VECTOR_ALIGNMENT = 16 };

static cpl_cached_schedule places[CPL_QUEUE_COUNT][PLACES];

/* A context's id is never used again, so the entries of a dead one cannot be found. */
static void make_key(const cupola_context *context, const cpl_job *job, cpl_job_key *key) {
    size_t program_bytes = cpl_program_bytes(&job->program);
    size_t numbers = 2 + (size_t)((job->tensor_count + 1) * job->ndim + job->tensor_count);
    key->bytes = numbers * sizeof(uint64_t) + program_bytes;
    if (key->bytes > sizeof key->words) {
        key->bytes = 0;
        return;
    }
    uint64_t *at = key->words;
    *at++ = context->id;
    *at++ = (uint64_t)job->reduced_axes << 32 | (uint64_t)job->reduces << 16 |
            (uint64_t)job->tensor_count << 8 | (uint64_t)job->ndim;
    for (int d = 0; d < job->ndim; d++)
        *at++ = (uint64_t)job->shape[d];
    for (int t = 0; t < job->tensor_count; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        *at++ = (tensor->base + (uint64_t)tensor->offset) % VECTOR_ALIGNMENT;
        for (int d = 0; d < job->ndim; d++)
            *at++ = (uint64_t)tensor->strides[d];
    }
    memcpy(at, &job->program, program_bytes);
}

bool cpl_schedule_cache_find(const cupola_context *context, const cpl_job *job, cpl_job_key *key,
                             cpl_cached_schedule **place) {
    make_key(context, job, key);
    /* The program alone picks the place: it is short, and most loops vary in nothing else. */
    uint64_t hash = cpl_hash(job->program.steps, job->program.step_count * sizeof(cpl_step));
    *place = &places[cpl_queue_of(context) - cpl_queues][hash % PLACES];
    return key->bytes > 0 && key->bytes == (*place)->key.bytes &&
           memcmp(key->words, (*place)->key.words, key->bytes) == 0;
}
