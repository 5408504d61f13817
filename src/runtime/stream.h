#ifndef CPL_RUNTIME_STREAM_H
#define CPL_RUNTIME_STREAM_H

#include "runtime/context.h"

#include <cupola/stream.h>

/* A set of a context's streams, one bit each. */
typedef uint64_t cpl_stamps;

/* Stands for streams that cannot be followed: foreign ones, and those beyond the other bits. */
#define CPL_STAMP_UNKNOWN ((cpl_stamps)1 << 63)
#define CPL_STAMP_LEGACY ((cpl_stamps)1)

struct cupola_stream {
    cpl_refcount references; /* the legacy stream uses its context's */
    cupola_context *context;
    CUstream handle;
    cpl_stamps stamp;
    struct cupola_graph *capture; /* what it records into, or NULL */
    bool non_blocking, foreign;
    int serial; /* 0 for the legacy stream, and otherwise in order of creation */
    _Atomic(struct cpl_scratch *) scratch;
};

/* `given`, or the thread's current stream for NULL. Fails if it belongs to another context. */
cupola_status cpl_stream_resolve(cupola_context *context, cupola_stream *given,
                                 cupola_stream **borrowed);

static inline bool cpl_stream_is_capturing(const cupola_stream *stream) {
    return stream->capture != NULL;
}

enum { CPL_SCRATCH_COUNTER_BYTES = 64 << 10 };

/* Device workspace of at least `bytes`, counted from `address`, for one launch on `stream`. Its
 * first CPL_SCRATCH_COUNTER_BYTES are zero, and the kernel must leave them so. Another thread may
 * use it between two launches of the caller, and it never shrinks: take a buffer for anything large
 * or lasting. The stream's context must be current. */
cupola_status cpl_stream_scratch(cupola_stream *stream, uint64_t bytes, uint64_t *address);

/* Waits for a resolved stream, without settling. */
cupola_status cpl_stream_synchronize(cupola_stream *stream);

/* Fails, naming `what` cannot be done, if the stream records a graph. */
cupola_status cpl_stream_forbid_capture(const cupola_stream *stream, const char *what);

/* A public call at work on a stream. */
typedef struct cpl_call {
    cpl_scope scope;
    cupola_stream *stream;
} cpl_call;

/* Settles, enters `context` (if NULL that of `given`, or else the thread's) and resolves `given`.
 */
cupola_status cpl_call_begin(cupola_context *context, cupola_stream *given, cpl_call *call);

/* Returns `status`. */
static inline cupola_status cpl_call_end(const cpl_call *call, cupola_status status) {
    cpl_context_leave(&call->scope);
    return status;
}

#endif
