/* Linking PTX. The parser links modules that follow one another, so the image is their text. */
#include "cpu/api/api.h"
#include "cpu/decode/decoder.h"

#include <string.h>

enum { MAX_OPTIONS = 32 };

struct CUlinkState_st {
    cpl_cpu_object object;
    cpl_text text;
    unsigned option_count;
    int options[MAX_OPTIONS];
    void *values[MAX_OPTIONS];
};

static void release_link(cpl_cpu_object *object) {
    cpl_text_free(&((CUlinkState)object)->text);
}

static CUresult create(unsigned count, int *options, void **values, CUlinkState *created) {
    if (count > MAX_OPTIONS)
        return CUDA_ERROR_INVALID_VALUE;
    CPL_CPU_TRY(cpl_cpu_object_create(OBJECT_LINK, sizeof **created, (void *)created));
    CUlinkState state = *created;
    state->object.release = release_link;
    for (; state->option_count < count; state->option_count++) {
        state->options[state->option_count] = options[state->option_count];
        state->values[state->option_count] = values[state->option_count];
    }
    return CUDA_SUCCESS;
}

static CUresult logged(CUlinkState state, CUresult result) {
    cpl_write_logs(state->option_count, state->options, state->values, result);
    return result;
}

static CUresult check_syntax(const char *text) {
    ptx_heap heap = {0};
    ptx_module module;
    bool is_parsed = cpl_ptx_parse(&heap, text, &module);
    cpl_ptx_heap_free(&heap);
    return is_parsed ? CUDA_SUCCESS
                     : cpl_cpu_fail(heap.out_of_memory ? CUDA_ERROR_OUT_OF_MEMORY
                                                       : CUDA_ERROR_INVALID_PTX,
                                    "%s", heap.message);
}

static CUresult add(CUlinkState state, int type, void *data, size_t bytes, const char *name,
                    unsigned count, int *options, void **values) {
    (void)count, (void)options, (void)values;
    CPL_CPU_TRY(data ? cpl_cpu_object_check(state, OBJECT_LINK) : CUDA_ERROR_INVALID_VALUE);
    /* The device runtime's functions are built in. */
    if (type == CU_JIT_INPUT_LIBRARY && name && strstr(name, "cudadevrt"))
        return CUDA_SUCCESS;
    char *text = cpl_strndup(data, strnlen(data, bytes));
    if (!text)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = cpl_require_ptx(text);
    if (!result && type == CU_JIT_INPUT_LIBRARY)
        result = cpl_cpu_fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "the CPU device links only PTX");
    result = result ? result : check_syntax(text);
    if (!result)
        cpl_text_printf(&state->text, "%s\n", text);
    free(text);
    return logged(state, result);
}

static CUresult complete(CUlinkState state, void **image, size_t *bytes) {
    CPL_CPU_TRY(cpl_cpu_object_check(state, OBJECT_LINK));
    if (state->text.failed)
        return CUDA_ERROR_OUT_OF_MEMORY;
    cpl_cpu_program *program;
    CPL_CPU_TRY(
        logged(state, cpl_cpu_program_load(cpl_text_string(&state->text), NULL, 0, &program)));
    cpl_cpu_program_free(program);
    *image = state->text.data;
    if (bytes)
        *bytes = state->text.length + 1;
    return CUDA_SUCCESS;
}

static CUresult destroy(CUlinkState state) {
    return cpl_cpu_object_destroy(state, OBJECT_LINK);
}

void cpl_fill_linker(cpl_driver_table *table) {
    table->cuLinkCreate = create;
    table->cuLinkAddData = add;
    table->cuLinkComplete = complete;
    table->cuLinkDestroy = destroy;
}
