/* Facts about dtypes, which the hot paths read without a call. dtype_table.c holds them. The
 * constants of dtypes are in no useful order: ask for a kind, a size or an accumulator instead. */
#ifndef CPL_LAYOUT_DTYPE_H
#define CPL_LAYOUT_DTYPE_H

#include <cupola/dtype.h>

/* An opaque dtype is this plus its size. */
enum { CPL_OPAQUE_BASE = 256, CPL_OPAQUE_MAX_BYTES = 1 << 20 };

/* DLPack's DLDataTypeCode. */
enum {
    CPL_DL_INT = 0,
    CPL_DL_UINT = 1,
    CPL_DL_FLOAT = 2,
    CPL_DL_BFLOAT = 4,
    CPL_DL_COMPLEX = 5,
    CPL_DL_BOOL = 6,
    CPL_DL_FLOAT8_E4M3FN = 10, /* this and the next are new in DLPack 1.1 */
    CPL_DL_FLOAT8_E5M2 = 12,
};
enum { CPL_NO_BLAS_TYPE = -1 };

/* A float of one or two bytes: a sign, an exponent and a fraction, as in IEEE 754. */
typedef struct cpl_float_format {
    uint8_t exponent_bits, fraction_bits;
    uint16_t largest; /* the greatest magnitude that is no NaN, as bits */
    uint16_t nan;
} cpl_float_format;

typedef struct cpl_dtype_facts {
    const char *name;
    const char *cuda_name; /* as kernels/cupola/types.cuh spells it */
    uint8_t size;          /* 0 where there is no dtype */
    cupola_kind kind;
    uint8_t accumulator; /* what it computes in, which is wider for a narrow float */
    uint8_t real;        /* the dtype of its real part */
    uint8_t dlpack_code;
    int16_t blas_type; /* its cudaDataType, or CPL_NO_BLAS_TYPE if cuBLAS is not to multiply it */
    cpl_float_format format; /* only for narrow floats, which C has no type for */
} cpl_dtype_facts;

extern const cpl_dtype_facts cpl_dtypes[CPL_OPAQUE_BASE];

static inline bool cpl_dtype_is_numeric(cupola_dtype dtype) {
    return (uint32_t)dtype < CPL_OPAQUE_BASE && cpl_dtypes[dtype].size != 0;
}

static inline bool cpl_dtype_is_opaque(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE && dtype <= CPL_OPAQUE_BASE + CPL_OPAQUE_MAX_BYTES;
}

static inline bool cpl_dtype_is_integer(cupola_dtype dtype) {
    return cpl_dtype_is_numeric(dtype) && (cpl_dtypes[dtype].kind == CUPOLA_KIND_SIGNED ||
                                           cpl_dtypes[dtype].kind == CUPOLA_KIND_UNSIGNED);
}

static inline bool cpl_dtype_is_float(cupola_dtype dtype) {
    return cpl_dtype_is_numeric(dtype) && cpl_dtypes[dtype].kind == CUPOLA_KIND_FLOAT;
}

/* The type that arithmetic and sums of `dtype` run in. */
static inline cupola_dtype cpl_dtype_accumulator(cupola_dtype dtype) {
    return cpl_dtype_is_numeric(dtype) ? cpl_dtypes[dtype].accumulator : dtype;
}

/* Whether it is a float that computes as a wider one, as float16 does. */
static inline bool cpl_dtype_is_narrow_float(cupola_dtype dtype) {
    return cpl_dtype_accumulator(dtype) != dtype;
}

/* Whether it is a narrow float that NumPy lacks. Programs often keep those in integers. */
static inline bool cpl_dtype_is_ml_float(cupola_dtype dtype) {
    return cpl_dtype_is_narrow_float(dtype) && dtype != CUPOLA_FLOAT16;
}

/* These take valid dtypes only. */
static inline int64_t cpl_itemsize(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE ? dtype - CPL_OPAQUE_BASE : cpl_dtypes[dtype].size;
}

static inline cupola_kind cpl_kind(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE ? CUPOLA_KIND_OPAQUE : cpl_dtypes[dtype].kind;
}

cupola_status cpl_dtype_check(cupola_dtype dtype);
/* The common type of `dtype` and a weak number of dtype `weak`. */
cupola_dtype cpl_dtype_promote_weak(cupola_dtype dtype, cupola_dtype weak);
/* What sums and products of `input` run in for an `out` of that dtype: the two's common type, as in
 * NumPy. Integers wrap, so for them the output's own type gives the same result. */
cupola_dtype cpl_dtype_total_for(cupola_dtype input, cupola_dtype out);
/* The narrowest float or complex type that holds `dtype`. */
cupola_dtype cpl_dtype_inexact(cupola_dtype dtype);
/* The type of a complex number's parts; other dtypes are their own. */
cupola_dtype cpl_dtype_real(cupola_dtype dtype);

#endif
