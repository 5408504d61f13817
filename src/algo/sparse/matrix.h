/* The sparse matrix, and the steps by which it is made: entries, a survey of them, a layout. */
#ifndef CPL_ALGO_SPARSE_MATRIX_H
#define CPL_ALGO_SPARSE_MATRIX_H

#include "algo/variant.h"

#include <cupola/sparse.h>

enum { CPL_SPARSE_THREADS = 256, CPL_SPARSE_MAX_BLOCKS = 2048, CPL_MAX_DIAGONALS = 32 };

/* Contiguous vectors, sorted by row and column, with no place twice. `starts` is int64, and the
 * indices have the matrix's index dtype. */
typedef struct cpl_entries {
    const cupola_array *starts, *rows, *columns, *values;
} cpl_entries;

/* As Entries in kernels/algo/sparse/sorted_entries.cuh. */
typedef struct cpl_entry_addresses {
    uint64_t starts, rows, columns, values;
    int64_t count, row_count, column_count;
} cpl_entry_addresses;

/* The row is -1 where there is no such entry. `mirror` is the value across the diagonal. */
typedef struct cpl_sparse_entry {
    int64_t row, column;
    double value[2], mirror[2];
} cpl_sparse_entry;

typedef struct cpl_survey {
    int64_t longest_row;
    int64_t slice_steps; /* the sum of the longest rows of each 32 */
    int64_t reach;       /* the greatest distance of an entry from the diagonal */
    /* The first of each kind. A weak diagonal entry has a real part that is zero or negative. */
    cpl_sparse_entry not_finite, asymmetric, not_hermitian, weak_diagonal, zero_diagonal;
} cpl_survey;

/* As Diagonals in kernels/algo/sparse/diagonals.cuh. */
typedef struct cpl_diagonals {
    int64_t count;
    int32_t offsets[CPL_MAX_DIAGONALS];
    double samples[2 * CPL_MAX_DIAGONALS];
} cpl_diagonals;

typedef struct cpl_sparse_layout cpl_sparse_layout;

struct cupola_sparse {
    cpl_refcount references;
    int64_t shape[2], count;
    cupola_dtype dtype, index_dtype;
    cpl_survey survey;
    cupola_array *starts, *diagonal;
    const cpl_sparse_layout *layout;
    /* The layout gives these their meaning. Any array may be NULL. */
    cupola_array *guide, *indices, *values;
    cpl_diagonals diagonals;
};

/* What a product does for a solver. With any duty, it is skipped once the solver's run has ended.
 */
typedef enum cpl_product_duty {
    CPL_NO_DUTY,
    CPL_FOLLOWS_COURSE,
    CPL_ADDS_CURVATURE,  /* x . y */
    CPL_ADDS_PROJECTION, /* partner . y, and the squares of both */
} cpl_product_duty;

/* y = matrix x, for contiguous vectors that are not empty and do not overlap. They have one dtype,
 * which is complex if the matrix is. */
typedef struct cpl_product {
    const cupola_sparse *matrix;
    const cupola_array *x, *y;
    /* NULL at first. A layout keeps its workspace here, for the next product of the same steps. */
    const cupola_array **workspace;
    /* Only a layout that `takes_duties` looks at these. */
    cpl_product_duty duty;
    const cupola_array *state, *partner;
} cpl_product;

struct cpl_sparse_layout {
    const char *name;
    bool takes_duties;
    /* Fills the columns and values of a matrix that has entries. */
    void (*unpack)(cpl_pipeline *pipeline, const cupola_sparse *matrix, const cpl_entries *entries);
    void (*multiply)(cpl_pipeline *pipeline, const cpl_product *product);
};

static inline bool cpl_is_complex(cupola_dtype dtype) {
    return cpl_kind(dtype) == CUPOLA_KIND_COMPLEX;
}

/* The same kind of number in double precision. */
static inline cupola_dtype cpl_wide_dtype(cupola_dtype dtype) {
    return cpl_is_complex(dtype) ? CUPOLA_COMPLEX128 : CUPOLA_FLOAT64;
}

/* What a matrix or a solver holds numbers of `dtype` as. */
static inline cupola_dtype cpl_sparse_dtype_for(cupola_dtype dtype) {
    dtype = cpl_dtype_accumulator(dtype);
    return cpl_dtype_is_float(dtype) || cpl_is_complex(dtype) ? dtype : CUPOLA_FLOAT64;
}

static inline cupola_status cpl_sparse_check_not_null(const cupola_sparse *matrix) {
    return matrix ? CUPOLA_OK : cpl_fail(CUPOLA_ERROR_VALUE, "the sparse matrix is NULL");
}

/* Each of these sets the matrix's layout if that suits the entries. Tiles suit all. */
void cpl_pipeline_pack_diagonals(cpl_pipeline *pipeline, cupola_sparse *matrix,
                                 const cpl_entries *entries);
void cpl_pipeline_pack_slices(cpl_pipeline *pipeline, cupola_sparse *matrix,
                              const cpl_entries *entries);
void cpl_pipeline_pack_tiles(cpl_pipeline *pipeline, cupola_sparse *matrix,
                             const cpl_entries *entries);

/* Checks what the user gave, which has `starts` or `rows`, and makes it what cpl_entries says. The
 * matrix has its shape and dtypes. */
bool cpl_pipeline_order_entries(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                cpl_entries *entries);
/* Sorts them by `key`, which is one of their vectors. Equal keys keep their order. */
void cpl_pipeline_sort_entries(cpl_pipeline *pipeline, cpl_entries *entries,
                               const cupola_array *key);
/* Keeps those at `places`, and lets the former vectors go. The starts are left alone. */
void cpl_pipeline_pick_entries(cpl_pipeline *pipeline, cpl_entries *entries,
                               const cupola_array *places);
/* The row of each entry, from their starts. */
const cupola_array *cpl_pipeline_expand_rows(cpl_pipeline *pipeline, const cupola_sparse *matrix,
                                             const cpl_entries *entries);
/* The matrix's own starts, with new vectors of its columns and values, and no rows. */
cpl_entries cpl_pipeline_unpack(cpl_pipeline *pipeline, const cupola_sparse *matrix);
cpl_entry_addresses cpl_pipeline_entry_addresses(cpl_pipeline *pipeline,
                                                 const cupola_sparse *matrix,
                                                 const cpl_entries *entries);
/* Makes a matrix, in the options' dtype if they have one, from vectors of fitting lengths. It
 * waits. */
void cpl_pipeline_make_sparse(cpl_pipeline *pipeline, const int64_t *shape, cpl_entries entries,
                              cupola_sparse **result);
/* Sets the survey and the diagonal. */
bool cpl_pipeline_survey(cpl_pipeline *pipeline, cupola_sparse *matrix, const cpl_entries *entries);

/* A zeroed int64 vector, for kernels to note their findings in. */
const cupola_array *cpl_pipeline_findings(cpl_pipeline *pipeline, int64_t count);
/* Launches a thread for each of `count` items, if there are any. */
bool cpl_pipeline_launch_each(cpl_pipeline *pipeline, const cpl_variant *variant, const char *name,
                              int64_t count, const void *parameters, size_t bytes);
/* For kernels that loop: enough blocks for that, but at least one and no more than run at once. */
int64_t cpl_pipeline_resident_blocks(cpl_pipeline *pipeline, cupola_kernel *kernel, int64_t count);
bool cpl_pipeline_launch_resident(cpl_pipeline *pipeline, const cpl_variant *variant,
                                  const char *name, int64_t count, const void *parameters,
                                  size_t bytes);

/* As Operands in kernels/algo/sparse/rows.cuh. */
typedef struct cpl_row_operands {
    uint64_t x, y, state, partner;
    int32_t rows, columns;
} cpl_row_operands;

/* Launches a kernel that is built on that file. It adds the file's settings to `variant`, and fills
 * in `parameters`, which begin with a cpl_row_operands. */
void cpl_pipeline_multiply_rows(cpl_pipeline *pipeline, const cpl_product *product,
                                cpl_variant variant, const char *name, int64_t thread_rows,
                                void *parameters, size_t bytes);

#endif
