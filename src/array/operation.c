/* What operations share: their options, their context, and the memory of their results. */
#include "array/array.h"
#include "runtime/context/deferred.h"
#include "runtime/context/lifetime.h"
#include "runtime/context/process.h"
#include "runtime/memory/buffer.h"
#include "runtime/memory/pool.h"

#include <inttypes.h>

/* Other kinds of memory can be used from any context. */
static cupola_context *home_of(const cupola_array *array) {
    const cupola_buffer *buffer = array ? array->buffer : NULL;
    return buffer && buffer->kind == CUPOLA_MEMORY_DEVICE && buffer->origin != CPL_ORIGIN_FOREIGN
               ? buffer->context
               : NULL;
}

/* Foreign memory has no home of its own, but only a context of its device can reach it. */
static cupola_context *device_home_of(const cupola_array *array, const cupola_context *current) {
    const cupola_buffer *buffer = array ? array->buffer : NULL;
    return buffer && buffer->kind == CUPOLA_MEMORY_DEVICE &&
                   buffer->context->device != current->device
               ? buffer->context
               : NULL;
}

static cupola_status check_usable(const cupola_array *array, const cupola_context *context) {
    if (!array || !array->buffer)
        return CUPOLA_OK;
    if (atomic_load_explicit(&array->buffer->freed, memory_order_relaxed))
        return cpl_buffer_check_not_freed(array->buffer);
    /* Work that waits in another context cannot join ours. */
    return array->buffer->context == context ? CUPOLA_OK : cpl_flush_deferred();
}

cupola_status cpl_operation_prepare(cpl_operation *operation, const cupola_array_options *options,
                                    int count, const cupola_array *const *arrays) {
    if (options && options->size == sizeof *options)
        operation->options = *options;
    else
        CPL_TRY(cpl_options_read(&operation->options, sizeof *options, options));
    options = &operation->options;
    if (options->dtype != CUPOLA_NO_DTYPE)
        CPL_TRY(cpl_dtype_check(options->dtype));
    if ((unsigned)options->order > CUPOLA_ORDER_F)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_order", (int)options->order);

    /* Their cache misses then overlap. */
    for (int i = 0; i < count; i++)
        if (arrays[i] && arrays[i]->buffer)
            __builtin_prefetch(&arrays[i]->buffer->used);
    cupola_context *home = home_of(options->out);
    for (int i = 0; i < count && !home; i++)
        home = home_of(arrays[i]);
    if (!home && options->pool)
        home = options->pool->context;
    if (!home && options->stream)
        home = options->stream->context;
    operation->context = home;
    operation->scope.context = NULL;
    CPL_TRY(home ? cpl_start() : cpl_context_current(&operation->context));
    if (!home)
        home = device_home_of(options->out, operation->context);
    for (int i = 0; i < count && !home; i++)
        home = device_home_of(arrays[i], operation->context);
    operation->is_current = !home;
    if (home)
        operation->context = home;
    if (home && !atomic_load(&home->alive))
        return cpl_context_fail_dead();
    if (options->pool && options->pool->context != home)
        return cpl_fail(
            CUPOLA_ERROR_VALUE,
            "the pool belongs to another context than the operands; make one in theirs");
    CPL_TRY(check_usable(options->out, operation->context));
    for (int i = 0; i < count; i++)
        CPL_TRY(check_usable(arrays[i], operation->context));
    return cpl_stream_resolve(operation->context, options->stream, &operation->stream);
}

cupola_status cpl_operation_begin(cpl_operation *operation, const cupola_array_options *options,
                                  int count, const cupola_array *const *arrays) {
    CPL_TRY(cpl_operation_prepare(operation, options, count, arrays));
    return operation->is_current ? CUPOLA_OK
                                 : cpl_context_enter(operation->context, &operation->scope);
}

cupola_status cpl_operation_end(cpl_operation *operation, cupola_status status) {
    if (operation->scope.context)
        cpl_context_leave(&operation->scope);
    return status;
}

/* Memory is taken only when the work runs, but a result that can never fit should fail now. */
static cupola_status check_could_fit(const cupola_context *context, int64_t bytes) {
    size_t total = 0;
    CPL_TRY(CPL_DRIVER(cuDeviceTotalMem, (&total, context->device)));
    if ((uint64_t)bytes <= total)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_OUT_OF_MEMORY,
                    "out of device memory: the result needs %" PRId64 " bytes and the device has "
                    "%zu in all; work on smaller parts",
                    bytes, total);
}

static cupola_status take_from_pool(const cpl_operation *operation, int64_t bytes, bool now,
                                    cupola_buffer **buffer) {
    enum { CHECKED_BYTES = 1 << 30 };
    if (!now && bytes > CHECKED_BYTES)
        CPL_TRY(check_could_fit(operation->context, bytes));
    cupola_pool *pool = operation->options.pool;
    CPL_TRY(cpl_buffer_reserve_in(pool ? pool : operation->context->pool, (uint64_t)bytes, buffer));
    cupola_status status = now ? cpl_buffer_back_now(*buffer, operation->stream) : CUPOLA_OK;
    if (status != CUPOLA_OK)
        cupola_buffer_release(*buffer);
    return status;
}

static cupola_status make_result(const cpl_operation *operation, bool now, cupola_dtype dtype,
                                 int ndim, const int64_t *shape, const int64_t *strides,
                                 cupola_array **result) {
    const cupola_array_options *options = &operation->options;
    int64_t count, dense[CUPOLA_MAX_DIMS], offset = 0;
    CPL_TRY(cpl_shape_check(ndim, shape, cpl_itemsize(dtype), &count));
    if (!strides) {
        cpl_strides_dense(ndim, shape, cpl_itemsize(dtype), options->order, dense);
        strides = dense;
    }
    int64_t bytes = count * cpl_itemsize(dtype);
    bool custom = now && options->allocate;
    cupola_buffer *buffer = NULL;
    if (bytes > 0)
        CPL_TRY(custom
                    ? options->allocate(options->allocate_state, (uint64_t)bytes, &buffer, &offset)
                    : take_from_pool(operation, bytes, now, &buffer));
    /* A pooled buffer's one reference passes to the array. */
    cupola_status status =
        custom ? cupola_array_from_buffer(buffer, offset, dtype, ndim, shape, strides, result)
               : cpl_array_describe(NULL, 0, dtype, ndim, shape, strides, result);
    if (status == CUPOLA_OK && !custom)
        (*result)->buffer = buffer;
    else
        cupola_buffer_release(buffer);
    if (status == CUPOLA_OK && custom &&
        (status = check_usable(*result, operation->context)) != CUPOLA_OK) {
        cupola_array_release(*result);
        *result = NULL;
    }
    return status;
}

cupola_status cpl_operation_allocate(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                     const int64_t *shape, const int64_t *strides,
                                     cupola_array **result) {
    return make_result(operation, true, dtype, ndim, shape, strides, result);
}

cupola_status cpl_operation_reserve(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                    const int64_t *shape, const int64_t *strides,
                                    cupola_array **result) {
    return make_result(operation, false, dtype, ndim, shape, strides, result);
}

cupola_status cpl_operation_check_out(const cpl_operation *operation, cupola_dtype dtype, int ndim,
                                      const int64_t *shape) {
    const cupola_array *out = operation->options.out;
    if (!out)
        return CUPOLA_OK;
    if (!cpl_shapes_equal(ndim, shape, out->ndim, out->shape))
        return cpl_fail(CUPOLA_ERROR_VALUE, "the output has shape %s, but the result has shape %s",
                        cpl_shape_format(out->ndim, out->shape).text,
                        cpl_shape_format(ndim, shape).text);
    if (dtype != out->dtype &&
        (cpl_dtype_is_opaque(dtype) || cpl_dtype_is_opaque(out->dtype) ||
         (cpl_kind(dtype) > cpl_kind(out->dtype) && !operation->options.any_cast)))
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "cannot cast the result from %s to the output's %s; convert one of them",
                        cupola_dtype_name(dtype), cupola_dtype_name(out->dtype));
    return CUPOLA_OK;
}
