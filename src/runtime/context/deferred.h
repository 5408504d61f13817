/* How the runtime has the array layer queue the work that it put off. */
#ifndef CPL_RUNTIME_CONTEXT_DEFERRED_H
#define CPL_RUNTIME_CONTEXT_DEFERRED_H

#include <cupola/status.h>

#include <stdatomic.h>

/* The array layer sets the runner before it first raises the count. */
extern atomic_int cpl_deferred_count;
extern cupola_status (*cpl_deferred_runner)(void);

/* Public calls that could observe deferred work begin with this, holding no lock. Internal calls
 * and releases never flush. */
static inline cupola_status cpl_flush_deferred(void) {
    if (atomic_load_explicit(&cpl_deferred_count, memory_order_acquire) == 0)
        return CUPOLA_OK;
    return cpl_deferred_runner();
}

#endif
