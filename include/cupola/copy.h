/* Copying and filling raw memory. A range that runs past its buffer is CUPOLA_ERROR_VALUE.
 *
 * Every call takes its turn on `stream`. After a plain transfer the host memory is free for other
 * use, and any stream sees the bytes; large ones from ordinary memory pass through pinned stages on
 * several threads. The `_async` ones return at once if the host memory is pinned, and the caller
 * must keep it alive and unchanged until the stream gets there. Copies within the device and fills
 * never wait. */
#ifndef CUPOLA_COPY_H
#define CUPOLA_COPY_H

#include <cupola/buffer.h>
#include <cupola/cuda_array.h>

CUPOLA_API cupola_status cupola_copy_to_device(cupola_pointer to, const void *from, uint64_t bytes,
                                               cupola_stream *stream);
CUPOLA_API cupola_status cupola_copy_to_host(void *to, cupola_pointer from, uint64_t bytes,
                                             cupola_stream *stream);
CUPOLA_API cupola_status cupola_copy_to_device_async(cupola_pointer to, const void *from,
                                                     uint64_t bytes, cupola_stream *stream);
CUPOLA_API cupola_status cupola_copy_to_host_async(void *to, cupola_pointer from, uint64_t bytes,
                                                   cupola_stream *stream);
/* The two may lie in different contexts, and must not overlap. */
CUPOLA_API cupola_status cupola_copy_on_device(cupola_pointer to, cupola_pointer from,
                                               uint64_t bytes, cupola_stream *stream);
/* The same, naming the contexts of raw addresses. NULL is the buffer's, or the current one. */
CUPOLA_API cupola_status cupola_copy_peer(cupola_pointer to, cupola_context *to_context,
                                          cupola_pointer from, cupola_context *from_context,
                                          uint64_t bytes, cupola_stream *stream);

/* Writes `count` elements of 1, 2 or 4 `element_bytes`. */
CUPOLA_API cupola_status cupola_memset(cupola_pointer to, uint32_t value, unsigned element_bytes,
                                       uint64_t count, cupola_stream *stream);
/* The same for `rows` rows that start `pitch` bytes apart. */
CUPOLA_API cupola_status cupola_memset_rows(cupola_pointer to, uint64_t pitch, uint32_t value,
                                            unsigned element_bytes, uint64_t count, uint64_t rows,
                                            cupola_stream *stream);

/* One side of a box copy: the `array` if there is one, else `host` if that is set, else `device`.
 */
typedef struct cupola_box_side {
    cupola_cuda_array *array;
    void *host;
    uint64_t host_bytes; /* its size, to check the box against; zero if unknown */
    cupola_pointer device;
    bool unified;            /* `device` is a raw address of any kind, for the driver to place */
    cupola_context *context; /* for a copy between peers */
    uint64_t x_bytes, y, z;  /* where the box starts */
    /* Of linear memory: the bytes from row to row, and the rows from plane to plane. Zero is as
     * tight as the box allows. */
    uint64_t pitch, height;
} cupola_box_side;

typedef struct cupola_box {
    size_t size;
    cupola_box_side to, from;
    uint64_t width_bytes, height, depth; /* a height or depth of zero is one */
    bool async;                          /* do not wait for the end of the copy */
} cupola_box;

/* Copies a box of one, two or three dimensions between any two kinds of memory. */
CUPOLA_API cupola_status cupola_copy_box(const cupola_box *box, cupola_stream *stream);

#endif
