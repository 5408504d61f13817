/* Streams whose handles other code has seen are never destroyed, since a stale handle crashes the
 * driver and nothing says when the last copy of one is gone. New streams take them over, so their
 * number is at most that of the streams that were once in use together. */
#ifndef CPL_RUNTIME_STREAM_SPARE_STREAMS_H
#define CPL_RUNTIME_STREAM_SPARE_STREAMS_H

#include "runtime/stream/stream.h"

/* Takes over the handle of a stream that is being released, unless it returns false. */
bool cpl_spare_streams_keep(const cupola_stream *stream);
/* Gives `model` the handle of an idle spare with its flags and priority, if there is one. The
 * model's context must be current. */
bool cpl_spare_streams_take(cupola_stream *model);

#endif
