/* Scans with the caller's operator. */
#include "algo/scan.h"

#include "base/memory.h"
#include "base/table.h"
#include "runtime/module/launch.h"

#include <cupola/scan.h>

#include <inttypes.h>
#include <string.h>

enum { MAX_ELEMENT_BYTES = 1024 };

struct cupola_scan {
    cpl_refcount references;
    cupola_dtype dtype;
    cpl_scan_tiling tiling;
    /* The source and then each flag, all with their terminators. Equal scans share a kernel. */
    cpl_text recipe;
    const char **flags; /* point into the recipe */
};

/* A context's kernels, by recipe. */
typedef struct shelf {
    cpl_mutex mutex;
    cpl_table kernels;
} shelf;

static void release_kernel(void *kernel) {
    cupola_kernel_release(kernel);
}

static void destroy_shelf(void *data, bool has_handles) {
    (void)has_handles;
    cpl_table_clear(&((shelf *)data)->kernels, release_kernel);
    free(data);
}

static cupola_status compile(const cupola_scan *scan, cupola_kernel **kernel) {
    const cupola_compile_options options = {sizeof options, "scan.cu", scan->flags};
    cupola_module *module;
    CPL_TRY(cupola_module_compile(scan->recipe.data, &options, &module));
    cupola_status status = cupola_module_kernel(module, "cupola_scan", kernel);
    if (status == CUPOLA_OK)
        cpl_module_weaken(module);
    cupola_module_release(module);
    return status;
}

static cupola_status find_kernel(const cupola_scan *scan, cupola_context *context,
                                 cupola_kernel **borrowed) {
    shelf *known = cpl_context_attachment(context, CPL_OWNER_ALGO);
    if (!known) {
        known = cpl_malloc(sizeof *known);
        if (!known)
            return CUPOLA_ERROR_OUT_OF_MEMORY;
        *known = (shelf){CPL_MUTEX_INIT};
        known = cpl_context_attach(context, CPL_OWNER_ALGO, known, destroy_shelf);
    }
    const cpl_text *recipe = &scan->recipe;
    cpl_lock(&known->mutex);
    *borrowed = cpl_table_get(&known->kernels, recipe->data, recipe->length);
    cpl_unlock(&known->mutex);
    if (*borrowed)
        return CUPOLA_OK;

    cupola_kernel *made;
    CPL_TRY(compile(scan, &made));
    cupola_status status = CUPOLA_OK;
    cpl_lock(&known->mutex);
    *borrowed = cpl_table_get(&known->kernels, recipe->data, recipe->length);
    if (!*borrowed)
        status = cpl_table_put(&known->kernels, recipe->data, recipe->length, made);
    cpl_unlock(&known->mutex);
    if (*borrowed || status != CUPOLA_OK)
        cupola_kernel_release(made);
    else
        *borrowed = made;
    return status;
}

/* The library's code comes first, out of reach of the preamble's macros. */
static void write_source(cupola_scan *scan, const char *expression,
                         const cupola_scan_options *options) {
    cpl_text *source = &scan->recipe;
    scan->tiling.variant.file = "scan.cuh";
    cpl_variant_write(source, &scan->tiling.variant);
    cpl_text_printf(source, "#line 1 \"preamble\"\n%s\n#line 1 \"scan\"\n",
                    options->preamble ? options->preamble : "");
    cpl_text_printf(source, "using cupola_element = %s;\n",
                    options->type_name ? options->type_name : cpl_dtypes[scan->dtype].cuda_name);
    cpl_text_printf(source,
                    "static_assert(sizeof(cupola_element) == %" PRId64
                    ", \"the scan's type and its dtype differ in size\");\n",
                    cpl_itemsize(scan->dtype));
    cpl_text_printf(source,
                    "struct cupola_operator {\n"
                    "using Value = cupola_element;\n"
                    "static __device__ Value combine(Value a, Value b) { return Value(\n"
                    "#line 1 \"expression\"\n%s\n); }\n",
                    expression);
    if (options->exclusive)
        cpl_text_printf(source,
                        "static __device__ Value neutral() { return Value(\n"
                        "#line 1 \"neutral\"\n%s\n); }\n",
                        options->neutral);
    cpl_text_printf(source,
                    "};\nCUPOLA_SCAN_KERNEL(cupola_operator, %d, cupola_element, cupola_element)\n",
                    options->exclusive);
}

static cupola_status copy_flags(cupola_scan *scan, const char *const *flags) {
    size_t count = 0;
    cpl_text_append(&scan->recipe, "", 1);
    for (; flags && flags[count]; count++)
        cpl_text_append(&scan->recipe, flags[count], strlen(flags[count]) + 1);
    CPL_TRY(cpl_text_status(&scan->recipe));
    scan->flags = (const char **)cpl_calloc(count + 1, sizeof *scan->flags);
    if (!scan->flags)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    const char *text = scan->recipe.data;
    for (size_t i = 0; i < count; i++) {
        text += strlen(text) + 1;
        scan->flags[i] = text;
    }
    return CUPOLA_OK;
}

static cupola_status check_request(cupola_dtype dtype, const char *expression,
                                   const cupola_scan_options *options) {
    CPL_TRY(cpl_dtype_check(dtype));
    if (!expression)
        return cpl_fail(CUPOLA_ERROR_VALUE, "a scan needs an expression, such as \"a + b\"");
    if (options->exclusive && !options->neutral)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "an exclusive scan needs a neutral element, such as \"0\"");
    if (cpl_dtype_is_opaque(dtype) && !options->type_name)
        return cpl_fail(CUPOLA_ERROR_TYPE, "a scan of structs needs the name of their type");
    if (cpl_itemsize(dtype) > MAX_ELEMENT_BYTES)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a scan's elements have at most %d bytes, not %" PRId64
                        "; scan their positions instead",
                        MAX_ELEMENT_BYTES, cpl_itemsize(dtype));
    return CUPOLA_OK;
}

cupola_status cupola_scan_create(cupola_dtype dtype, const char *expression,
                                 const cupola_scan_options *options, cupola_scan **scan) {
    cupola_scan_options given;
    CPL_TRY(cpl_options_read(&given, sizeof given, options));
    CPL_TRY(check_request(dtype, expression, &given));
    cupola_scan *made = cpl_malloc(sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *made = (cupola_scan){1, dtype, cpl_scan_tile(cpl_itemsize(dtype), cpl_itemsize(dtype), false)};
    write_source(made, expression, &given);
    cupola_status status = copy_flags(made, given.flags);
    if (status == CUPOLA_OK)
        *scan = made;
    else
        cupola_scan_release(made);
    return status;
}

cupola_scan *cupola_scan_retain(cupola_scan *scan) {
    if (scan)
        cpl_retain(&scan->references);
    return scan;
}

void cupola_scan_release(cupola_scan *scan) {
    if (!scan || !cpl_release(&scan->references))
        return;
    cpl_text_free(&scan->recipe);
    free((void *)scan->flags);
    free(scan);
}

cupola_status cupola_scan_run(const cupola_scan *scan, const cupola_array *array,
                              const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    const cupola_array *in = cpl_pipeline_contiguous(&pipeline, array, scan->dtype);
    const cupola_array *out =
        cpl_pipeline_target(&pipeline, scan->dtype, array->ndim, array->shape, in);
    cupola_kernel *kernel = NULL;
    if (CPL_PIPELINE_OK(&pipeline, find_kernel(scan, pipeline.operation.context, &kernel)) &&
        in->size > 0)
        cpl_pipeline_scan(&pipeline, kernel, &scan->tiling, in, out, in->size);
    return cpl_pipeline_finish(&pipeline, out, result);
}
