/* Complex sparse matrices made from others, and each solver on them, through the C API; also while
 * each host allocation fails. */
#include "check.h"

#include <cupola/cupola.h>

#include <complex.h>

enum { SIZE = 6 };

/* Not on the compiler's threads, whose allocations come at any time. */
static _Thread_local long countdown;

static void *reallocate(void *memory, size_t bytes) {
    if (countdown == 0)
        return realloc(memory, bytes);
    return --countdown == 0 ? NULL : realloc(memory, bytes);
}

static cupola_array *vector(cupola_dtype dtype, const void *values) {
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(dtype, 1, &(int64_t){SIZE}, values, NULL, NULL, &array));
    return array;
}

/* Ones, `shift` places to the right of the diagonal and around the edge. */
static cupola_sparse *make_rotation(int shift) {
    int32_t rows[SIZE], columns[SIZE];
    double ones[SIZE];
    for (int i = 0; i < SIZE; i++) {
        rows[i] = i;
        columns[i] = (i + shift) % SIZE;
        ones[i] = 1;
    }
    cupola_array *arrays[] = {vector(CUPOLA_INT32, rows), vector(CUPOLA_INT32, columns),
                              vector(CUPOLA_FLOAT64, ones)};
    cupola_sparse *matrix;
    CHECK_OK(cupola_sparse_from_coo((int64_t[]){SIZE, SIZE}, arrays[0], arrays[1], arrays[2], NULL,
                                    &matrix));
    for (int i = 0; i < 3; i++)
        cupola_array_release(arrays[i]);
    return matrix;
}

typedef cupola_status (*solver)(const cupola_operator *, const cupola_array *, double,
                                const cupola_solver_options *, cupola_solution **);

/* Solves with a matrix whose row i gives `left` x[i - 1] + x[i] + `right` x[i + 1]. */
static cupola_status solve(solver method, const cupola_sparse *matrix, double complex left,
                           double complex right, cupola_stream *stream) {
    double complex b[SIZE], x[SIZE];
    for (int i = 0; i < SIZE; i++)
        b[i] = left * ((i + SIZE - 1) % SIZE) + i + right * ((i + 1) % SIZE);
    cupola_array *on_device = NULL;
    cupola_solution *solution = NULL;
    const cupola_solver_options options = {sizeof options, stream, .jacobi = true, .restart = 5};
    cupola_status status = cupola_array_from_host(
        CUPOLA_COMPLEX128, 1, &(int64_t){SIZE}, b, NULL,
        &(cupola_array_options){sizeof(cupola_array_options), stream}, &on_device);
    if (status == CUPOLA_OK)
        status = method(&(cupola_operator){matrix}, on_device, 1e-10, &options, &solution);
    if (status == CUPOLA_OK)
        status = cupola_array_download(cupola_solution_x(solution), x, NULL, stream);
    for (int i = 0; i < SIZE && status == CUPOLA_OK; i++)
        CHECK(cabs(x[i] - i) < 1e-8);
    cupola_solution_release(solution);
    cupola_array_release(on_device);
    return status;
}

#define STEP(call) (status = status == CUPOLA_OK ? (call) : status)

static cupola_status combine_and_solve(const cupola_sparse *identity, const cupola_sparse *rotation,
                                       cupola_stream *stream) {
    enum { UPPER, LOWER, GENERAL, HERMITIAN, CONJUGATE, COUNT };
    cupola_sparse *made[COUNT] = {0};
    const cupola_array_options options = {sizeof options, stream};
    cupola_status status = CUPOLA_OK;
    STEP(cupola_sparse_scale(rotation, cupola_scalar_complex(0, 0.25), &options, &made[UPPER]));
    STEP(cupola_sparse_transpose(made[UPPER], true, &options, &made[LOWER]));
    STEP(cupola_sparse_subtract(identity, made[UPPER], &options, &made[GENERAL]));
    STEP(cupola_sparse_conjugate(made[GENERAL], &options, &made[CONJUGATE]));
    STEP(cupola_sparse_add(made[CONJUGATE], made[LOWER], &options, &made[HERMITIAN]));
    STEP(solve(cupola_solve_gmres, made[GENERAL], 0, -0.25 * I, stream));
    STEP(solve(cupola_solve_bicgstab, made[CONJUGATE], 0, 0.25 * I, stream));
    STEP(solve(cupola_solve_cg, made[HERMITIAN], -0.25 * I, 0.25 * I, stream));
    if (status == CUPOLA_OK)
        CHECK(cupola_sparse_is_hermitian(made[HERMITIAN]) &&
              !cupola_sparse_is_symmetric(made[HERMITIAN]));
    for (int i = 0; i < COUNT; i++)
        cupola_sparse_release(made[i]);
    return status;
}

int main(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .reallocate = reallocate}));
    cupola_sparse *identity = make_rotation(0), *rotation = make_rotation(1), *none = NULL;
    cupola_stream *stream;
    CHECK_OK(cupola_stream_create(NULL, &stream));
    CHECK_OK(combine_and_solve(identity, rotation, stream));
    CHECK_FAILS(cupola_sparse_add(identity, NULL, NULL, &none), CUPOLA_ERROR_VALUE, "NULL");
    CHECK_FAILS(solve(cupola_solve_cg, rotation, 0, 0, NULL), CUPOLA_ERROR_VALUE, "use gmres");

    long nth = 1;
    for (bool injected = true; injected; nth++) {
        countdown = nth;
        cupola_status status = combine_and_solve(identity, rotation, NULL);
        injected = countdown == 0;
        countdown = 0;
        CHECK(status == CUPOLA_OK || (injected && !cupola_graph_is_capturing()));
    }
    CHECK(nth > 50);
    cupola_stream_release(stream);
    cupola_sparse_release(identity);
    cupola_sparse_release(rotation);
    return 0;
}
