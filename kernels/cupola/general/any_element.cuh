// Computes one element of a step of any operation, dtype and layout.
#pragma once

#include "cupola/bad_index.cuh"
#include "cupola/general/numbers.cuh"

namespace cupola::general {

// How far each operand's element is from its first.
struct Offsets {
    i64 of[4];

    // Moves on by `number` elements along the axes from `begin` to `end`.
    CUPOLA_INLINE void advance(const AnyStep &step, i64 number, int begin, int end) {
#pragma unroll 1
        for (int d = begin; d < end; d++) {
            const Axis &axis = step.axis(d);
            i64 rest = d + 1 == end || number < axis.extent.divisor ? 0
                       : number >> 31                               ? axis.extent.divide(number)
                                      : axis.extent.divide(i32(number));
#pragma unroll
            for (int i = 0; i < 4; i++)
                of[i] += (number - rest * axis.extent.divisor) * axis.strides[i];
            number = rest;
        }
    }
};

CUPOLA_INLINE Number load_bits(u64 address, u32 size) {
    Number number = {};
    if (address & (size - 1)) {
#pragma unroll 1
        for (u32 at = size; at-- > 0;)
            number = {number.low << 8 | ((const u8 *)address)[at],
                      number.high << 8 | number.low >> 56};
    } else if (size >= 8) {
        number = {*(const u64 *)address, size > 8 ? ((const u64 *)address)[1] : 0};
    } else {
        number.low = size == 4   ? *(const u32 *)address
                     : size == 2 ? *(const u16 *)address
                                 : *(const u8 *)address;
    }
    return number;
}

__device__ __noinline__ void store(const Operand &target, i64 offset, Number number, Dtype dtype) {
    number = recast(number, dtype, target.stored);
    const u64 address = target.words[0] + offset;
    const u32 size = target.size;
    if (address & (size - 1) || size < 4) {
#pragma unroll 1
        for (u32 at = 0; at < size; at++) {
            ((u8 *)address)[at] = u8(number.low);
            number = {number.low >> 8 | number.high << 56, number.high >> 8};
        }
    } else if (size == 4) {
        *(u32 *)address = u32(number.low);
    } else {
        *(u64 *)address = number.low;
        if (size > 8)
            ((u64 *)address)[1] = number.high;
    }
}

CUPOLA_INLINE Number read_bits(const Operand &term, i64 offset) {
    if (term.source == Source::memory)
        return load_bits(term.words[0] + offset, term.size);
    return {term.words[0] + offset, term.words[1]};
}

CUPOLA_INLINE Number interpret(const Operand &term, Number bits) {
    u32 spare = 64 - 8 * term.size;
    if (term.stored == Dtype::b8)
        bits.low = bits.low != 0;
    else if (term.stored == Dtype::i8 || term.stored == Dtype::i16 || term.stored == Dtype::i32)
        bits.low = i64(bits.low << spare) >> spare;
    return recast(bits, term.stored, term.taken_as);
}

CUPOLA_INLINE Number gather(const AnyStep &step, const Number (&indices)[3], i64 offset) {
    BadIndex bad_index;
    bool good = true;
#pragma unroll
    for (int i = 1; i < 3; i++) {
        if (i >= step.terms)
            break;
        i64 index = indices[i].low, length = step.operands[i + 1].words[1];
        index = step.bounds == wraps   ? op::remainder(index, length)
                : step.bounds == clips ? op::clip(index, i64(0), length - 1)
                                       : bad_index.check(index, length, step.address, true);
        good &= index >= 0;
        offset += index * step.operands[i + 1].stride;
    }
    return good ? interpret(step.operands[1], read_bits(step.operands[1], offset)) : Number{};
}

// One element, of the dtype `step.result`.
__device__ __noinline__ Number evaluate(const AnyStep &step, i64 first, i64 second, i64 third) {
    const i64 offsets[3] = {first, second, third};
    const bool gathers = step.work == Work::gather;
    Number x[3] = {};
#pragma unroll
    for (int i = 0; i < 3; i++)
        if (i < step.terms && (i > 0 || !gathers))
            x[i] = read_bits(step.operands[i + 1], offsets[i]);
#pragma unroll
    for (int i = 0; i < 3; i++)
        if (i < step.terms)
            x[i] = interpret(step.operands[i + 1], x[i]);
    const Op code = step.head.op;
    if (gathers)
        return gather(step, x, first);
    if (code == Op::copy)
        return recast(x[0], step.operands[1].taken_as, step.result);
    if (code == Op::where)
        return x[0].low ? x[1] : x[2];
#pragma unroll
    for (int i = 0; i < 3; i++)
        x[i] = widen(x[i], step.operands[i + 1].taken_as);
    const Dtype dtype = step.operands[1].taken_as;
    return settle(CUPOLA_IN_TYPE_OF(dtype, calculate_any, code, x[0], x[1], x[2]), step.result);
}

} // namespace cupola::general
