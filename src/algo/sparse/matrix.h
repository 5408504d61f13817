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

/* The row is -1 where there is no such entry. `mirror` is the value across the diagonal. */
typedef struct cpl_sparse_entry {
    int64_t row, column;
    double value, mirror;
} cpl_sparse_entry;

typedef struct cpl_survey {
    int64_t longest_row;
    int64_t slice_steps; /* the sum of the longest rows of each 32 */
    int64_t reach;       /* the greatest distance of an entry from the diagonal */
    /* The first of each kind. A weak diagonal entry is zero or negative. */
    cpl_sparse_entry not_finite, asymmetric, weak_diagonal;
} cpl_survey;

/* As Diagonals in kernels/algo/sparse/diagonals.cuh. */
typedef struct cpl_diagonals {
    int64_t count;
    int32_t offsets[CPL_MAX_DIAGONALS];
    double samples[CPL_MAX_DIAGONALS];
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

/* y = matrix x, for contiguous vectors of one dtype that are not empty and do not overlap. */
typedef struct cpl_product {
    const cupola_sparse *matrix;
    const cupola_array *x, *y;
    /* NULL, or the state of a solver, which takes x . y if the layout `adds_curvature`. */
    const cupola_array *solver;
    /* NULL at first. A layout keeps its workspace here, for the next product of the same steps. */
    const cupola_array **workspace;
} cpl_product;

struct cpl_sparse_layout {
    const char *name;
    bool adds_curvature;
    /* Fills the columns and values of a matrix that has entries. */
    void (*unpack)(cpl_pipeline *pipeline, const cupola_sparse *matrix, const cpl_entries *entries);
    void (*multiply)(cpl_pipeline *pipeline, const cpl_product *product);
};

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
/* Sets the survey and the diagonal. */
bool cpl_pipeline_survey(cpl_pipeline *pipeline, cupola_sparse *matrix, const cpl_entries *entries);

/* A zeroed int64 vector, for kernels to note their findings in. */
const cupola_array *cpl_pipeline_findings(cpl_pipeline *pipeline, int64_t count);
/* Launches a thread for each of `count` items, if there are any. */
bool cpl_pipeline_launch_each(cpl_pipeline *pipeline, const cpl_variant *variant, const char *name,
                              int64_t count, const void *parameters, size_t bytes);
/* For kernels that loop: the same, but at least one block and no more than run at once. */
bool cpl_pipeline_launch_resident(cpl_pipeline *pipeline, const cpl_variant *variant,
                                  const char *name, int64_t count, const void *parameters,
                                  size_t bytes);

/* As Operands in kernels/algo/sparse/rows.cuh. */
typedef struct cpl_row_operands {
    uint64_t x, y, solver;
    int32_t rows, columns;
} cpl_row_operands;

/* Launches a kernel that is built on that file. It adds the file's settings to `variant`, and fills
 * in `parameters`, which begin with a cpl_row_operands. */
void cpl_pipeline_multiply_rows(cpl_pipeline *pipeline, const cpl_product *product,
                                cpl_variant variant, const char *name, int64_t thread_rows,
                                void *parameters, size_t bytes);

#endif
