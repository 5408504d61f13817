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

/* The same where a reference can only come from another, so that a sole owner needs no atomic. */
static inline bool cpl_release_owned(cpl_refcount *count) {
    return atomic_load_explicit(count, memory_order_acquire) == 1 || cpl_release(count);
}

#endif
