/* Prefix scans. Each reads its input once, and gives the same bits on every run. */
#ifndef CUPOLA_SCAN_H
#define CUPOLA_SCAN_H

#include <cupola/reduce.h>

/* The running CUPOLA_REDUCE_SUM, _PROD, _MIN or _MAX along `axis`. Elements are first converted to
 * the options' dtype; by default sums and products run in the common type of the array and `out`,
 * or with no `out` widen integers to 64 bits, as in NumPy.
 * `include_initial` puts the empty sum or product first, which makes the axis one longer. A 0-d
 * array counts as a vector of one element. */
CUPOLA_API cupola_status cupola_array_accumulate(cupola_reduction reduction,
                                                 const cupola_array *array, int axis,
                                                 bool include_initial,
                                                 const cupola_array_options *options,
                                                 cupola_array **result);

/* A scan with the caller's operator. Immutable, and usable in any context and thread. */
typedef struct cupola_scan cupola_scan;

typedef struct cupola_scan_options {
    size_t size;
    /* Result i combines the elements before i, and the first result is `neutral`. Otherwise it
     * combines those up to and including i, and `neutral` is not used. */
    bool exclusive;
    const char *neutral; /* a CUDA C++ expression */
    /* The elements' type in CUDA C++. An opaque dtype needs one. */
    const char *type_name;
    const char *preamble;     /* source that the expressions may use */
    const char *const *flags; /* as in cupola_compile_options */
} cupola_scan_options;

/* `expression` combines an earlier value `a` with a later one `b`, as in "max(a, b)". It must be
 * associative, and need not be commutative. Elements have at most 1,024 bytes. The text is copied,
 * and compiled by the first run in each context. */
CUPOLA_API cupola_status cupola_scan_create(cupola_dtype dtype, const char *expression,
                                            const cupola_scan_options *options, cupola_scan **scan);
CUPOLA_API cupola_scan *cupola_scan_retain(cupola_scan *scan);
CUPOLA_API void cupola_scan_release(cupola_scan *scan);

/* Scans all elements in C order, into an array of the same shape. `array` is converted to the
 * scan's dtype if it has another. The options' `out` may be `array` itself. */
CUPOLA_API cupola_status cupola_scan_run(const cupola_scan *scan, const cupola_array *array,
                                         const cupola_array_options *options,
                                         cupola_array **result);

#endif
