/* Conjugate gradients: the launches of kernels/algo/sparse/cg.cuh. */
#include "algo/sparse/solver.h"

enum { ITEMS = 4 };

static void update(const cpl_solver *solver, const char *name, const cupola_array *q,
                   const cupola_array *z) {
    const cpl_solver_vectors parameters = cpl_solver_vectors_of(solver, q, z);
    cpl_solver_launch(solver, name, &parameters, sizeof parameters);
}

static void dot(const cpl_solver *solver, const cupola_array *a, const cupola_array *b,
                int64_t word) {
    uint64_t state = cpl_pipeline_address(solver->pipeline, solver->state);
    const uint64_t parameters[] = {
        state, cpl_pipeline_address(solver->pipeline, a), cpl_pipeline_address(solver->pipeline, b),
        (uint64_t)solver->length, state + (uint64_t)word * sizeof(double)};
    cpl_solver_launch(solver, "cupola_cg_dot", parameters, sizeof parameters);
}

/* Gives z. With a preconditioner that the updates do not apply, it also takes the weight. */
static const cupola_array *precondition(cpl_solver *solver) {
    if (!cpl_solver_has_preconditioner(solver))
        return solver->r;
    const cupola_array *z =
        cpl_solver_apply(solver, &solver->preconditioner, solver->r, (cpl_application){0});
    dot(solver, solver->r, z, CPL_SOLVER_WORD(weight));
    return z;
}

static void begin(cpl_solver *solver, cpl_course course) {
    const cupola_array *z = precondition(solver);
    if (cpl_solver_has_preconditioner(solver))
        CPL_SOLVER_ALL_REDUCE(solver, weight, weight);
    const struct {
        cpl_solver_vectors vectors;
        cpl_course course;
    } parameters = {cpl_solver_vectors_of(solver, NULL, z), course};
    cpl_solver_launch(solver, "cupola_cg_begin", &parameters, sizeof parameters);
}

static void queue_iteration(cpl_solver *solver) {
    const cupola_array *q =
        cpl_solver_apply(solver, &solver->a, solver->p, (cpl_application){CPL_ADDS_CURVATURE});
    if (!cpl_solver_takes_duties(solver))
        dot(solver, solver->p, q, CPL_SOLVER_WORD(curvature));
    CPL_SOLVER_ALL_REDUCE(solver, curvature, curvature);
    update(solver, "cupola_cg_update_residual", q, NULL);
    const cupola_array *z = precondition(solver);
    CPL_SOLVER_ALL_REDUCE(solver, squares, weight);
    update(solver, "cupola_cg_update_direction", NULL, z);
}

cupola_status cupola_solve_cg(const cupola_operator *a, const cupola_array *b,
                              double relative_tolerance, const cupola_solver_options *options,
                              cupola_solution **solution) {
    static const cpl_method method = {
        .name = "conjugate gradients",
        .needs_definite = true,
        .file = "sparse/cg.cuh",
        .items = ITEMS,
        .begin = begin,
        .queue_iteration = queue_iteration,
    };
    return cpl_solve(&method, NULL, a, b, relative_tolerance, options, solution);
}
