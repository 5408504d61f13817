/* Buffers: memory that a device can use, whatever its origin. cupola/host.h makes the kinds that
 * the host can use too.
 *
 * The library follows which streams use a buffer, so one may be released while work on it is still
 * queued. It can do so only while it knows of every use: pass a cupola_pointer, and take the raw
 * address only for other code. */
#ifndef CUPOLA_BUFFER_H
#define CUPOLA_BUFFER_H

#include <cupola/status.h>

/* A place in device memory. With a NULL `buffer`, `offset` is a raw address. */
typedef struct cupola_pointer {
    cupola_buffer *buffer;
    uint64_t offset;
} cupola_pointer;

/* Called once, under no lock of the library, on the thread that lets the memory go. */
typedef void (*cupola_deleter)(void *owner);

/* From `pool` or, if that is NULL, from the current context's default pool. Device memory is
 * aligned to at least 256 bytes, and not cleared. */
CUPOLA_API cupola_status cupola_buffer_allocate(cupola_pool *pool, uint64_t bytes,
                                                cupola_buffer **buffer);
/* Straight from the driver, to which it also returns. */
CUPOLA_API cupola_status cupola_buffer_allocate_direct(uint64_t bytes, cupola_buffer **buffer);
/* Rows of `pitch` bytes, suited to accesses of 4, 8 or 16 `access_bytes`. From the driver. */
CUPOLA_API cupola_status cupola_buffer_allocate_pitched(uint64_t row_bytes, uint64_t rows,
                                                        unsigned access_bytes, uint64_t *pitch,
                                                        cupola_buffer **buffer);

enum {
    /* Takes the address and the size on trust. */
    CUPOLA_WRAP_UNCHECKED = 1,
    /* Calls the deleter without waiting for work that the library has queued on the memory. */
    CUPOLA_WRAP_NO_WAIT = 2,
};

/* Memory that other code allocated. It is CUPOLA_ERROR_VALUE if the driver does not know the
 * address, or the allocation ends early. `deleter` may be NULL, and is not called on failure. */
CUPOLA_API cupola_status cupola_buffer_wrap(uint64_t address, uint64_t bytes, unsigned flags,
                                            cupola_deleter deleter, void *owner,
                                            cupola_buffer **buffer);

CUPOLA_API cupola_buffer *cupola_buffer_retain(cupola_buffer *buffer);
CUPOLA_API void cupola_buffer_release(cupola_buffer *buffer);
/* Gives the memory up now, to the driver or to the pool that the caller named; host pointers into
 * it end too. Any later use is CUPOLA_ERROR_STATE. The handle must still be released. Memory that a
 * graph uses goes only when the graph does. */
CUPOLA_API cupola_status cupola_buffer_free(cupola_buffer *buffer);

CUPOLA_API uint64_t cupola_buffer_size(const cupola_buffer *buffer);
CUPOLA_API cupola_context *cupola_buffer_context(const cupola_buffer *buffer);
CUPOLA_API bool cupola_buffer_is_freed(const cupola_buffer *buffer);

/* The raw device address. From now on operations on the buffer are queued at once, not fused with
 * later ones, and its memory is reused only after the whole context has been idle. */
CUPOLA_API cupola_status cupola_buffer_address(cupola_buffer *buffer, uint64_t *address);
/* Makes later work on `stream` wait for what the library has queued on the buffer. */
CUPOLA_API cupola_status cupola_buffer_hand_over(cupola_buffer *buffer, cupola_stream *stream);

typedef enum cupola_memory_kind {
    CUPOLA_MEMORY_UNKNOWN, /* ordinary host memory, or no memory at all */
    CUPOLA_MEMORY_DEVICE,
    CUPOLA_MEMORY_PINNED,
    CUPOLA_MEMORY_MANAGED,
} cupola_memory_kind;

CUPOLA_API cupola_memory_kind cupola_buffer_kind(const cupola_buffer *buffer);

typedef struct cupola_address_info {
    size_t size; /* set by the caller */
    cupola_memory_kind kind;
    int device;
    /* The driver's allocation around the address, which may hold several pooled buffers. */
    uint64_t base, bytes;
    /* The address as a kernel and as the host see it; zero where they cannot. */
    uint64_t device_address;
    void *host;
} cupola_address_info;

/* What the driver knows of any address. */
CUPOLA_API cupola_status cupola_address_describe(uint64_t address, cupola_address_info *info);

#endif
