#ifndef CPL_BASE_REFCOUNT_H
#define CPL_BASE_REFCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_int cpl_refcount;

static inline void cpl_retain(cpl_refcount *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True when the last reference went. */
static inline bool cpl_release(cpl_refcount *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
