/* N-dimensional arrays in device memory: making them and asking about them.
 *
 * An array is an unchanging description (buffer, byte offset, shape, signed byte strides, dtype)
 * of elements that can change. Operations follow NumPy 2, run in the context of their operands,
 * and do not wait for the device. Elementwise work may be deferred: see fusion.h. */
#ifndef CUPOLA_ARRAY_H
#define CUPOLA_ARRAY_H

#include <cupola/dtype.h>

#define CUPOLA_MAX_DIMS 32

typedef enum cupola_order {
    CUPOLA_ORDER_KEEP, /* as the operands lie in memory; C where there are none */
    CUPOLA_ORDER_C,
    CUPOLA_ORDER_F,
} cupola_order;

/* Gives `bytes` bytes at `*offset` of `*buffer`, a reference that the caller then owns. It is
 * called on the calling thread and under no lock, and not for empty results. */
typedef cupola_status cupola_allocate(void *state, uint64_t bytes, cupola_buffer **buffer,
                                      int64_t *offset);

/* What every array operation accepts. */
typedef struct cupola_array_options {
    size_t size;
    cupola_stream *stream;     /* NULL: the thread's current stream */
    cupola_array *out;         /* takes the result, and is returned with a new reference */
    cupola_pool *pool;         /* the source of a new result's memory; NULL: the context's own */
    cupola_allocate *allocate; /* in place of a pool; the result is then computed at once */
    void *allocate_state;
    cupola_dtype dtype; /* of a new result; CUPOLA_NO_DTYPE: NumPy's choice */
    cupola_order order; /* of a new result */
    bool any_cast;      /* let `out` be of a lower kind than the result, such as int for float */
} cupola_array_options;

/* These three take their dtype as an argument, and use the options' stream, allocator and order. */
CUPOLA_API cupola_status cupola_array_empty(cupola_dtype dtype, int ndim, const int64_t *shape,
                                            const cupola_array_options *options,
                                            cupola_array **result);
CUPOLA_API cupola_status cupola_array_zeros(cupola_dtype dtype, int ndim, const int64_t *shape,
                                            const cupola_array_options *options,
                                            cupola_array **result);
/* The `count` values start, start + step, ... */
CUPOLA_API cupola_status cupola_array_sequence(cupola_dtype dtype, cupola_scalar start,
                                               cupola_scalar step, int64_t count,
                                               const cupola_array_options *options,
                                               cupola_array **result);

/* Uninitialised, with the shape of `model`, and its dtype and order unless the options differ. */
CUPOLA_API cupola_status cupola_array_empty_like(const cupola_array *model,
                                                 const cupola_array_options *options,
                                                 cupola_array **result);

/* Describes memory of `buffer`, which is retained. NULL `strides` mean C order. Every element must
 * lie within the buffer, which may be NULL if there are no elements. */
CUPOLA_API cupola_status cupola_array_from_buffer(cupola_buffer *buffer, int64_t offset,
                                                  cupola_dtype dtype, int ndim,
                                                  const int64_t *shape, const int64_t *strides,
                                                  cupola_array **result);

CUPOLA_API cupola_array *cupola_array_retain(cupola_array *array);
CUPOLA_API void cupola_array_release(cupola_array *array);

CUPOLA_API cupola_dtype cupola_array_dtype(const cupola_array *array);
CUPOLA_API int cupola_array_ndim(const cupola_array *array);
CUPOLA_API const int64_t *cupola_array_shape(const cupola_array *array);
CUPOLA_API const int64_t *cupola_array_strides(const cupola_array *array);
/* The number of elements. */
CUPOLA_API int64_t cupola_array_size(const cupola_array *array);
/* NULL for an array that was made with no elements. Asking runs no deferred work. */
CUPOLA_API cupola_buffer *cupola_array_buffer(const cupola_array *array);
/* Bytes from the start of the buffer to the element whose indices are all 0. */
CUPOLA_API int64_t cupola_array_offset(const cupola_array *array);
/* As NumPy's flags; CUPOLA_ORDER_KEEP asks for either order. */
CUPOLA_API bool cupola_array_is_contiguous(const cupola_array *array, cupola_order order);
/* False only if the two certainly have no byte in common. */
CUPOLA_API bool cupola_array_may_overlap(const cupola_array *a, const cupola_array *b);

#endif
