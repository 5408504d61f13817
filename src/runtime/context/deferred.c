#include "runtime/context/deferred.h"

atomic_int cpl_deferred_count;
static cupola_status (*hook)(void);

void cpl_deferred_register(cupola_status (*flush)(void)) {
    hook = flush;
}

cupola_status cpl_deferred_call_hook(void) {
    return hook();
}
