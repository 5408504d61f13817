#include "base/memory.h"
#include "runtime/module/link_state.h"
#include "runtime/module/module.h"

#include <cupola/linker.h>

#include <string.h>

struct cupola_linker {
    cupola_context *context;
    bool finished;
    /* The inputs that list their kernels. */
    cupola_binary **binaries;
    size_t count, capacity;
    cpl_link_state state;
};

static cupola_status open_state(cupola_linker *linker, const cupola_jit_options *options) {
    CPL_TRY(cupola_context_current(&linker->context));
    return cpl_link_open(&linker->state, linker->context, options);
}

cupola_status cupola_linker_create(const cupola_jit_options *options, cupola_linker **linker) {
    cupola_linker *created = cpl_calloc(1, sizeof *created);
    if (!created)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cupola_status status = open_state(created, options);
    if (status == CUPOLA_OK)
        *linker = created;
    else
        cupola_linker_release(created);
    return status;
}

void cupola_linker_release(cupola_linker *linker) {
    if (!linker)
        return;
    cpl_scope scope;
    bool entered = linker->state.driver_state && cpl_context_try_enter(linker->context, &scope);
    cpl_link_close(&linker->state, entered);
    if (entered)
        cpl_context_leave(&scope);
    for (size_t i = 0; i < linker->count; i++)
        cupola_binary_release(linker->binaries[i]);
    free((void *)linker->binaries);
    cupola_context_release(linker->context);
    free(linker);
}

/* Also makes room for one more binary. */
static cupola_status begin_step(cupola_linker *linker, cpl_scope *scope) {
    if (linker->finished)
        return cpl_fail(CUPOLA_ERROR_STATE, "the linker has finished; make a new one");
    CPL_TRY(cpl_reserve((void *)&linker->binaries, &linker->capacity, linker->count + 1,
                        sizeof(cupola_binary *)));
    CPL_TRY(cpl_context_enter(linker->context, scope));
    cpl_wait_begin();
    return CUPOLA_OK;
}

static cupola_status end_step(const cpl_scope *scope, cupola_status status) {
    cpl_wait_end();
    cpl_context_leave(scope);
    return status;
}

/* A zero byte must follow PTX. `binary` may be NULL. */
static cupola_status add(cupola_linker *linker, cupola_link_input input, const void *data,
                         size_t bytes, const char *name, cupola_binary *binary) {
    cpl_scope scope;
    CPL_TRY(begin_step(linker, &scope));
    bytes += input == CUPOLA_LINK_PTX;
    cupola_status status = cpl_link_add(&linker->state, input, data, bytes, name ? name : "input");
    if (status == CUPOLA_OK && binary)
        linker->binaries[linker->count++] = cupola_binary_retain(binary);
    return end_step(&scope, status);
}

cupola_status cupola_linker_add_binary(cupola_linker *linker, cupola_binary *binary) {
    cupola_format format = cupola_binary_format(binary);
    cupola_link_input input = format == CUPOLA_FORMAT_PTX      ? CUPOLA_LINK_PTX
                              : format == CUPOLA_FORMAT_FATBIN ? CUPOLA_LINK_FATBIN
                                                               : CUPOLA_LINK_CUBIN;
    return add(linker, input, cupola_binary_image(binary), cupola_binary_size(binary), "kernel",
               binary);
}

cupola_status cupola_linker_add_source(cupola_linker *linker, const char *source,
                                       const cupola_compile_options *options) {
    cupola_compile_options settings;
    cupola_binary *binary;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    settings.size = sizeof settings;
    settings.relocatable = true;
    CPL_TRY(cpl_module_compile(linker->context, source, &settings, &binary));
    cupola_status status = cupola_linker_add_binary(linker, binary);
    cupola_binary_release(binary);
    return status;
}

cupola_status cupola_linker_add_data(cupola_linker *linker, cupola_link_input input,
                                     const void *data, size_t bytes, const char *name) {
    if (input != CUPOLA_LINK_PTX)
        return add(linker, input, data, bytes, name, NULL);
    bytes = strnlen(data, bytes);
    char *text = cpl_strndup(data, bytes);
    if (!text)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cupola_status status = add(linker, input, text, bytes, name, NULL);
    free(text);
    return status;
}

cupola_status cupola_linker_add_file(cupola_linker *linker, cupola_link_input input,
                                     const char *path) {
    cpl_arena arena = {0};
    const char *image;
    size_t bytes;
    cupola_status status = cpl_jit_read_file(&arena, path, &image, &bytes);
    if (status == CUPOLA_OK)
        status = cupola_linker_add_data(linker, input, image, bytes, path);
    cpl_arena_free(&arena);
    return status;
}

cupola_status cupola_linker_add_device_runtime(cupola_linker *linker) {
    if (linker->context->is_cpu)
        return CUPOLA_OK;
    char *path;
    CPL_TRY(cpl_toolkit_find_file(linker->context->capability, "libcudadevrt.a", &path));
    cupola_status status = cupola_linker_add_file(linker, CUPOLA_LINK_LIBRARY, path);
    free(path);
    return status;
}

static cupola_status finish(cupola_linker *linker, cupola_module **module) {
    const void *image;
    size_t bytes;
    linker->finished = true;
    CPL_TRY(cpl_link_complete(&linker->state, &image, &bytes));
    CPL_TRY(cupola_binary_from_image(image, bytes, &linker->binaries[linker->count]));
    linker->count++;
    return cpl_module_load(linker->context, linker->binaries, linker->count, NULL, module);
}

cupola_status cupola_linker_finish(cupola_linker *linker, cupola_module **module) {
    cpl_scope scope;
    CPL_TRY(begin_step(linker, &scope));
    return end_step(&scope, finish(linker, module));
}

const char *cupola_linker_log(const cupola_linker *linker) {
    return linker->state.jit.remarks;
}
