/* What can be wrong with a problem before the first iteration. */
#include "algo/sparse/cg.h"

#include <inttypes.h>

#define PLACE "row %" PRId64 ", column %" PRId64
#define FROM_ZERO " (counting from 0)"

static cupola_status check_real(const cupola_array *vector, const char *name) {
    if (cpl_kind(vector->dtype) > CUPOLA_KIND_FLOAT)
        return cpl_fail(CUPOLA_ERROR_TYPE, "the %s must hold real numbers, not %s", name,
                        cupola_dtype_name(vector->dtype));
    if (vector->ndim != 1)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the %s must be a vector, but has the shape %s", name,
                        cpl_shape_format(vector->ndim, vector->shape).text);
    return CUPOLA_OK;
}

static cupola_status check_length(const char *name, int64_t length, int64_t unknowns) {
    if (length == unknowns)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the %s has %" PRId64 " rows, but the right-hand side has %" PRId64, name,
                    length, unknowns);
}

static cupola_status check_map(const cpl_cg_map *map, int64_t unknowns) {
    const cupola_operator *given = &map->given;
    if (!!given->matrix + !!given->diagonal + !!given->apply != 1)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the %s must have exactly one of matrix, diagonal and apply", map->name);
    if (given->diagonal) {
        CPL_TRY(check_real(given->diagonal, map->name));
        return check_length(map->name, given->diagonal->size, unknowns);
    }
    const cupola_sparse *matrix = given->matrix;
    if (!matrix)
        return CUPOLA_OK;
    if (matrix->shape[0] != matrix->shape[1])
        return cpl_fail(CUPOLA_ERROR_VALUE, "the %s is not square: its shape is %s", map->name,
                        cpl_shape_format(2, matrix->shape).text);
    const cpl_sparse_entry *entry = &matrix->survey.not_finite;
    if (entry->row >= 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the %s has %s at " PLACE FROM_ZERO, map->name,
                        entry->value != entry->value ? "a NaN" : "an infinity", entry->row,
                        entry->column);
    return check_length(map->name, matrix->shape[0], unknowns);
}

static cupola_status check_diagonal(const cupola_sparse *matrix) {
    const cpl_sparse_entry *entry = &matrix->survey.weak_diagonal;
    if (entry->row < 0)
        return CUPOLA_OK;
    if (entry->value == 0)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the matrix has a zero on its diagonal in row %" PRId64 FROM_ZERO
                        ", so it is not positive definite",
                        entry->row);
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the matrix is not positive definite: its diagonal has %g in row "
                    "%" PRId64 FROM_ZERO "; if it is negative definite, negate both sides",
                    entry->value, entry->row);
}

cupola_status cpl_cg_check_definite(const cupola_sparse *matrix) {
    const cpl_sparse_entry *entry = &matrix->survey.asymmetric;
    if (entry->row < 0)
        return check_diagonal(matrix);
    return cpl_fail(
        CUPOLA_ERROR_VALUE,
        "the matrix is not symmetric: it has %.12g at " PLACE FROM_ZERO " but %.12g at " PLACE "%s",
        entry->value, entry->row, entry->column, entry->mirror, entry->column, entry->row,
        entry->mirror == 0 ? "; if only one triangle is stored, add the other" : "");
}

static cupola_status check_options(const cpl_cg *cg, double relative_tolerance) {
    const cupola_cg_options *options = &cg->options;
    if (!(relative_tolerance >= 0 && options->absolute_tolerance >= 0))
        return cpl_fail(CUPOLA_ERROR_VALUE, "tolerances must be zero or more, not %g and %g",
                        relative_tolerance, options->absolute_tolerance);
    if (options->max_iterations < 0 || options->callback_interval < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a number of iterations cannot be negative");
    if (options->jacobi && options->preconditioner)
        return cpl_fail(CUPOLA_ERROR_VALUE, "give a preconditioner or ask for Jacobi's, not both");
    if (options->jacobi && !cg->a.given.matrix)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "Jacobi's preconditioner needs a sparse matrix; with another operator, "
                        "give the reciprocals of its diagonal as the preconditioner");
    return CUPOLA_OK;
}

static cupola_dtype common_dtype(const cupola_operator *a, cupola_dtype of_b) {
    if (a->matrix)
        return cupola_dtype_promote(a->matrix->dtype, of_b);
    cupola_dtype dtype = a->diagonal ? cupola_dtype_promote(a->diagonal->dtype, of_b) : of_b;
    return cpl_dtype_accumulator(dtype) == CUPOLA_FLOAT32 ? CUPOLA_FLOAT32 : CUPOLA_FLOAT64;
}

cupola_status cpl_cg_check(cpl_cg *cg, double relative_tolerance) {
    const cupola_cg_options *options = &cg->options;
    CPL_TRY(check_options(cg, relative_tolerance));
    CPL_TRY(check_real(cg->b, "right-hand side"));
    CPL_TRY(check_map(&cg->a, cg->b->size));
    if (options->preconditioner)
        CPL_TRY(check_map(&cg->preconditioner, cg->b->size));
    if (options->guess) {
        CPL_TRY(check_real(options->guess, "initial guess"));
        CPL_TRY(check_length("initial guess", options->guess->size, cg->b->size));
    }
    cg->dtype = common_dtype(&cg->a.given, cg->b->dtype);
    const cupola_sparse *matrix = cg->a.given.matrix;
    return matrix && !options->skip_checks ? cpl_cg_check_definite(matrix) : CUPOLA_OK;
}
