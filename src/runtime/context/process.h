/* The runtime's state in the process: starting, forking and exiting. */
#ifndef CPL_RUNTIME_CONTEXT_PROCESS_H
#define CPL_RUNTIME_CONTEXT_PROCESS_H

#include <cupola/device.h>

#include <stdatomic.h>

typedef enum cpl_phase {
    CPL_PHASE_NEW,
    CPL_PHASE_RUNNING,
    CPL_PHASE_CALLING_BACK, /* running, and streams have had callbacks; see in_callback.h */
    CPL_PHASE_FORKED,
    CPL_PHASE_EXITING,
} cpl_phase;

extern _Atomic(cpl_phase) cpl_process_phase;

/* When false the driver must not be called, and a lock of the runtime may be held for ever by a
 * thread that is gone. Releases then leave everything to the operating system. */
static inline bool cpl_running(void) {
    cpl_phase phase = atomic_load_explicit(&cpl_process_phase, memory_order_acquire);
    return phase == CPL_PHASE_RUNNING || phase == CPL_PHASE_CALLING_BACK;
}

static inline cupola_status cpl_start(void) {
    cpl_phase phase = atomic_load_explicit(&cpl_process_phase, memory_order_acquire);
    return __builtin_expect(phase == CPL_PHASE_RUNNING, 1) ? CUPOLA_OK : cupola_init();
}

/* Valid once started. */
bool cpl_device_is_cpu(void);
/* Whether something may check accesses against allocations, which should then be exact. */
bool cpl_bounds_are_checked(void);
cupola_status cpl_device_check(int device);

/* Whether an environment variable is set to something other than "" or "0". */
bool cpl_switch_is_on(const char *name);

#endif
