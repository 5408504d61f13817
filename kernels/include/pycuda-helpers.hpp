// Textures and surfaces of doubles and complex numbers, which the hardware lacks. They are stored
// as two or four 32-bit integers, and cannot be filtered.
#ifndef __CUPOLA_PYCUDA_HELPERS_HPP
#define __CUPOLA_PYCUDA_HELPERS_HPP

#include <cupola-textures.h>
#include <pycuda-complex.hpp>

typedef float fp_tex_float;
typedef int2 fp_tex_double;
typedef uint2 fp_tex_cfloat;
typedef int4 fp_tex_cdouble;

extern "C++" {

template <class T> __device__ inline T __cupola_unpack(T texel) {
    return texel;
}
__device__ inline double __cupola_unpack(fp_tex_double texel) {
    return __hiloint2double(texel.y, texel.x);
}
__device__ inline pycuda::complex<float> __cupola_unpack(fp_tex_cfloat texel) {
    return pycuda::complex<float>(__uint_as_float(texel.x), __uint_as_float(texel.y));
}
__device__ inline pycuda::complex<double> __cupola_unpack(fp_tex_cdouble texel) {
    return pycuda::complex<double>(__hiloint2double(texel.y, texel.x),
                                   __hiloint2double(texel.w, texel.z));
}

template <class T> __device__ inline T __cupola_pack(T value) {
    return value;
}
__device__ inline fp_tex_double __cupola_pack(double value) {
    return make_int2(__double2loint(value), __double2hiint(value));
}
__device__ inline fp_tex_cfloat __cupola_pack(pycuda::complex<float> value) {
    return make_uint2(__float_as_uint(value.real()), __float_as_uint(value.imag()));
}
__device__ inline fp_tex_cdouble __cupola_pack(pycuda::complex<double> value) {
    int2 real = __cupola_pack(value.real()), imag = __cupola_pack(value.imag());
    return make_int4(real.x, real.y, imag.x, imag.y);
}

// Coordinates are whole numbers of elements.
#define __CUPOLA_FP_FETCH(name)                                                   \
    template <class Texture, class... Coordinates>                                \
    __device__ inline auto fp_##name(const Texture &reference, Coordinates... at) \
        ->decltype(__cupola_unpack(name(reference, at...))) {                     \
        return __cupola_unpack(name(reference, int(at)...));                      \
    }
__CUPOLA_FP_FETCH(tex1Dfetch)
__CUPOLA_FP_FETCH(tex2D)
__CUPOLA_FP_FETCH(tex2DLayered)
__CUPOLA_FP_FETCH(tex3D)
#undef __CUPOLA_FP_FETCH

// Unlike CUDA's own, these take x in elements and not in bytes.
#define __CUPOLA_FP_SURFACE(name)                                                                  \
    template <class T>                                                                             \
    __device__ inline void fp_##name##write(T value, cudaSurfaceObject_t object, int x, int y,     \
                                            int z,                                                 \
                                            cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        name##write(__cupola_pack(value), object, x *(int)sizeof(T), y, z, mode);                  \
    }                                                                                              \
    template <class T>                                                                             \
    __device__ inline void fp_##name##read(T *value, cudaSurfaceObject_t object, int x, int y,     \
                                           int z,                                                  \
                                           cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {  \
        typedef decltype(__cupola_pack(*value)) Texel;                                             \
        Texel texel = name##read<Texel>(object, x * (int)sizeof(T), y, z, mode);                   \
        memcpy(value, &texel, sizeof texel);                                                       \
    }
__CUPOLA_FP_SURFACE(surf2DLayered)
__CUPOLA_FP_SURFACE(surf3D)
#undef __CUPOLA_FP_SURFACE
}

#endif
