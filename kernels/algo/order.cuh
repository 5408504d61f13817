// The order of sorting, as unsigned keys: NaNs are equal and last, and -0.0 equals 0.0.
#pragma once

#include "cupola/types.cuh"

namespace cupola::algo {

template <class T> using Key = Unsigned<T>;

// The highest key. Among floats it is that of NaN.
template <class T> constexpr Key<T> last_key = ~Key<T>(0) >> 8 * (sizeof(Key<T>) - sizeof(T));

// Only the low 8 * sizeof(T) bits differ between keys.
template <class T> CUPOLA_INLINE Key<T> key_of(T x, bool descending) {
    using K = Key<T>;
    constexpr K sign = K(1) << (8 * sizeof(T) - 1), all = last_key<T>;
    if constexpr (is_narrow_float<T>) {
        const K magnitude = x.bits & (sign - 1);
        const bool below = (x.bits >= sign) != descending;
        return magnitude > T::largest ? all : below ? sign - magnitude : sign + magnitude;
    } else if constexpr (is_float<T>) {
        const K bits = bit_cast<K>(::fma(x, T(descending ? -1 : 1), T(0))); // never -0.0
        const K below = Signed<T>(bits) >> (8 * sizeof(T) - 1);
        return x != x ? all : bits ^ (below | sign);
    } else {
        return (K(x) & all) ^ ((is_signed<T> ? sign : 0) ^ (descending ? all : 0));
    }
}

// An element with this ascending key.
template <class T> CUPOLA_INLINE T element_of(Key<T> key) {
    constexpr Key<T> sign = Key<T>(1) << (8 * sizeof(T) - 1);
    if constexpr (is_narrow_float<T>)
        return bit_cast<T>(decltype(T::bits)(key >= sign ? key - sign : sign + (sign - key)));
    else if constexpr (is_float<T>)
        return bit_cast<T>(key >= sign ? key ^ sign : ~key);
    else
        return T(is_signed<T> ? key ^ sign : key);
}

// An element whose key has all of its bits set.
template <class T> CUPOLA_INLINE T last_element(bool descending) {
    constexpr u64 sign = u64(1) << (8 * sizeof(T) - 1);
    if constexpr (is_float<T>)
        return T(__int_as_float(0x7fffffff));
    else
        return T((is_signed<T> ? sign : 0) - !descending);
}

// Ascending pivots, which divide elements into buckets: those below the first pivot, those equal to
// it, those between it and the second, and so on.
template <class T, int Capacity> struct Pivots {
    static constexpr int bucket_bits = Capacity > 4 ? 5 : Capacity > 2 ? 4 : Capacity + 1;
    static_assert(Capacity < 16, "buckets have at most five bits");
    Key<T> keys[Capacity ? Capacity : 1];

    // The last of the `count` pivots fills the places that are left.
    CUPOLA_INLINE Pivots(const Stored<T> *first, i64 stride, int count) {
#pragma unroll
        for (int p = 0; p < Capacity; p++)
            keys[p] = key_of<T>(first[::min(p, count - 1) * stride], false);
    }

    CUPOLA_INLINE u32 bucket_of(Key<T> key) const {
        u32 bucket = 0;
#pragma unroll
        for (int p = 0; p < Capacity; p++)
            bucket += (key >= keys[p]) + (key > keys[p]);
        return bucket;
    }
};

template <class T> CUPOLA_INLINE bool sorts_before(T a, T b) {
    if constexpr (is_complex<T>) {
        auto nan_rank = [](T z) { return 2 * (z.re != z.re) + (z.im != z.im); };
        if (nan_rank(a) != nan_rank(b))
            return nan_rank(a) < nan_rank(b);
        return sorts_before(a.re, b.re) || (!sorts_before(b.re, a.re) && sorts_before(a.im, b.im));
    } else {
        return a < b || (b != b && a == a);
    }
}

} // namespace cupola::algo
