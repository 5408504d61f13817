/* The switch for deferring. */
#include "runtime/deferred.h"

#include <cupola/fusion.h>

#include <stdlib.h>
#include <string.h>

enum { UNDECIDED = -1 };

static atomic_int fusing = UNDECIDED;

bool cupola_fusion_is_enabled(void) {
    int state = atomic_load_explicit(&fusing, memory_order_relaxed);
    if (state == UNDECIDED) {
        const char *setting = getenv("CUPOLA_FUSE");
        atomic_compare_exchange_strong(&fusing, &state, !setting || strcmp(setting, "0") != 0);
        state = atomic_load(&fusing);
    }
    return state;
}

cupola_status cupola_fusion_set_enabled(bool enabled) {
    atomic_store(&fusing, enabled);
    return cpl_settle();
}

cupola_status cupola_fusion_flush(void) {
    return cpl_settle();
}
