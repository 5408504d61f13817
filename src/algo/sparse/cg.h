/* Conjugate gradients: cg_checks.c vets the problem, cg_iteration.c queues the device's work, and
 * cg.c decides when to look, to confirm and to stop. */
#ifndef CPL_ALGO_SPARSE_CG_H
#define CPL_ALGO_SPARSE_CG_H

#include "algo/sparse/matrix.h"

#include <cupola/graph.h>
#include <cupola/solver.h>

/* These three are as in kernels/algo/sparse/cg_state.cuh. */
enum {
    CPL_CG_RUNNING,
    CPL_CG_REACHED,
    CPL_CG_NOT_FINITE,
    CPL_CG_BAD_CURVATURE,
    CPL_CG_BAD_WEIGHT,
};

typedef struct cpl_cg_course {
    int64_t outcome, iteration, any_sign, best_is_saved;
    double threshold, least_squares, weight, step;
} cpl_cg_course;

enum { CPL_CG_HISTORY = 256 };

/* On the device, the meeting place of the blocks follows. */
typedef struct cpl_cg_state {
    double curvature, squares, weight, magnitude, unknowns;
    cpl_cg_course course, relay;
    double history[CPL_CG_HISTORY];
} cpl_cg_state;

/* An operator, with what it keeps from one use to the next. */
typedef struct cpl_cg_map {
    cupola_operator given;
    const char *name;
    const cupola_array *image, *workspace;
} cpl_cg_map;

typedef struct cpl_cg {
    cpl_pipeline *pipeline;
    cupola_cg_options options;
    cupola_dtype dtype;
    /* A diagonal preconditioner becomes `scales`, which the vector updates apply as they go. */
    cpl_cg_map a, preconditioner;
    const cupola_array *b, *scales;
    cupola_array *x, *r, *p, *best, *state;
    cupola_graph *graph;
    cpl_cg_state seen; /* the state when the host last looked */
} cpl_cg;

struct cupola_solution {
    cupola_array *x, *last;
    double residual;
    int64_t iterations, confirmations;
    double *history;
    size_t history_capacity;
};

static inline bool cpl_operator_is_set(const cupola_operator *map) {
    return map->matrix || map->diagonal || map->apply;
}

/* Everything that can be told before the first iteration. It chooses the dtype too. */
cupola_status cpl_cg_check(cpl_cg *cg, double relative_tolerance);
/* Fails if the matrix is known not to be symmetric and positive definite. */
cupola_status cpl_cg_check_definite(const cupola_sparse *matrix);

/* These are steps. */
bool cpl_cg_allocate(cpl_cg *cg);
/* Sets r to b - A x, or to b if `x` is NULL, and waits for its sums. */
bool cpl_cg_measure(cpl_cg *cg, const cupola_array *x);
/* Starts a run of iterations from the r that was just measured. */
bool cpl_cg_begin(cpl_cg *cg, cpl_cg_course course);
/* Queues at most CPL_CG_HISTORY iterations, and waits for them. */
bool cpl_cg_iterate(cpl_cg *cg, int64_t count);

/* Whether an iteration runs a function of the caller's. */
static inline bool cpl_cg_calls_out(const cpl_cg *cg) {
    return cg->a.given.apply || cg->preconditioner.given.apply || cg->options.all_reduce;
}

#endif
