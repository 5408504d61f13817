#include "layout/dtype.h"

#include "base/error.h"

static bool is_dtype(cupola_dtype dtype) {
    return cpl_dtype_is_numeric(dtype) || cpl_dtype_is_opaque(dtype);
}

cupola_status cpl_dtype_check(cupola_dtype dtype) {
    if (is_dtype(dtype))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_TYPE,
                    "%d is no dtype; use a constant such as CUPOLA_FLOAT32, or cupola_dtype_opaque",
                    dtype);
}

cupola_dtype cupola_dtype_opaque(int64_t bytes) {
    return bytes >= 1 && bytes <= CPL_OPAQUE_MAX_BYTES ? CPL_OPAQUE_BASE + (cupola_dtype)bytes
                                                       : CUPOLA_NO_DTYPE;
}

int64_t cupola_dtype_size(cupola_dtype dtype) {
    return is_dtype(dtype) ? cpl_itemsize(dtype) : 0;
}

cupola_kind cupola_dtype_kind(cupola_dtype dtype) {
    return is_dtype(dtype) ? cpl_kind(dtype) : CUPOLA_KIND_OPAQUE;
}

const char *cupola_dtype_name(cupola_dtype dtype) {
    if (cpl_dtype_is_opaque(dtype))
        return "struct";
    return cpl_dtypes[cpl_dtype_is_numeric(dtype) ? dtype : CUPOLA_NO_DTYPE].name;
}

cupola_dtype cpl_dtype_inexact(cupola_dtype dtype) {
    if (cpl_kind(dtype) >= CUPOLA_KIND_FLOAT)
        return dtype;
    int64_t size = cpl_itemsize(dtype);
    return size == 1 ? CUPOLA_FLOAT16 : size == 2 ? CUPOLA_FLOAT32 : CUPOLA_FLOAT64;
}

cupola_dtype cpl_dtype_real(cupola_dtype dtype) {
    return cpl_dtype_is_numeric(dtype) ? cpl_dtypes[dtype].real : dtype;
}

/* Of two types of one kind. Two narrow floats meet in float32, unless the wider is bfloat16. */
static cupola_dtype wider(cupola_dtype a, cupola_dtype b) {
    if (a != b && cpl_dtype_is_narrow_float(a) && cpl_dtype_is_narrow_float(b) &&
        (cpl_itemsize(a) == cpl_itemsize(b) || a == CUPOLA_FLOAT16 || b == CUPOLA_FLOAT16))
        return CUPOLA_FLOAT32;
    return cpl_itemsize(a) > cpl_itemsize(b) ? a : b;
}

/* The narrowest signed type that holds an unsigned one of up to 32 bits. */
static cupola_dtype signed_above(cupola_dtype dtype) {
    int64_t size = cpl_itemsize(dtype);
    return size == 1 ? CUPOLA_INT16 : size == 2 ? CUPOLA_INT32 : CUPOLA_INT64;
}

static cupola_dtype complex_of(cupola_dtype real) {
    return real == CUPOLA_FLOAT64 ? CUPOLA_COMPLEX128 : CUPOLA_COMPLEX64;
}

cupola_dtype cupola_dtype_promote(cupola_dtype a, cupola_dtype b) {
    if (a == b)
        return is_dtype(a) ? a : CUPOLA_NO_DTYPE;
    if (!cpl_dtype_is_numeric(a) || !cpl_dtype_is_numeric(b))
        return CUPOLA_NO_DTYPE;
    cupola_dtype low = cpl_kind(a) <= cpl_kind(b) ? a : b, high = low == a ? b : a;
    if (low == CUPOLA_BOOL)
        return high;
    if (cpl_kind(low) == cpl_kind(high))
        return wider(low, high);
    if (cpl_kind(high) == CUPOLA_KIND_SIGNED) {
        if (low == CUPOLA_UINT64)
            return CUPOLA_FLOAT64;
        return wider(high, signed_above(low));
    }
    if (cpl_kind(high) == CUPOLA_KIND_FLOAT && cpl_itemsize(low) == 1)
        return high;
    cupola_dtype real = wider(cpl_dtype_inexact(low), cpl_dtype_real(high));
    return cpl_kind(high) == CUPOLA_KIND_COMPLEX ? complex_of(real) : real;
}

cupola_dtype cpl_dtype_total_for(cupola_dtype input, cupola_dtype out) {
    if (!cpl_dtype_is_numeric(out))
        return input;
    bool wraps = cpl_kind(input) <= CUPOLA_KIND_SIGNED && cpl_dtype_is_integer(out);
    return wraps ? out : cupola_dtype_promote(input, out);
}

cupola_dtype cpl_dtype_promote_weak(cupola_dtype dtype, cupola_dtype weak) {
    if (!cpl_dtype_is_numeric(dtype))
        return CUPOLA_NO_DTYPE;
    cupola_kind kind = cpl_kind(dtype);
    switch (cpl_kind(weak)) {
    case CUPOLA_KIND_UNSIGNED:
    case CUPOLA_KIND_SIGNED:
        return kind == CUPOLA_KIND_BOOL ? CUPOLA_INT64 : dtype;
    case CUPOLA_KIND_FLOAT:
        return kind >= CUPOLA_KIND_FLOAT ? dtype : CUPOLA_FLOAT64;
    case CUPOLA_KIND_COMPLEX:
        return kind >= CUPOLA_KIND_FLOAT ? complex_of(cpl_dtype_real(dtype)) : CUPOLA_COMPLEX128;
    default:
        return dtype;
    }
}
