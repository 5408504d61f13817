/* Shares updates of a table among blocks, for kernels/algo/counting/combiner.cuh. */
#ifndef CPL_ALGO_COUNTING_COMBINER_H
#define CPL_ALGO_COUNTING_COMBINER_H

#include "algo/variant.h"

/* The second is all that a kernel may declare, on any GPU. */
enum { CPL_COMBINER_THREADS = 512, CPL_STATIC_SHARED_BYTES = 48 << 10 };

typedef struct cpl_combiner_request {
    int64_t updates, items; /* in all, and for a thread at a time */
    int64_t span;           /* the keys lie below it */
    int64_t value_bytes, shared_bytes;
    bool lanes_collide; /* lanes of a warp may wait for each other at one slot */
} cpl_combiner_request;

/* The kernel's Sharing. */
typedef struct cpl_sharing {
    int64_t chunk;
    uint32_t slots, copy_bits;
} cpl_sharing;

typedef struct cpl_combiner {
    cpl_variant variant;
    cpl_sharing sharing;
    int64_t blocks;
} cpl_combiner;

cpl_combiner cpl_combiner_plan(const cupola_context *context, const cpl_combiner_request *request);

#endif
