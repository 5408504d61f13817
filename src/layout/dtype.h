/* Facts about dtypes that the hot paths read without a call. */
#ifndef CPL_LAYOUT_DTYPE_H
#define CPL_LAYOUT_DTYPE_H

#include <cupola/dtype.h>

/* An opaque dtype is this plus its size. */
enum { CPL_OPAQUE_BASE = 256, CPL_OPAQUE_MAX_BYTES = 1 << 20 };

typedef struct cpl_dtype_facts {
    const char *name;
    const char *cuda_name; /* as kernels/cupola/types.cuh spells it */
    uint8_t size;
    cupola_kind kind;
} cpl_dtype_facts;

extern const cpl_dtype_facts cpl_dtypes[CUPOLA_COMPLEX128 + 1];

static inline bool cpl_dtype_is_numeric(cupola_dtype dtype) {
    return dtype >= CUPOLA_BOOL && dtype <= CUPOLA_COMPLEX128;
}

static inline bool cpl_dtype_is_opaque(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE && dtype <= CPL_OPAQUE_BASE + CPL_OPAQUE_MAX_BYTES;
}

/* These take valid dtypes only. */
static inline int64_t cpl_itemsize(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE ? dtype - CPL_OPAQUE_BASE : cpl_dtypes[dtype].size;
}

static inline cupola_kind cpl_kind(cupola_dtype dtype) {
    return dtype > CPL_OPAQUE_BASE ? CUPOLA_KIND_OPAQUE : cpl_dtypes[dtype].kind;
}

static inline bool cpl_dtype_is_integer(cupola_dtype dtype) {
    return dtype >= CUPOLA_INT8 && dtype <= CUPOLA_UINT64;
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
