/* What can be wrong with a problem before the first iteration. */
#include "algo/sparse/solver.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define PLACE "row %" PRId64 ", column %" PRId64
#define FROM_ZERO " (counting from 0)"

static cupola_status check_vector(const cupola_array *vector, const char *name) {
    if (!cpl_dtype_is_numeric(vector->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "the %s must hold numbers, not structs", name);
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

static cupola_status check_map(const cpl_map *map, int64_t unknowns) {
    const cupola_operator *given = &map->given;
    if (!!given->matrix + !!given->diagonal + !!given->apply != 1)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the %s must have exactly one of matrix, diagonal and apply", map->name);
    if (given->diagonal) {
        CPL_TRY(check_vector(given->diagonal, map->name));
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
                        isnan(entry->value[0]) || isnan(entry->value[1]) ? "a NaN" : "an infinity",
                        entry->row, entry->column);
    return check_length(map->name, matrix->shape[0], unknowns);
}

typedef struct number_text {
    char text[64];
} number_text;

static number_text format_number(const double *parts, int digits) {
    number_text number;
    if (parts[1] == 0)
        snprintf(number.text, sizeof number.text, "%.*g", digits, parts[0]);
    else
        snprintf(number.text, sizeof number.text, "%.*g%+.*gj", digits, parts[0], digits, parts[1]);
    return number;
}

static bool is_zero(const double *parts) {
    return parts[0] == 0 && parts[1] == 0;
}

static cupola_status check_diagonal(const cupola_sparse *matrix) {
    const cpl_sparse_entry *entry = &matrix->survey.weak_diagonal;
    if (entry->row < 0)
        return CUPOLA_OK;
    if (is_zero(entry->value))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the matrix has a zero on its diagonal in row %" PRId64 FROM_ZERO
                        ", so it is not positive definite; use gmres",
                        entry->row);
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the matrix is not positive definite: its diagonal has %s in row "
                    "%" PRId64 FROM_ZERO
                    "; if it is negative definite, negate both sides, and otherwise use gmres",
                    format_number(entry->value, 6).text, entry->row);
}

cupola_status cpl_sparse_check_definite(const cupola_sparse *matrix) {
    const cpl_sparse_entry *entry = &matrix->survey.not_hermitian;
    if (entry->row < 0)
        return check_diagonal(matrix);
    if (entry->row == entry->column)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the matrix is not Hermitian: its diagonal has %s in row %" PRId64 FROM_ZERO
                        "; use gmres or bicgstab",
                        format_number(entry->value, 12).text, entry->row);
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the matrix is not %s: it has %s at " PLACE FROM_ZERO " but %s at " PLACE
                    "; %suse gmres or bicgstab",
                    cpl_is_complex(matrix->dtype) ? "Hermitian" : "symmetric",
                    format_number(entry->value, 12).text, entry->row, entry->column,
                    format_number(entry->mirror, 12).text, entry->column, entry->row,
                    is_zero(entry->mirror)
                        ? "if only one triangle is stored, add the other, and otherwise "
                        : "");
}

static cupola_status check_jacobi(const cupola_sparse *matrix) {
    int64_t row = matrix->survey.zero_diagonal.row;
    if (row < 0)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the matrix has a zero on its diagonal in row %" PRId64 FROM_ZERO
                    ", which Jacobi's preconditioner would divide by; use another or none, or turn "
                    "the checks off to divide by 1 there",
                    row);
}

static cupola_status check_options(const cpl_solver *solver, double relative_tolerance) {
    const cupola_solver_options *options = &solver->options;
    if (!(relative_tolerance >= 0 && options->absolute_tolerance >= 0))
        return cpl_fail(CUPOLA_ERROR_VALUE, "tolerances must be zero or more, not %g and %g",
                        relative_tolerance, options->absolute_tolerance);
    if (options->max_iterations < 0 || options->callback_interval < 0 || options->restart < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a number of iterations cannot be negative");
    if (options->jacobi && options->preconditioner)
        return cpl_fail(CUPOLA_ERROR_VALUE, "give a preconditioner or ask for Jacobi's, not both");
    if (options->jacobi && !solver->a.given.matrix)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "Jacobi's preconditioner needs a sparse matrix; with another operator, "
                        "give the reciprocals of its diagonal as the preconditioner");
    return CUPOLA_OK;
}

cupola_status cpl_solver_check_kind(const cpl_solver *solver, cupola_dtype dtype,
                                    const char *name) {
    if (!cpl_dtype_is_numeric(dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "the %s must have numbers, not structs", name);
    if (!cpl_is_complex(dtype) || cpl_is_complex(solver->dtype))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "the %s must have real numbers, as the right-hand side does, not %s; for a "
                    "complex solution, make the right-hand side complex",
                    name, cupola_dtype_name(dtype));
}

static cupola_dtype dtype_of(const cupola_operator *map, cupola_dtype of_function) {
    return map->matrix ? map->matrix->dtype : map->diagonal ? map->diagonal->dtype : of_function;
}

cupola_status cpl_solver_check(cpl_solver *solver, double relative_tolerance) {
    const cupola_solver_options *options = &solver->options;
    const cupola_array *b = solver->b;
    CPL_TRY(check_options(solver, relative_tolerance));
    CPL_TRY(check_vector(b, "right-hand side"));
    CPL_TRY(check_map(&solver->a, b->size));
    solver->dtype =
        cpl_sparse_dtype_for(cupola_dtype_promote(dtype_of(&solver->a.given, b->dtype), b->dtype));
    if (options->preconditioner) {
        CPL_TRY(check_map(&solver->preconditioner, b->size));
        CPL_TRY(cpl_solver_check_kind(solver, dtype_of(options->preconditioner, b->dtype),
                                      "preconditioner"));
    }
    if (options->guess) {
        CPL_TRY(check_vector(options->guess, "initial guess"));
        CPL_TRY(cpl_solver_check_kind(solver, options->guess->dtype, "initial guess"));
        CPL_TRY(check_length("initial guess", options->guess->size, b->size));
    }
    const cupola_sparse *matrix = solver->a.given.matrix;
    if (!matrix || options->skip_checks)
        return CUPOLA_OK;
    if (solver->method->needs_definite)
        return cpl_sparse_check_definite(matrix);
    return options->jacobi ? check_jacobi(matrix) : CUPOLA_OK;
}
