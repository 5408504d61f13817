/* The array struct, and what every operation on arrays starts with. */
#ifndef CPL_ARRAY_ARRAY_H
#define CPL_ARRAY_ARRAY_H

#include "base/refcount.h"
#include "layout/dtype.h"
#include "layout/shape.h"
#include "runtime/context/context.h"

struct cupola_array {
    cpl_refcount references;
    cupola_dtype dtype;
    int ndim;
    atomic_bool was_noted; /* see known_mask.h */
    cupola_buffer *buffer;
    int64_t offset, size;
    int64_t *shape, *strides; /* both point into `numbers` */
    int64_t numbers[];
};

static inline cpl_layout cpl_array_layout(const cupola_array *array) {
    return (cpl_layout){array->ndim, array->shape, array->strides, cpl_itemsize(array->dtype)};
}

/* Describes memory of `buffer`, which is retained, and checks nothing. */
cupola_status cpl_array_describe(cupola_buffer *buffer, int64_t offset, cupola_dtype dtype,
                                 int ndim, const int64_t *shape, const int64_t *strides,
                                 cupola_array **result);

/* An operation's options, and where it runs. */
typedef struct cpl_operation {
    cupola_array_options options;
    cupola_context *context;
    cupola_stream *stream;
    bool is_current; /* known to be, without entering it */
    cpl_scope scope; /* its context is NULL unless one was entered */
} cpl_operation;

/* Reads the options, checks that the `count` arrays (NULLs are skipped) and `out` are usable
 * together, and makes their context current. On success, cpl_operation_end must follow. */
cupola_status cpl_operation_begin(cpl_operation *operation, const cupola_array_options *options,
                                  int count, const cupola_array *const *arrays);
/* The same without making the context current, which is enough for work that is only deferred. */
cupola_status cpl_operation_prepare(cpl_operation *operation, const cupola_array_options *options,
                                    int count, const cupola_array *const *arrays);
/* Restores the thread's context and passes `status` on. */
cupola_status cpl_operation_end(cpl_operation *operation, cupola_status status);

/* A new array from the options' allocator. `strides` have no gaps; NULL means the options' order.
 */
cupola_status cpl_operation_allocate(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                     const int64_t *shape, const int64_t *strides,
                                     cupola_array **result);
/* The same from the options' pool, even if they have an allocator. It gets memory when first
 * written. */
cupola_status cpl_operation_reserve(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                    const int64_t *shape, const int64_t *strides,
                                    cupola_array **result);
/* Checks that the options' `out` can take a result of this dtype and shape. */
cupola_status cpl_operation_check_out(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                      const int64_t *shape);

/* cupola_array_empty, for a result that the library is about to fill. */
cupola_status cpl_array_allocate(cupola_dtype dtype, int ndim, const int64_t *shape,
                                 const cupola_array_options *options, cupola_array **result);

/* Gives `made` to the caller on success, if `result` is not NULL, and otherwise releases it. */
cupola_status cpl_array_hand_out(cupola_status status, cupola_array *made, cupola_array **result);

/* For kernels outside the generator: runs the deferred work before it, stamps the array's buffer
 * with the stream, and gives the address of its first element. Call it just before the launch. */
cupola_status cpl_array_address(const cupola_array *array, cupola_stream *stream,
                                uint64_t *address);
/* `array` itself if it is contiguous in `order`, of `dtype` and aligned, otherwise such a copy. */
cupola_status cpl_array_require(const cupola_array *array, cupola_dtype dtype, cupola_order order,
                                cupola_stream *stream, cupola_array **result);
/* The largest power of two, up to 16, that divides the address of every element. */
int64_t cpl_array_alignment(const cupola_array *array);
/* The same for one address, which lies `shift` bytes after the first element's. */
int64_t cpl_array_alignment_at(const cupola_array *array, int64_t shift);
/* Whether a kernel can load each element as its dtype. */
bool cpl_array_is_aligned(const cupola_array *array);

#endif
