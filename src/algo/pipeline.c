#include "algo/pipeline.h"

#include "base/memory.h"
#include "lazy/record/record.h"
#include "runtime/context/bad_index.h"

#include <cupola/rearrange.h>
#include <cupola/transfer.h>
#include <cupola/view.h>

#include <string.h>

cupola_status cpl_pipeline_begin(cpl_pipeline *pipeline, const cupola_array_options *options,
                                 int count, const cupola_array *const *inputs) {
    for (int i = 0; i < count; i++)
        if (!inputs || !inputs[i])
            return cpl_fail(CUPOLA_ERROR_VALUE, "an array argument is NULL");
    *pipeline = (cpl_pipeline){.input_count = count, .inputs = inputs};
    CPL_TRY(cpl_operation_begin(&pipeline->operation, options, count, inputs));
    pipeline->plain =
        (cupola_array_options){sizeof pipeline->plain, pipeline->operation.options.stream};
    return CUPOLA_OK;
}

cupola_status cpl_pipeline_end(cpl_pipeline *pipeline) {
    while (pipeline->held_count > 0)
        cupola_array_release(pipeline->held[--pipeline->held_count]);
    free((void *)pipeline->held);
    return cpl_operation_end(&pipeline->operation, pipeline->status);
}

static bool suits_new_result(const cpl_pipeline *pipeline, cupola_dtype dtype) {
    const cupola_array_options *options = &pipeline->operation.options;
    return !options->out && cpl_pipeline_dtype(pipeline, dtype) == dtype &&
           options->order != CUPOLA_ORDER_F;
}

static bool serves_as_result(const cpl_pipeline *pipeline, const cupola_array *value) {
    if (!suits_new_result(pipeline, value->dtype) || pipeline->operation.options.allocate ||
        pipeline->operation.options.pool || !cupola_array_is_contiguous(value, CUPOLA_ORDER_C))
        return false;
    for (int i = 0; i < pipeline->input_count; i++)
        if (pipeline->inputs[i]->buffer == value->buffer)
            return false;
    return true;
}

static const cupola_array *deliver(cpl_pipeline *pipeline, const cupola_array *value) {
    if (value == pipeline->delivered || serves_as_result(pipeline, value))
        return value;
    cupola_array_options options = pipeline->operation.options;
    if (options.order == CUPOLA_ORDER_KEEP)
        options.order = CUPOLA_ORDER_C;
    if (options.out)
        pipeline->status =
            cpl_operation_check_out(&pipeline->operation, value->dtype, value->ndim, value->shape);
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_apply, CUPOLA_OP_COPY, &(cupola_operand){value},
                             &options);
}

cupola_status cpl_pipeline_finish(cpl_pipeline *pipeline, const cupola_array *value,
                                  cupola_array **result) {
    if (pipeline->status == CUPOLA_OK)
        value = deliver(pipeline, value);
    if (result)
        *result = pipeline->status == CUPOLA_OK ? cupola_array_retain((cupola_array *)value) : NULL;
    return cpl_pipeline_end(pipeline);
}

cupola_status cpl_pipeline_finish_all(cpl_pipeline *pipeline, int count,
                                      const cupola_array **values, cupola_array **const *results) {
    if (pipeline->status == CUPOLA_OK && pipeline->operation.options.out)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "a call with several results takes no `out`; assign them afterwards");
    for (int i = 0; i < count; i++)
        if (results[i] && pipeline->status == CUPOLA_OK)
            values[i] = deliver(pipeline, values[i]);
    for (int i = 0; i < count; i++)
        if (results[i])
            *results[i] = pipeline->status == CUPOLA_OK
                              ? cupola_array_retain((cupola_array *)values[i])
                              : NULL;
    return cpl_pipeline_end(pipeline);
}

cupola_array *cpl_pipeline_keep(cpl_pipeline *pipeline, cupola_status status) {
    cupola_array *made = status == CUPOLA_OK ? pipeline->made : NULL;
    pipeline->made = NULL;
    if (status == CUPOLA_OK)
        status = cpl_reserve((void *)&pipeline->held, &pipeline->held_capacity,
                             pipeline->held_count + 1, sizeof(cupola_array *));
    pipeline->status = status;
    if (status != CUPOLA_OK) {
        cupola_array_release(made);
        return NULL;
    }
    pipeline->held[pipeline->held_count++] = made;
    return made;
}

void cpl_pipeline_drop(cpl_pipeline *pipeline, const cupola_array *array) {
    for (size_t i = pipeline->held_count; i-- > 0;) {
        if (pipeline->held[i] == array) {
            cupola_array_release(pipeline->held[i]);
            pipeline->held[i] = pipeline->held[--pipeline->held_count];
            return;
        }
    }
}

bool cpl_pipeline_check_numeric(cpl_pipeline *pipeline, const cupola_array *array,
                                const char *what) {
    if (pipeline->status == CUPOLA_OK && !cpl_dtype_is_numeric(array->dtype))
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                          "%s needs numbers, but the elements are structs; select one field", what);
    return pipeline->status == CUPOLA_OK;
}

bool cpl_pipeline_check_gpu(cpl_pipeline *pipeline, const char *what, const char *library) {
    if (pipeline->status == CUPOLA_OK && pipeline->operation.context->is_cpu)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_NEEDS_GPU,
                          "this %s needs %s, which does not run on the CPU device; use a GPU, or "
                          "download the array and compute on the host",
                          what, library);
    return pipeline->status == CUPOLA_OK;
}

bool cpl_pipeline_check_blocks(cpl_pipeline *pipeline, int64_t blocks) {
    if (pipeline->status == CUPOLA_OK && blocks > INT32_MAX)
        cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                          "the array is too large for one launch; work on it in parts");
    return pipeline->status == CUPOLA_OK;
}

uint64_t cpl_pipeline_report_address(cpl_pipeline *pipeline) {
    uint64_t address = 0;
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cpl_bad_index_address(pipeline->operation.context, &address);
    return address;
}

cupola_dtype cpl_pipeline_dtype(const cpl_pipeline *pipeline, cupola_dtype otherwise) {
    return pipeline->operation.options.dtype ? pipeline->operation.options.dtype : otherwise;
}

cupola_array *cpl_pipeline_empty(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                 const int64_t *shape) {
    return CPL_PIPELINE_CALL(pipeline, cpl_array_allocate, dtype, ndim, shape);
}

cupola_array *cpl_pipeline_reserve(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                   const int64_t *shape) {
    int64_t strides[CUPOLA_MAX_DIMS], size;
    if (!CPL_PIPELINE_OK(pipeline, cpl_shape_check(ndim, shape, cpl_itemsize(dtype), &size)))
        return NULL;
    cpl_strides_dense(ndim, shape, cpl_itemsize(dtype), CUPOLA_ORDER_C, strides);
    return CPL_PIPELINE_VIEW(pipeline, cpl_operation_reserve, &pipeline->operation, dtype, ndim,
                             shape, strides);
}

static bool can_write_directly(const cpl_pipeline *pipeline, const cupola_array *out,
                               const cupola_array *same) {
    if (!cupola_array_is_contiguous(out, CUPOLA_ORDER_C) || !cpl_array_is_aligned(out))
        return false;
    if (same && same->buffer == out->buffer && same->offset == out->offset &&
        cpl_itemsize(same->dtype) == cpl_itemsize(out->dtype))
        return true;
    for (int i = 0; i < pipeline->input_count; i++)
        if (cupola_array_may_overlap(pipeline->inputs[i], out))
            return false;
    return true;
}

cupola_array *cpl_pipeline_target(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                  const int64_t *shape, const cupola_array *same) {
    cupola_array *out = pipeline->operation.options.out;
    if (out) {
        if (!CPL_PIPELINE_OK(pipeline,
                             cpl_operation_check_out(&pipeline->operation, dtype, ndim, shape)))
            return NULL;
        if (out->dtype == dtype && can_write_directly(pipeline, out, same)) {
            pipeline->delivered = out;
            return out;
        }
    } else if (suits_new_result(pipeline, dtype)) {
        cupola_array *made = CPL_PIPELINE_VIEW(pipeline, cpl_array_allocate, dtype, ndim, shape,
                                               &pipeline->operation.options);
        if (!made || cpl_array_is_aligned(made)) {
            pipeline->delivered = made;
            return made;
        }
        pipeline->operation.options.out = made;
    }
    return cpl_pipeline_empty(pipeline, dtype, ndim, shape);
}

cupola_array *cpl_pipeline_result(cpl_pipeline *pipeline, cupola_dtype dtype, int ndim,
                                  const int64_t *shape) {
    if (!suits_new_result(pipeline, dtype) || pipeline->operation.options.allocate)
        return cpl_pipeline_target(pipeline, dtype, ndim, shape, NULL);
    cupola_array *made = cpl_pipeline_reserve(pipeline, dtype, ndim, shape);
    pipeline->delivered = made;
    return made;
}

cupola_array *cpl_pipeline_defer(cpl_pipeline *pipeline, cpl_expression *expression, int ndim,
                                 const int64_t *shape) {
    const cpl_operation *operation = &pipeline->operation;
    cupola_dtype dtype = expression->dtype;
    cupola_array *made = cpl_pipeline_reserve(pipeline, dtype, ndim, shape);
    if (made && made->size > 0) {
        int64_t strides[CUPOLA_MAX_DIMS];
        cpl_strides_dense(expression->ndim, expression->shape, cpl_itemsize(dtype), CUPOLA_ORDER_C,
                          strides);
        expression->target = (cpl_view){made->buffer, 0, strides, dtype};
        pipeline->status = cpl_record_fresh(operation->stream, expression);
        expression->target.strides = NULL;
    }
    if (suits_new_result(pipeline, dtype) && !operation->options.allocate)
        pipeline->delivered = made;
    return pipeline->status == CUPOLA_OK ? made : NULL;
}

const cupola_array *cpl_pipeline_contiguous(cpl_pipeline *pipeline, const cupola_array *array,
                                            cupola_dtype dtype) {
    return CPL_PIPELINE_VIEW(pipeline, cpl_array_require, array, dtype, CUPOLA_ORDER_C,
                             pipeline->operation.stream);
}

const cupola_array *cpl_pipeline_aligned(cpl_pipeline *pipeline, const cupola_array *array,
                                         cupola_dtype dtype) {
    if (pipeline->status == CUPOLA_OK && array->dtype == dtype && cpl_array_is_aligned(array))
        return array;
    return cpl_pipeline_contiguous(pipeline, array, dtype);
}

const cupola_array *cpl_pipeline_cast(cpl_pipeline *pipeline, const cupola_array *array,
                                      cupola_dtype dtype) {
    if (pipeline->status == CUPOLA_OK && array->dtype == dtype)
        return array;
    cupola_array_options options = pipeline->plain;
    options.dtype = dtype;
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_apply, CUPOLA_OP_COPY, &(cupola_operand){array},
                             &options);
}

cupola_array *cpl_pipeline_view(cpl_pipeline *pipeline, const cupola_array *array, int64_t shift,
                                int ndim, const int64_t *shape, const int64_t *strides) {
    return CPL_PIPELINE_VIEW(pipeline, cpl_array_describe, array->buffer, array->offset + shift,
                             array->dtype, ndim, shape, strides);
}

cupola_array *cpl_pipeline_slice(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                 int64_t start, int64_t count) {
    if (pipeline->status != CUPOLA_OK)
        return NULL;
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, array->shape, (size_t)array->ndim * sizeof *shape);
    shape[axis] = count;
    int64_t shift = count > 0 && array->size > 0 ? start * array->strides[axis] : 0;
    return cpl_pipeline_view(pipeline, array, shift, array->ndim, shape, array->strides);
}

cupola_array *cpl_pipeline_move_axis(cpl_pipeline *pipeline, const cupola_array *array, int from,
                                     int to) {
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_moveaxis, array, 1, &from, &to);
}

cupola_array *cpl_pipeline_reshape(cpl_pipeline *pipeline, const cupola_array *array, int ndim,
                                   const int64_t *shape) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reshape, array, ndim, shape,
                             CUPOLA_COPY_IF_NEEDED);
}

cupola_array *cpl_pipeline_flatten(cpl_pipeline *pipeline, const cupola_array *array) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_reshape, array, 1, &array->size,
                             CUPOLA_COPY_IF_NEEDED);
}

const cupola_array *cpl_pipeline_stack(cpl_pipeline *pipeline, const cupola_array *array,
                                       cupola_dtype dtype, int batch_ndim, const int64_t *batch) {
    int64_t shape[CUPOLA_MAX_DIMS], stacked[3] = {1};
    for (int a = 0; a < batch_ndim; a++) {
        shape[a] = batch[a];
        stacked[0] *= batch[a];
    }
    for (int a = 0; a < 2; a++)
        shape[batch_ndim + a] = stacked[1 + a] = array->shape[array->ndim - 2 + a];
    array = cpl_pipeline_aligned(pipeline, array, dtype);
    array = CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, array, batch_ndim + 2, shape);
    return cpl_pipeline_reshape(pipeline, array, 3, stacked);
}

cupola_array *cpl_pipeline_unary(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a) {
    return cpl_pipeline_binary(pipeline, op, a, NULL);
}

cupola_array *cpl_pipeline_binary(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a,
                                  const cupola_array *b) {
    const cupola_operand operands[] = {{a}, {b}};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, op, operands);
}

cupola_array *cpl_pipeline_with_scalar(cpl_pipeline *pipeline, cupola_op op, const cupola_array *a,
                                       cupola_scalar b) {
    const cupola_operand operands[] = {{a}, {NULL, b}};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, op, operands);
}

cupola_array *cpl_pipeline_range(cpl_pipeline *pipeline, int64_t start, int64_t count) {
    return CPL_PIPELINE_CALL(pipeline, cupola_array_sequence, CUPOLA_INT64,
                             cupola_scalar_int(start), cupola_scalar_int(1), count);
}

bool cpl_pipeline_apply_into(cpl_pipeline *pipeline, cupola_array *out, cupola_op op,
                             const cupola_operand *operands) {
    cupola_array_options options = pipeline->plain;
    options.out = out;
    return CPL_PIPELINE_OK(pipeline, cupola_array_apply(op, operands, &options, NULL));
}

bool cpl_pipeline_assign(cpl_pipeline *pipeline, cupola_array *destination,
                         const cupola_array *source) {
    return CPL_PIPELINE_OK(pipeline,
                           cupola_array_assign(destination, source, pipeline->plain.stream));
}

bool cpl_pipeline_fill(cpl_pipeline *pipeline, cupola_array *array, cupola_scalar value) {
    double element[2];
    return CPL_PIPELINE_OK(pipeline, cupola_scalar_store(&value, array->dtype, element)) &&
           CPL_PIPELINE_OK(pipeline, cupola_array_fill(array, element, pipeline->plain.stream));
}

bool cpl_pipeline_read(cpl_pipeline *pipeline, const cupola_array *array, int64_t *values) {
    return CPL_PIPELINE_OK(pipeline,
                           cupola_array_download(array, values, NULL, pipeline->plain.stream));
}
