/* The device's work in conjugate gradients: kernels/algo/sparse/cg.cuh, and the operators. */
#include "algo/sparse/cg.h"

#include "runtime/stream/stream.h"

#include <cupola/transfer.h>

enum {
    ITEMS = 4,
    STATE_WORDS = sizeof(cpl_cg_state) / sizeof(double),
    /* A solve that ends sooner would not repay the making of a graph. */
    ITERATIONS_BEFORE_GRAPH = 8,
    GRAPH_ITERATIONS = 8,
};

#define WORD(member) ((int64_t)(offsetof(cpl_cg_state, member) / sizeof(double)))

/* As Vectors. */
typedef struct vectors {
    uint64_t state, x, r, p, best, b, q, z, scales;
    int64_t count;
} vectors;

static vectors vectors_of(const cpl_cg *cg, const cupola_array *q, const cupola_array *z) {
    cpl_pipeline *pipeline = cg->pipeline;
    return (vectors){
        cpl_pipeline_address(pipeline, cg->state),  cpl_pipeline_address(pipeline, cg->x),
        cpl_pipeline_address(pipeline, cg->r),      cpl_pipeline_address(pipeline, cg->p),
        cpl_pipeline_address(pipeline, cg->best),   cpl_pipeline_address(pipeline, cg->b),
        cpl_pipeline_address(pipeline, q),          cpl_pipeline_address(pipeline, z),
        cpl_pipeline_address(pipeline, cg->scales), cg->b->size};
}

static bool launch(const cpl_cg *cg, const char *name, const void *parameters, size_t bytes) {
    const cpl_variant variant = {"sparse/cg.cuh",
                                 {{"V", cg->dtype}, {"items", ITEMS}, {"scaled", !!cg->scales}}};
    return cpl_pipeline_launch_resident(cg->pipeline, &variant, name,
                                        cpl_ceil_divide(cg->b->size, ITEMS), parameters, bytes);
}

static void update(const cpl_cg *cg, const char *name, const cupola_array *q,
                   const cupola_array *z) {
    const vectors parameters = vectors_of(cg, q, z);
    launch(cg, name, &parameters, sizeof parameters);
}

static void dot(const cpl_cg *cg, const cupola_array *a, const cupola_array *b, int64_t word) {
    uint64_t state = cpl_pipeline_address(cg->pipeline, cg->state);
    const uint64_t parameters[] = {state, cpl_pipeline_address(cg->pipeline, a),
                                   cpl_pipeline_address(cg->pipeline, b), (uint64_t)cg->b->size,
                                   state + (uint64_t)word * sizeof(double)};
    launch(cg, "cupola_cg_dot", parameters, sizeof parameters);
}

static void all_reduce(const cpl_cg *cg, int64_t first_word, int64_t last_word) {
    if (!cg->options.all_reduce)
        return;
    cpl_pipeline *pipeline = cg->pipeline;
    cupola_array *sums =
        cpl_pipeline_slice(pipeline, cg->state, 0, first_word, last_word - first_word + 1);
    if (CPL_PIPELINE_OK(pipeline, cg->options.all_reduce(cg->options.all_reduce_state, sums,
                                                         pipeline->operation.stream)))
        cpl_pipeline_drop(pipeline, sums);
}

static const cupola_array *call(const cpl_cg *cg, const cpl_cg_map *map, const cupola_array *x) {
    cpl_pipeline *pipeline = cg->pipeline;
    const cupola_array *y = CPL_PIPELINE_VIEW(pipeline, map->given.apply, map->given.state, x,
                                              pipeline->operation.stream);
    if (pipeline->status != CUPOLA_OK)
        return NULL;
    if (!y || !cpl_shapes_equal(y->ndim, y->shape, 1, x->shape))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the %s must give a vector of shape %s, but gave %s", map->name,
                                 cpl_shape_format(1, x->shape).text,
                                 y ? cpl_shape_format(y->ndim, y->shape).text : "NULL");
    if (cpl_kind(y->dtype) > CUPOLA_KIND_FLOAT)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                                 "the %s must give real numbers, not %s", map->name,
                                 cupola_dtype_name(y->dtype));
    const cupola_array *usable = cpl_pipeline_contiguous(pipeline, y, cg->dtype);
    cpl_pipeline_drop(pipeline, y);
    return usable;
}

/* The image lasts until the map's next one. `state` is as `solver` in cpl_product. */
static const cupola_array *apply(const cpl_cg *cg, cpl_cg_map *map, const cupola_array *x,
                                 const cupola_array *state) {
    cpl_pipeline *pipeline = cg->pipeline;
    if (map->given.apply) {
        cpl_pipeline_drop(pipeline, map->image);
        return map->image = call(cg, map, x);
    }
    if (!map->image)
        map->image = cpl_pipeline_empty(pipeline, cg->dtype, 1, x->shape);
    const cupola_sparse *matrix = map->given.matrix;
    if (!matrix) {
        const cupola_operand factors[] = {{map->given.diagonal}, {x}};
        cupola_array_options options = pipeline->plain;
        options.out = (cupola_array *)map->image;
        return CPL_PIPELINE_OK(pipeline,
                               cupola_array_apply(CUPOLA_OP_MULTIPLY, factors, &options, NULL))
                   ? map->image
                   : NULL;
    }
    if (pipeline->status == CUPOLA_OK && x->size > 0)
        matrix->layout->multiply(pipeline,
                                 &(cpl_product){matrix, x, map->image, state, &map->workspace});
    return map->image;
}

/* Gives z. With a preconditioner that the updates do not apply, it also takes the weight. */
static const cupola_array *precondition(cpl_cg *cg) {
    if (!cpl_operator_is_set(&cg->preconditioner.given))
        return cg->r;
    const cupola_array *z = apply(cg, &cg->preconditioner, cg->r, NULL);
    dot(cg, cg->r, z, WORD(weight));
    return z;
}

static void queue_iteration(cpl_cg *cg) {
    const cupola_sparse *matrix = cg->a.given.matrix;
    bool fused = matrix && matrix->layout->adds_curvature && cg->b->size > 0;
    const cupola_array *q = apply(cg, &cg->a, cg->p, fused ? cg->state : NULL);
    if (!fused)
        dot(cg, cg->p, q, WORD(curvature));
    all_reduce(cg, WORD(curvature), WORD(curvature));
    update(cg, "cupola_cg_update_residual", q, NULL);
    const cupola_array *z = precondition(cg);
    all_reduce(cg, WORD(squares), WORD(weight));
    update(cg, "cupola_cg_update_direction", NULL, z);
}

/* A graph keeps every temporary that a caller's function makes, so those are recorded once. */
static int64_t graph_iterations(const cpl_cg *cg) {
    return cpl_cg_calls_out(cg) ? 1 : GRAPH_ITERATIONS;
}

static void capture(cpl_cg *cg) {
    cpl_pipeline *pipeline = cg->pipeline;
    if (!CPL_PIPELINE_OK(pipeline, cupola_graph_begin()))
        return;
    cupola_stream *stream = pipeline->operation.stream, *given = pipeline->plain.stream;
    pipeline->plain.stream = NULL;
    pipeline->status =
        cpl_stream_resolve(pipeline->operation.context, NULL, &pipeline->operation.stream);
    for (int64_t i = 0; i < graph_iterations(cg); i++)
        queue_iteration(cg);
    pipeline->operation.stream = stream;
    pipeline->plain.stream = given;
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cupola_graph_end(&cg->graph);
    else
        cupola_graph_end(NULL);
}

static bool look(cpl_cg *cg) {
    cpl_pipeline *pipeline = cg->pipeline;
    const cupola_array *words = cpl_pipeline_slice(pipeline, cg->state, 0, 0, STATE_WORDS);
    if (!CPL_PIPELINE_OK(pipeline,
                         cupola_array_download(words, &cg->seen, NULL, pipeline->plain.stream)))
        return false;
    cpl_pipeline_drop(pipeline, words);
    return true;
}

bool cpl_cg_iterate(cpl_cg *cg, int64_t count) {
    cpl_pipeline *pipeline = cg->pipeline;
    int64_t length = graph_iterations(cg);
    if (!cg->graph && count >= length && cg->seen.course.iteration >= ITERATIONS_BEFORE_GRAPH &&
        (cg->options.capture || !cpl_cg_calls_out(cg)))
        capture(cg);
    while (cg->graph && count >= length &&
           CPL_PIPELINE_OK(pipeline, cupola_graph_launch(cg->graph, pipeline->operation.stream)))
        count -= length;
    for (; count > 0 && pipeline->status == CUPOLA_OK; count--)
        queue_iteration(cg);
    return look(cg);
}

bool cpl_cg_measure(cpl_cg *cg, const cupola_array *x) {
    update(cg, "cupola_cg_residual", x ? apply(cg, &cg->a, x, NULL) : NULL, NULL);
    all_reduce(cg, WORD(squares), WORD(unknowns));
    return look(cg);
}

bool cpl_cg_begin(cpl_cg *cg, cpl_cg_course course) {
    const cupola_array *z = precondition(cg);
    if (cpl_operator_is_set(&cg->preconditioner.given))
        all_reduce(cg, WORD(weight), WORD(weight));
    const struct {
        vectors vectors;
        cpl_cg_course course;
    } parameters = {vectors_of(cg, NULL, z), course};
    cg->seen.course = course;
    return launch(cg, "cupola_cg_begin", &parameters, sizeof parameters);
}

bool cpl_cg_allocate(cpl_cg *cg) {
    cpl_pipeline *pipeline = cg->pipeline;
    const int64_t count = cg->b->size, words = STATE_WORDS + 1 + 3 * CPL_SPARSE_MAX_BLOCKS;
    cg->b = cpl_pipeline_contiguous(pipeline, cg->b, cg->dtype);
    const cupola_array *scales = cg->preconditioner.given.diagonal;
    cg->preconditioner.given.diagonal = NULL;
    if (cg->options.jacobi) {
        scales = cpl_pipeline_cast(pipeline, cg->a.given.matrix->diagonal, cg->dtype);
        cg->scales = cpl_pipeline_unary(pipeline, CUPOLA_OP_RECIPROCAL, scales);
    } else if (scales) {
        cg->scales = cpl_pipeline_contiguous(pipeline, scales, cg->dtype);
    }
    cupola_array **own[] = {&cg->x, &cg->r, &cg->p, &cg->best};
    for (size_t i = 0; i < CPL_COUNT(own); i++)
        *own[i] = cpl_pipeline_empty(pipeline, cg->dtype, 1, &count);
    cg->state = cpl_pipeline_empty(pipeline, CUPOLA_FLOAT64, 1, &words);
    cpl_pipeline_clear(pipeline, cg->state);
    if (cg->options.guess)
        return cpl_pipeline_assign(pipeline, cg->x, cg->options.guess);
    return count > 0 ? cpl_pipeline_clear(pipeline, cg->x) : pipeline->status == CUPOLA_OK;
}
