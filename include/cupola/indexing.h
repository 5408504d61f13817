/* Reading and writing the elements that integer arrays or boolean masks select.
 *
 * These work on every dtype, opaque ones included. Index arrays have any integer dtype. Values that
 * are written broadcast and convert as in cupola_array_assign, and may overlap the destination.
 * Where indices repeat in a write, one of their values is kept, and which one is unspecified. */
#ifndef CUPOLA_INDEXING_H
#define CUPOLA_INDEXING_H

#include <cupola/array.h>

/* What becomes of an index outside its axis. It never touches other memory. */
typedef enum cupola_bounds {
    /* Negative indices count from the end. Beyond that, a read gives zero, a write is skipped, and
     * the context's next call that waits for the work, such as a download or a synchronisation,
     * fails once with CUPOLA_ERROR_INDEX and names the index. The call itself does not wait. */
    CUPOLA_BOUNDS_RAISE_LATER,
    CUPOLA_BOUNDS_RAISE, /* the same, but the call waits, and is the one that fails */
    CUPOLA_BOUNDS_WRAP,  /* the index is taken modulo the length */
    CUPOLA_BOUNDS_CLIP,  /* the nearest end is taken; negative indices mean 0 */
} cupola_bounds;

/* NumPy's `array[:, ..., :, indices[0], ..., indices[count-1]]`, with the first index at `axis`.
 * The indices broadcast together, and their shape replaces those `count` axes. */
CUPOLA_API cupola_status cupola_array_gather(const cupola_array *array, int axis, int count,
                                             const cupola_array *const *indices,
                                             cupola_bounds bounds,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* Assigns to the elements that cupola_array_gather reads. */
CUPOLA_API cupola_status cupola_array_scatter(cupola_array *array, int axis, int count,
                                              const cupola_array *const *indices,
                                              const cupola_array *values, cupola_bounds bounds,
                                              cupola_stream *stream);

/* These two count the elements of `array` in C order, whatever its shape. */
CUPOLA_API cupola_status cupola_array_take(const cupola_array *array, const cupola_array *indices,
                                           cupola_bounds bounds,
                                           const cupola_array_options *options,
                                           cupola_array **result);
CUPOLA_API cupola_status cupola_array_put(cupola_array *array, const cupola_array *indices,
                                          const cupola_array *values, cupola_bounds bounds,
                                          cupola_stream *stream);

/* `indices` has as many axes as `array`, and they broadcast on all but `axis`. */
CUPOLA_API cupola_status cupola_array_take_along_axis(const cupola_array *array,
                                                      const cupola_array *indices, int axis,
                                                      cupola_bounds bounds,
                                                      const cupola_array_options *options,
                                                      cupola_array **result);
CUPOLA_API cupola_status cupola_array_put_along_axis(cupola_array *array,
                                                     const cupola_array *indices,
                                                     const cupola_array *values, int axis,
                                                     cupola_bounds bounds, cupola_stream *stream);

/* NumPy's `array[:, ..., :, mask]`. The boolean `mask` has the shape of the axes from `axis` on
 * that it covers, and one axis replaces them. It waits, to learn the size of the result. */
CUPOLA_API cupola_status cupola_array_select(const cupola_array *array, int axis,
                                             const cupola_array *mask,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* Assigns to the elements that cupola_array_select reads. A single value needs no wait. */
CUPOLA_API cupola_status cupola_array_assign_selected(cupola_array *array, int axis,
                                                      const cupola_array *mask,
                                                      const cupola_array *values,
                                                      cupola_stream *stream);

/* The int64 coordinates of the non-zero elements in C order, with the shape (ndim, count): a row
 * for each axis. `array` has at least one axis. It waits. */
CUPOLA_API cupola_status cupola_array_nonzero(const cupola_array *array,
                                              const cupola_array_options *options,
                                              cupola_array **result);

#endif
