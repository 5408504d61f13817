/* How the runtime has deferred work issued, without knowing what that work is. */
#ifndef CPL_RUNTIME_CONTEXT_DEFERRED_H
#define CPL_RUNTIME_CONTEXT_DEFERRED_H

#include <cupola/status.h>

#include <stdatomic.h>

typedef enum cpl_flush_kind {
    CPL_FLUSH_ALL,
    CPL_FLUSH_QUIETLY, /* work that has to stay queued is no failure */
    CPL_FLUSH_EFFECTS, /* the same, but a queue of plain elementwise results may wait */
} cpl_flush_kind;

typedef struct cpl_deferred_hooks {
    cupola_status (*flush)(cpl_flush_kind kind);
    /* Makes a buffer usable although work that names it has had to stay queued, or fails. */
    cupola_status (*settle)(cupola_buffer *buffer, bool writes);
} cpl_deferred_hooks;

extern cpl_deferred_hooks cpl_deferred;
/* How many queues hold work, and the device memory that the program has taken since none did. */
extern atomic_int cpl_deferred_count;
extern atomic_uint_fast64_t cpl_allocated_meanwhile;

/* Call this once, as the library loads. */
void cpl_deferred_register(cpl_deferred_hooks hooks);

/* These bracket the time that a queue holds work. */
static inline void cpl_deferred_begin(void) {
    if (atomic_fetch_add(&cpl_deferred_count, 1) == 0)
        atomic_store_explicit(&cpl_allocated_meanwhile, 0, memory_order_relaxed);
}

static inline void cpl_deferred_end(void) {
    atomic_fetch_sub(&cpl_deferred_count, 1);
}

static inline bool cpl_has_deferred_work(void) {
    return atomic_load_explicit(&cpl_deferred_count, memory_order_acquire) > 0;
}

/* Public calls that could observe deferred work begin with this, holding no lock. Internal calls
 * and releases never flush. */
static inline cupola_status cpl_flush_deferred(void) {
    return cpl_has_deferred_work() ? cpl_deferred.flush(CPL_FLUSH_ALL) : CUPOLA_OK;
}

static inline cupola_status cpl_flush_deferred_quietly(void) {
    return cpl_has_deferred_work() ? cpl_deferred.flush(CPL_FLUSH_QUIETLY) : CUPOLA_OK;
}

/* Call before taking device memory for the program, holding no lock. Deferred work keeps its inputs
 * alive and has its temporaries still to come, so it must not fall far behind. */
cupola_status cpl_deferred_before_allocation(uint64_t bytes);

#endif
