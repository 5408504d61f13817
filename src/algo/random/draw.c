#include "algo/random/draw.h"

#include "runtime/stream/stream.h"

cupola_status cpl_random_check_float(cupola_dtype dtype) {
    CPL_TRY(cpl_dtype_check(dtype));
    if (dtype == CUPOLA_FLOAT16 || dtype == CUPOLA_FLOAT32 || dtype == CUPOLA_FLOAT64)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "this distribution gives float16, float32 or float64, not %s",
                    cupola_dtype_name(dtype));
}

cupola_status cpl_random_check_integer(cupola_dtype dtype) {
    if (dtype == CUPOLA_BOOL || cpl_dtype_is_integer(dtype))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE, "random integers need an integer or bool dtype, not %s",
                    cupola_dtype_name(dtype));
}

const cupola_array *cpl_random_result(cpl_pipeline *pipeline, const cupola_random *random,
                                      cupola_dtype dtype, int ndim, const int64_t *shape) {
    if (!random)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE, "the generator is NULL");
    if (cpl_stream_is_capturing(pipeline->operation.stream))
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_STATE,
            "a graph would give the same random numbers on every replay; draw "
            "them before the capture, and again into that array before each replay");
    return cpl_pipeline_result(pipeline, dtype, ndim, shape);
}

cupola_random cpl_random_advance(cupola_random *random, int64_t blocks) {
    return (cupola_random){
        random->seed, random->sequence,
        __atomic_fetch_add(&random->position, (uint64_t)blocks, __ATOMIC_RELAXED)};
}
