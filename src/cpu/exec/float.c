/* Floating-point instructions, one lane at a time. They compute in double and round once more,
 * which changes no result of + - * / or sqrt in a narrower type. Approximations are exact here. */
#include "cpu/exec/steps.h"

#include <math.h>

static double extreme(const cpl_cpu_op *op, double a, double b, bool wants_least) {
    if (isnan(a) || isnan(b))
        return HAS(NaN) ? NAN : isnan(a) ? b : a;
    bool is_less = a == b ? signbit(a) != 0 : a < b;
    return is_less == wants_least ? a : b;
}

static double fused(const cpl_cpu_op *op, double a, double b, double c) {
    return op->form.types[0] == PTX_f32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

static inline uint64_t apply(const cpl_cpu_op *op, const cpl_cpu_lane *lane,
                             double function(const cpl_cpu_op *, double, double, double)) {
    ptx_type type = op->form.types[0], element = cpl_element_type(type);
    uint64_t result = 0;
    for (unsigned at = 0; at < ptx_bits(type); at += ptx_bits(element)) {
        double value = function(op, cpl_float_source(op, lane->a >> at, element),
                                cpl_float_source(op, lane->b >> at, element),
                                cpl_float_source(op, lane->c >> at, element));
        result |= cpl_float_result(op, value, element) << at;
    }
    return result;
}

/* X(opcode, sources, result) */
#define FLOAT_INSTRUCTIONS(X)           \
    X(add, 2, a + b)                    \
    X(sub, 2, a - b)                    \
    X(mul, 2, (a * b))                  \
    X(fma, 3, fused(op, a, b, c))       \
    X(mad, 3, fused(op, a, b, c))       \
    X(div, 2, a / b)                    \
    X(abs, 1, fabs(a))                  \
    X(neg, 1, -a)                       \
    X(min, 2, extreme(op, a, b, true))  \
    X(max, 2, extreme(op, a, b, false)) \
    X(copysign, 2, copysign(b, a))      \
    X(rcp, 1, 1 / a)                    \
    X(sqrt, 1, sqrt(a))                 \
    X(rsqrt, 1, 1 / sqrt(a))            \
    X(sin, 1, sin(a))                   \
    X(cos, 1, cos(a))                   \
    X(lg2, 1, log2(a))                  \
    X(ex2, 1, exp2(a))                  \
    X(tanh, 1, tanh(a))

#define DEFINE(name, sources, result)                                                  \
    static double compute_##name(const cpl_cpu_op *op, double a, double b, double c) { \
        (void)op, (void)b, (void)c;                                                    \
        return result;                                                                 \
    }                                                                                  \
    static uint64_t float_##name(const cpl_cpu_op *op, cpl_cpu_lane *lane) {           \
        return apply(op, lane, compute_##name);                                        \
    }
FLOAT_INSTRUCTIONS(DEFINE)

static uint64_t test_property(const cpl_cpu_op *op, cpl_cpu_lane *lane) {
    double value = cpl_float_value(lane->a, op->form.types[0]);
    int kind = op->form.types[0] == PTX_f32 ? fpclassify((float)value) : fpclassify(value);
    if (HAS(number) || HAS(notanumber))
        return (kind == FP_NAN) == HAS(notanumber);
    if (HAS(normal))
        return kind == FP_NORMAL || kind == FP_ZERO;
    return HAS(finite) ? isfinite(value) != 0
                       : kind == (HAS(infinite) ? FP_INFINITE : FP_SUBNORMAL);
}

#define ENTRY(name, sources, result) {#name, float_##name, sources},
const cpl_cpu_lane_entry cpl_float_instructions[] = {
    FLOAT_INSTRUCTIONS(ENTRY){"testp", test_property, 1}, {NULL}};
