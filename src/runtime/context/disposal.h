/* Handing objects back to the driver from any thread, in any state of their context. */
#ifndef CPL_RUNTIME_CONTEXT_DISPOSAL_H
#define CPL_RUNTIME_CONTEXT_DISPOSAL_H

#include "runtime/context/context.h"

typedef enum cpl_disposal_kind {
    CPL_DISPOSE_MEMORY,
    CPL_DISPOSE_PINNED,
    CPL_DISPOSE_IPC,
    CPL_DISPOSE_ARRAY,
    CPL_DISPOSE_TEXTURE,
    CPL_DISPOSE_SURFACE,
    CPL_DISPOSE_MODULE,
    CPL_DISPOSE_STREAM,
    CPL_DISPOSE_EVENT,
    CPL_DISPOSE_GRAPH,
} cpl_disposal_kind;

typedef struct cpl_disposal {
    cpl_disposal_kind kind;
    union {
        uint64_t number; /* memory, IPC memory, textures and surfaces */
        void *handle;
    };
} cpl_disposal;

/* Destroys the object once no queued work needs it, ignoring failures and a zero handle. That is
 * put off during a capture, which a wait for the context would spoil. */
void cpl_dispose(cupola_context *context, cpl_disposal disposal);
/* The same under any lock, and with no wait of its own: the object goes with a later batch. */
void cpl_dispose_later(cupola_context *context, cpl_disposal disposal);
/* Destroys what was put off. The context must be current. */
void cpl_disposals_flush(cupola_context *context);
/* The same, unless a graph is being captured in it. */
void cpl_disposals_try_flush(cupola_context *context);

#endif
