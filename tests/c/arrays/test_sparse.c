/* Sparse matrices and the solver through the C API, also while each host allocation fails. */
#include "check.h"

#include "base/error.h"

#include <cupola/cupola.h>

#include <math.h>

enum { SIZE = 70, ENTRIES = 4 * SIZE - 2 };

static long countdown;

static void *reallocate(void *memory, size_t bytes) {
    bool fails = countdown == 1;
    countdown -= countdown > 0;
    return fails ? NULL : realloc(memory, bytes);
}

static cupola_array *upload(cupola_dtype dtype, const void *values, int64_t count) {
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(dtype, 1, &count, values, NULL, NULL, &array));
    return array;
}

typedef struct problem {
    cupola_array *rows, *columns, *values, *b;
} problem;

/* Second differences, out of order and with the diagonal in two parts. The solution is all ones. */
static problem make_problem(void) {
    int32_t rows[ENTRIES], columns[ENTRIES], count = 0;
    double values[ENTRIES], b[SIZE] = {[0] = 1, [SIZE - 1] = 1};
    for (int32_t row = SIZE - 1; row >= 0; row--) {
        const int32_t places[] = {row, row + 1, row - 1, row};
        for (size_t k = 0; k < CPL_COUNT(places); k++) {
            if (places[k] < 0 || places[k] == SIZE)
                continue;
            rows[count] = row;
            columns[count] = places[k];
            values[count++] = places[k] == row ? 1 : -1;
        }
    }
    return (problem){upload(CUPOLA_INT32, rows, count), upload(CUPOLA_INT32, columns, count),
                     upload(CUPOLA_FLOAT64, values, count), upload(CUPOLA_FLOAT64, b, SIZE)};
}

static cupola_status make_matrix(const problem *given, cupola_sparse **matrix) {
    return cupola_sparse_from_coo((int64_t[]){SIZE, SIZE}, given->rows, given->columns,
                                  given->values, NULL, matrix);
}

static cupola_status multiply(void *matrix, const cupola_array *x, cupola_stream *stream,
                              cupola_array **y) {
    const cupola_array_options options = {sizeof options, stream};
    return cupola_sparse_multiply(matrix, x, &options, y);
}

static void check_ones(cupola_solution *solution) {
    double x[SIZE];
    CHECK_OK(cupola_array_download(cupola_solution_x(solution), x, NULL, NULL));
    for (int i = 0; i < SIZE; i++)
        CHECK(fabs(x[i] - 1) < 1e-9);
    CHECK(cupola_solution_iterations(solution) == SIZE / 2);
    CHECK(cupola_solution_history(solution)[SIZE / 2] == cupola_solution_residual(solution));
    cupola_solution_release(solution);
}

static void test_solving(const problem *given) {
    cupola_sparse *matrix;
    cupola_solution *solution;
    cupola_cg_options options = {sizeof options, .capture = true};
    CHECK_OK(make_matrix(given, &matrix));
    CHECK(cupola_sparse_count(matrix) == 3 * SIZE - 2 && cupola_sparse_is_symmetric(matrix));
    CHECK_OK(cupola_stream_create(NULL, &options.stream));
    const cupola_operator stored = {matrix}, called = {.apply = multiply, .state = matrix};
    CHECK_OK(cupola_solve_cg(&stored, given->b, 1e-12, NULL, &solution));
    check_ones(solution);
    CHECK_OK(cupola_solve_cg(&called, given->b, 1e-12, &options, &solution));
    check_ones(solution);

    options.max_iterations = 3;
    CHECK_FAILS(cupola_solve_cg(&stored, given->b, 1e-12, &options, &solution),
                CUPOLA_ERROR_NOT_CONVERGED, "3 iterations");
    CHECK(cupola_solution_residual(solution) < cupola_solution_history(solution)[0]);
    cupola_solution_release(solution);
    CHECK_FAILS(cupola_solve_cg(&(cupola_operator){0}, given->b, 0, NULL, &solution),
                CUPOLA_ERROR_VALUE, "exactly one");
    CHECK_FAILS(cupola_solve_cg(&stored, NULL, 0, NULL, &solution), CUPOLA_ERROR_VALUE, "NULL");
    CHECK(!solution);
    cupola_stream_release(options.stream);
    cupola_sparse_release(matrix);
}

static void test_failing_allocations(const problem *given) {
    const cupola_cg_options options = {sizeof options, .jacobi = true};
    long nth = 0;
    /* The first run fails nothing, and compiles the kernels. */
    for (bool injected = true; injected; nth++) {
        cupola_sparse *matrix = NULL;
        cupola_solution *solution = NULL;
        countdown = nth;
        cupola_status status = make_matrix(given, &matrix);
        if (status == CUPOLA_OK)
            status =
                cupola_solve_cg(&(cupola_operator){matrix}, given->b, 1e-12, &options, &solution);
        injected = countdown == 0;
        countdown = 0;
        CHECK(status == CUPOLA_OK || (injected && !solution && !cupola_graph_is_capturing()));
        if (solution)
            check_ones(solution);
        cupola_sparse_release(matrix);
    }
    CHECK(nth > 50);
}

int main(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .reallocate = reallocate}));
    problem given = make_problem();
    test_solving(&given);
    test_failing_allocations(&given);
    cupola_array *arrays[] = {given.rows, given.columns, given.values, given.b};
    for (size_t i = 0; i < CPL_COUNT(arrays); i++)
        cupola_array_release(arrays[i]);
    return 0;
}
