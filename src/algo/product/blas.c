#include "algo/product/blas.h"

#include "algo/variant.h"
#include "base/memory.h"
#include "runtime/stream/stream.h"
#include "vendor/cublas.h"

#include <string.h>

static const cpl_cublas *blas;

static bool load(void) {
    const char *wanted = getenv("CUPOLA_CUBLAS");
    if (wanted && strcmp(wanted, "0") == 0)
        return false;
    if (cpl_cublas_open(&blas) == CUPOLA_OK)
        return true;
    cpl_warn("matrix products will use a slower kernel: %s", cupola_error_message());
    return false;
}

static bool is_available(void) {
    static cpl_mutex mutex = CPL_MUTEX_INIT;
    static bool tried, loaded;
    cpl_lock(&mutex);
    if (!tried) {
        cpl_wait_begin();
        loaded = load();
        cpl_wait_end();
    }
    tried = true;
    bool available = loaded;
    cpl_unlock(&mutex);
    return available;
}

static cupola_status check(int status) {
    if (status == 0)
        return CUPOLA_OK;
    return cpl_fail(
        status == CPL_CUBLAS_ALLOC_FAILED ? CUPOLA_ERROR_OUT_OF_MEMORY : CUPOLA_ERROR_DRIVER,
        "cuBLAS failed: %s; with CUPOLA_CUBLAS=0, products do without it", blas->describe(status));
}

/* A context's handle. The mutex keeps its stream from changing under a product. */
typedef struct session {
    cpl_mutex mutex;
    void *handle;
} session;

static void end_session(void *data, bool has_handles) {
    if (has_handles)
        blas->destroy(((session *)data)->handle);
    free(data);
}

static cupola_status find_session(cupola_context *context, session **found) {
    *found = cpl_context_attachment(context, CPL_OWNER_BLAS);
    if (*found)
        return CUPOLA_OK;
    session *made = cpl_malloc(sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *made = (session){CPL_MUTEX_INIT};
    cpl_wait_begin();
    int mode = cpl_capture_mode_relax();
    int status = blas->create(&made->handle);
    cpl_capture_mode_restore(mode);
    cpl_wait_end();
    if (status != 0) {
        free(made);
        return check(status);
    }
    blas->set_math_mode(made->handle, CPL_CUBLAS_FULL_PRECISION_SUMS);
    *found = cpl_context_attach(context, CPL_OWNER_BLAS, made, end_session);
    return CUPOLA_OK;
}

/* A stack of matrices as cuBLAS sees it. That reads by columns, so it sees our transposes. */
typedef struct matrix_stack {
    uint64_t address;
    bool transposed;
    int64_t leading, stride;
} matrix_stack;

/* The distance between lines along the axis `along`, or 0 if cuBLAS cannot walk them. */
static int64_t leading_dimension(const cupola_array *array, int along) {
    int across = 3 - along;
    int64_t size = cpl_itemsize(array->dtype), length = array->shape[along];
    int64_t leading = array->shape[across] == 1 ? length : array->strides[across] / size;
    bool walks = length == 1 || array->strides[along] == size;
    bool advances = array->shape[0] == 1 || array->strides[0] >= 0;
    return walks && advances && leading >= length && leading <= INT32_MAX ? leading : 0;
}

static matrix_stack describe_stack(cpl_pipeline *pipeline, const cupola_array *array) {
    if (!leading_dimension(array, 2) && !leading_dimension(array, 1))
        array = cpl_pipeline_contiguous(pipeline, array, array->dtype);
    if (!array)
        return (matrix_stack){0};
    bool transposed = !leading_dimension(array, 2);
    return (matrix_stack){cpl_pipeline_address(pipeline, array), transposed,
                          leading_dimension(array, transposed ? 1 : 2),
                          array->shape[0] == 1 ? 0
                                               : array->strides[0] / cpl_itemsize(array->dtype)};
}

bool cpl_pipeline_blas_product(cpl_pipeline *pipeline, const cupola_array *a, const cupola_array *b,
                               const cupola_array *out) {
    cupola_context *context = pipeline->operation.context;
    int64_t count = a->shape[0], m = a->shape[1], k = a->shape[2], n = b->shape[2];
    int type = cpl_dtypes[out->dtype].blas_type;
    if (context->is_cpu || type == CPL_NO_BLAS_TYPE ||
        cpl_max(cpl_max(count, m), cpl_max(k, n)) > INT32_MAX || !is_available())
        return false;
    const matrix_stack left = describe_stack(pipeline, a), right = describe_stack(pipeline, b);
    uint64_t product = cpl_pipeline_address(pipeline, out);
    session *own = NULL;
    if (!CPL_PIPELINE_OK(pipeline, find_session(context, &own)))
        return true;

    static const float single_one[2] = {1};
    static const double double_one[2] = {1}, zero[2] = {0};
    bool doubles = cpl_dtype_real(out->dtype) == CUPOLA_FLOAT64;
    cpl_lock(&own->mutex);
    int status = blas->set_stream(own->handle, pipeline->operation.stream->handle);
    /* The transpose of a b is the product of the transposes, in the other order. */
    if (status == 0)
        status = blas->multiply(
            own->handle, right.transposed, left.transposed, (int)n, (int)m, (int)k,
            doubles ? (const void *)double_one : single_one, right.address, type,
            (int)right.leading, right.stride, left.address, type, (int)left.leading, left.stride,
            zero, product, type, (int)n, m * n, (int)count,
            doubles ? CPL_CUBLAS_COMPUTE_64 : CPL_CUBLAS_COMPUTE_32, CPL_CUBLAS_DEFAULT_ALGORITHM);
    cpl_unlock(&own->mutex);
    pipeline->status = cpl_stream_queued(pipeline->operation.stream, check(status));
    return true;
}
