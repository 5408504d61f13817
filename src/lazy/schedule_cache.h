/* The schedule cache: how recent jobs were shared among threads, and their kernels. A loop repeats
 * its jobs on other memory, and to schedule a small one again is a fifth of its cost on the host.
 * Needs the lock of the context's queue. */
#ifndef CPL_LAZY_SCHEDULE_CACHE_H
#define CPL_LAZY_SCHEDULE_CACHE_H

#include "codegen/job.h"
#include "lazy/kernel_cache.h"

enum { CPL_JOB_KEY_WORDS = 64 };

/* All that a job's schedule and kernel depend on. It is empty for a job that is too large. */
typedef struct cpl_job_key {
    size_t bytes;
    uint64_t words[CPL_JOB_KEY_WORDS];
} cpl_job_key;

typedef struct cpl_cached_schedule {
    cupola_kernel *kernel;
    char program_head[offsetof(cpl_program, steps)];
    cpl_schedule schedule;
    cpl_job_key key;
} cpl_cached_schedule;

/* The place for a job that is not scheduled yet. Gives true if the place holds it already;
 * otherwise the caller may fill the place, and store `key` there last. */
bool cpl_schedule_cache_find(const cupola_context *context, const cpl_job *job, cpl_job_key *key,
                             cpl_cached_schedule **place);

#endif
