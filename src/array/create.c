/* New arrays, and filling them. */
#include "array/elementwise.h"
#include "lazy/record/record.h"
#include "runtime/memory/copy.h"

#include <cupola/transfer.h>

#include <string.h>

cupola_status cpl_array_allocate(cupola_dtype dtype, int ndim, const int64_t *shape,
                                 const cupola_array_options *options, cupola_array **result) {
    cpl_operation operation;
    CPL_TRY(cpl_dtype_check(dtype));
    CPL_TRY(cpl_operation_begin(&operation, options, 0, NULL));
    return cpl_operation_end(&operation,
                             cpl_operation_allocate(&operation, dtype, ndim, shape, NULL, result));
}

/* The program fills such an array itself, perhaps again after a capture has failed. */
static cupola_status as_workspace(cupola_status status, cupola_array *const *result) {
    cupola_buffer *buffer = status == CUPOLA_OK ? (*result)->buffer : NULL;
    if (buffer && atomic_load_explicit(&buffer->backed_in_capture, memory_order_relaxed))
        buffer->is_workspace = true;
    return status;
}

cupola_status cupola_array_empty(cupola_dtype dtype, int ndim, const int64_t *shape,
                                 const cupola_array_options *options, cupola_array **result) {
    return as_workspace(cpl_array_allocate(dtype, ndim, shape, options, result), result);
}

cupola_status cupola_array_empty_like(const cupola_array *model,
                                      const cupola_array_options *options, cupola_array **result) {
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, options, 0, NULL));
    cupola_dtype dtype = operation.options.dtype ? operation.options.dtype : model->dtype;
    int64_t strides[CUPOLA_MAX_DIMS];
    const int64_t *votes = model->strides;
    cpl_result_strides(operation.options.order, dtype, model->ndim, model->shape, 1, &votes,
                       strides);
    cupola_status status =
        cpl_operation_allocate(&operation, dtype, model->ndim, model->shape, strides, result);
    return cpl_operation_end(&operation, as_workspace(status, result));
}

/* Sets the bytes of a dense array to a pattern of 1, 2 or 4 bytes. This compiles nothing. */
static cupola_status set_bytes(const cupola_array *array, uint32_t pattern, int64_t period,
                               cupola_stream *stream) {
    int64_t low, high;
    cpl_layout_extent(cpl_array_layout(array), &low, &high);
    CPL_TRY(cpl_flush_for_write(array->buffer));
    return cpl_memset((cupola_pointer){array->buffer, (uint64_t)(array->offset + low)}, pattern,
                      (unsigned)period, (uint64_t)((high - low) / period), stream);
}

static cupola_status fill_numbers(const cupola_array *array, const void *element,
                                  cupola_stream *stream) {
    cpl_expression expression;
    expression.kind = CPL_EXPRESSION_MAP;
    expression.op = CUPOLA_OP_COPY;
    expression.dtype = array->dtype;
    expression.term_count = 1;
    expression.ndim = array->ndim;
    expression.shape = array->shape;
    expression.target = cpl_array_view(array, array->strides);
    expression.terms[0] = (cpl_term){CPL_TERM_NUMBER, array->dtype};
    memcpy(&expression.terms[0].number, element, (size_t)cpl_itemsize(array->dtype));
    return cpl_record_write(stream, &expression);
}

cupola_status cupola_array_zeros(cupola_dtype dtype, int ndim, const int64_t *shape,
                                 const cupola_array_options *options, cupola_array **result) {
    cpl_operation operation;
    cupola_array *array = NULL;
    CPL_TRY(cpl_dtype_check(dtype));
    CPL_TRY(cpl_operation_begin(&operation, options, 0, NULL));
    cupola_status status = cpl_operation_allocate(&operation, dtype, ndim, shape, NULL, &array);
    if (status == CUPOLA_OK && array->size > 0)
        status = cpl_dtype_is_numeric(dtype)
                     ? fill_numbers(array, &(cpl_number){0}, operation.stream)
                     : set_bytes(array, 0, 1, operation.stream);
    return cpl_operation_end(&operation, cpl_array_hand_out(status, array, result));
}

/* The shortest of 1, 2 and 4 bytes after which the element repeats itself, or 0. */
static int64_t period_of(const char *element, int64_t itemsize) {
    for (int64_t period = 1; period <= 4 && itemsize % period == 0; period *= 2)
        if (memcmp(element, element + period, (size_t)(itemsize - period)) == 0)
            return period;
    return 0;
}

static cupola_status fill(const cpl_operation *operation, cupola_array *array,
                          const void *element) {
    if (cpl_dtype_is_numeric(array->dtype))
        return fill_numbers(array, element, operation->stream);
    int64_t itemsize = cpl_itemsize(array->dtype), period = period_of(element, itemsize);
    if (period && cpl_array_alignment(array) >= period &&
        cpl_layout_is_dense(cpl_array_layout(array))) {
        uint32_t pattern = 0;
        memcpy(&pattern, element, (size_t)period);
        return set_bytes(array, pattern, period, operation->stream);
    }
    cupola_array *one;
    cupola_array_options options = {sizeof options, operation->stream};
    CPL_TRY(cupola_array_from_host(array->dtype, 0, NULL, element, NULL, &options, &one));
    cupola_status status = cupola_array_assign(array, one, operation->stream);
    cupola_array_release(one);
    return status;
}

cupola_status cupola_array_fill(cupola_array *array, const void *element, cupola_stream *stream) {
    cpl_operation operation;
    cupola_array_options options = {sizeof options, stream, array};
    CPL_TRY(cpl_operation_prepare(&operation, &options, 0, NULL));
    if (!cpl_dtype_is_numeric(array->dtype))
        CPL_TRY(cpl_context_enter(operation.context, &operation.scope));
    /* A new array that is filled at once is a result, as that of cupola_array_zeros is. */
    if (array->size > 0 && atomic_load(&array->buffer->backed_in_capture))
        array->buffer->is_workspace = false;
    return cpl_operation_end(&operation,
                             array->size > 0 ? fill(&operation, array, element) : CUPOLA_OK);
}

/* position * step, as a deferred result. */
static cupola_status scale_positions(const cpl_operation *operation, cupola_dtype dtype,
                                     const cupola_scalar *step, int64_t count,
                                     cupola_array **result) {
    static const int64_t one = 1;
    cpl_expression expression = {
        CPL_EXPRESSION_MAP,
        CUPOLA_OP_MULTIPLY,
        dtype,
        2,
        1,
        &count,
        .terms = {{CPL_TERM_POSITION, dtype, {.strides = &one}}, {CPL_TERM_NUMBER, dtype}}};
    CPL_TRY(cupola_scalar_store(step, dtype, &expression.terms[1].number));
    CPL_TRY(cpl_operation_reserve(operation, dtype, 1, &count, NULL, result));
    expression.target = cpl_array_view(*result, (*result)->strides);
    return count > 0 ? cpl_record_fresh(operation->stream, &expression) : CUPOLA_OK;
}

cupola_status cupola_array_sequence(cupola_dtype dtype, cupola_scalar start, cupola_scalar step,
                                    int64_t count, const cupola_array_options *options,
                                    cupola_array **result) {
    cpl_number first;
    CPL_TRY(cupola_scalar_store(&start, dtype, &first));
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, options, 0, NULL));
    /* Doubles hold every position. Integers wrap, which lets an unsigned sequence fall. */
    cupola_dtype work = cpl_kind(dtype) <= CUPOLA_KIND_SIGNED  ? CUPOLA_INT64
                        : cpl_kind(dtype) == CUPOLA_KIND_FLOAT ? CUPOLA_FLOAT64
                                                               : CUPOLA_COMPLEX128;
    start.weak = step.weak = false;
    cupola_array *scaled = NULL;
    cupola_status status = cupola_scalar_store(&start, work, &first);
    if (status == CUPOLA_OK)
        status = scale_positions(&operation, work, &step, count, &scaled);
    operation.options.dtype = dtype;
    cupola_operand operands[] = {{scaled}, {NULL, cupola_scalar_load(work, &first)}};
    if (status == CUPOLA_OK)
        status = cupola_array_apply(CUPOLA_OP_ADD, operands, &operation.options, result);
    cupola_array_release(scaled);
    return cpl_operation_end(&operation, status);
}
