// How the library learns a kernel's parameter types: it asks the compiler for the symbol of
// __cupola_probe(kernel), a template instance that holds the kernel's type, and demangles that.
#ifndef __CUPOLA_PROBE_H
#define __CUPOLA_PROBE_H

// A symbol does not tell an enum from a struct, so enums are replaced by their integers.
template <class T, bool = __is_enum(T)> struct __cupola_plain {
    typedef T type;
};
template <class T> struct __cupola_plain<T, true> {
    typedef __underlying_type(T) type;
};

// Nor does it tell a struct's size, so a pointer to a complete one is wrapped with that.
template <class Pointer, unsigned long bytes> struct __cupola_sized {};
template <class T, bool = __is_class(T) || __is_union(T), bool = true> struct __cupola_pointer {
    typedef T *type;
};
template <class T> struct __cupola_pointer<T, true, (sizeof(T) > 0)> {
    typedef __cupola_sized<T *, sizeof(T)> type;
};
template <class T> struct __cupola_plain<T *, false> : __cupola_pointer<T> {};

// NVRTC names an instance that has no body, and emits nothing. nvcc must emit it.
#ifdef __CUDACC_RTC__
template <int number, class Function> __global__ void __cupola_signature();
#else
template <int number, class Function> __global__ void __cupola_signature() {}
#endif

template <class NoKernel> struct __cupola_shape {
    typedef void type();
};
template <class... Parameters> struct __cupola_shape<void(Parameters...)> {
    typedef void type(typename __cupola_plain<Parameters>::type...);
};

#define __cupola_numbered_probe(number, kernel) \
    &__cupola_signature<number, __cupola_shape<decltype(kernel)>::type>
#define __cupola_probe(kernel) __cupola_numbered_probe(0, kernel)

#endif
