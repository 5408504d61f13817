#ifndef CPL_RUNTIME_STREAM_EVENT_H
#define CPL_RUNTIME_STREAM_EVENT_H

#include "runtime/context/context.h"

#include <cupola/event.h>

struct cupola_event {
    cpl_refcount references;
    cupola_context *context;
    CUevent handle;
    unsigned flags;
};

/* Takes `handle` over, also on failure. */
cupola_status cpl_event_adopt(cupola_context *context, CUevent handle, unsigned flags,
                              cupola_event **event);

/* Reads the result of a query, for which "not ready" is no failure. */
cupola_status cpl_query_outcome(CUresult result, const char *function, bool *done);

#endif
