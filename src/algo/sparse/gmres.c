/* Restarted GMRES: the launches of kernels/algo/sparse/gmres.cuh. */
#include "algo/sparse/solver.h"

enum {
    DEFAULT_RESTART = 20,
    ITEMS = 2,
    /* The basis vectors whose inner products a block takes. More need more registers, and read the
     * two newest vectors from the cache less often. */
    GROUP = 4,
    CYCLE_WORDS = 2,
    COLUMN_WORDS = 10,
};

typedef struct gmres_workspace {
    const cupola_array *cycle, *basis, *columns, *products, *partials, *inverse, *triangle;
    int64_t pitch, projecting_blocks;
} gmres_workspace;

/* As Vectors and Gmres. */
typedef struct gmres_addresses {
    cpl_solver_vectors vectors;
    uint64_t cycle, basis, columns, products, partials, inverse, triangle;
    int64_t restart, pitch;
} gmres_addresses;

static gmres_addresses addresses_of(const cpl_solver *solver, const cupola_array *q) {
    cpl_pipeline *pipeline = solver->pipeline;
    const gmres_workspace *own = solver->workspace;
    return (gmres_addresses){cpl_solver_vectors_of(solver, q, NULL),
                             cpl_pipeline_address(pipeline, own->cycle),
                             cpl_pipeline_address(pipeline, own->basis),
                             cpl_pipeline_address(pipeline, own->columns),
                             cpl_pipeline_address(pipeline, own->products),
                             cpl_pipeline_address(pipeline, own->partials),
                             cpl_pipeline_address(pipeline, own->inverse),
                             cpl_pipeline_address(pipeline, own->triangle),
                             solver->cycle_length,
                             own->pitch};
}

static void launch(const cpl_solver *solver, const char *name, int64_t blocks, int64_t threads,
                   const gmres_addresses *parameters) {
    cpl_pipeline_launch(solver->pipeline, cpl_solver_kernel(solver, name), blocks, threads,
                        parameters, sizeof *parameters);
}

/* The float64 words of a Products. */
static int64_t product_words(const cpl_solver *solver) {
    return cpl_is_complex(solver->dtype) ? 4 : 2;
}

static const cupola_array *new_words(cpl_pipeline *pipeline, int64_t count) {
    return cpl_pipeline_empty(pipeline, CUPOLA_FLOAT64, 1, &count);
}

static void allocate(cpl_solver *solver, int64_t max_iterations) {
    cpl_pipeline *pipeline = solver->pipeline;
    gmres_workspace *own = solver->workspace;
    int64_t restart = solver->options.restart ? solver->options.restart : DEFAULT_RESTART;
    restart = cpl_min(restart, cpl_min((int64_t)solver->seen.unknowns, max_iterations));
    solver->cycle_length = restart;
    own->pitch = 32 * cpl_ceil_divide(solver->length, 32);
    own->basis =
        cpl_pipeline_empty(pipeline, solver->dtype, 2, (int64_t[]){restart + 1, own->pitch});
    if (pipeline->status == CUPOLA_ERROR_OUT_OF_MEMORY)
        cpl_error_explain(
            "GMRES keeps a vector for each iteration between restarts, so restart more often");
    const int64_t square[] = {restart, restart};
    own->inverse = cpl_pipeline_empty(pipeline, cpl_wide_dtype(solver->dtype), 2, square);
    own->triangle = cpl_pipeline_empty(pipeline, cpl_wide_dtype(solver->dtype), 2, square);
    own->cycle = new_words(pipeline, CYCLE_WORDS);
    own->columns = new_words(pipeline, (restart + 1) * COLUMN_WORDS);
    own->products = new_words(pipeline, (restart + 1) * product_words(solver));

    int64_t groups = cpl_ceil_divide(restart + 1, GROUP);
    int64_t parts =
        cpl_min(solver->length / (CPL_SPARSE_THREADS * ITEMS) + 1, CPL_SPARSE_MAX_BLOCKS);
    cupola_kernel *kernel = cpl_solver_kernel(solver, "cupola_gmres_project");
    own->projecting_blocks =
        cpl_max(groups, cpl_pipeline_resident_blocks(pipeline, kernel,
                                                     groups * parts * CPL_SPARSE_THREADS));
    own->partials = new_words(pipeline, own->projecting_blocks * GROUP * product_words(solver));
}

static void begin(cpl_solver *solver, cpl_course course) {
    const struct {
        gmres_addresses addresses;
        cpl_course course;
    } parameters = {addresses_of(solver, NULL), course};
    cpl_solver_launch(solver, "cupola_gmres_begin", &parameters, sizeof parameters);
}

static void queue_iteration(cpl_solver *solver) {
    const gmres_workspace *own = solver->workspace;
    const cpl_application how = {CPL_FOLLOWS_COURSE};
    const cupola_array *z = solver->p;
    if (cpl_solver_has_preconditioner(solver))
        z = cpl_solver_apply(solver, &solver->preconditioner, z, how);
    const gmres_addresses parameters =
        addresses_of(solver, cpl_solver_apply(solver, &solver->a, z, how));
    launch(solver, "cupola_gmres_project", own->projecting_blocks, CPL_SPARSE_THREADS, &parameters);
    cpl_solver_all_reduce(solver, own->products, 0, own->products->size);
    launch(solver, "cupola_gmres_find_coefficients", 1, CPL_SPARSE_THREADS, &parameters);
    cpl_solver_launch(solver, "cupola_gmres_subtract", &parameters, sizeof parameters);
    CPL_SOLVER_ALL_REDUCE(solver, squares, squares);
    launch(solver, "cupola_gmres_rotate", 1, 32, &parameters);
}

static void form_iterate(cpl_solver *solver) {
    const struct {
        gmres_addresses addresses;
        int64_t only_correction;
    } parameters = {addresses_of(solver, NULL), cpl_solver_has_preconditioner(solver)};
    launch(solver, "cupola_gmres_substitute", 1, CPL_SPARSE_THREADS, &parameters.addresses);
    cpl_solver_launch(solver, "cupola_gmres_form_iterate", &parameters, sizeof parameters);
    if (!parameters.only_correction)
        return;
    const cupola_operand terms[] = {
        {solver->best},
        {cpl_solver_apply(solver, &solver->preconditioner, solver->r, (cpl_application){0})}};
    cpl_pipeline_apply_into(solver->pipeline, solver->x, CUPOLA_OP_ADD, terms);
}

cupola_status cupola_solve_gmres(const cupola_operator *a, const cupola_array *b,
                                 double relative_tolerance, const cupola_solver_options *options,
                                 cupola_solution **solution) {
    static const cpl_method method = {
        .name = "GMRES",
        .file = "sparse/gmres.cuh",
        .items = ITEMS,
        .setting = {"group", GROUP},
        .allocate = allocate,
        .begin = begin,
        .queue_iteration = queue_iteration,
        .form_iterate = form_iterate,
    };
    return cpl_solve(&method, &(gmres_workspace){0}, a, b, relative_tolerance, options, solution);
}
