/* Matrix products, and matrices of a special form. The last two axes of an array are the matrices.
 *
 * On a GPU, products of floats and complex numbers go to cuBLAS, which is opened on first use. All
 * others, and all where cuBLAS is missing or CUPOLA_CUBLAS=0, use the library's own kernel. */
#ifndef CUPOLA_MATRIX_H
#define CUPOLA_MATRIX_H

#include <cupola/array.h>

/* NumPy's `a @ b`: leading axes broadcast, and a vector is a row on the left and a column on the
 * right. Products are computed in the operands' common dtype, or in the options'. */
CUPOLA_API cupola_status cupola_array_matmul(const cupola_array *a, const cupola_array *b,
                                             const cupola_array_options *options,
                                             cupola_array **result);
/* Sums products over `count` pairs of axes. If both lists are NULL, these are the last axes of `a`
 * and the first of `b`. */
CUPOLA_API cupola_status cupola_array_tensordot(const cupola_array *a, const cupola_array *b,
                                                int count, const int *axes_a, const int *axes_b,
                                                const cupola_array_options *options,
                                                cupola_array **result);
/* The sum of conj(a) * b along each operand's `axis`. The other axes broadcast. */
CUPOLA_API cupola_status cupola_array_vecdot(const cupola_array *a, const cupola_array *b, int axis,
                                             const cupola_array_options *options,
                                             cupola_array **result);

/* Diagonal 0 is the main one, and positive ones lie above it. */
CUPOLA_API cupola_status cupola_array_eye(cupola_dtype dtype, int64_t rows, int64_t columns,
                                          int64_t diagonal, const cupola_array_options *options,
                                          cupola_array **result);
/* Copies with zeros above, or below, the diagonal. */
CUPOLA_API cupola_status cupola_array_tril(const cupola_array *array, int64_t diagonal,
                                           const cupola_array_options *options,
                                           cupola_array **result);
CUPOLA_API cupola_status cupola_array_triu(const cupola_array *array, int64_t diagonal,
                                           const cupola_array_options *options,
                                           cupola_array **result);

#endif
