/* How the runtime has deferred work issued, without knowing what that work is. */
#ifndef CPL_RUNTIME_CONTEXT_DEFERRED_H
#define CPL_RUNTIME_CONTEXT_DEFERRED_H

#include <cupola/status.h>

#include <stdatomic.h>

/* How many queues hold work. Whoever defers work keeps it, after registering the hook. */
extern atomic_int cpl_deferred_count;

/* `flush` issues all deferred work. Call this once, as the library loads. */
void cpl_deferred_register(cupola_status (*flush)(void));
cupola_status cpl_deferred_call_hook(void);

static inline bool cpl_has_deferred_work(void) {
    return atomic_load_explicit(&cpl_deferred_count, memory_order_acquire) > 0;
}

/* Public calls that could observe deferred work begin with this, holding no lock. Internal calls
 * and releases never flush. */
static inline cupola_status cpl_flush_deferred(void) {
    return cpl_has_deferred_work() ? cpl_deferred_call_hook() : CUPOLA_OK;
}

#endif
