/* Elementwise operations, with NumPy 2's broadcasting, promotion and results.
 *
 * Operands may overlap the destination in any way: the result is as if they were read first.
 * An integer to a negative integer power is CUPOLA_ERROR_VALUE: at once if the exponent is a
 * scalar, and otherwise at the context's next wait. */
#ifndef CUPOLA_ELEMENTWISE_H
#define CUPOLA_ELEMENTWISE_H

#include <cupola/array.h>

/* X(constant, name, operands). The numbers are part of the ABI: add at the end. */
#define CUPOLA_OP_LIST(X)                          \
    X(COPY, copy, 1)                               \
    X(ADD, add, 2)                                 \
    X(SUBTRACT, subtract, 2)                       \
    X(MULTIPLY, multiply, 2)                       \
    X(DIVIDE, divide, 2)                           \
    X(FLOOR_DIVIDE, floor_divide, 2)               \
    X(REMAINDER, remainder, 2)                     \
    X(FMOD, fmod, 2)                               \
    X(POW, pow, 2)                                 \
    X(MAXIMUM, maximum, 2)                         \
    X(MINIMUM, minimum, 2)                         \
    X(FMAX, fmax, 2)                               \
    X(FMIN, fmin, 2)                               \
    X(NEGATIVE, negative, 1)                       \
    X(POSITIVE, positive, 1)                       \
    X(ABS, abs, 1)                                 \
    X(SIGN, sign, 1)                               \
    X(SQUARE, square, 1)                           \
    X(RECIPROCAL, reciprocal, 1)                   \
    X(CONJ, conj, 1)                               \
    X(REAL, real, 1)                               \
    X(IMAG, imag, 1)                               \
    X(EQUAL, equal, 2)                             \
    X(NOT_EQUAL, not_equal, 2)                     \
    X(LESS, less, 2)                               \
    X(LESS_EQUAL, less_equal, 2)                   \
    X(GREATER, greater, 2)                         \
    X(GREATER_EQUAL, greater_equal, 2)             \
    X(LOGICAL_AND, logical_and, 2)                 \
    X(LOGICAL_OR, logical_or, 2)                   \
    X(LOGICAL_XOR, logical_xor, 2)                 \
    X(LOGICAL_NOT, logical_not, 1)                 \
    X(BITWISE_AND, bitwise_and, 2)                 \
    X(BITWISE_OR, bitwise_or, 2)                   \
    X(BITWISE_XOR, bitwise_xor, 2)                 \
    X(BITWISE_INVERT, bitwise_invert, 1)           \
    X(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2)   \
    X(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2) \
    X(CEIL, ceil, 1)                               \
    X(FLOOR, floor, 1)                             \
    X(TRUNC, trunc, 1)                             \
    X(ROUND, round, 1)                             \
    X(ISNAN, isnan, 1)                             \
    X(ISINF, isinf, 1)                             \
    X(ISFINITE, isfinite, 1)                       \
    X(SIGNBIT, signbit, 1)                         \
    X(SQRT, sqrt, 1)                               \
    X(EXP, exp, 1)                                 \
    X(EXPM1, expm1, 1)                             \
    X(LOG, log, 1)                                 \
    X(LOG1P, log1p, 1)                             \
    X(LOG2, log2, 1)                               \
    X(LOG10, log10, 1)                             \
    X(SIN, sin, 1)                                 \
    X(COS, cos, 1)                                 \
    X(TAN, tan, 1)                                 \
    X(ASIN, asin, 1)                               \
    X(ACOS, acos, 1)                               \
    X(ATAN, atan, 1)                               \
    X(SINH, sinh, 1)                               \
    X(COSH, cosh, 1)                               \
    X(TANH, tanh, 1)                               \
    X(ASINH, asinh, 1)                             \
    X(ACOSH, acosh, 1)                             \
    X(ATANH, atanh, 1)                             \
    X(FABS, fabs, 1)                               \
    X(EXP2, exp2, 1)                               \
    X(CBRT, cbrt, 1)                               \
    X(ERF, erf, 1)                                 \
    X(ERFC, erfc, 1)                               \
    X(ATAN2, atan2, 2)                             \
    X(HYPOT, hypot, 2)                             \
    X(COPYSIGN, copysign, 2)                       \
    X(NEXTAFTER, nextafter, 2)                     \
    X(LOGADDEXP, logaddexp, 2)                     \
    X(LDEXP, ldexp, 2)                             \
    X(FREXP_SIGNIFICAND, frexp_significand, 1)     \
    X(FREXP_EXPONENT, frexp_exponent, 1)           \
    X(MODF_FRACTION, modf_fraction, 1)             \
    X(WHERE, where, 3)                             \
    X(CLIP, clip, 3)

typedef enum cupola_op {
#define CUPOLA_OP_ENUMERATOR(constant, name, operands) CUPOLA_OP_##constant,
    CUPOLA_OP_LIST(CUPOLA_OP_ENUMERATOR)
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
