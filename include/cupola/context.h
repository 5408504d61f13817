/* Contexts, and each thread's stack of them.
 *
 * The driver's current context is used, whoever set it. A thread with none gets the default
 * device's primary context. Calls on a buffer, stream or kernel run in that object's context.
 *
 * A context lives while a handle, a thread's stack or one of its objects refers to it, or until it
 * is detached. After that its objects fail with CUPOLA_ERROR_STATE, and can still be released. */
#ifndef CUPOLA_CONTEXT_H
#define CUPOLA_CONTEXT_H

#include <cupola/status.h>

/* Makes a new context and pushes it. `flags` are CUctx_flags. */
CUPOLA_API cupola_status cupola_context_create(int device, unsigned flags,
                                               cupola_context **context);
/* The context that the CUDA runtime and its libraries use. It is not pushed. */
CUPOLA_API cupola_status cupola_context_primary(int device, cupola_context **context);
/* A CUcontext that other code owns. The same handle gives the same object. */
CUPOLA_API cupola_status cupola_context_wrap(void *handle, cupola_context **context);
/* The thread's context, which becomes the default one if there was none. */
CUPOLA_API cupola_status cupola_context_current(cupola_context **context);
/* The thread's context, or NULL. Creates none. */
CUPOLA_API cupola_status cupola_context_peek(cupola_context **context);

CUPOLA_API cupola_context *cupola_context_retain(cupola_context *context);
CUPOLA_API void cupola_context_release(cupola_context *context);

CUPOLA_API cupola_status cupola_context_push(cupola_context *context);
/* CUPOLA_ERROR_STATE if no context is current. */
CUPOLA_API cupola_status cupola_context_pop(void);

/* Creating, asking for the primary context and attaching each count one user. Detaching counts
 * one less, and at none takes the context off this thread's stack and destroys it with its device
 * memory. A context in use as the default one, or owned by other code, is only taken off the stack.
 * Pinned and managed memory stay valid until they are released. */
CUPOLA_API cupola_status cupola_context_attach(cupola_context *context);
CUPOLA_API cupola_status cupola_context_detach(cupola_context *context);

CUPOLA_API bool cupola_context_is_alive(const cupola_context *context);
CUPOLA_API bool cupola_context_is_cpu(const cupola_context *context);
CUPOLA_API int cupola_context_device(const cupola_context *context);
/* The CUcontext. */
CUPOLA_API void *cupola_context_handle(const cupola_context *context);

/* From here on, a NULL `context` is the thread's. */

/* Waits for all work in the context. */
CUPOLA_API cupola_status cupola_context_synchronize(cupola_context *context);
/* The driver's figures, in bytes. What pools hold counts as used. */
CUPOLA_API cupola_status cupola_context_memory(cupola_context *context, uint64_t *available,
                                               uint64_t *total);
CUPOLA_API cupola_status cupola_context_api_version(cupola_context *context, unsigned *version);

/* `limit` is a CUlimit. */
CUPOLA_API cupola_status cupola_context_limit(cupola_context *context, int limit, uint64_t *value);
CUPOLA_API cupola_status cupola_context_set_limit(cupola_context *context, int limit,
                                                  uint64_t value);
/* `config` is a CUfunc_cache. */
CUPOLA_API cupola_status cupola_context_cache_config(cupola_context *context, int *config);
CUPOLA_API cupola_status cupola_context_set_cache_config(cupola_context *context, int config);
/* `config` is a CUsharedconfig. */
CUPOLA_API cupola_status cupola_context_shared_config(cupola_context *context, int *config);
CUPOLA_API cupola_status cupola_context_set_shared_config(cupola_context *context, int config);

/* Lets kernels of `context` use the memory of `peer`. */
CUPOLA_API cupola_status cupola_context_enable_peer(cupola_context *context, cupola_context *peer);
CUPOLA_API cupola_status cupola_context_disable_peer(cupola_context *context, cupola_context *peer);

#endif
