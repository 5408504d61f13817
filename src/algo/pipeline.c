#include "algo/pipeline.h"

#include "base/memory.h"

#include <cupola/rearrange.h>
#include <cupola/transfer.h>
#include <cupola/view.h>

#include <string.h>

cupola_status cpl_steps_begin(cpl_steps *steps, const cupola_array_options *options, int count,
                              const cupola_array *const *inputs) {
    for (int i = 0; i < count; i++)
        if (!inputs || !inputs[i])
            return cpl_fail(CUPOLA_ERROR_VALUE, "an array argument is NULL");
    *steps = (cpl_steps){.input_count = count, .inputs = inputs};
    CPL_TRY(cpl_operation_begin(&steps->operation, options, count, inputs));
    steps->plain = (cupola_array_options){sizeof steps->plain, steps->operation.options.stream};
    return CUPOLA_OK;
}

cupola_status cpl_steps_end(cpl_steps *steps) {
    while (steps->held_count > 0)
        cupola_array_release(steps->held[--steps->held_count]);
    free((void *)steps->held);
    return cpl_operation_end(&steps->operation, steps->status);
}

static bool suits_new_result(const cpl_steps *steps, cupola_dtype dtype) {
    const cupola_array_options *options = &steps->operation.options;
    return !options->out && cpl_steps_dtype(steps, dtype) == dtype &&
           options->order != CUPOLA_ORDER_F;
}

static bool serves_as_result(const cpl_steps *steps, const cupola_array *value) {
    if (!suits_new_result(steps, value->dtype) || steps->operation.options.allocate ||
        steps->operation.options.pool || !cupola_array_is_contiguous(value, CUPOLA_ORDER_C))
        return false;
    for (int i = 0; i < steps->input_count; i++)
        if (steps->inputs[i]->buffer == value->buffer)
            return false;
    return true;
}

static const cupola_array *deliver(cpl_steps *steps, const cupola_array *value) {
    if (value == steps->delivered || serves_as_result(steps, value))
        return value;
    cupola_array_options options = steps->operation.options;
    options.size = sizeof options;
    if (options.order == CUPOLA_ORDER_KEEP)
        options.order = CUPOLA_ORDER_C;
    if (options.out)
        steps->status =
            cpl_operation_check_out(&steps->operation, value->dtype, value->ndim, value->shape);
    return CPL_VIEW_STEP(steps, cupola_array_apply, CUPOLA_OP_COPY, &(cupola_operand){value},
                         &options);
}

cupola_status cpl_steps_finish(cpl_steps *steps, const cupola_array *value, cupola_array **result) {
    if (steps->status == CUPOLA_OK)
        value = deliver(steps, value);
    if (result)
        *result = steps->status == CUPOLA_OK ? cupola_array_retain((cupola_array *)value) : NULL;
    return cpl_steps_end(steps);
}

cupola_array *cpl_steps_keep(cpl_steps *steps, cupola_status status) {
    cupola_array *made = status == CUPOLA_OK ? steps->made : NULL;
    steps->made = NULL;
    if (status == CUPOLA_OK)
        status = cpl_reserve((void *)&steps->held, &steps->held_capacity, steps->held_count + 1,
                             sizeof(cupola_array *));
    steps->status = status;
    if (status != CUPOLA_OK) {
        cupola_array_release(made);
        return NULL;
    }
    steps->held[steps->held_count++] = made;
    return made;
}

void cpl_steps_drop(cpl_steps *steps, const cupola_array *array) {
    for (size_t i = steps->held_count; i-- > 0;) {
        if (steps->held[i] == array) {
            cupola_array_release(steps->held[i]);
            steps->held[i] = steps->held[--steps->held_count];
            return;
        }
    }
}

bool cpl_steps_check_numeric(cpl_steps *steps, const cupola_array *array, const char *what) {
    if (steps->status == CUPOLA_OK && !cpl_dtype_is_numeric(array->dtype))
        cpl_steps_fail(steps, CUPOLA_ERROR_TYPE,
                       "%s needs numbers, but the elements are structs; select one field", what);
    return steps->status == CUPOLA_OK;
}

cupola_dtype cpl_steps_dtype(const cpl_steps *steps, cupola_dtype otherwise) {
    return steps->operation.options.dtype ? steps->operation.options.dtype : otherwise;
}

cupola_array *cpl_step_empty(cpl_steps *steps, cupola_dtype dtype, int ndim, const int64_t *shape) {
    return CPL_STEP(steps, cpl_array_allocate, dtype, ndim, shape);
}

static bool is_aligned(const cupola_array *array) {
    int64_t size = cpl_itemsize(array->dtype);
    return array->size == 0 || cpl_array_alignment(array) >= cpl_min(size & -size, 16);
}

static bool can_write_directly(const cpl_steps *steps, const cupola_array *out,
                               const cupola_array *same) {
    if (!cupola_array_is_contiguous(out, CUPOLA_ORDER_C) || !is_aligned(out))
        return false;
    if (same && same->buffer == out->buffer && same->offset == out->offset &&
        cpl_itemsize(same->dtype) == cpl_itemsize(out->dtype))
        return true;
    for (int i = 0; i < steps->input_count; i++)
        if (cupola_array_may_overlap(steps->inputs[i], out))
            return false;
    return true;
}

cupola_array *cpl_step_target(cpl_steps *steps, cupola_dtype dtype, int ndim, const int64_t *shape,
                              const cupola_array *same) {
    cupola_array *out = steps->operation.options.out;
    if (out) {
        if (!CPL_STEP_OK(steps, cpl_operation_check_out(&steps->operation, dtype, ndim, shape)))
            return NULL;
        if (out->dtype == dtype && can_write_directly(steps, out, same)) {
            steps->delivered = out;
            return out;
        }
    } else if (suits_new_result(steps, dtype)) {
        cupola_array *made =
            CPL_VIEW_STEP(steps, cpl_array_allocate, dtype, ndim, shape, &steps->operation.options);
        if (!made || is_aligned(made)) {
            steps->delivered = made;
            return made;
        }
        steps->operation.options.out = made;
    }
    return cpl_step_empty(steps, dtype, ndim, shape);
}

const cupola_array *cpl_step_contiguous(cpl_steps *steps, const cupola_array *array,
                                        cupola_dtype dtype) {
    return CPL_VIEW_STEP(steps, cpl_array_require, array, dtype, CUPOLA_ORDER_C,
                         steps->operation.stream);
}

const cupola_array *cpl_step_aligned(cpl_steps *steps, const cupola_array *array,
                                     cupola_dtype dtype) {
    if (steps->status == CUPOLA_OK && array->dtype == dtype && is_aligned(array))
        return array;
    return cpl_step_contiguous(steps, array, dtype);
}

const cupola_array *cpl_step_cast(cpl_steps *steps, const cupola_array *array, cupola_dtype dtype) {
    if (steps->status == CUPOLA_OK && array->dtype == dtype)
        return array;
    cupola_array_options options = steps->plain;
    options.dtype = dtype;
    return CPL_VIEW_STEP(steps, cupola_array_apply, CUPOLA_OP_COPY, &(cupola_operand){array},
                         &options);
}

cupola_array *cpl_step_view(cpl_steps *steps, const cupola_array *array, int64_t shift, int ndim,
                            const int64_t *shape, const int64_t *strides) {
    return CPL_VIEW_STEP(steps, cpl_array_describe, array->buffer, array->offset + shift,
                         array->dtype, ndim, shape, strides);
}

cupola_array *cpl_step_slice(cpl_steps *steps, const cupola_array *array, int axis, int64_t start,
                             int64_t count) {
    if (steps->status != CUPOLA_OK)
        return NULL;
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, array->shape, (size_t)array->ndim * sizeof *shape);
    shape[axis] = count;
    int64_t shift = count > 0 && array->size > 0 ? start * array->strides[axis] : 0;
    return cpl_step_view(steps, array, shift, array->ndim, shape, array->strides);
}

cupola_array *cpl_step_move_axis(cpl_steps *steps, const cupola_array *array, int from, int to) {
    return CPL_VIEW_STEP(steps, cupola_array_moveaxis, array, 1, &from, &to);
}

cupola_array *cpl_step_reshape(cpl_steps *steps, const cupola_array *array, int ndim,
                               const int64_t *shape) {
    return CPL_STEP(steps, cupola_array_reshape, array, ndim, shape, CUPOLA_COPY_IF_NEEDED);
}

cupola_array *cpl_step_flatten(cpl_steps *steps, const cupola_array *array) {
    return CPL_STEP(steps, cupola_array_reshape, array, 1, &array->size, CUPOLA_COPY_IF_NEEDED);
}

cupola_array *cpl_step_unary(cpl_steps *steps, cupola_op op, const cupola_array *a) {
    return cpl_step_binary(steps, op, a, NULL);
}

cupola_array *cpl_step_binary(cpl_steps *steps, cupola_op op, const cupola_array *a,
                              const cupola_array *b) {
    const cupola_operand operands[] = {{a}, {b}};
    return CPL_STEP(steps, cupola_array_apply, op, operands);
}

cupola_array *cpl_step_with_scalar(cpl_steps *steps, cupola_op op, const cupola_array *a,
                                   cupola_scalar b) {
    const cupola_operand operands[] = {{a}, {NULL, b}};
    return CPL_STEP(steps, cupola_array_apply, op, operands);
}

cupola_array *cpl_step_range(cpl_steps *steps, int64_t start, int64_t count) {
    return CPL_STEP(steps, cupola_array_sequence, CUPOLA_INT64, cupola_scalar_int(start),
                    cupola_scalar_int(1), count);
}

bool cpl_step_assign(cpl_steps *steps, cupola_array *destination, const cupola_array *source) {
    return CPL_STEP_OK(steps, cupola_array_assign(destination, source, steps->plain.stream));
}

bool cpl_step_fill(cpl_steps *steps, cupola_array *array, cupola_scalar value) {
    double element[2];
    return CPL_STEP_OK(steps, cupola_scalar_store(&value, array->dtype, element)) &&
           CPL_STEP_OK(steps, cupola_array_fill(array, element, steps->plain.stream));
}

bool cpl_step_read(cpl_steps *steps, const cupola_array *array, int64_t *values) {
    return CPL_STEP_OK(steps, cupola_array_download(array, values, NULL, steps->plain.stream));
}
