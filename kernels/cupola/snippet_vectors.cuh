// Runs a user's operation that touches only element i of each array, with 16-byte accesses.
#pragma once

#include "cupola/types.cuh"

namespace cupola {

// Stands in for an array, of which the operation sees one element.
template <class T> struct Element {
    T &value;
    CUPOLA_INLINE T &operator[](long) const {
        return value;
    }
};

template <class T> constexpr bool is_const = false;
template <class T> constexpr bool is_const<const T> = true;

// The elements of one array that a thread holds. Those of a const array are never stored.
template <class T, int width> struct Held {
    using Words = WordsOf<T, width>;
    T *array;
    Words words;

    CUPOLA_INLINE Held(T *array, long first)
        : array(array), words(*(const Words *)(array + first)) {}
    CUPOLA_INLINE Element<T> operator[](int k) {
        return {((T *)&words)[k]};
    }
    CUPOLA_INLINE void store(long first) const {
        if constexpr (!is_const<T>)
            *(Words *)(array + first) = words;
    }
};

template <class... T> __device__ constexpr int width_for() {
    unsigned long widest = 1;
    ((widest = sizeof(T) > widest ? sizeof(T) : widest), ...);
    return widest < 16 ? 16 / widest : 1;
}

template <int width, class Operation, class... Items>
CUPOLA_INLINE void run_held(long first, Operation &operation, Items... held) {
#pragma unroll
    for (int k = 0; k < width; k++)
        operation(first + k, held[k]...);
    (held.store(first), ...);
}

template <class Operation, class... T>
CUPOLA_INLINE void run_on_vectors(long count, Operation operation, T *...arrays) {
    constexpr int width = width_for<T...>();
    long stride = long(gridDim.x) * blockDim.x * width;
    long first = (long(blockIdx.x) * blockDim.x + threadIdx.x) * width;
#pragma unroll 1
    for (; first + width <= count; first += stride)
        run_held<width>(first, operation, Held<T, width>(arrays, first)...);
#pragma unroll 1
    for (; first < count; first++)
        operation(first, Element<T>{arrays[first]}...);
}

template <class T> CUPOLA_INLINE const T *read_only(T *array) {
    return array;
}

} // namespace cupola
