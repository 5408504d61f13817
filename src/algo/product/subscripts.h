/* The subscripts of an einsum, checked against its operands.
 *
 * A label is a letter, or one axis of the ellipsis. Labels are numbered so that the result's axis d
 * has label d, and the summed ones follow. For "ij,jk->ki", k is 0, i is 1 and j is 2. */
#ifndef CPL_ALGO_PRODUCT_SUBSCRIPTS_H
#define CPL_ALGO_PRODUCT_SUBSCRIPTS_H

#include "array/array.h"

#include <cupola/einsum.h>

enum { CPL_MAX_LABELS = 64 };

/* A bit for each label. */
typedef uint64_t cpl_label_set;

/* An operand, or the product of several. */
typedef struct cpl_factor {
    const cupola_array *array;
    cpl_label_set labels;          /* along which it varies: an axis of length 1 broadcasts */
    uint8_t axes[CUPOLA_MAX_DIMS]; /* the label of each; a diagonal repeats one */
} cpl_factor;

typedef struct cpl_einsum {
    int ndim, label_count, factor_count;
    int64_t lengths[CPL_MAX_LABELS]; /* so they start with the result's shape */
    cpl_factor factors[CUPOLA_EINSUM_MAX_OPERANDS];
} cpl_einsum;

cupola_status cpl_einsum_parse(const char *subscripts, int count,
                               const cupola_array *const *operands, cpl_einsum *einsum);

static inline cpl_label_set cpl_label_bit(int label) {
    return (cpl_label_set)1 << label;
}

/* The product of their lengths, which may be beyond any integer. */
static inline double cpl_labels_volume(const cpl_einsum *einsum, cpl_label_set labels) {
    double volume = 1;
    for (; labels; labels &= labels - 1)
        volume *= (double)einsum->lengths[__builtin_ctzll(labels)];
    return volume;
}

/* In bytes, and 0 where the factor is broadcast. */
static inline int64_t cpl_factor_stride(const cpl_factor *factor, int label) {
    int64_t stride = 0;
    for (int d = 0; d < factor->array->ndim; d++)
        if (factor->axes[d] == label && factor->array->shape[d] > 1)
            stride += factor->array->strides[d];
    return stride;
}

#endif
