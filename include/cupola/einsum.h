/* Sums of products in Einstein's notation. */
#ifndef CUPOLA_EINSUM_H
#define CUPOLA_EINSUM_H

#include <cupola/array.h>

#define CUPOLA_EINSUM_MAX_OPERANDS 64

/* NumPy's einsum, for subscripts such as "...ij,...j->...i". The operands are multiplied in pairs.
 * A pair that is bound by arithmetic is a cupola_array_matmul, and the rest is fused: see fusion.h.
 *
 * `path` holds two positions for each of the first `pair_count` pairs, and may be NULL if that is
 * 0. The two leave the list of operands, and their product joins it at the end. Where the path
 * stops, the pair with the fewest multiplications comes next; three operands get the best order.
 *
 * It computes in the options' dtype, or else in the common one of the operands and `out`. Sums of
 * float16 run in float32. With CUPOLA_ORDER_KEEP, the result has no gaps, and its axes lie in
 * memory in whichever order saves a copy.
 *
 * One operand with nothing summed and no `out` gives a view of it, whatever the other options. */
CUPOLA_API cupola_status cupola_array_einsum(const char *subscripts, int count,
                                             const cupola_array *const *operands, int pair_count,
                                             const int *path, const cupola_array_options *options,
                                             cupola_array **result);

#endif
