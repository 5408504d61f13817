/* How a program that embeds the library, such as a language binding, takes part in its waits,
 * warnings and host allocations. Set hooks once, before any other call. */
#ifndef CUPOLA_HOOKS_H
#define CUPOLA_HOOKS_H

#include <cupola/status.h>

typedef struct cupola_hooks {
    size_t size;
    /* Called before the library blocks or compiles, to give up an interpreter lock. May run on a
     * thread that does not hold that lock. A result other than NULL is passed to `after_wait`. */
    void *(*before_wait)(void);
    /* Called before the blocking call returns, and never under a lock of the library. */
    void (*after_wait)(void *token);
    /* Polled by long work, between the two calls above and perhaps under a lock of the library.
     * True ends the work with CUPOLA_ERROR_INTERRUPTED. */
    bool (*interrupted)(void);
    /* Takes warnings in place of stderr. Never called under a lock of the library. */
    void (*warn)(const char *message);
    /* Replaces realloc() for the library's host memory; the results are passed to free(). */
    void *(*reallocate)(void *memory, size_t bytes);
    /* Takes, in place of `warn`, a warning about the arguments of a launch that is not yet queued.
     * False makes the launch fail with CUPOLA_ERROR_TYPE. Never called under a lock of the library.
     */
    bool (*confirm)(const char *message);
    /* Called when device memory has run out, to release arrays that only garbage holds. True makes
     * the library try once more. It may call the library, and is never called under a lock of the
     * library, between `before_wait` and `after_wait`, or from within itself. */
    bool (*collect)(void);
} cupola_hooks;

CUPOLA_API cupola_status cupola_hooks_set(const cupola_hooks *hooks);

#endif
