#include "algo/variant.h"

#include "lazy/kernel_cache.h"
#include "lazy/record/record.h"
#include "runtime/context/deferred.h"
#include "runtime/memory/copy.h"
#include "runtime/module/launch.h"

#include <inttypes.h>

void cpl_variant_write(cpl_text *source, const void *variant) {
    const cpl_variant *chosen = variant;
    cpl_text_add(source, "#include \"cupola/types.cuh\"\nnamespace cupola::algo {\n");
    for (int i = 0; i < CPL_MAX_SETTINGS && chosen->settings[i].name; i++) {
        cpl_setting setting = chosen->settings[i];
        if (setting.name[0] >= 'A' && setting.name[0] <= 'Z')
            cpl_text_printf(source, "using %s = %s;\n", setting.name,
                            cpl_dtypes[setting.value].cuda_name);
        else
            cpl_text_printf(source, "constexpr int %s = %" PRId64 ";\n", setting.name,
                            setting.value);
    }
    cpl_text_printf(source, "}\n#include \"algo/%s\"\n", chosen->file);
}

cupola_kernel *cpl_pipeline_kernel(cpl_pipeline *pipeline, const cpl_variant *variant,
                                   const char *name) {
    /* A file may have several kernels, and each is found by its key alone. */
    const struct {
        cpl_variant variant;
        const char *name;
    } key = {*variant, name};
    cupola_kernel *kernel = NULL;
    return CPL_PIPELINE_OK(pipeline,
                           cpl_kernel_cache_get(pipeline->operation.context, cpl_variant_write,
                                                name, &key, sizeof key, &kernel))
               ? kernel
               : NULL;
}

uint64_t cpl_pipeline_address(cpl_pipeline *pipeline, const cupola_array *array) {
    uint64_t address = 0;
    if (pipeline->status == CUPOLA_OK && array && array->size > 0)
        pipeline->status = cpl_array_address(array, pipeline->operation.stream, &address);
    return address;
}

bool cpl_pipeline_launch(cpl_pipeline *pipeline, cupola_kernel *kernel, int64_t blocks,
                         int64_t threads, const void *parameters, size_t bytes) {
    if (!cpl_pipeline_check_blocks(pipeline, blocks))
        return false;
    const unsigned grid[3] = {(unsigned)blocks, 1, 1}, block[3] = {(unsigned)threads, 1, 1};
    /* An address may have been taken before a later step was deferred. */
    return CPL_PIPELINE_OK(pipeline,
                           cpl_flush_deferred_for(pipeline->operation.stream, CPL_FLUSH_QUIETLY)) &&
           CPL_PIPELINE_OK(pipeline, cpl_launch(kernel, grid, block, 0, pipeline->operation.stream,
                                                parameters, bytes));
}

bool cpl_pipeline_clear(cpl_pipeline *pipeline, const cupola_array *array) {
    return CPL_PIPELINE_OK(pipeline, cpl_flush_for_write(array->buffer)) &&
           CPL_PIPELINE_OK(pipeline,
                           cpl_memset((cupola_pointer){array->buffer, (uint64_t)array->offset}, 0,
                                      4, (uint64_t)(array->size * cpl_itemsize(array->dtype) / 4),
                                      pipeline->operation.stream));
}
