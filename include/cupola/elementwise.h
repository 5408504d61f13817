/* Elementwise operations, with NumPy 2's broadcasting, promotion and results.
 *
 * Operands may overlap the destination in any way: the result is as if they were read first.
 * An integer to a negative integer power is CUPOLA_ERROR_VALUE: at once if the exponent is a
 * scalar, and otherwise at the context's next wait. */
#ifndef CUPOLA_ELEMENTWISE_H
#define CUPOLA_ELEMENTWISE_H

#include <cupola/array.h>
#include <cupola/op_table.h>

/* X(constant, name, operands) for each operation, in the order of their numbers. */
#define CUPOLA_OP_LIST(X) CUPOLA_OP_TABLE(CUPOLA_OP_LIST_ROW, X)
#define CUPOLA_OP_LIST_ROW(X, constant, name, operands, ...) X(constant, name, operands)

/* CUPOLA_OP_ADD, CUPOLA_OP_SQRT and so on: op_table.h lists them. */
typedef enum cupola_op {
#define CUPOLA_OP_ENUMERATOR(_, constant, ...) CUPOLA_OP_##constant,
    CUPOLA_OP_TABLE(CUPOLA_OP_ENUMERATOR, )
#undef CUPOLA_OP_ENUMERATOR
} cupola_op;

/* An array, or the scalar when `array` is NULL. */
typedef struct cupola_operand {
    const cupola_array *array;
    cupola_scalar scalar;
} cupola_operand;

/* Applies `op` to as many operands as it takes. The result is converted to the options' dtype, so
 * CUPOLA_OP_COPY also casts and reorders. `result` may be NULL when the options have `out`. */
CUPOLA_API cupola_status cupola_array_apply(cupola_op op, const cupola_operand *operands,
                                            const cupola_array_options *options,
                                            cupola_array **result);

/* Shorthands for cupola_array_apply with the default options. */
CUPOLA_API cupola_status cupola_array_unary(cupola_op op, const cupola_array *a,
                                            cupola_array **result);
CUPOLA_API cupola_status cupola_array_binary(cupola_op op, const cupola_array *a,
                                             const cupola_array *b, cupola_array **result);

/* NumPy's `destination[...] = source`: broadcasts and converts. */
CUPOLA_API cupola_status cupola_array_assign(cupola_array *destination, const cupola_array *source,
                                             cupola_stream *stream);
/* Sets every element to the one at `element`, which is on the host and of the array's dtype. */
CUPOLA_API cupola_status cupola_array_fill(cupola_array *array, const void *element,
                                           cupola_stream *stream);

#endif
