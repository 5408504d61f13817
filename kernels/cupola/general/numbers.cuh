// Numbers whose type is known only at run time, and every operation on them.
//
// All integers but uint64 compute as int64 and are cut down afterwards, which gives the same bits
// as their own types would.
#pragma once

#include "cupola/general/steps.cuh"
#include "cupola/op/complex.cuh"

namespace cupola::general {

// The bits of a value. An integer is extended to 64.
struct Number {
    u64 low, high;
};

template <class T> CUPOLA_INLINE Number pack(T value) {
    Number number = {};
    if constexpr (is_integer<T> || is_same<T, bool>)
        number.low = u64(value);
    else
        memcpy(&number, &value, sizeof value);
    return number;
}

template <class T> CUPOLA_INLINE T unpack(Number number) {
    T value;
    memcpy(&value, &number, sizeof value);
    return value;
}

CUPOLA_INLINE bool computes_as_float(Dtype dtype) {
    return dtype == Dtype::f32 || dtype == Dtype::f16 || dtype == Dtype::bf16;
}

// Calls a function template for the type that `dtype` computes in.
#define CUPOLA_IN_TYPE_OF(dtype, function, ...)                 \
    (dtype == Dtype::f64        ? function<double>(__VA_ARGS__) \
     : computes_as_float(dtype) ? function<float>(__VA_ARGS__)  \
     : dtype == Dtype::c64      ? function<c64>(__VA_ARGS__)    \
     : dtype == Dtype::c128     ? function<c128>(__VA_ARGS__)   \
     : dtype == Dtype::u64      ? function<u64>(__VA_ARGS__)    \
                                : function<i64>(__VA_ARGS__))

CUPOLA_INLINE Number widen(Number number, Dtype dtype) {
    return dtype == Dtype::f16    ? pack(float(unpack<f16>(number)))
           : dtype == Dtype::bf16 ? pack(float(unpack<bf16>(number)))
                                  : number;
}

template <class From> CUPOLA_INLINE Number narrow_from(Number number, Dtype to) {
    From value = unpack<From>(number);
    switch (to) {
#define CUPOLA_NARROW(name, T) \
    case Dtype::name:          \
        return pack(convert<T>(value));
        // clang-format off
    CUPOLA_NARROW(b8, bool) CUPOLA_NARROW(i8, i8) CUPOLA_NARROW(i16, i16) CUPOLA_NARROW(i32, i32)
    CUPOLA_NARROW(i64, i64) CUPOLA_NARROW(u8, u8) CUPOLA_NARROW(u16, u16) CUPOLA_NARROW(u32, u32)
    CUPOLA_NARROW(u64, u64) CUPOLA_NARROW(f16, f16) CUPOLA_NARROW(f32, float)
    CUPOLA_NARROW(f64, double) CUPOLA_NARROW(c64, c64) CUPOLA_NARROW(bf16, bf16)
    default:
        return pack(convert<c128>(value));
    }
    // clang-format on
}

// From the type that `from` computes in.
__device__ __noinline__ Number narrow(Number number, Dtype from, Dtype to) {
    if (from == Dtype::bf16) { // as generated kernels round a result, and convert to an integer
        const float value = unpack<float>(number);
        const u32 integer = u32(to) - u32(Dtype::i8);
        if (to == Dtype::bf16)
            return pack(bf16(value));
        if (integer < 8 && !fits_integer(value, 8 << integer % 4, integer < 4))
            return {};
    }
    return CUPOLA_IN_TYPE_OF(from, narrow_from, number, to);
}

CUPOLA_INLINE Number recast(Number number, Dtype from, Dtype to) {
    return from == to ? number : narrow(widen(number, from), from, to);
}

// Rounds or wraps what was computed for `dtype`.
CUPOLA_INLINE Number settle(Number number, Dtype dtype) {
    constexpr u32 own_types = 1 << int(Dtype::i64) | 1 << int(Dtype::u64) | 1 << int(Dtype::f32) |
                              1 << int(Dtype::f64) | 1 << int(Dtype::c64) | 1 << int(Dtype::c128);
    return own_types >> int(dtype) & 1 ? number : narrow(number, dtype, dtype);
}

// The rules and headers of the table of operations, as far as they tell which types occur.
enum Kinds { integers = 1, floats = 2, complexes = 4, all_kinds = 7 };
constexpr int COMMON = all_kinds, NO_BOOL = all_kinds, NUMBER = all_kinds, PART = all_kinds,
              COMPARISON = all_kinds, REAL_NUMBER = integers | floats, DOUBLE = floats | complexes,
              INEXACT = floats | complexes, TEST = floats | complexes, REAL = floats,
              ROUNDING = floats, REAL_ROUNDING = floats, EXPONENT = floats, REAL_TEST = floats,
              LOGIC = integers, BITS = integers, SHIFT = integers;
// Complex functions are long, and get generated kernels. As cpl_step_can_encode.
constexpr int BASIC = all_kinds, MATH = integers | floats;

// Whether the operation is called with operands that all have the type T.
template <class T> constexpr CUPOLA_INLINE bool occurs(Op code, int rule, int header) {
    int kind = is_complex<T> ? complexes : is_float<T> ? floats : integers;
    return code == Op::where || code == Op::ldexp ? false
           : code == Op::conj                     ? is_complex<T>
           : code == Op::exp                      ? (rule & kind) != 0
                                                  : (rule & header & kind) != 0;
}

template <class T>
__device__ __noinline__ Number calculate_any(Op code, Number x, Number y, Number z) {
    T a = unpack<T>(x), b = unpack<T>(y), c = unpack<T>(z);
#define CUPOLA_OPERANDS_1 a
#define CUPOLA_OPERANDS_2 a, b
#define CUPOLA_OPERANDS_3 a, b, c
#define CUPOLA_CASE(_, constant, name, operands, rule, header, ...) \
    case Op::name:                                                  \
        if constexpr (occurs<T>(Op::name, rule, header))            \
            return pack(op::name(CUPOLA_OPERANDS_##operands));      \
        break;
    switch (code) {
        CUPOLA_OP_TABLE(CUPOLA_CASE, )
    case Op::checked_pow:
        if constexpr (is_same<T, i64>)
            return pack(op::checked_pow(a, b, z.low, true));
    }
    if constexpr (is_float<T>) // only ldexp is left, whose second operand is an integer
        return pack(op::ldexp(a, i64(y.low)));
    return {};
}

} // namespace cupola::general
