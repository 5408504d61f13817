/* The iterative solvers. solver.c decides when to look, to confirm and to stop, solver_checks.c
 * vets the problem, and each method queues its iterations with the help of solver_steps.c. */
#ifndef CPL_ALGO_SPARSE_SOLVER_H
#define CPL_ALGO_SPARSE_SOLVER_H

#include "algo/sparse/matrix.h"

#include <cupola/graph.h>
#include <cupola/solver.h>

/* These three are as in kernels/algo/sparse/solver_state.cuh. */
enum {
    CPL_SOLVER_RUNNING,
    CPL_SOLVER_REACHED,
    CPL_SOLVER_CYCLE_ENDED,
    CPL_SOLVER_BREAKDOWN,
    /* From here on, no further run follows. */
    CPL_SOLVER_NOT_FINITE,
    CPL_SOLVER_BAD_CURVATURE,
    CPL_SOLVER_BAD_WEIGHT,
};

typedef struct cpl_course {
    int64_t outcome, iteration, any_sign, best_is_saved;
    double threshold, least_squares, weight, step;
} cpl_course;

enum { CPL_SOLVER_HISTORY = 256 };

/* On the device, the meeting place of the blocks follows. */
typedef struct cpl_solver_state {
    double projection[2], partner_squares, image_squares, overlap[2];
    double squares, weight, magnitude, unknowns, curvature;
    cpl_course course, relay;
    double history[CPL_SOLVER_HISTORY];
} cpl_solver_state;

/* As Vectors in kernels/algo/sparse/solver_vectors.cuh. */
typedef struct cpl_solver_vectors {
    uint64_t state, x, r, p, best, b, q, z, scales;
    int64_t count;
} cpl_solver_vectors;

/* An operator, with what it keeps from one use to the next. */
typedef struct cpl_map {
    cupola_operator given;
    const char *name;
    const cupola_array *image, *workspace;
} cpl_map;

typedef struct cpl_solver cpl_solver;

/* Its functions are steps, and those that it has no use for are NULL. */
typedef struct cpl_method {
    const char *name;
    bool needs_definite;
    /* Its kernels, the elements that each of their threads loads at once, and any further setting.
     */
    const char *file;
    int items;
    cpl_setting setting;
    /* Fills in the workspace, once b has been measured. */
    void (*allocate)(cpl_solver *solver, int64_t max_iterations);
    /* Starts a run from the r that was just measured. The last run's course is still in `seen`. */
    void (*begin)(cpl_solver *solver, cpl_course course);
    /* The same launches each time, which change nothing once the run has ended. */
    void (*queue_iteration)(cpl_solver *solver);
    /* For a method whose iterations do not update x. The run can go on afterwards. */
    void (*form_iterate)(cpl_solver *solver);
} cpl_method;

struct cpl_solver {
    cpl_pipeline *pipeline;
    const cpl_method *method;
    void *workspace; /* the method's own */
    cupola_solver_options options;
    cupola_dtype dtype;
    int64_t length; /* of this process's vectors */
    /* A diagonal preconditioner becomes `scales`, which the vector updates apply as they go. */
    cpl_map a, preconditioner;
    const cupola_array *b, *scales;
    cupola_array *x, *r, *p, *best, *state;
    cupola_graph *graph;
    int64_t cycle_length;      /* the most iterations of a run, or 0 */
    int64_t run_start, formed; /* the iterations at which the run began, and x was last formed */
    cpl_solver_state seen;     /* the state when the host last looked */
};

struct cupola_solution {
    cupola_array *x, *last;
    double residual;
    int64_t iterations, confirmations;
    double *history;
    size_t history_capacity;
};

/* What the public functions do. */
cupola_status cpl_solve(const cpl_method *method, void *workspace, const cupola_operator *a,
                        const cupola_array *b, double relative_tolerance,
                        const cupola_solver_options *options, cupola_solution **solution);

/* Everything that can be told before the first iteration. It chooses the dtype too. */
cupola_status cpl_solver_check(cpl_solver *solver, double relative_tolerance);
/* Fails unless the solver's dtype can hold numbers of that kind. */
cupola_status cpl_solver_check_kind(const cpl_solver *solver, cupola_dtype dtype, const char *name);
/* Fails if the matrix is known not to be Hermitian and positive definite. */
cupola_status cpl_sparse_check_definite(const cupola_sparse *matrix);

/* The steps of a solve. */
bool cpl_solver_allocate(cpl_solver *solver);
/* Sets r to b - A x, or to b if `x` is NULL, and waits for its sums. */
bool cpl_solver_measure(cpl_solver *solver, const cupola_array *x);
bool cpl_solver_begin(cpl_solver *solver, cpl_course course);
/* Queues at most CPL_SOLVER_HISTORY iterations, and waits for them. */
bool cpl_solver_iterate(cpl_solver *solver, int64_t count);
/* Brings x up to date. */
bool cpl_solver_form_iterate(cpl_solver *solver);

/* The steps of a method. */
cupola_array *cpl_solver_new_vector(const cpl_solver *solver);
cpl_solver_vectors cpl_solver_vectors_of(const cpl_solver *solver, const cupola_array *q,
                                         const cupola_array *z);
cupola_kernel *cpl_solver_kernel(const cpl_solver *solver, const char *name);
/* With as many blocks as a loop over a vector needs. */
bool cpl_solver_launch(const cpl_solver *solver, const char *name, const void *parameters,
                       size_t bytes);

typedef struct cpl_application {
    /* Done only if cpl_solver_takes_duties. */
    cpl_product_duty duty;
    const cupola_array *partner;
    /* Where the image goes. If NULL, it lasts until the map's next one. */
    cupola_array *into;
} cpl_application;

const cupola_array *cpl_solver_apply(const cpl_solver *solver, cpl_map *map, const cupola_array *x,
                                     cpl_application how);

/* Sums the float64 `words` from `first` up to `end` over the processes, if there are several. */
void cpl_solver_all_reduce(const cpl_solver *solver, const cupola_array *words, int64_t first,
                           int64_t end);

#define CPL_SOLVER_WORD(member) ((int64_t)(offsetof(cpl_solver_state, member) / sizeof(double)))
/* The same for the state's members from `first` to `last`. */
#define CPL_SOLVER_ALL_REDUCE(solver, first, last)                         \
    cpl_solver_all_reduce(solver, (solver)->state, CPL_SOLVER_WORD(first), \
                          CPL_SOLVER_WORD(last) + 1)

static inline bool cpl_solver_takes_duties(const cpl_solver *solver) {
    const cupola_sparse *matrix = solver->a.given.matrix;
    return matrix && matrix->layout->takes_duties && solver->length > 0;
}

/* Whether there is a preconditioner other than `scales`. */
static inline bool cpl_solver_has_preconditioner(const cpl_solver *solver) {
    return solver->preconditioner.given.matrix || solver->preconditioner.given.apply;
}

/* Whether an iteration runs a function of the caller's. */
static inline bool cpl_solver_calls_out(const cpl_solver *solver) {
    return solver->a.given.apply || solver->preconditioner.given.apply ||
           solver->options.all_reduce;
}

#endif
