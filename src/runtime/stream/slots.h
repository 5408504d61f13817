/* Stream slots: how memory remembers which streams have used it.
 *
 * A context has 63 slots, and each stream takes one. Its stamp is the slot's bit, so a buffer notes
 * a use with one OR. Say a buffer that streams 0 and 3 used is released: its block keeps the stamps
 * 0b1001. When stream 3 takes that block, it waits for an event on stream 0, and for nothing else.
 *
 * A released stream leaves an event after its last work, and its slot passes on only once that is
 * done. So an old stamp can cost a needless wait, but never miss one. A foreign stream's slot is
 * only ever that event, which the stream keeps up to date. The context must be current. */
#ifndef CPL_RUNTIME_STREAM_SLOTS_H
#define CPL_RUNTIME_STREAM_SLOTS_H

#include "runtime/stream/stream.h"

/* Gives a new stream its stamp, which is CPL_STAMP_UNKNOWN if no slot is free. */
void cpl_slots_claim(cupola_stream *stream);
void cpl_slots_retire(cupola_stream *stream);

/* Later work on `stream` waits for what is queued on the streams of `stamps`. */
cupola_status cpl_slots_order(cupola_stream *stream, cpl_stamps stamps);
/* The host waits for it. Gives the driver's result, and records no error. */
CUresult cpl_slots_wait(cupola_context *context, cpl_stamps stamps);
/* Those of `stamps` whose streams may still have work. */
cpl_stamps cpl_slots_busy(cupola_context *context, cpl_stamps stamps);

#endif
