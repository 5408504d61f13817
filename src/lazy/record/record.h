/* How operations enter deferred work, and how other work gets past it. These hold no lock. */
#ifndef CPL_LAZY_RECORD_RECORD_H
#define CPL_LAZY_RECORD_RECORD_H

#include "lazy/issue/issue.h"

/* These take a resolved stream, whose context need not be current, and an expression with at least
 * one element. If they fail, it has no effect. */

/* The target is all of a new buffer that has no memory yet. */
cupola_status cpl_record_fresh(cupola_stream *stream, const cpl_expression *expression);
/* For a map into any memory, as if all terms were read before the target is written. */
cupola_status cpl_record_write(cupola_stream *stream, const cpl_expression *expression);
cupola_status cpl_record_task(cupola_stream *stream, const cpl_expression *expression);

/* Launches what a copy into the buffer must come after. */
cupola_status cpl_flush_for_write(cupola_buffer *buffer);
/* The same for a copy out of it on `stream`, which the host will wait for. So this also starts the
 * calling thread's other work there. `read_back` may be NULL. */
cupola_status cpl_flush_for_read(cupola_buffer *buffer, cupola_stream *stream,
                                 cpl_read_back *read_back);

#endif
