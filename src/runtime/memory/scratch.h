#ifndef CPL_RUNTIME_MEMORY_SCRATCH_H
#define CPL_RUNTIME_MEMORY_SCRATCH_H

#include "runtime/stream/stream.h"

enum { CPL_SCRATCH_COUNTER_BYTES = 64 << 10 };

/* Device workspace of at least `bytes`, counted from `address`, for one launch on `stream`. Its
 * first CPL_SCRATCH_COUNTER_BYTES are zero, and the kernel must leave them so. Another thread may
 * use it between two launches of the caller, and it never shrinks: take a buffer for anything large
 * or lasting. The stream's context must be current. */
cupola_status cpl_stream_scratch(cupola_stream *stream, uint64_t bytes, uint64_t *address);

/* Gives up the workspace of a stream that is going. */
void cpl_scratch_release(cupola_stream *stream);

#endif
