/* Python objects as the arguments of a kernel. */
#ifndef EXT_ARGUMENT_H
#define EXT_ARGUMENT_H

#include "ext.h"

#include <cupola/kernel.h>

/* What the arguments of one call share. Zero it, fill the first fields, and end with
 * ext_call_finish. */
typedef struct ext_call {
    const char *name;                  /* of the kernel */
    const cupola_signature *signature; /* may be NULL */
    cupola_stream *stream;
    bool pycuda; /* takes arrays with gaps, and integers as addresses */
    /* NULL, or a list of objects that the arguments point into. */
    PyObject *temporaries;
} ext_call;

/* Reads argument number `index`: an array, allocation, number, texture, struct, or None for a null
 * pointer. The result borrows from `object` and from the call. */
int ext_call_argument(ext_call *call, int index, PyObject *object, cupola_argument *argument);

/* Keeps `object` until the call is finished, taking over the reference. NULL gives -1. */
int ext_call_keep(ext_call *call, PyObject *object);

static inline void ext_call_finish(ext_call *call) {
    Py_CLEAR(call->temporaries);
}

#endif
