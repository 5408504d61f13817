/* Tells whether a context that other code owns still exists. The driver reads freed memory if it is
 * asked about a destroyed context, but any address may be looked up. So a witness is a small
 * allocation, which ends with its context and has an id that is never used again. */
#ifndef CPL_RUNTIME_CONTEXT_LIVENESS_PROBE_H
#define CPL_RUNTIME_CONTEXT_LIVENESS_PROBE_H

#include "driver/driver.h"

typedef struct cpl_witness {
    CUdeviceptr address;
    unsigned long long id;
} cpl_witness;

cupola_status cpl_witness_place(CUcontext context, cpl_witness *witness);
bool cpl_witness_is_gone(const cpl_witness *witness);

#endif
