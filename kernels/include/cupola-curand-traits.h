// The two traits that curand_kernel.h takes from <cuda/std/type_traits>, which is most of its time
// to compile. They stand in for that header where nothing else can reach it.
#ifndef __CUPOLA_CURAND_TRAITS_H
#define __CUPOLA_CURAND_TRAITS_H

extern "C++" {
namespace cuda {
namespace std {
template <bool condition, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> {
    typedef T type;
};
template <class A, class B> struct is_same {
    static const bool value = false;
};
template <class T> struct is_same<T, T> {
    static const bool value = true;
};
} // namespace std
} // namespace cuda
}

#endif
