/* The device's work that the methods share: operators, sums over processes, and replays. */
#include "algo/sparse/solver.h"

#include "runtime/stream/stream.h"

#include <cupola/transfer.h>

enum {
    STATE_WORDS = sizeof(cpl_solver_state) / sizeof(double),
    SUMS_PER_BLOCK = 4,
    /* A solve that ends sooner would not repay the making of a graph. */
    ITERATIONS_BEFORE_GRAPH = 8,
    GRAPH_ITERATIONS = 8,
};

cpl_solver_vectors cpl_solver_vectors_of(const cpl_solver *solver, const cupola_array *q,
                                         const cupola_array *z) {
    cpl_pipeline *pipeline = solver->pipeline;
    return (cpl_solver_vectors){cpl_pipeline_address(pipeline, solver->state),
                                cpl_pipeline_address(pipeline, solver->x),
                                cpl_pipeline_address(pipeline, solver->r),
                                cpl_pipeline_address(pipeline, solver->p),
                                cpl_pipeline_address(pipeline, solver->best),
                                cpl_pipeline_address(pipeline, solver->b),
                                cpl_pipeline_address(pipeline, q),
                                cpl_pipeline_address(pipeline, z),
                                cpl_pipeline_address(pipeline, solver->scales),
                                solver->length};
}

cupola_kernel *cpl_solver_kernel(const cpl_solver *solver, const char *name) {
    const cpl_method *method = solver->method;
    const cpl_variant variant = {method->file,
                                 {{"V", solver->dtype},
                                  {"items", method->items},
                                  {"scaled", !!solver->scales},
                                  method->setting}};
    return cpl_pipeline_kernel(solver->pipeline, &variant, name);
}

bool cpl_solver_launch(const cpl_solver *solver, const char *name, const void *parameters,
                       size_t bytes) {
    cupola_kernel *kernel = cpl_solver_kernel(solver, name);
    int64_t blocks = cpl_pipeline_resident_blocks(
        solver->pipeline, kernel, cpl_ceil_divide(solver->length, solver->method->items));
    return cpl_pipeline_launch(solver->pipeline, kernel, blocks, CPL_SPARSE_THREADS, parameters,
                               bytes);
}

cupola_array *cpl_solver_new_vector(const cpl_solver *solver) {
    return cpl_pipeline_empty(solver->pipeline, solver->dtype, 1, &solver->length);
}

void cpl_solver_all_reduce(const cpl_solver *solver, const cupola_array *words, int64_t first,
                           int64_t end) {
    if (!solver->options.all_reduce)
        return;
    cpl_pipeline *pipeline = solver->pipeline;
    cupola_array *sums = cpl_pipeline_slice(pipeline, words, 0, first, end - first);
    if (CPL_PIPELINE_OK(pipeline, solver->options.all_reduce(solver->options.all_reduce_state, sums,
                                                             pipeline->operation.stream)))
        cpl_pipeline_drop(pipeline, sums);
}

static const cupola_array *call(const cpl_solver *solver, const cpl_map *map,
                                const cupola_array *x) {
    cpl_pipeline *pipeline = solver->pipeline;
    const cupola_array *y = CPL_PIPELINE_VIEW(pipeline, map->given.apply, map->given.state, x,
                                              pipeline->operation.stream);
    if (pipeline->status != CUPOLA_OK)
        return NULL;
    if (!y || !cpl_shapes_equal(y->ndim, y->shape, 1, x->shape))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the %s must give a vector of shape %s, but gave %s", map->name,
                                 cpl_shape_format(1, x->shape).text,
                                 y ? cpl_shape_format(y->ndim, y->shape).text : "NULL");
    pipeline->status = cpl_solver_check_kind(solver, y->dtype, map->name);
    const cupola_array *usable = cpl_pipeline_contiguous(pipeline, y, solver->dtype);
    cpl_pipeline_drop(pipeline, y);
    return usable;
}

const cupola_array *cpl_solver_apply(const cpl_solver *solver, cpl_map *map, const cupola_array *x,
                                     cpl_application how) {
    cpl_pipeline *pipeline = solver->pipeline;
    if (map->given.apply) {
        cpl_pipeline_drop(pipeline, map->image);
        map->image = call(solver, map, x);
        if (!how.into)
            return map->image;
        cpl_pipeline_assign(pipeline, how.into, map->image);
        return how.into;
    }
    if (!how.into && !map->image)
        map->image = cpl_solver_new_vector(solver);
    const cupola_array *y = how.into ? how.into : map->image;
    const cupola_sparse *matrix = map->given.matrix;
    if (pipeline->status != CUPOLA_OK || solver->length == 0)
        return y;
    if (matrix) {
        matrix->layout->multiply(pipeline,
                                 &(cpl_product){matrix, x, y, &map->workspace, how.duty,
                                                how.duty ? solver->state : NULL, how.partner});
        return y;
    }
    const cupola_operand factors[] = {{map->given.diagonal}, {x}};
    cpl_pipeline_apply_into(pipeline, (cupola_array *)y, CUPOLA_OP_MULTIPLY, factors);
    return y;
}

/* A graph keeps every temporary that a caller's function makes, so those are recorded once. */
static int64_t graph_iterations(const cpl_solver *solver) {
    return cpl_solver_calls_out(solver) ? 1 : GRAPH_ITERATIONS;
}

static void capture(cpl_solver *solver) {
    cpl_pipeline *pipeline = solver->pipeline;
    if (!CPL_PIPELINE_OK(pipeline, cupola_graph_begin()))
        return;
    cupola_stream *stream = pipeline->operation.stream, *given = pipeline->plain.stream;
    pipeline->plain.stream = NULL;
    pipeline->status =
        cpl_stream_resolve(pipeline->operation.context, NULL, &pipeline->operation.stream);
    for (int64_t i = 0; i < graph_iterations(solver); i++)
        solver->method->queue_iteration(solver);
    pipeline->operation.stream = stream;
    pipeline->plain.stream = given;
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cupola_graph_end(&solver->graph);
    else
        cupola_graph_end(NULL);
}

static bool look(cpl_solver *solver) {
    cpl_pipeline *pipeline = solver->pipeline;
    const cupola_array *words = cpl_pipeline_slice(pipeline, solver->state, 0, 0, STATE_WORDS);
    if (!CPL_PIPELINE_OK(pipeline,
                         cupola_array_download(words, &solver->seen, NULL, pipeline->plain.stream)))
        return false;
    cpl_pipeline_drop(pipeline, words);
    return true;
}

bool cpl_solver_iterate(cpl_solver *solver, int64_t count) {
    cpl_pipeline *pipeline = solver->pipeline;
    int64_t length = graph_iterations(solver);
    if (!solver->graph && count >= length &&
        solver->seen.course.iteration >= ITERATIONS_BEFORE_GRAPH &&
        (solver->options.capture || !cpl_solver_calls_out(solver)))
        capture(solver);
    while (
        solver->graph && count >= length &&
        CPL_PIPELINE_OK(pipeline, cupola_graph_launch(solver->graph, pipeline->operation.stream)))
        count -= length;
    for (; count > 0 && pipeline->status == CUPOLA_OK; count--)
        solver->method->queue_iteration(solver);
    return look(solver);
}

bool cpl_solver_measure(cpl_solver *solver, const cupola_array *x) {
    const cupola_array *q =
        x ? cpl_solver_apply(solver, &solver->a, x, (cpl_application){0}) : NULL;
    const cpl_solver_vectors parameters = cpl_solver_vectors_of(solver, q, NULL);
    cpl_solver_launch(solver, "cupola_solver_residual", &parameters, sizeof parameters);
    CPL_SOLVER_ALL_REDUCE(solver, squares, unknowns);
    return look(solver);
}

bool cpl_solver_begin(cpl_solver *solver, cpl_course course) {
    solver->method->begin(solver, course);
    solver->seen.course = course;
    solver->run_start = solver->formed = course.iteration;
    return solver->pipeline->status == CUPOLA_OK;
}

bool cpl_solver_form_iterate(cpl_solver *solver) {
    if (solver->method->form_iterate && solver->formed != solver->seen.course.iteration)
        solver->method->form_iterate(solver);
    solver->formed = solver->seen.course.iteration;
    return solver->pipeline->status == CUPOLA_OK;
}

static const cupola_array *jacobi_scales(const cpl_solver *solver) {
    cpl_pipeline *pipeline = solver->pipeline;
    const cupola_sparse *matrix = solver->a.given.matrix;
    const cupola_array *diagonal = cpl_pipeline_cast(pipeline, matrix->diagonal, solver->dtype);
    if (matrix->survey.zero_diagonal.row >= 0 && !solver->method->needs_definite) {
        const cupola_array *is_zero =
            cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_EQUAL, diagonal, cupola_scalar_int(0));
        diagonal = cpl_pipeline_binary(pipeline, CUPOLA_OP_ADD, diagonal, is_zero);
    }
    return cpl_pipeline_unary(pipeline, CUPOLA_OP_RECIPROCAL, diagonal);
}

bool cpl_solver_allocate(cpl_solver *solver) {
    cpl_pipeline *pipeline = solver->pipeline;
    const int64_t words = STATE_WORDS + 1 + SUMS_PER_BLOCK * CPL_SPARSE_MAX_BLOCKS;
    solver->length = solver->b->size;
    solver->b = cpl_pipeline_contiguous(pipeline, solver->b, solver->dtype);
    const cupola_array *scales = solver->preconditioner.given.diagonal;
    solver->preconditioner.given.diagonal = NULL;
    if (solver->options.jacobi)
        solver->scales = jacobi_scales(solver);
    else if (scales)
        solver->scales = cpl_pipeline_contiguous(pipeline, scales, solver->dtype);
    cupola_array **own[] = {&solver->x, &solver->r, &solver->p, &solver->best};
    for (size_t i = 0; i < CPL_COUNT(own); i++)
        *own[i] = cpl_solver_new_vector(solver);
    solver->state = cpl_pipeline_empty(pipeline, CUPOLA_FLOAT64, 1, &words);
    cpl_pipeline_clear(pipeline, solver->state);
    if (solver->options.guess)
        return cpl_pipeline_assign(pipeline, solver->x, solver->options.guess);
    return solver->length > 0 ? cpl_pipeline_clear(pipeline, solver->x)
                              : pipeline->status == CUPOLA_OK;
}
