/* The elementwise functions of the cupola namespace, as X(constant, name, operands, result). */
#ifndef EXT_ARRAY_FUNCTIONS_H
#define EXT_ARRAY_FUNCTIONS_H

#define EXT_ELEMENTWISE_FUNCTIONS(X)                                        \
    X(ABS, abs, 1, "the magnitude of x")                                    \
    X(ACOS, acos, 1, "the inverse cosine of x")                             \
    X(ACOSH, acosh, 1, "the inverse hyperbolic cosine of x")                \
    X(ADD, add, 2, "x1 + x2")                                               \
    X(ASIN, asin, 1, "the inverse sine of x")                               \
    X(ASINH, asinh, 1, "the inverse hyperbolic sine of x")                  \
    X(ATAN, atan, 1, "the inverse tangent of x")                            \
    X(ATAN2, atan2, 2, "the angle of the point (x2, x1)")                   \
    X(ATANH, atanh, 1, "the inverse hyperbolic tangent of x")               \
    X(BITWISE_AND, bitwise_and, 2, "x1 & x2")                               \
    X(BITWISE_INVERT, bitwise_invert, 1, "~x")                              \
    X(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2, "x1 << x2")                \
    X(BITWISE_OR, bitwise_or, 2, "x1 | x2")                                 \
    X(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2, "x1 >> x2")              \
    X(BITWISE_XOR, bitwise_xor, 2, "x1 ^ x2")                               \
    X(CBRT, cbrt, 1, "the cube root of x")                                  \
    X(CEIL, ceil, 1, "x rounded up")                                        \
    X(CONJ, conj, 1, "the complex conjugate of x")                          \
    X(COPYSIGN, copysign, 2, "x1 with the sign of x2")                      \
    X(COS, cos, 1, "the cosine of x")                                       \
    X(COSH, cosh, 1, "the hyperbolic cosine of x")                          \
    X(DIVIDE, divide, 2, "x1 / x2")                                         \
    X(EQUAL, equal, 2, "x1 == x2")                                          \
    X(ERF, erf, 1, "the error function of x")                               \
    X(ERFC, erfc, 1, "1 - erf(x)")                                          \
    X(EXP, exp, 1, "e ** x")                                                \
    X(EXP2, exp2, 1, "2 ** x")                                              \
    X(EXPM1, expm1, 1, "exp(x) - 1, accurate near 0")                       \
    X(FABS, fabs, 1, "the magnitude of a real x, as a float")               \
    X(FLOOR, floor, 1, "x rounded down")                                    \
    X(FLOOR_DIVIDE, floor_divide, 2, "x1 // x2")                            \
    X(FMAX, fmax, 2, "the larger of x1 and x2, ignoring NaN")               \
    X(FMIN, fmin, 2, "the smaller of x1 and x2, ignoring NaN")              \
    X(FMOD, fmod, 2, "the remainder of x1 / x2, with the sign of x1")       \
    X(GREATER, greater, 2, "x1 > x2")                                       \
    X(GREATER_EQUAL, greater_equal, 2, "x1 >= x2")                          \
    X(HYPOT, hypot, 2, "sqrt(x1**2 + x2**2), without overflow")             \
    X(ISFINITE, isfinite, 1, "whether x is neither infinite nor NaN")       \
    X(ISINF, isinf, 1, "whether x is infinite")                             \
    X(ISNAN, isnan, 1, "whether x is NaN")                                  \
    X(LDEXP, ldexp, 2, "x1 * 2**x2")                                        \
    X(LESS, less, 2, "x1 < x2")                                             \
    X(LESS_EQUAL, less_equal, 2, "x1 <= x2")                                \
    X(LOG, log, 1, "the natural logarithm of x")                            \
    X(LOG10, log10, 1, "the base-10 logarithm of x")                        \
    X(LOG1P, log1p, 1, "log(1 + x), accurate near 0")                       \
    X(LOG2, log2, 1, "the base-2 logarithm of x")                           \
    X(LOGADDEXP, logaddexp, 2, "log(exp(x1) + exp(x2)), without overflow")  \
    X(LOGICAL_AND, logical_and, 2, "whether both x1 and x2 are true")       \
    X(LOGICAL_NOT, logical_not, 1, "whether x is false")                    \
    X(LOGICAL_OR, logical_or, 2, "whether x1 or x2 is true")                \
    X(LOGICAL_XOR, logical_xor, 2, "whether just one of x1 and x2 is true") \
    X(MAXIMUM, maximum, 2, "the larger of x1 and x2, or NaN if either is")  \
    X(MINIMUM, minimum, 2, "the smaller of x1 and x2, or NaN if either is") \
    X(MULTIPLY, multiply, 2, "x1 * x2")                                     \
    X(NEGATIVE, negative, 1, "-x")                                          \
    X(NEXTAFTER, nextafter, 2, "the float next to x1 towards x2")           \
    X(NOT_EQUAL, not_equal, 2, "x1 != x2")                                  \
    X(POSITIVE, positive, 1, "+x")                                          \
    X(POW, pow, 2, "x1 ** x2")                                              \
    X(RECIPROCAL, reciprocal, 1, "1 / x")                                   \
    X(REMAINDER, remainder, 2, "x1 % x2, which has the sign of x2")         \
    X(SIGN, sign, 1, "x / abs(x), or 0 where x is 0")                       \
    X(SIGNBIT, signbit, 1, "whether the sign bit of x is set")              \
    X(SIN, sin, 1, "the sine of x")                                         \
    X(SINH, sinh, 1, "the hyperbolic sine of x")                            \
    X(SQRT, sqrt, 1, "the square root of x")                                \
    X(SQUARE, square, 1, "x * x")                                           \
    X(SUBTRACT, subtract, 2, "x1 - x2")                                     \
    X(TAN, tan, 1, "the tangent of x")                                      \
    X(TANH, tanh, 1, "the hyperbolic tangent of x")                         \
    X(TRUNC, trunc, 1, "x rounded towards 0")                               \
    X(WHERE, where, 3, "x1 where condition is true, and x2 elsewhere")

#endif
