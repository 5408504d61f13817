/* Large transfers of ordinary host memory. The driver would pass them through pinned memory on one
 * thread, at the pace of one memcpy; here several threads share that work. */
#ifndef CPL_RUNTIME_MEMORY_STAGING_H
#define CPL_RUNTIME_MEMORY_STAGING_H

#include "runtime/stream/stream.h"

typedef struct cpl_transfer {
    bool upload;
    void *host;
    uint64_t device, bytes;
    cupola_stream *stream;
} cpl_transfer;

bool cpl_staging_pays(const cpl_transfer *transfer);
/* Returns when the transfer is done. The stream's context must be current. */
cupola_status cpl_staging_run(const cpl_transfer *transfer);

#endif
