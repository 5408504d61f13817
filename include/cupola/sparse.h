/* Sparse matrices of float32, float64, complex64 or complex128, and their products with vectors.
 *
 * A matrix never changes, owns a copy of its entries, and may be used from any thread and on any
 * stream of its context. A product gives the same bits on every run. */
#ifndef CUPOLA_SPARSE_H
#define CUPOLA_SPARSE_H

#include <cupola/array.h>

typedef struct cupola_sparse cupola_sparse;

/* These two take vectors, with indices of any integer dtype that count from 0. Entries may come in
 * any order, and those in one place are added. Stored zeros are kept. An index outside the shape is
 * CUPOLA_ERROR_INDEX. They use the options' stream and dtype, and wait. By default floats keep
 * their precision, at least float32, and integers become float64. Complex values need a complex
 * dtype. */

/* Row i has the entries from `row_starts[i]` up to `row_starts[i + 1]`. */
CUPOLA_API cupola_status cupola_sparse_from_csr(
    const int64_t shape[2], const cupola_array *row_starts, const cupola_array *columns,
    const cupola_array *values, const cupola_array_options *options, cupola_sparse **matrix);
CUPOLA_API cupola_status cupola_sparse_from_coo(const int64_t shape[2], const cupola_array *rows,
                                                const cupola_array *columns,
                                                const cupola_array *values,
                                                const cupola_array_options *options,
                                                cupola_sparse **matrix);

CUPOLA_API cupola_sparse *cupola_sparse_retain(cupola_sparse *matrix);
CUPOLA_API void cupola_sparse_release(cupola_sparse *matrix);

/* The numbers of rows and of columns. */
CUPOLA_API const int64_t *cupola_sparse_shape(const cupola_sparse *matrix);
CUPOLA_API cupola_dtype cupola_sparse_dtype(const cupola_sparse *matrix);
/* The number of stored entries. */
CUPOLA_API int64_t cupola_sparse_count(const cupola_sparse *matrix);
/* The device memory that it holds. */
CUPOLA_API int64_t cupola_sparse_bytes(const cupola_sparse *matrix);
/* How it is stored, for people to read: "stencil", "diagonals", "slices" or "tiles". A later
 * release may choose otherwise. */
CUPOLA_API const char *cupola_sparse_layout(const cupola_sparse *matrix);
/* Whether it is square and equals its transpose, up to the rounding of an assembly. */
CUPOLA_API bool cupola_sparse_is_symmetric(const cupola_sparse *matrix);
/* The same for its conjugate transpose. */
CUPOLA_API bool cupola_sparse_is_hermitian(const cupola_sparse *matrix);

/* The main diagonal, as a new vector. */
CUPOLA_API cupola_status cupola_sparse_diagonal(const cupola_sparse *matrix,
                                                const cupola_array_options *options,
                                                cupola_array **result);
/* New vectors with the entries, sorted by row and then column. Uses the options' stream. */
CUPOLA_API cupola_status cupola_sparse_to_csr(const cupola_sparse *matrix,
                                              const cupola_array_options *options,
                                              cupola_array **row_starts, cupola_array **columns,
                                              cupola_array **values);

/* The product with a vector, or with each column of a dense matrix, in the common dtype of the
 * two. It does not wait, and can be captured in a graph. The options' `out` may overlap `x`. */
CUPOLA_API cupola_status cupola_sparse_multiply(const cupola_sparse *matrix, const cupola_array *x,
                                                const cupola_array_options *options,
                                                cupola_array **result);

/* These make a new matrix, which takes the layout that suits it. They use the options' stream, and
 * wait. They compute in the common dtype of their operands, and convert the result to the options'
 * dtype if there is one. */

/* A weak `factor` keeps the matrix's precision. Entries that become zero are kept. */
CUPOLA_API cupola_status cupola_sparse_scale(const cupola_sparse *matrix, cupola_scalar factor,
                                             const cupola_array_options *options,
                                             cupola_sparse **result);
/* The shapes must be equal. The result stores no zeros. */
CUPOLA_API cupola_status cupola_sparse_add(const cupola_sparse *a, const cupola_sparse *b,
                                           const cupola_array_options *options,
                                           cupola_sparse **result);
CUPOLA_API cupola_status cupola_sparse_subtract(const cupola_sparse *a, const cupola_sparse *b,
                                                const cupola_array_options *options,
                                                cupola_sparse **result);
CUPOLA_API cupola_status cupola_sparse_conjugate(const cupola_sparse *matrix,
                                                 const cupola_array_options *options,
                                                 cupola_sparse **result);
CUPOLA_API cupola_status cupola_sparse_transpose(const cupola_sparse *matrix, bool conjugate,
                                                 const cupola_array_options *options,
                                                 cupola_sparse **result);

#endif
