// The built-in reductions of elements of type T. Each has a type Value, with neutral() and
// combine(a, b). It can lift an element and its position to a Value, and finish the Value of
// `count` elements.
#pragma once

#include "cupola/op/basic.cuh"

namespace cupola::reducer {

template <class T, bool highest> CUPOLA_INLINE T extreme() {
    if constexpr (is_complex<T>)
        return {extreme<decltype(T::re), highest>(), extreme<decltype(T::re), highest>()};
    else if constexpr (is_float<T>)
        return T(__int_as_float(highest ? 0x7f800000 : 0xff800000));
    else if constexpr (is_signed<T>)
        return T((u64(1) << (8 * sizeof(T) - 1)) - highest);
    else
        return highest ? T(~u64(0)) : T(0);
}

template <class T> struct Plain {
    using Value = T;
    static CUPOLA_INLINE T lift(T element, i64) {
        return element;
    }
    static CUPOLA_INLINE T finish(T value, i64) {
        return value;
    }
};

template <class T> struct sum : Plain<T> {
    static CUPOLA_INLINE T neutral() {
        return convert<T>(0);
    }
    static CUPOLA_INLINE T combine(T a, T b) {
        return op::add(a, b);
    }
};

template <class T> struct mean : sum<T> {
    static CUPOLA_INLINE auto finish(T total, i64 count) {
        if constexpr (is_complex<T>)
            return c128{total.re / double(count), total.im / double(count)};
        else
            return total / double(count);
    }
};

template <class T> struct prod : Plain<T> {
    static CUPOLA_INLINE T neutral() {
        return convert<T>(1);
    }
    static CUPOLA_INLINE T combine(T a, T b) {
        return op::multiply(a, b);
    }
};

template <class T, bool highest> struct Extreme : Plain<T> {
    static CUPOLA_INLINE T neutral() {
        return extreme<T, !highest>();
    }
    static CUPOLA_INLINE T combine(T a, T b) {
        // The device's own functions put -0 below 0, so the order of the elements does not matter.
        if constexpr (is_same<T, float> || is_same<T, double>) {
            T extreme = highest ? ::fmax(a, b) : ::fmin(a, b);
            return (a != a) | (b != b) ? T(__int_as_float(0x7fc00000)) : extreme;
        } else {
            return highest ? op::maximum(a, b) : op::minimum(a, b);
        }
    }
};

// The first NaN wins, or else the first extreme element.
template <class T, bool highest> struct FirstExtreme {
    struct Value {
        T element;
        i64 position;
    };
    static CUPOLA_INLINE Value neutral() {
        return {extreme<T, !highest>(), extreme<i64, true>()};
    }
    static CUPOLA_INLINE Value lift(T element, i64 position) {
        return {element, position};
    }
    static CUPOLA_INLINE bool beats(T a, T b) {
        return (highest ? op::less(b, a) : op::less(a, b)) | (op::isnan(a) & !op::isnan(b));
    }
    static CUPOLA_INLINE Value combine(Value a, Value b) {
        bool later_wins = beats(b.element, a.element) |
                          (!beats(a.element, b.element) & (b.position < a.position));
        return {later_wins ? b.element : a.element, later_wins ? b.position : a.position};
    }
    static CUPOLA_INLINE i64 finish(Value value, i64) {
        return value.position;
    }
};

template <class T> using min = Extreme<T, false>;
template <class T> using max = Extreme<T, true>;
template <class T> using argmin = FirstExtreme<T, false>;
template <class T> using argmax = FirstExtreme<T, true>;
template <class T> using any = max<T>;
template <class T> using all = min<T>;
template <class T> using count_nonzero = sum<T>;

} // namespace cupola::reducer
