/* The floating formats, and cvt. */
#include "cpu/exec/steps.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef union number {
    uint64_t bits;
    double as_double;
    float as_float;
} number;

static double value_of_half(uint64_t bits) {
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 0    ? fraction * 0x1p-24
                       : exponent == 31 ? (fraction ? NAN : INFINITY)
                                        : (1024 + fraction) * 0x1p-25 * (1u << exponent);
    return bits & 0x8000 ? -magnitude : magnitude;
}

double cpl_float_value(uint64_t bits, ptx_type type) {
    if (type == PTX_f16)
        return value_of_half(bits);
    number given = {type == PTX_bf16 ? bits << 16 : bits};
    return type == PTX_f64 ? given.as_double : given.as_float;
}

/* A 16-bit format with `fraction_bits`, by the host's rounding mode. */
static uint64_t narrow_bits(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint64_t)(2 * bias + 1)
                                                            << fraction_bits;
    if (!isfinite(value))
        return isnan(value) ? 0x7fff : sign | infinity;
    int exponent = (int)((number){.as_double = value}.bits >> 52 & 2047) - 1023;
    if (exponent > bias) {
        /* Three quarters of a unit above the greatest number rounds as any overflow does. */
        value = copysign(ldexp(2 - ldexp(0.25, -fraction_bits), bias), value);
        exponent = bias;
    }
    exponent = exponent < 1 - bias ? 1 - bias : exponent;
    double scale = (number){(uint64_t)(1023 + fraction_bits - exponent) << 52}.as_double;
    uint64_t units = (uint64_t)llabs(llrint(value * scale));
    return sign | (((uint64_t)(exponent + bias - 1) << fraction_bits) + units);
}

uint64_t cpl_float_bits(double value, ptx_type type) {
    if (ptx_bits(type) == 16)
        return narrow_bits(value, type == PTX_f16 ? 10 : 7);
    number result = {0};
    if (type == PTX_f64)
        result.as_double = value;
    else
        result.as_float = (float)value;
    return result.bits;
}

static double flushed(double value, ptx_type type) {
    double least = type == PTX_f64 ? DBL_MIN : type == PTX_f16 ? 0x1p-14 : FLT_MIN;
    return fabs(value) < least ? copysign(0, value) : value;
}

double cpl_float_source(const cpl_cpu_op *op, uint64_t bits, ptx_type type) {
    double value = cpl_float_value(bits, type);
    return HAS(ftz) ? flushed(value, type) : value;
}

uint64_t cpl_float_result(const cpl_cpu_op *op, double value, ptx_type type) {
    if (HAS(sat))
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (HAS(relu) && value <= 0)
        value = 0;
    uint64_t bits = cpl_float_bits(HAS(ftz) ? flushed(value, type) : value, type);
    return HAS(satfinite) && isinf(cpl_float_value(bits, type)) ? bits - 1 : bits;
}

static double rounded_to_integer(const cpl_cpu_op *op, double value) {
    return HAS(rni)   ? rint(value)
           : HAS(rzi) ? trunc(value)
           : HAS(rmi) ? floor(value)
           : HAS(rpi) ? ceil(value)
                      : value;
}

static uint64_t clamped(__int128 value, ptx_type type) {
    __int128 most = ((__int128)1 << (ptx_bits(type) - ptx_is_signed(type))) - 1;
    __int128 least = ptx_is_signed(type) ? -most - 1 : 0;
    return (uint64_t)(value < least ? least : value > most ? most : value);
}

static uint64_t convert_integer(const cpl_cpu_op *op, uint64_t bits, ptx_type to, ptx_type from) {
    bits = cpl_extend(bits, from);
    bool is_signed = ptx_is_signed(from);
    if (!ptx_is_float(to))
        return HAS(sat) ? clamped(is_signed ? (__int128)(int64_t)bits : (__int128)bits, to)
                        : cpl_extend(bits, to);
    /* Through a double, a 64-bit integer would be rounded twice. */
    if (to == PTX_f32)
        return cpl_float_result(op, is_signed ? (float)(int64_t)bits : (float)bits, to);
    return cpl_float_result(op, is_signed ? (double)(int64_t)bits : (double)bits, to);
}

uint64_t cpl_cpu_lane_convert(const cpl_cpu_op *op, cpl_cpu_lane *lane) {
    ptx_type to = op->form.types[0], from = op->form.types[1], element = cpl_element_type(to);
    if (HAS(pack))
        return clamped((int32_t)lane->a, to) << ptx_bits(to) |
               (clamped((int32_t)lane->b, to) & ((1u << ptx_bits(to)) - 1));
    if (!ptx_is_float(from))
        return convert_integer(op, lane->a, to, from);
    if (to == PTX_tf32)
        return ((lane->a & 0x7f800000) == 0x7f800000 ? lane->a : lane->a + 0x1000) & ~0x1fffu;
    double value = rounded_to_integer(op, cpl_float_source(op, lane->a, from));
    if (element != to)
        return cpl_float_result(op, value, element) << 16 |
               cpl_float_result(op, cpl_float_source(op, lane->b, from), element);
    if (ptx_is_float(to))
        return cpl_float_result(op, value, to);
    if (isnan(value))
        return from == PTX_f64 || ptx_bits(to) == 64
                   ? cpl_extend((uint64_t)1 << (ptx_bits(to) - 1), to)
                   : 0;
    return clamped((__int128)fmax(-0x1p65, fmin(value, 0x1p65)), to);
}
