/* Linear systems, factorisations and eigenvalues, as numpy.linalg's. The last two axes of an array
 * are matrices, and any before them a stack of these.
 *
 * Integers and bools are computed as float64, and float16 is refused. Tiny matrices use the
 * library's own kernels. Others go to cuSOLVER or cuBLAS, which are opened on first use; on the CPU
 * device those calls fail with CUPOLA_ERROR_NEEDS_GPU.
 *
 * A matrix that does not suit a call is CUPOLA_ERROR_LINALG, and the message names its place in the
 * stack. To know that, all calls but det, slogdet and qr wait. In a graph they do not, and the
 * error comes at the first wait after a replay. Calls with several results take no `out`, and skip
 * the results whose pointers are NULL. */
#ifndef CUPOLA_LINALG_H
#define CUPOLA_LINALG_H

#include <cupola/array.h>

/* The x with a @ x = b, by elimination with partial pivoting. `b` is one vector, or matrices whose
 * stack broadcasts with that of `a`. */
CUPOLA_API cupola_status cupola_array_solve(const cupola_array *a, const cupola_array *b,
                                            const cupola_array_options *options,
                                            cupola_array **result);
CUPOLA_API cupola_status cupola_array_inv(const cupola_array *a,
                                          const cupola_array_options *options,
                                          cupola_array **result);
CUPOLA_API cupola_status cupola_array_det(const cupola_array *a,
                                          const cupola_array_options *options,
                                          cupola_array **result);
/* The determinant as sign * exp(logarithm). That of a singular matrix is 0 * exp(-infinity). */
CUPOLA_API cupola_status cupola_array_slogdet(const cupola_array *a,
                                              const cupola_array_options *options,
                                              cupola_array **sign, cupola_array **logarithm);

/* The lower triangle L with L L* = a, or with `upper` its adjoint. Only that triangle is read. */
CUPOLA_API cupola_status cupola_array_cholesky(const cupola_array *a, bool upper,
                                               const cupola_array_options *options,
                                               cupola_array **result);

/* a = q r. With `complete`, q is square, and otherwise it has no more columns than `a`. */
CUPOLA_API cupola_status cupola_array_qr(const cupola_array *a, bool complete,
                                         const cupola_array_options *options, cupola_array **q,
                                         cupola_array **r);
/* The same as LAPACK leaves it: the transposes of r with Householder's reflectors below, and their
 * factors. */
CUPOLA_API cupola_status cupola_array_qr_raw(const cupola_array *a,
                                             const cupola_array_options *options,
                                             cupola_array **reflectors, cupola_array **factors);

/* The next three refuse NaNs and infinities. A vector may differ from NumPy's by a factor of
 * magnitude 1. cuSOLVER's routines for them work with the host, so a graph can capture only calls
 * on tiny matrices. */

/* The ascending eigenvalues of Hermitian matrices, and their vectors as columns. Only the lower
 * triangle is read, or the upper. */
CUPOLA_API cupola_status cupola_array_eigh(const cupola_array *a, bool upper,
                                           const cupola_array_options *options,
                                           cupola_array **values, cupola_array **vectors);
/* The same for any square matrices, in no order, and always complex. It needs CUDA 12.6.2. */
CUPOLA_API cupola_status cupola_array_eig(const cupola_array *a,
                                          const cupola_array_options *options,
                                          cupola_array **values, cupola_array **vectors);
/* a = u diag(s) vh, with s descending. With `complete`, u and vh are square. */
CUPOLA_API cupola_status cupola_array_svd(const cupola_array *a, bool complete,
                                          const cupola_array_options *options, cupola_array **u,
                                          cupola_array **s, cupola_array **vh);

#endif
