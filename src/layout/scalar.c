#include "base/error.h"
#include "layout/dtype.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

cupola_scalar cupola_scalar_int(int64_t value) {
    return (cupola_scalar){CUPOLA_INT64, true, {.integer = value}};
}

cupola_scalar cupola_scalar_float(double value) {
    return (cupola_scalar){CUPOLA_FLOAT64, true, {.parts = {value, 0}}};
}

cupola_scalar cupola_scalar_complex(double real, double imaginary) {
    return (cupola_scalar){CUPOLA_COMPLEX128, true, {.parts = {real, imaginary}}};
}

static unsigned sign_bit(cpl_float_format format) {
    return 1U << (format.exponent_bits + format.fraction_bits);
}

/* That of the least normal number, which subnormal ones share. */
static int least_exponent(cpl_float_format format) {
    return 2 - (1 << (format.exponent_bits - 1));
}

/* Infinity, which has no fraction, or NaN where the format has none. */
static unsigned overflow_bits(cpl_float_format format) {
    return format.largest % (1U << format.fraction_bits) == 0 ? format.largest : format.nan;
}

static double decode(cpl_float_format format, unsigned bits) {
    unsigned magnitude = bits % sign_bit(format), one = 1U << format.fraction_bits;
    int steps = magnitude < one ? 0 : (int)(magnitude / one) - 1;
    double value = magnitude > format.largest ? NAN
                   : magnitude == overflow_bits(format)
                       ? INFINITY
                       : ldexp(magnitude - (unsigned)steps * one,
                               steps + least_exponent(format) - format.fraction_bits);
    return bits & sign_bit(format) ? -value : value;
}

/* Rounds once, to the nearest even: by way of a float, a number could be rounded twice. */
static uint16_t encode(cpl_float_format format, double value) {
    unsigned sign = signbit(value) ? sign_bit(format) : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | (isnan(value) ? format.nan : overflow_bits(format)));
    int least = least_exponent(format);
    int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
    /* A significand that rounds up to 2 carries into the exponent, as it should. */
    unsigned magnitude = ((unsigned)(exponent - least) << format.fraction_bits) +
                         (unsigned)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    return (uint16_t)(sign |
                      (magnitude < overflow_bits(format) ? magnitude : overflow_bits(format)));
}

typedef union element_bits {
    uint64_t natural; /* little-endian, so narrower integers are its first bytes */
    uint16_t narrow;
    float singles[2];
    double doubles[2];
} element_bits;

cupola_scalar cupola_scalar_load(cupola_dtype dtype, const void *element) {
    cupola_scalar scalar = {.dtype = dtype, .value.parts = {0, 0}};
    if (!cpl_dtype_is_numeric(dtype))
        return scalar;
    element_bits bits = {.doubles = {0, 0}};
    memcpy(&bits, element, (size_t)cpl_itemsize(dtype));
    if (dtype == CUPOLA_BOOL) {
        scalar.value.integer = bits.natural != 0;
    } else if (cpl_kind(dtype) == CUPOLA_KIND_SIGNED) {
        int unused = 64 - 8 * (int)cpl_itemsize(dtype);
        scalar.value.integer = (int64_t)(bits.natural << unused) >> unused;
    } else if (cpl_kind(dtype) == CUPOLA_KIND_UNSIGNED) {
        scalar.value.natural = bits.natural;
    } else if (cpl_dtype_is_narrow_float(dtype)) {
        scalar.value.parts[0] = decode(cpl_dtypes[dtype].format, bits.narrow);
    } else {
        for (int part = 0; part < 2; part++)
            scalar.value.parts[part] =
                cpl_dtype_real(dtype) == CUPOLA_FLOAT32 ? bits.singles[part] : bits.doubles[part];
    }
    return scalar;
}

static double real_part(const cupola_scalar *scalar) {
    cupola_kind kind = cpl_kind(scalar->dtype);
    return kind >= CUPOLA_KIND_FLOAT      ? scalar->value.parts[0]
           : kind == CUPOLA_KIND_UNSIGNED ? (double)scalar->value.natural
                                          : (double)scalar->value.integer;
}

static cupola_status to_integer(const cupola_scalar *scalar, cupola_dtype dtype, uint64_t *bits) {
    cupola_kind kind = cpl_kind(scalar->dtype);
    __int128_t value;
    if (kind >= CUPOLA_KIND_FLOAT) {
        double real = scalar->value.parts[0];
        if (!(real >= -0x1p63 && real < 0x1p64))
            return cpl_fail(isnan(real) ? CUPOLA_ERROR_VALUE : CUPOLA_ERROR_OVERFLOW,
                            "cannot convert %g to %s; use a floating dtype", real,
                            cupola_dtype_name(dtype));
        value = (__int128_t)real;
    } else {
        value = kind == CUPOLA_KIND_UNSIGNED ? (__int128_t)scalar->value.natural
                                             : (__int128_t)scalar->value.integer;
    }
    __int128_t span = (__int128_t)1 << (8 * cpl_itemsize(dtype));
    __int128_t lowest = cpl_kind(dtype) == CUPOLA_KIND_SIGNED ? -span / 2 : 0;
    if (scalar->weak && (value < lowest || value >= lowest + span))
        return cpl_fail(CUPOLA_ERROR_OVERFLOW,
                        "the integer %s%" PRIu64 " is out of bounds for %s; use a wider dtype",
                        value < 0 ? "-" : "", (uint64_t)(value < 0 ? -value : value),
                        cupola_dtype_name(dtype));
    *bits = (uint64_t)value;
    return CUPOLA_OK;
}

__attribute__((noinline)) static cupola_status store_any(const cupola_scalar *scalar,
                                                         cupola_dtype dtype, void *element) {
    if (!cpl_dtype_is_numeric(scalar->dtype) || !cpl_dtype_is_numeric(dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "cannot convert %s to %s; both must be numeric",
                        cupola_dtype_name(scalar->dtype), cupola_dtype_name(dtype));
    bool is_complex = cpl_kind(scalar->dtype) == CUPOLA_KIND_COMPLEX;
    if (is_complex && scalar->weak && dtype != CUPOLA_BOOL &&
        cpl_kind(dtype) != CUPOLA_KIND_COMPLEX)
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "cannot convert a complex number to %s; take its real part first",
                        cupola_dtype_name(dtype));
    double real = real_part(scalar), imaginary = is_complex ? scalar->value.parts[1] : 0;
    element_bits bits = {.doubles = {real, imaginary}};
    if (dtype == CUPOLA_BOOL)
        bits.natural = real != 0 || imaginary != 0;
    else if (cpl_dtype_is_integer(dtype))
        CPL_TRY(to_integer(scalar, dtype, &bits.natural));
    else if (cpl_dtype_is_narrow_float(dtype))
        bits.narrow = encode(cpl_dtypes[dtype].format, real);
    else if (cpl_dtype_real(dtype) == CUPOLA_FLOAT32)
        bits = (element_bits){.singles = {(float)real, (float)imaginary}};
    memcpy(element, &bits, (size_t)cpl_itemsize(dtype));
    return CUPOLA_OK;
}

cupola_status cupola_scalar_store(const cupola_scalar *scalar, cupola_dtype dtype, void *element) {
    /* Nearly every number that meets an array is one of these. */
    bool is_integer = scalar->dtype == CUPOLA_INT64;
    if (!is_integer && scalar->dtype != CUPOLA_FLOAT64)
        return store_any(scalar, dtype, element);
    int64_t integer = scalar->value.integer;
    double real = is_integer ? (double)integer : scalar->value.parts[0];
    if (dtype == CUPOLA_FLOAT64)
        memcpy(element, &real, sizeof real);
    else if (dtype == CUPOLA_FLOAT32)
        memcpy(element, &(float){(float)real}, sizeof(float));
    else if (is_integer && dtype == CUPOLA_INT64)
        memcpy(element, &integer, sizeof integer);
    else if (is_integer && dtype == CUPOLA_INT32 && integer >= INT32_MIN && integer <= INT32_MAX)
        memcpy(element, &(int32_t){(int32_t)integer}, sizeof(int32_t));
    else
        return store_any(scalar, dtype, element);
    return CUPOLA_OK;
}
