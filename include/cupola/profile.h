/* Finding out where time goes, and which kernel faulted. */
#ifndef CUPOLA_PROFILE_H
#define CUPOLA_PROFILE_H

#include <cupola/status.h>

/* Times every kernel, copy, fill, replay and compile from now on, forgetting an earlier profile.
 * CUPOLA_PROFILE=1 does so from the start and prints the table at exit; CUPOLA_PROFILE=name.json
 * also writes the trace. */
CUPOLA_API cupola_status cupola_profile_start(void);
/* Waits for the work that was timed. */
CUPOLA_API cupola_status cupola_profile_stop(void);
/* The table of what was timed so far. Pass it to free(). */
CUPOLA_API cupola_status cupola_profile_table(char **text);
/* A file for ui.perfetto.dev, with one track a stream. */
CUPOLA_API cupola_status cupola_profile_write_trace(const char *path);

/* Named ranges of the thread, which nest. They show in the trace, and in Nsight through NVTX. */
CUPOLA_API void cupola_profile_push(const char *name);
CUPOLA_API void cupola_profile_pop(void);

/* Tells an outside profiler, such as Nsight, to start or stop collecting. */
CUPOLA_API cupola_status cupola_profile_set_external(bool collecting);

/* While on, each launch is waited for, so that a fault is reported by the call that caused it and
 * names the kernel. The CPU device also looks for races and undefined values then. CUPOLA_CHECK=1
 * turns it on from the start, and also keeps default pools from holding memory, so that every
 * buffer has exact bounds. */
CUPOLA_API void cupola_set_checking(bool on);
CUPOLA_API bool cupola_checking(void);

typedef struct cupola_check_options {
    size_t size;
    bool checks; /* as cupola_set_checking */
    /* The CPU device runs blocks and warps in an order drawn from `seed`, with or without checks,
     * and names the seed in its reports. A GPU ignores both. */
    bool shuffles;
    uint32_t seed;
} cupola_check_options;

/* To check a block of code, describe the settings, configure new ones, and configure the old ones
 * after it. They hold for the whole process, and for modules and memory from before; such memory
 * counts as written. Deferred work is issued first, under the old settings. If that fails, its
 * status is returned, and the new settings hold all the same. */
CUPOLA_API cupola_status cupola_check_configure(const cupola_check_options *options);
/* Set `size` first. */
CUPOLA_API cupola_status cupola_check_describe(cupola_check_options *options);
/* Says that the host writes this device memory through its raw address, as MPI does on the CPU
 * device. The checker cannot see that, and now counts it as written. Does nothing on a GPU. */
CUPOLA_API void cupola_check_note_write(uint64_t address, uint64_t bytes);

#endif
