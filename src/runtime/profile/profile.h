/* Timing the runtime's work. While the profile is off, a span costs one test of a flag. */
#ifndef CPL_RUNTIME_PROFILE_PROFILE_H
#define CPL_RUNTIME_PROFILE_PROFILE_H

#include "runtime/stream/stream.h"

#include <cupola/profile.h>

enum { CPL_OBSERVER_CHECK = 1, CPL_OBSERVER_PROFILE = 2 };

extern atomic_int cpl_observers;

typedef enum cpl_span_kind {
    CPL_SPAN_KERNEL,
    CPL_SPAN_COPY,
    CPL_SPAN_COMPILE,
    CPL_SPAN_RANGE,
} cpl_span_kind;

typedef struct cpl_span cpl_span;

cpl_span *cpl_span_open(cpl_span_kind kind, const char *name, uint64_t bytes,
                        cupola_stream *stream);
void cpl_span_close(cpl_span *span, bool succeeded);

/* Times what is queued on `stream` (its context current) until cpl_span_end or, with no stream,
 * the thread itself. NULL if nothing is timed. Never touches the error record. */
static inline cpl_span *cpl_span_begin(cpl_span_kind kind, const char *name, uint64_t bytes,
                                       cupola_stream *stream) {
    bool on = atomic_load_explicit(&cpl_observers, memory_order_relaxed) & CPL_OBSERVER_PROFILE;
    return on ? cpl_span_open(kind, name, bytes, stream) : NULL;
}

static inline void cpl_span_end(cpl_span *span, cupola_status outcome) {
    if (span)
        cpl_span_close(span, outcome == CUPOLA_OK);
}

/* Marks an "async" copy of ordinary memory, or a compile that the cache answered. */
void cpl_span_flag(cpl_span *span);

#endif
