/* BiCGSTAB: the launches of kernels/algo/sparse/bicgstab.cuh, which names the vectors. */
#include "algo/sparse/solver.h"

enum { ITEMS = 2, STEPS_WORDS = 8 };

typedef struct bicgstab_workspace {
    cupola_array *steps, *shadow, *s, *y, *z, *u;
    int64_t breakdowns;
} bicgstab_workspace;

/* As Vectors and Bicgstab. */
typedef struct bicgstab_addresses {
    cpl_solver_vectors vectors;
    uint64_t steps, shadow, s, y, z, u;
} bicgstab_addresses;

static bicgstab_addresses addresses_of(const cpl_solver *solver, const cupola_array *t,
                                       const cupola_array *z) {
    cpl_pipeline *pipeline = solver->pipeline;
    const bicgstab_workspace *own = solver->workspace;
    return (bicgstab_addresses){
        cpl_solver_vectors_of(solver, t, NULL),      cpl_pipeline_address(pipeline, own->steps),
        cpl_pipeline_address(pipeline, own->shadow), cpl_pipeline_address(pipeline, own->s),
        cpl_pipeline_address(pipeline, own->y),      cpl_pipeline_address(pipeline, z),
        cpl_pipeline_address(pipeline, own->u)};
}

static void update(const cpl_solver *solver, const char *name, const cupola_array *t,
                   const cupola_array *z) {
    const bicgstab_addresses parameters = addresses_of(solver, t, z);
    cpl_solver_launch(solver, name, &parameters, sizeof parameters);
}

static void allocate(cpl_solver *solver, int64_t max_iterations) {
    (void)max_iterations;
    bicgstab_workspace *own = solver->workspace;
    own->steps = cpl_pipeline_empty(solver->pipeline, CUPOLA_FLOAT64, 1, &(int64_t){STEPS_WORDS});
    own->shadow = cpl_solver_new_vector(solver);
    own->s = cpl_solver_new_vector(solver);
    own->u = cpl_solver_new_vector(solver);
    own->y = solver->scales || cpl_solver_has_preconditioner(solver) ? cpl_solver_new_vector(solver)
                                                                     : solver->p;
    own->z = solver->scales ? cpl_solver_new_vector(solver) : own->s;
}

static void begin(cpl_solver *solver, cpl_course course) {
    bicgstab_workspace *own = solver->workspace;
    /* The residual as the shadow would often lead to the same breakdown again. */
    own->breakdowns += solver->seen.course.outcome == CPL_SOLVER_BREAKDOWN;
    const struct {
        bicgstab_addresses addresses;
        cpl_course course;
        int64_t seed;
    } parameters = {addresses_of(solver, NULL, NULL), course, own->breakdowns};
    cpl_solver_launch(solver, "cupola_bicgstab_begin", &parameters, sizeof parameters);
    CPL_SOLVER_ALL_REDUCE(solver, overlap[0], overlap[1]);
}

/* Gives A x, and takes its projection on the partner. */
static const cupola_array *project(cpl_solver *solver, const cupola_array *x,
                                   const cupola_array *partner, cupola_array *into) {
    cpl_pipeline *pipeline = solver->pipeline;
    const cupola_array *image = cpl_solver_apply(
        solver, &solver->a, x, (cpl_application){CPL_ADDS_PROJECTION, partner, into});
    if (!cpl_solver_takes_duties(solver)) {
        const uint64_t parameters[] = {
            cpl_pipeline_address(pipeline, solver->state), cpl_pipeline_address(pipeline, partner),
            cpl_pipeline_address(pipeline, image), (uint64_t)solver->length};
        cpl_solver_launch(solver, "cupola_bicgstab_project", parameters, sizeof parameters);
    }
    CPL_SOLVER_ALL_REDUCE(solver, projection, image_squares);
    return image;
}

static void queue_iteration(cpl_solver *solver) {
    const bicgstab_workspace *own = solver->workspace;
    bool preconditions = cpl_solver_has_preconditioner(solver);
    if (preconditions)
        cpl_solver_apply(solver, &solver->preconditioner, solver->p,
                         (cpl_application){.into = own->y});
    project(solver, own->y, own->shadow, own->u);
    const cupola_array *z = own->z;
    update(solver, "cupola_bicgstab_half_step", NULL, z);
    if (preconditions)
        z = cpl_solver_apply(solver, &solver->preconditioner, own->s, (cpl_application){0});
    update(solver, "cupola_bicgstab_update_residual", project(solver, z, own->s, NULL), NULL);
    CPL_SOLVER_ALL_REDUCE(solver, overlap, squares);
    update(solver, "cupola_bicgstab_update_direction", NULL, z);
}

cupola_status cupola_solve_bicgstab(const cupola_operator *a, const cupola_array *b,
                                    double relative_tolerance, const cupola_solver_options *options,
                                    cupola_solution **solution) {
    static const cpl_method method = {
        .name = "BiCGSTAB",
        .file = "sparse/bicgstab.cuh",
        .items = ITEMS,
        .allocate = allocate,
        .begin = begin,
        .queue_iteration = queue_iteration,
    };
    return cpl_solve(&method, &(bicgstab_workspace){0}, a, b, relative_tolerance, options,
                     solution);
}
