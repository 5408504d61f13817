/* Iterative solvers of A x = b, real or complex: conjugate gradients, GMRES and BiCGSTAB.
 *
 * Residuals are 2-norms of b - A x. The functions that a caller supplies run on the calling thread
 * and under no lock. They queue their work on the `stream` that they are given, and a failure that
 * they return ends the solve with that status. */
#ifndef CUPOLA_SOLVER_H
#define CUPOLA_SOLVER_H

#include <cupola/sparse.h>

/* A linear map. Set one of `matrix`, `diagonal` and `apply`. */
typedef struct cupola_operator {
    const cupola_sparse *matrix;
    const cupola_array *diagonal; /* multiplies element by element */
    /* Gives the image of `x` in `*y`, a reference that the solver then owns. The solver has done
     * with an operator's image before it asks for its next, so `*y` may be the same array each
     * time. */
    cupola_status (*apply)(void *state, const cupola_array *x, cupola_stream *stream,
                           cupola_array **y);
    void *state;
} cupola_operator;

/* Both names serve every method. */
typedef struct cupola_cg_options cupola_solver_options, cupola_cg_options;
struct cupola_cg_options {
    size_t size;
    cupola_stream *stream;
    const cupola_array *guess; /* NULL: zeros. It is not changed. */
    double absolute_tolerance;
    int64_t max_iterations; /* 0: ten for each unknown */

    /* At most one of these two. A preconditioner stands for the inverse of A, and Jacobi's divides
     * by the diagonal of a matrix. */
    const cupola_operator *preconditioner;
    bool jacobi;

    /* Conjugate gradients go on with a matrix that is not Hermitian or not positive definite, and
     * name that only if the solve fails. The other methods go on with zeros on the diagonal under
     * Jacobi's preconditioner, and divide by 1 there. Success is confirmed all the same. */
    bool skip_checks;
    /* `apply` and `all_reduce` only queue device work, the same each time, so they may be captured
     * in a graph. Otherwise each iteration calls them, and waits. */
    bool capture;

    /* Called after every `callback_interval` iterations (0: 1). `x` changes when it returns. */
    cupola_status (*callback)(void *state, int64_t iteration, double residual,
                              const cupola_array *x);
    void *callback_state;
    int64_t callback_interval;

    /* For vectors that are spread over processes: replaces a few float64 `sums` with their totals
     * over all of them. Every process must get the same bits, and pass the same settings. */
    cupola_status (*all_reduce)(void *state, cupola_array *sums, cupola_stream *stream);
    void *all_reduce_state;

    /* Only for GMRES: the iterations between restarts (0: 20). Each takes a vector of memory. */
    int64_t restart;
};

typedef struct cupola_solution cupola_solution;

/* These iterate until the true residual is at most `relative_tolerance` times the norm of the
 * vector `b`, or at most the absolute tolerance. They compute in the common dtype of `a` and `b`,
 * and wait. A function counts as having the dtype of `b`. If that common dtype is real, so must be
 * the guess, the preconditioner, and what a function gives.
 *
 * A matrix that is not square, a zero on its diagonal under Jacobi's preconditioner, and a NaN
 * or infinity anywhere are CUPOLA_ERROR_VALUE. With CUPOLA_ERROR_NOT_CONVERGED, unlike any other
 * failure, `*solution` is set, and is the caller's to release. */

/* For a positive definite matrix that is symmetric or, if complex, Hermitian. Any other is
 * CUPOLA_ERROR_VALUE. */
CUPOLA_API cupola_status cupola_solve_cg(const cupola_operator *a, const cupola_array *b,
                                         double relative_tolerance,
                                         const cupola_solver_options *options,
                                         cupola_solution **solution);
/* For any matrix. An iteration is one product, and the preconditioner is applied on the right.
 * Restarts that gain nothing end it with CUPOLA_ERROR_NOT_CONVERGED. */
CUPOLA_API cupola_status cupola_solve_gmres(const cupola_operator *a, const cupola_array *b,
                                            double relative_tolerance,
                                            const cupola_solver_options *options,
                                            cupola_solution **solution);
/* For any matrix. An iteration is two products, and the preconditioner is applied on the right.
 * After a breakdown it starts again from its best iterate. Breakdowns that keep coming end it with
 * CUPOLA_ERROR_NOT_CONVERGED. */
CUPOLA_API cupola_status cupola_solve_bicgstab(const cupola_operator *a, const cupola_array *b,
                                               double relative_tolerance,
                                               const cupola_solver_options *options,
                                               cupola_solution **solution);

CUPOLA_API void cupola_solution_release(cupola_solution *solution);

/* The solution or, without convergence, the iterate with the least residual. */
CUPOLA_API cupola_array *cupola_solution_x(const cupola_solution *solution);
/* The true residual of that. */
CUPOLA_API double cupola_solution_residual(const cupola_solution *solution);
/* The last iterate. With conjugate gradients its error is the least in the norm of A, so it is the
 * guess to go on from. */
CUPOLA_API cupola_array *cupola_solution_last(const cupola_solution *solution);
CUPOLA_API int64_t cupola_solution_iterations(const cupola_solution *solution);
/* The residual of the guess and then of each iterate. The first and last are true ones, and most
 * others come from the recurrence. */
CUPOLA_API const double *cupola_solution_history(const cupola_solution *solution);
/* How often the true residual was computed, at one product each. */
CUPOLA_API int64_t cupola_solution_confirmations(const cupola_solution *solution);

#endif
