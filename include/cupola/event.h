/* Events: marks in a stream, for waiting and timing. */
#ifndef CUPOLA_EVENT_H
#define CUPOLA_EVENT_H

#include <cupola/status.h>

/* The values are CUDA's. */
enum {
    CUPOLA_EVENT_BLOCKING_SYNC = 1, /* sleep while waiting */
    CUPOLA_EVENT_DISABLE_TIMING = 2,
    CUPOLA_EVENT_INTERPROCESS = 4, /* implies no timing */
};

CUPOLA_API cupola_status cupola_event_create(unsigned flags, cupola_event **event);
CUPOLA_API cupola_event *cupola_event_retain(cupola_event *event);
CUPOLA_API void cupola_event_release(cupola_event *event);
/* The CUevent. */
CUPOLA_API void *cupola_event_handle(const cupola_event *event);

CUPOLA_API cupola_status cupola_event_record(cupola_event *event, cupola_stream *stream);
CUPOLA_API cupola_status cupola_event_synchronize(cupola_event *event);
CUPOLA_API cupola_status cupola_event_query(cupola_event *event, bool *done);
/* Waits for both events, which must have been recorded. */
CUPOLA_API cupola_status cupola_event_elapsed(cupola_event *start, cupola_event *end,
                                              float *milliseconds);

#endif
