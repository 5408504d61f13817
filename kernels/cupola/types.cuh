// Element types and conversions. CUDA's own half and complex headers take far longer to compile.
#pragma once

#define CUPOLA_INLINE __device__ __forceinline__

namespace cupola {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <bool Condition, class A, class B> struct Choose {
    using type = A;
};
template <class A, class B> struct Choose<false, A, B> {
    using type = B;
};
template <bool Condition, class A, class B> using choose = typename Choose<Condition, A, B>::type;

// A narrow float computes as a float, and rounds when it is made from one. Its top bit is the sign,
// and the other bits are above `largest` in a NaN.
struct f16 {
    static constexpr u16 largest = 0x7c00;
    u16 bits;
    f16() = default;
    CUPOLA_INLINE explicit f16(float value) {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }
    CUPOLA_INLINE explicit f16(double value) {
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    }
    CUPOLA_INLINE explicit f16(int value) : f16(float(value)) {}
    CUPOLA_INLINE operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

template <class T> constexpr bool is_narrow_float = is_same<T, f16>;

// What sums and products of T run in.
template <class T> using Accumulator = choose<is_narrow_float<T>, float, T>;

// A bool in memory, where any byte but 0 is true. The compiler takes a `bool` to be 0 or 1.
struct b8 {
    u8 byte;
    CUPOLA_INLINE operator bool() const {
        return byte != 0;
    }
};

// What an array's elements are read as.
template <class T> using Stored = choose<is_same<T, bool>, b8, T>;

template <class Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;
};
using c64 = Complex<float>;
using c128 = Complex<double>;

template <class T> constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;
template <class T>
constexpr bool is_float = is_same<T, float> || is_same<T, double> || is_narrow_float<T>;
template <class T> constexpr bool is_integer = !is_float<T> && !is_complex<T> && !is_same<T, bool>;
template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;

// An element that is only moved.
template <int Size, int Alignment> struct alignas(Alignment) Bytes {
    u8 bytes[Size];
};

// Neighbouring elements, moved in accesses of up to 16 bytes. Count is a power of two.
template <class T, int Count>
struct alignas(Count * sizeof(T) >= 16              ? 16
               : (sizeof(T) & (sizeof(T) - 1)) == 0 ? Count * sizeof(T)
                                                    : alignof(T)) Pack {
    T items[Count];
    CUPOLA_INLINE T &operator[](int k) {
        return items[k];
    }
    CUPOLA_INLINE const T &operator[](int k) const {
        return items[k];
    }
};

// The bytes of a Pack as unsigned numbers, which the compiler moves in one instruction whatever T
// is.
template <class T, int Count, int Size = sizeof(T) * Count>
using WordsOf = choose<(Size >= 4), Pack<u32, (Size + 3) / 4>, Pack<u8, Size>>;

template <class To, class From> CUPOLA_INLINE To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// NumPy's astype.
template <class To, class From> CUPOLA_INLINE To convert(From x) {
    if constexpr (is_same<To, From>)
        return x;
    else if constexpr (is_same<From, b8>)
        return convert<To>(bool(x));
    else if constexpr (is_narrow_float<From>)
        return convert<To>(float(x));
    else if constexpr (is_complex<From> && is_complex<To>)
        return {decltype(To::re)(x.re), decltype(To::re)(x.im)};
    else if constexpr (is_complex<From> && is_same<To, bool>)
        return x.re != 0 || x.im != 0;
    else if constexpr (is_complex<From>)
        return convert<To>(x.re);
    else if constexpr (is_complex<To>)
        return {decltype(To::re)(x), 0};
    else if constexpr (is_narrow_float<To>)
        return To(choose<is_same<From, double>, double, float>(x));
    else if constexpr (is_float<From> && is_integer<To> && sizeof(To) < 4)
        return To(i32(x)); // wraps, as NumPy does; the instruction would saturate
    else if constexpr (is_float<From> && is_integer<To> && !is_signed<To>)
        return x < 0 ? To(i64(x)) : To(u64(x));
    else
        return To(x);
}

// Divides by a number that the host knows, with a multiplication. See cpl_divider.
struct Divider {
    i64 divisor;
    u32 magic, shift;
    // For dividends below 2^31.
    CUPOLA_INLINE i32 divide(i32 dividend) const {
        return i32((__umulhi(u32(dividend), magic) + u32(dividend)) >> shift);
    }
    CUPOLA_INLINE i64 divide(i64 dividend) const {
        return i64(u64(dividend) / u64(divisor));
    }
};

} // namespace cupola
