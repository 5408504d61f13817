/* Elementwise and reduction kernels made from a few words of CUDA C++.
 *
 * `parameters` is a C parameter list, such as "float a, const float *x, float *y". The text may use
 * them, the index `i`, and the number of elements `n`, both of type long. It is compiled by the
 * first run in each context, and arguments are checked as in any launch. */
#ifndef CUPOLA_SNIPPET_H
#define CUPOLA_SNIPPET_H

#include <cupola/array.h>
#include <cupola/kernel.h>

/* Immutable, and usable in any context and thread. */
typedef struct cupola_snippet cupola_snippet;

/* All text is copied. */
typedef struct cupola_snippet_options {
    size_t size;
    const char *name;         /* of the kernel; any text */
    const char *preamble;     /* source that stands before the kernel */
    const char *before_loop;  /* statements that each thread of an elementwise kernel runs first */
    const char *after_loop;   /* and last */
    const char *const *flags; /* as in cupola_compile_options */
    bool keep;                /* likewise */
    bool lenient;             /* as in cupola_launch_options; see also cupola_snippet_run */
    const char *keep_folder;  /* as in cupola_compile_options */
} cupola_snippet_options;

/* `operation` is statements, such as "y[i] = a * x[i]". */
CUPOLA_API cupola_status cupola_snippet_elementwise(const char *parameters, const char *operation,
                                                    const cupola_snippet_options *options,
                                                    cupola_snippet **snippet);

/* `map` gives the value of element i, such as "x[i] * y[i]", and `reduce` combines the values `a`
 * and `b` in any order. Their type is `type_name`, which may be NULL for a real `dtype`. */
CUPOLA_API cupola_status cupola_snippet_reduction(const char *parameters, cupola_dtype dtype,
                                                  const char *type_name, const char *neutral,
                                                  const char *reduce, const char *map,
                                                  const cupola_snippet_options *options,
                                                  cupola_snippet **snippet);

CUPOLA_API cupola_snippet *cupola_snippet_retain(cupola_snippet *snippet);
CUPOLA_API void cupola_snippet_release(cupola_snippet *snippet);

/* An array, or `other` when `array` is NULL. */
typedef struct cupola_snippet_argument {
    const cupola_array *array;
    cupola_argument other;
} cupola_snippet_argument;

/* The values of `i`, as Python's range. */
typedef struct cupola_range {
    int64_t start, stop, step;
} cupola_range;

/* Runs over `range` or, if that is NULL, over the elements of the first array. Index i means the
 * same element in all arrays of one shape, whatever their layouts: they count in Fortran order if
 * all are Fortran-contiguous, and otherwise in C order. A reduction gives a 0-d `result`, or writes
 * the options' `out`. An elementwise kernel uses only their stream, and `result` may be NULL.
 *
 * An array that the text always indexes by `i` alone must hold every i. Without a range, a lenient
 * snippet instead stops at the end of the shortest such array, and warns once. */
CUPOLA_API cupola_status cupola_snippet_run(cupola_snippet *snippet,
                                            const cupola_snippet_argument *arguments, int count,
                                            const cupola_range *range,
                                            const cupola_array_options *options,
                                            cupola_array **result);

/* The snippet's kernel in the current context. Its module holds the preamble's variables and
 * textures. An elementwise one takes the parameters and then `long n`, and runs on any grid. */
CUPOLA_API cupola_status cupola_snippet_kernel(cupola_snippet *snippet, cupola_kernel **kernel);

#endif
