#include "algo/counting/fold.h"

#include "algo/task.h"
#include "array/reduce.h"

enum {
    THREADS = 128,
    /* Loads in flight. The code of a costly operation is repeated less often. */
    BATCH = 16,
    COSTLY_BATCH = 4,
    /* An associative fold is cut until this many threads have work, but no part is shorter. */
    THREADS_PER_MULTIPROCESSOR = 2048,
    SHORTEST_PART = 32,
    WARP = 32,
};

cupola_dtype cpl_fold_dtype(cpl_pipeline *pipeline, cupola_op op, const cupola_array *array,
                            const char *method) {
    const cupola_array_options *options = &pipeline->operation.options;
    if (!cpl_pipeline_check_op(pipeline, op, 2, method) ||
        !cpl_pipeline_check_numeric(pipeline, array, method) ||
        (options->out && !cpl_pipeline_check_numeric(pipeline, options->out, method)))
        return CUPOLA_NO_DTYPE;
    cupola_dtype dtype = array->dtype;
    if (options->dtype)
        dtype = options->dtype;
    else if (op == CUPOLA_OP_ADD || op == CUPOLA_OP_MULTIPLY)
        dtype = cpl_total_dtype(dtype, options->out);
    else if (options->out)
        dtype = cupola_dtype_promote(dtype, options->out->dtype);

    cpl_typing typing;
    if (!CPL_PIPELINE_OK(pipeline,
                         cpl_typing_resolve(op, (cupola_scalar[CPL_MAX_OPERANDS]){{dtype}, {dtype}},
                                            0, &typing)))
        return CUPOLA_NO_DTYPE;
    if (typing.result == typing.operands[0] && typing.result == typing.operands[1] &&
        (!options->dtype || typing.result == dtype))
        return typing.result;
    cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                      "%s.%s cannot run in %s, since its results would not be of that dtype",
                      cpl_op_find(op)->name, method, cupola_dtype_name(dtype));
    return CUPOLA_NO_DTYPE;
}

bool cpl_op_as_reduction(cupola_op op, cupola_dtype dtype, cupola_reduction *reduction) {
    bool is_bool = dtype == CUPOLA_BOOL;
    op = cpl_op_simplest(op, dtype);
    if (op == CUPOLA_OP_ADD || op == CUPOLA_OP_MULTIPLY)
        *reduction = op == CUPOLA_OP_ADD ? CUPOLA_REDUCE_SUM : CUPOLA_REDUCE_PROD;
    else if (op == (is_bool ? CUPOLA_OP_BITWISE_OR : CUPOLA_OP_MAXIMUM))
        *reduction = CUPOLA_REDUCE_MAX;
    else if (op == (is_bool ? CUPOLA_OP_BITWISE_AND : CUPOLA_OP_MINIMUM))
        *reduction = CUPOLA_REDUCE_MIN;
    else
        return false;
    return true;
}

cpl_fold cpl_fold_over(cpl_pipeline *pipeline, cupola_op op, cupola_dtype dtype,
                       const cupola_array *array, int first, int end) {
    cpl_fold fold = {cpl_op_simplest(op, dtype), dtype, .outer = 1, .length = 1, .inner = 1};
    if (pipeline->status != CUPOLA_OK)
        return fold;
    for (int d = 0; d < array->ndim; d++)
        *(d < first ? &fold.outer : d < end ? &fold.length : &fold.inner) *= array->shape[d];
    /* The kernel converts straight to its running type, which for float16 may be wider. */
    fold.in = cpl_pipeline_contiguous(pipeline, array,
                                      cpl_dtype_is_narrow_float(dtype) ? dtype : array->dtype);
    return fold;
}

static int64_t segments_of(const cpl_fold *fold) {
    return fold->starts ? fold->starts->size : 1;
}

static int64_t parts_for(const cpl_pipeline *pipeline, const cpl_fold *fold) {
    /* A segment of one negative element is its own result, but not its hypot with zero. */
    if (fold->keeps_all || !cpl_op_reorders(fold->op) ||
        (fold->starts && fold->op == CUPOLA_OP_HYPOT))
        return 1;
    int64_t length = fold->length / segments_of(fold);
    int64_t columns = fold->outer * segments_of(fold) * fold->inner;
    int64_t threads =
        (int64_t)THREADS_PER_MULTIPROCESSOR * pipeline->operation.context->multiprocessors;
    /* Neighbouring lanes should read neighbouring elements, however many columns there are. */
    int64_t wanted = cpl_max(threads / columns, WARP / fold->inner);
    return cpl_max(1, cpl_min(wanted, length / SHORTEST_PART));
}

static void launch(cpl_pipeline *pipeline, const cpl_fold *fold, int64_t parts,
                   const cupola_array *out) {
    bool is_costly = cpl_op_find(fold->op)->header == CPL_HEADER_MATH;
    int64_t batch = is_costly || cpl_itemsize(fold->in->dtype) > 8 ? COSTLY_BATCH : BATCH;
    const cpl_op_variant variant = {fold->op,
                                    fold->dtype,
                                    {{"counting/fold.cuh",
                                      {{"In", fold->in->dtype},
                                       {"T", fold->dtype},
                                       {"keeps_all", fold->keeps_all},
                                       {"batch", batch}}}}};
    cupola_kernel *kernel = cpl_pipeline_op_kernel(pipeline, &variant, "cupola_fold");
    bool may_report = fold->starts || fold->op == CUPOLA_OP_POW;
    struct {
        int64_t results, length, inner, segments, parts, has_initial;
        uint64_t report;
        cpl_number initial;
    } parameters = {fold->outer * segments_of(fold) * parts * fold->inner,
                    fold->length,
                    fold->inner,
                    segments_of(fold),
                    parts,
                    fold->initial && parts == 1,
                    may_report ? cpl_pipeline_report_address(pipeline) : 0};
    if (parts > 1 || fold->initial)
        parameters.initial = cpl_pipeline_constant(
            pipeline, parts > 1 ? cpl_op_neutral(fold->op, fold->dtype) : *fold->initial,
            fold->dtype);
    const cpl_task_request request = {fold->keeps_all ? "accumulate" : "reduce",
                                      4,
                                      1,
                                      {out, fold->in, fold->mask, fold->starts},
                                      may_report};
    cpl_pipeline_defer_launch(pipeline, &request, kernel,
                              cpl_ceil_divide(parameters.results, THREADS), THREADS, &parameters,
                              sizeof parameters);
}

const cupola_array *cpl_pipeline_fold(cpl_pipeline *pipeline, cpl_fold fold, int ndim,
                                      const int64_t *shape) {
    cupola_dtype dtype = fold.dtype;
    /* As in NumPy, arithmetic on float16 rounds only its last result. */
    if (!fold.keeps_all &&
        (cpl_op_reorders(fold.op) || fold.op == CUPOLA_OP_SUBTRACT || fold.op == CUPOLA_OP_DIVIDE))
        fold.dtype = cpl_dtype_accumulator(dtype);
    const cupola_array *out = cpl_pipeline_reserve(pipeline, fold.dtype, ndim, shape);
    while (pipeline->status == CUPOLA_OK && out->size > 0) {
        int64_t parts = parts_for(pipeline, &fold);
        const cupola_array *partials =
            parts == 1
                ? out
                : cpl_pipeline_reserve(pipeline, fold.dtype, 1, &(int64_t){out->size * parts});
        launch(pipeline, &fold, parts, partials);
        if (parts == 1)
            break;
        fold.outer *= segments_of(&fold);
        fold.in = partials;
        fold.length = parts;
        fold.starts = NULL;
    }
    return cpl_pipeline_cast(pipeline, out, dtype);
}
