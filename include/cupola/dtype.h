/* Element types, and numbers that carry their type. */
#ifndef CUPOLA_DTYPE_H
#define CUPOLA_DTYPE_H

#include <cupola/status.h>

/* One of the constants below, or the result of cupola_dtype_opaque. */
typedef int32_t cupola_dtype;

/* The numbers are part of the ABI, so new ones come at the end. Their order means nothing. */
enum {
    CUPOLA_NO_DTYPE, /* "choose for me" where a dtype is optional */
    CUPOLA_BOOL,     /* one byte, which is true unless it is 0 */
    CUPOLA_INT8,
    CUPOLA_INT16,
    CUPOLA_INT32,
    CUPOLA_INT64,
    CUPOLA_UINT8,
    CUPOLA_UINT16,
    CUPOLA_UINT32,
    CUPOLA_UINT64,
    CUPOLA_FLOAT16,
    CUPOLA_FLOAT32,
    CUPOLA_FLOAT64,
    CUPOLA_COMPLEX64,
    CUPOLA_COMPLEX128,
    /* These follow the Python package ml_dtypes. Like float16, they compute and sum as float32. */
    CUPOLA_BFLOAT16,      /* the upper half of a float32 */
    CUPOLA_FLOAT8_E4M3FN, /* up to 448; it has no infinity, so what overflows is NaN */
    CUPOLA_FLOAT8_E5M2,   /* the upper half of a float16 */
};

/* In NumPy's order of kinds. */
typedef enum cupola_kind {
    CUPOLA_KIND_BOOL,
    CUPOLA_KIND_UNSIGNED,
    CUPOLA_KIND_SIGNED,
    CUPOLA_KIND_FLOAT,
    CUPOLA_KIND_COMPLEX,
    CUPOLA_KIND_OPAQUE,
} cupola_kind;

/* Elements of `bytes` bytes that only user kernels understand: vector types and structs. They can
 * be copied, filled, selected and gathered. CUPOLA_NO_DTYPE unless 1 <= bytes <= 2^20. */
CUPOLA_API cupola_dtype cupola_dtype_opaque(int64_t bytes);

/* 0 for a value that is no dtype. */
CUPOLA_API int64_t cupola_dtype_size(cupola_dtype dtype);
CUPOLA_API cupola_kind cupola_dtype_kind(cupola_dtype dtype);
/* NumPy's name, such as "float32"; "struct" for an opaque type. */
CUPOLA_API const char *cupola_dtype_name(cupola_dtype dtype);
/* The common type of NumPy 2 and ml_dtypes, or CUPOLA_NO_DTYPE where there is none. */
CUPOLA_API cupola_dtype cupola_dtype_promote(cupola_dtype a, cupola_dtype b);

/* A number on the host. The kind of `dtype` says which member holds it. */
typedef struct cupola_scalar {
    cupola_dtype dtype;
    /* Like a Python number, a weak one adopts the precision of the other operands. */
    bool weak;
    union {
        int64_t integer;  /* bool and signed */
        uint64_t natural; /* unsigned */
        double parts[2];  /* float in the first; complex in both */
    } value;
} cupola_scalar;

/* Weak numbers. */
CUPOLA_API cupola_scalar cupola_scalar_int(int64_t value);
CUPOLA_API cupola_scalar cupola_scalar_float(double value);
CUPOLA_API cupola_scalar cupola_scalar_complex(double real, double imaginary);

/* Reads one element of a numeric `dtype`. The result is not weak. */
CUPOLA_API cupola_scalar cupola_scalar_load(cupola_dtype dtype, const void *element);
/* Writes `scalar` as one element of a numeric `dtype`, converting as NumPy's assignment does.
 * A weak number outside an integer type's range is CUPOLA_ERROR_OVERFLOW. */
CUPOLA_API cupola_status cupola_scalar_store(const cupola_scalar *scalar, cupola_dtype dtype,
                                             void *element);

#endif
