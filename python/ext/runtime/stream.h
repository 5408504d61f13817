#ifndef EXT_RUNTIME_STREAM_H
#define EXT_RUNTIME_STREAM_H

#include "support/ext.h"

#include <cupola/event.h>
#include <cupola/stream.h>

/* The stream of a Stream object, borrowed. NULL and None give NULL, the thread's current stream. */
int ext_to_stream(PyObject *object, cupola_stream **stream);

/* The event of an Event object, borrowed, or NULL with an exception. */
cupola_event *ext_to_event(PyObject *object);
/* An object of an Event class, which takes over `event` even on failure. */
PyObject *ext_event_adopt(PyTypeObject *type, cupola_event *event);

#endif
