/* A slot is one bit of a stamp: a stream or, once that is released, the event after its last work.
 * A slot passes to a new stream only when that event is done, so an old stamp can cost a needless
 * wait but never miss one. A foreign stream's slot is only ever its event, which the stream keeps
 * up to date. Except in create and destroy, the context must be current. */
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
