/* The settings of deferring. */
#include "runtime/context/deferred.h"

#include <cupola/fusion.h>

#include <stdlib.h>
#include <string.h>

enum { UNDECIDED = -1 };

static atomic_int fusing = UNDECIDED;
/* From here on temporaries would cost much memory, and work is rarely done only once. */
static atomic_uint_fast64_t threshold = 1 << 22;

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
    return cpl_flush_deferred();
}

void cupola_fusion_set_threshold(uint64_t elements) {
    atomic_store(&threshold, elements);
}

uint64_t cupola_fusion_threshold(void) {
    return atomic_load_explicit(&threshold, memory_order_relaxed);
}

cupola_status cupola_fusion_flush(void) {
    return cpl_flush_deferred();
}
