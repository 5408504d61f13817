/* Moving array elements between the host and a device, or between devices, in any layout.
 *
 * Host elements have the array's dtype and shape. `host` addresses the one whose indices are all 0,
 * and `strides` are in bytes; NULL means C order. Only the elements are touched, never the gaps. */
#ifndef CUPOLA_TRANSFER_H
#define CUPOLA_TRANSFER_H

#include <cupola/array.h>

/* A new array that holds the host's elements, in their order unless the options name one. */
CUPOLA_API cupola_status cupola_array_from_host(cupola_dtype dtype, int ndim, const int64_t *shape,
                                                const void *host, const int64_t *strides,
                                                const cupola_array_options *options,
                                                cupola_array **result);

/* When these return, the host memory is the caller's again. */
CUPOLA_API cupola_status cupola_array_upload(cupola_array *array, const void *host,
                                             const int64_t *strides, cupola_stream *stream);
CUPOLA_API cupola_status cupola_array_download(const cupola_array *array, void *host,
                                               const int64_t *strides, cupola_stream *stream);

/* These return at once if the host memory is pinned and has no gaps. It is then in use until the
 * stream has passed the copy. */
CUPOLA_API cupola_status cupola_array_upload_async(cupola_array *array, const void *host,
                                                   const int64_t *strides, cupola_stream *stream);
CUPOLA_API cupola_status cupola_array_download_async(const cupola_array *array, void *host,
                                                     const int64_t *strides, cupola_stream *stream);

/* A new array in `context`, or in the thread's if that is NULL, with the elements of `array` from
 * any device. The options may give a dtype, an order, a pool or allocator of that context, and the
 * stream of either side; a side without one uses its current stream.
 *
 * The copy follows all queued work on the array, and later work on the two streams follows the
 * copy. The host does not wait for it, and the array may be released at once. Peer access is not
 * needed. A copy between two contexts cannot be captured. */
CUPOLA_API cupola_status cupola_array_copy_to_context(const cupola_array *array,
                                                      cupola_context *context,
                                                      const cupola_array_options *options,
                                                      cupola_array **result);

/* The only element of a numeric array of size 1. */
CUPOLA_API cupola_status cupola_array_item(const cupola_array *array, cupola_scalar *item);
/* The same value, for loops that read their indices from an array. While that array is not written,
 * most of these calls neither wait nor start pending work. */
CUPOLA_API cupola_status cupola_array_peek(const cupola_array *array, cupola_scalar *item);

#endif
