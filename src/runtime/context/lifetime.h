/* The registry of contexts, and the steps of their lifetimes. See runtime/context/context.h. */
#ifndef CPL_RUNTIME_CONTEXT_LIFETIME_H
#define CPL_RUNTIME_CONTEXT_LIFETIME_H

#include "runtime/context/context.h"

/* Makes the context stay until it dies of another cause than its references. */
void cpl_context_make_permanent(cupola_context *context);
/* Whether other code has destroyed or reset the context; the handle may even name a new one. */
bool cpl_context_is_stale(const cupola_context *context);
/* Ends a context's life, whatever refers to it. Call it under no lock. */
void cpl_context_kill(cupola_context *context);
/* Says that the context is dead. */
cupola_status cpl_context_fail_dead(void);

/* These keep the driver's context. The caller keeps the struct. */
void cpl_context_retain_driver(cupola_context *context);
void cpl_context_release_driver(cupola_context *context);

/* Calls `visit` with each live context current. */
void cpl_contexts_visit(void (*visit)(cupola_context *context));
/* Waits for every context that the library has given work, ignoring failures. */
void cpl_contexts_synchronize(void);

#endif
