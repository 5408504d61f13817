/* The settings of deferring, as the hot paths read them. cupola/fusion.h explains them. */
#ifndef CPL_LAZY_SETTINGS_H
#define CPL_LAZY_SETTINGS_H

#include <cupola/fusion.h>

#include <stdatomic.h>

typedef struct cpl_fusion_settings {
    atomic_bool is_read; /* from the environment */
    atomic_bool is_enabled, batches, has_own_threshold;
    _Atomic cupola_fusion_kernels kernels;
    atomic_uint_fast64_t threshold;
} cpl_fusion_settings;

extern cpl_fusion_settings cpl_unread_settings;
void cpl_fusion_settings_read(void);

static inline cpl_fusion_settings *cpl_fusion_settings_get(void) {
    if (__builtin_expect(!atomic_load_explicit(&cpl_unread_settings.is_read, memory_order_acquire),
                         0))
        cpl_fusion_settings_read();
    return &cpl_unread_settings;
}

#endif
