/* Tells whether a context that other code owns still exists. The driver reads freed memory if it is
 * asked about a destroyed context, but any address may be looked up. So a liveness probe is a small
 * allocation, which ends with its context and has an id that is never used again. */
#ifndef CPL_RUNTIME_CONTEXT_LIVENESS_PROBE_H
#define CPL_RUNTIME_CONTEXT_LIVENESS_PROBE_H

#include "driver/driver.h"

typedef struct cpl_liveness_probe {
    CUdeviceptr address;
    unsigned long long id;
} cpl_liveness_probe;

cupola_status cpl_liveness_probe_place(CUcontext context, cpl_liveness_probe *probe);
bool cpl_liveness_probe_is_gone(const cpl_liveness_probe *probe);

#endif
