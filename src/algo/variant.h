/* Running the kernels under kernels/algo as steps. */
#ifndef CPL_ALGO_VARIANT_H
#define CPL_ALGO_VARIANT_H

#include "algo/pipeline.h"
#include "base/text.h"

/* A name that a kernel's file expects in its namespace: a dtype if the name is capitalised, and
 * otherwise an int. */
typedef struct cpl_setting {
    const char *name;
    int64_t value;
} cpl_setting;

enum { CPL_MAX_SETTINGS = 10 };

/* It is the key of the compiled kernel too, so its strings are literals. */
typedef struct cpl_variant {
    const char *file; /* under kernels/algo */
    cpl_setting settings[CPL_MAX_SETTINGS];
} cpl_variant;

/* Writes the source of a cpl_variant. */
void cpl_variant_write(cpl_text *source, const void *variant);

/* Borrowed from the context. */
cupola_kernel *cpl_pipeline_kernel(cpl_pipeline *pipeline, const cpl_variant *variant,
                                   const char *name);
/* For a kernel's parameters; 0 if `array` is NULL. */
uint64_t cpl_pipeline_address(cpl_pipeline *pipeline, const cupola_array *array);
bool cpl_pipeline_launch(cpl_pipeline *pipeline, cupola_kernel *kernel, int64_t blocks,
                         int64_t threads, const void *parameters, size_t bytes);
/* Sets the bytes of a contiguous array of 4-byte or 8-byte elements to zero. */
bool cpl_pipeline_clear(cpl_pipeline *pipeline, const cupola_array *array);

#endif
