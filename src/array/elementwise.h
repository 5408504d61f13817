/* What other operations use of elementwise work. */
#ifndef CPL_ARRAY_ELEMENTWISE_H
#define CPL_ARRAY_ELEMENTWISE_H

#include "array/array.h"
#include "codegen/expression.h"

static inline cpl_view cpl_array_view(const cupola_array *array, const int64_t *strides) {
    return (cpl_view){array->buffer, array->offset, strides, array->dtype};
}

static inline cupola_dtype cpl_operand_dtype(const cupola_operand *operand) {
    return operand->array ? operand->array->dtype : operand->scalar.dtype;
}

/* Dense strides in `order`, where CUPOLA_ORDER_KEEP follows the `voters` operands' strides. */
void cpl_result_strides(cupola_order order, cupola_dtype dtype, int ndim, const int64_t *shape,
                        int voters, const int64_t *const *votes, int64_t *strides);

/* Gives a new result to the caller, through the options' `out` or allocator if they have one. It is
 * released if `status` is a failure. */
cupola_status cpl_operation_deliver(const cpl_operation *operation, cupola_status status,
                                    cupola_array *fresh, cupola_array **result);

#endif
