// One row of the table of elementwise operations, which the macro CUPOLA_OPERATION names.
#pragma once

#include "cupola/op/math.cuh"

#define CUPOLA_QUOTE(word) #word
#define CUPOLA_TEXT_OF(macro) CUPOLA_QUOTE(macro)

namespace cupola::algo {

__device__ constexpr bool same_text(const char *a, const char *b) {
    return *a == *b && (!*a || same_text(a + 1, b + 1));
}

#define CUPOLA_OPERATION_IS(name) same_text(CUPOLA_TEXT_OF(CUPOLA_OPERATION), #name)

// Narrow floats compute as floats, unless only their bits matter.
template <class T> using Widened = choose<CUPOLA_OPERATION_IS(nextafter), T, Accumulator<T>>;

template <class Result, class... T> CUPOLA_INLINE Result operate(T... operands) {
    return convert<Result>(op::CUPOLA_OPERATION(Widened<T>(operands)...));
}

// The same for two operands, where a negative integer exponent goes to the cpl_bad_index `report`.
template <class Result, class A, class B>
CUPOLA_INLINE Result operate_checked(A a, B b, u64 report) {
    if constexpr (CUPOLA_OPERATION_IS(pow) && is_signed<B>)
        return op::checked_pow(a, b, report, true);
    else
        return operate<Result>(a, b);
}

// An element that travels among a kernel's parameters.
struct Constant {
    u64 words[2];
    template <class T> CUPOLA_INLINE T as() const {
        T value;
        memcpy(&value, words, sizeof value);
        return value;
    }
};

} // namespace cupola::algo
