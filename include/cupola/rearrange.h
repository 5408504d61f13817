/* Joining, repeating and rearranging arrays of any dtype, as NumPy's functions of these names do.
 * Negative axes count from the end. */
#ifndef CUPOLA_REARRANGE_H
#define CUPOLA_REARRANGE_H

#include <cupola/array.h>

/* These four give views. NULL `axes` flip every axis, or squeeze every axis of length 1. */
CUPOLA_API cupola_status cupola_array_flip(const cupola_array *array, int count, const int *axes,
                                           cupola_array **result);
CUPOLA_API cupola_status cupola_array_squeeze(const cupola_array *array, int count, const int *axes,
                                              cupola_array **result);
/* `axes` are positions in the result. */
CUPOLA_API cupola_status cupola_array_expand_dims(const cupola_array *array, int count,
                                                  const int *axes, cupola_array **result);
CUPOLA_API cupola_status cupola_array_moveaxis(const cupola_array *array, int count,
                                               const int *sources, const int *destinations,
                                               cupola_array **result);

/* Joins along an axis that the arrays have, in their common dtype. */
CUPOLA_API cupola_status cupola_array_concat(int count, const cupola_array *const *arrays, int axis,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* Joins arrays of one shape along a new axis. */
CUPOLA_API cupola_status cupola_array_stack(int count, const cupola_array *const *arrays, int axis,
                                            const cupola_array_options *options,
                                            cupola_array **result);

/* Rotates axis `axes[i]` by `shifts[i]`. NULL `axes` rotate all elements, in C order. */
CUPOLA_API cupola_status cupola_array_roll(const cupola_array *array, int count,
                                           const int64_t *shifts, const int *axes,
                                           const cupola_array_options *options,
                                           cupola_array **result);

/* Repeats every position along `axis` so many times. */
CUPOLA_API cupola_status cupola_array_repeat(const cupola_array *array, int64_t times, int axis,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* `times` holds an integer for each position, or one for all. It waits, to learn their sum. */
CUPOLA_API cupola_status cupola_array_repeat_each(const cupola_array *array,
                                                  const cupola_array *times, int axis,
                                                  const cupola_array_options *options,
                                                  cupola_array **result);
/* Repeats the whole array; the last of the `count` numbers belongs to the last axis. */
CUPOLA_API cupola_status cupola_array_tile(const cupola_array *array, int count,
                                           const int64_t *times,
                                           const cupola_array_options *options,
                                           cupola_array **result);

#endif
