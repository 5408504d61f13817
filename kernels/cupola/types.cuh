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

// The integers that fill a register which holds a T.
template <class T> using Unsigned = choose<sizeof(T) == 8, u64, u32>;
template <class T> using Signed = choose<sizeof(T) == 8, i64, i32>;

template <class To, class From> CUPOLA_INLINE To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;

// The float next to x whose last bit is set, unless x is a float. Rounding that to a narrow float
// gives what rounding x would, where the nearest float could be a false tie.
template <class T> CUPOLA_INLINE float round_to_odd(T x) {
    if constexpr (is_same<T, float> || sizeof(T) < 4) {
        return float(x);
    } else {
        float cut;
        if constexpr (is_same<T, double>)
            cut = __double2float_rz(x);
        else if constexpr (sizeof(T) == 4)
            cut = is_signed<T> ? __int2float_rz(x) : __uint2float_rz(x);
        else
            cut = is_signed<T> ? __ll2float_rz(x) : __ull2float_rz(x);
        return __uint_as_float(__float_as_uint(cut) | (T(cut) != x));
    }
}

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

struct bf16 {
    static constexpr u16 largest = 0x7f80;
    u16 bits;
    bf16() = default;
    CUPOLA_INLINE explicit bf16(float value) {
#if __CUDA_ARCH__ >= 800
        u32 pair; // the instruction for one number may take the slower unit for conversions
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(value), "f"(0.0f));
        bits = pair >> 16;
#else
        const u32 word = __float_as_uint(value);
        bits = value != value ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
#endif
    }
    CUPOLA_INLINE explicit bf16(double value) : bf16(round_to_odd(value)) {}
    CUPOLA_INLINE explicit bf16(int value) : bf16(float(value)) {}
    CUPOLA_INLINE operator float() const {
        return __uint_as_float(u32(bits) << 16);
    }
};

// The hardware's conversion saturates, and most GPUs lack it. `Overflow` is infinity, or NaN in a
// format that has none.
template <int Fraction, u8 Largest, u8 Overflow, u8 Nan> struct Float8 {
    static constexpr u8 largest = Largest;
    static constexpr u32 dropped = 23 - Fraction, bias = (1 << (6 - Fraction)) - 1;
    u8 bits;
    Float8() = default;
    CUPOLA_INLINE explicit Float8(float value) {
        constexpr u32 least_normal = (128 - bias) << 23, half = 1 << (dropped - 1);
        // A float whose last place is worth the least subnormal, so that adding to it rounds.
        constexpr u32 anchor = least_normal + (dropped << 23);
        const u32 word = __float_as_uint(value), magnitude = word & 0x7fffffff;
        const u32 subnormal = __float_as_uint(::fabsf(value) + __uint_as_float(anchor)) - anchor;
        const u32 normal =
            (magnitude - ((127 - bias) << 23) + half - 1 + (word >> dropped & 1)) >> dropped;
        const u32 number = magnitude < least_normal ? subnormal : ::min(normal, u32(Overflow));
        bits = (word >> 24 & 0x80) | (Overflow != Nan && value != value ? Nan : number);
    }
    CUPOLA_INLINE explicit Float8(double value) : Float8(round_to_odd(value)) {}
    CUPOLA_INLINE explicit Float8(int value) : Float8(float(value)) {}
    CUPOLA_INLINE operator float() const {
        const u32 magnitude = bits & 0x7f;
        const float finite =
            __uint_as_float(magnitude << dropped) * __uint_as_float((254 - bias) << 23);
        const u32 word = magnitude > Largest     ? 0x7fc00000
                         : magnitude == Overflow ? 0x7f800000
                                                 : __float_as_uint(finite);
        return __uint_as_float(u32(bits & 0x80) << 24 | word);
    }
};
using e4m3 = Float8<3, 0x7e, 0x7f, 0x7f>;
using e5m2 = Float8<2, 0x7c, 0x7c, 0x7e>;

// The narrow floats that NumPy lacks. They convert as the Python package ml_dtypes has it.
template <class T>
constexpr bool is_ml_float = is_same<T, bf16> || is_same<T, e4m3> || is_same<T, e5m2>;
template <class T> constexpr bool is_narrow_float = is_same<T, f16> || is_ml_float<T>;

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

// Whether an integer type holds the whole part of x, which has at most 8 significant bits.
CUPOLA_INLINE bool fits_integer(float x, int bits, bool has_sign) {
    const float end = __int_as_float((127 + bits - has_sign) << 23);
    return x < end && x >= (has_sign ? -end : 0);
}

// A cast keeps the sign of a NaN, which the instruction drops.
template <class T> CUPOLA_INLINE bf16 signed_nan(T x) {
    const auto word = bit_cast<Unsigned<T>>(x);
    return bit_cast<bf16>(u16(word >> (8 * sizeof(T) - 16) & 0x8000 | 0x7fc0));
}

// NumPy's astype.
template <class To, class From> CUPOLA_INLINE To convert(From x) {
    if constexpr (is_same<To, From>)
        return x;
    else if constexpr (is_same<From, b8>)
        return convert<To>(bool(x));
    else if constexpr (is_ml_float<From> && is_integer<To>)
        return fits_integer(x, 8 * sizeof(To), is_signed<To>) ? convert<To>(float(x)) : To(0);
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
    else if constexpr (is_same<To, bf16> && is_float<From>)
        return x != x ? signed_nan(x) : To(round_to_odd(x));
    else if constexpr (is_ml_float<To>)
        return To(round_to_odd(x));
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
