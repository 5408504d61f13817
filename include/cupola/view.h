/* Arrays that share the memory of another. Negative axes count from the end. */
#ifndef CUPOLA_VIEW_H
#define CUPOLA_VIEW_H

#include <cupola/array.h>

typedef enum cupola_index_kind {
    CUPOLA_INDEX_SLICE,
    CUPOLA_INDEX_AT, /* the position `start`; drops the axis */
    CUPOLA_INDEX_NEW_AXIS,
    CUPOLA_INDEX_ELLIPSIS,
} cupola_index_kind;

/* As in Python, negative positions count from the end and a slice's are clamped, so INT64_MAX and
 * INT64_MIN stand for an open end. */
typedef struct cupola_index {
    cupola_index_kind kind;
    int64_t start, stop, step;
} cupola_index;

/* NumPy's basic indexing. */
CUPOLA_API cupola_status cupola_array_index(const cupola_array *array, int count,
                                            const cupola_index *indices, cupola_array **result);

/* Axis i of the result is axis `axes[i]`. NULL `axes` reverse them. */
CUPOLA_API cupola_status cupola_array_transpose(const cupola_array *array, int count,
                                                const int *axes, cupola_array **result);

typedef enum cupola_copying {
    CUPOLA_COPY_IF_NEEDED,
    CUPOLA_COPY_NEVER,
    CUPOLA_COPY_ALWAYS,
} cupola_copying;

/* One extent may be -1. Elements are read in the options' order, C unless it says F. A copy uses
 * the options' stream and allocator. */
CUPOLA_API cupola_status cupola_array_reshape(const cupola_array *array, int ndim,
                                              const int64_t *shape, cupola_copying copying,
                                              const cupola_array_options *options,
                                              cupola_array **result);

CUPOLA_API cupola_status cupola_array_broadcast(const cupola_array *array, int ndim,
                                                const int64_t *shape, cupola_array **result);

/* The same bytes as another dtype. If the sizes differ the last axis must be contiguous, or the
 * array Fortran-contiguous, and that fastest axis changes its length. */
CUPOLA_API cupola_status cupola_array_reinterpret(const cupola_array *array, cupola_dtype dtype,
                                                  cupola_array **result);

/* The `dtype` that lies `offset` bytes into each element: a struct member, or an imaginary part. */
CUPOLA_API cupola_status cupola_array_field(const cupola_array *array, cupola_dtype dtype,
                                            int64_t offset, cupola_array **result);

#endif
