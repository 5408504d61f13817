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
 * names the kernel. CUPOLA_CHECK=1 turns it on from the start, and also keeps default pools from
 * holding memory, so that every buffer has exact bounds. */
CUPOLA_API void cupola_set_checking(bool on);
CUPOLA_API bool cupola_checking(void);

#endif
