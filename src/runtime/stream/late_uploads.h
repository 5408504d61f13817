/* Uploads that may still be on their way.
 *
 * cuMemcpyHtoD returns once it has read the host's bytes, some microseconds before they arrive.
 * The legacy stream and the blocking ones wait for them, but a non-blocking stream or another
 * library could read what was there before. Waiting after each upload would make a small one a
 * fifth slower, so the wait comes only when such a reader turns up. */
#ifndef CPL_RUNTIME_STREAM_LATE_UPLOADS_H
#define CPL_RUNTIME_STREAM_LATE_UPLOADS_H

#include "runtime/context/context.h"

/* Call after cuMemcpyHtoD, with the context current. */
cupola_status cpl_late_uploads_add(cupola_context *context);

cupola_status cpl_late_uploads_await_slowly(cupola_context *context);

static inline cupola_status cpl_late_uploads_await(cupola_context *context) {
    return atomic_load(&context->uploads_begun) == atomic_load(&context->uploads_arrived)
               ? CUPOLA_OK
               : cpl_late_uploads_await_slowly(context);
}

#endif
