#ifndef CPL_RUNTIME_MEMORY_SCRATCH_H
#define CPL_RUNTIME_MEMORY_SCRATCH_H

#include "runtime/stream/stream.h"

/* Gives up the workspace of a stream that is going. */
void cpl_scratch_release(cupola_stream *stream);

#endif
