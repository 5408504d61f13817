#include "runtime/module/link_state.h"

#include "runtime/context/context.h"
#include "vendor/nvrtc.h"

#include <stdio.h>

/* From cuda.h. */
enum {
    JIT_MAX_REGISTERS = 0,
    JIT_OPTIMIZATION_LEVEL = 7,
    JIT_GENERATE_DEBUG_INFO = 11,
    JIT_GENERATE_LINE_INFO = 13,
    JIT_CACHE_MODE = 14,
    JIT_CACHE_IN_L2_ONLY = 1,
};
/* From here on, each has a variant such as sm_90a, which also takes the plain one's code. */
enum { FIRST_WITH_VARIANTS = 90 };

static bool find_compiler(const cupola_context *context, const cpl_toolkit **toolkit,
                          const cpl_nvrtc **nvrtc) {
    int driver;
    return !context->is_cpu && cpl_toolkit_get(context->capability, toolkit) == CUPOLA_OK &&
           cpl_driver.cuDriverGetVersion(&driver) == CUDA_SUCCESS &&
           driver / 1000 == (*toolkit)->major && cpl_nvrtc_open(*toolkit, nvrtc) == CUPOLA_OK &&
           (*nvrtc)->version > driver;
}

bool cpl_link_driver_is_behind(const cupola_context *context) {
    const cpl_toolkit *toolkit;
    const cpl_nvrtc *nvrtc;
    return find_compiler(context, &toolkit, &nvrtc);
}

/* NULL for an option that nvJitLink has no need of. */
static const char *translate(cpl_arena *arena, int key, unsigned value) {
    switch (key) {
    case JIT_MAX_REGISTERS:
        return value ? cpl_arena_printf(arena, "-maxrregcount=%u", value) : NULL;
    case JIT_OPTIMIZATION_LEVEL:
        return cpl_arena_printf(arena, "-O%u", value < 3 ? value : 3);
    case JIT_GENERATE_DEBUG_INFO:
        return value ? "-g" : NULL;
    case CU_JIT_LOG_VERBOSE:
        return value ? "-verbose" : NULL;
    case JIT_GENERATE_LINE_INFO:
        return value ? "-lineinfo" : NULL;
    case JIT_CACHE_MODE:
        return !value                          ? NULL
               : value == JIT_CACHE_IN_L2_ONLY ? "-Xptxas=-dlcm=cg"
                                               : "-Xptxas=-dlcm=ca";
    default:
        return NULL;
    }
}

static char *fetch(cpl_link_state *link, int (*get_size)(cpl_nvjitlink_handle, size_t *),
                   int (*get)(cpl_nvjitlink_handle, char *), size_t *size) {
    char *bytes = link->handle && get_size(link->handle, size) == 0 && *size > 0
                      ? cpl_arena_alloc(&link->arena, *size + 1)
                      : NULL;
    return bytes && get(link->handle, bytes) == 0 ? bytes : NULL;
}

/* Leaves nvJitLink's logs where the driver would have written its own. */
static cupola_status check(cpl_link_state *link, int result) {
    const cpl_nvjitlink *linker = link->nvjitlink;
    size_t size;
    const char *remarks = fetch(link, linker->GetInfoLogSize, linker->GetInfoLog, &size);
    const char *errors = fetch(link, linker->GetErrorLogSize, linker->GetErrorLog, &size);
    snprintf(link->jit.remarks, sizeof link->jit.remarks, "%s", remarks ? remarks : "");
    snprintf(link->jit.errors, sizeof link->jit.errors, "%s", errors ? errors : "");
    CPL_TRY(cpl_arena_status(&link->arena));
    return result ? cpl_fail(CUPOLA_ERROR_COMPILE, "nvJitLink failed with status %d", result)
                  : CUPOLA_OK;
}

static cupola_status open_nvjitlink(cpl_link_state *link, int architecture, bool exact) {
    cpl_arena *arena = &link->arena;
    cpl_strings options = {0};
    cpl_strings_add(arena, &options,
                    cpl_arena_printf(arena, "-arch=sm_%d%s", architecture,
                                     exact && architecture >= FIRST_WITH_VARIANTS ? "a" : ""));
    for (unsigned i = 0; i < link->jit.count; i++) {
        const char *option =
            translate(arena, link->jit.keys[i], (unsigned)(uintptr_t)link->jit.values[i]);
        if (option)
            cpl_strings_add(arena, &options, option);
    }
    CPL_TRY(cpl_arena_status(arena));
    return check(link,
                 link->nvjitlink->Create(&link->handle, (uint32_t)options.count, options.items));
}

cupola_status cpl_link_open(cpl_link_state *link, const cupola_context *context,
                            const cupola_jit_options *options) {
    CPL_TRY(cpl_jit_init(&link->jit, options));
    const cpl_toolkit *toolkit;
    const cpl_nvrtc *nvrtc;
    if (find_compiler(context, &toolkit, &nvrtc)) {
        int architecture = cpl_nvrtc_nearest_architecture(nvrtc, context->capability);
        if (cpl_nvjitlink_open(toolkit, &link->nvjitlink) == CUPOLA_OK)
            return open_nvjitlink(link, architecture, architecture == context->capability);
        /* The inputs may come from an older compiler, so the driver's linker still gets its turn.
         */
        link->advice = cpl_arena_printf(
            &link->arena, "the driver is older than NVRTC %d.%d, whose code needs nvJitLink. %s",
            toolkit->major, nvrtc->version % 1000 / 10, cupola_error_message());
    }
    CUlinkState state;
    CPL_TRY(CPL_DRIVER(cuLinkCreate, (link->jit.count, link->jit.keys, link->jit.values, &state)));
    link->driver_state = state;
    return CUPOLA_OK;
}

static cupola_status explain(const cpl_link_state *link, cupola_status status) {
    if (status == CUPOLA_OK || status == CUPOLA_ERROR_OUT_OF_MEMORY)
        return status;
    cpl_jit_explain(&link->jit, "cannot link");
    if (link->advice)
        cpl_error_explain("%s", link->advice);
    return status == CUPOLA_ERROR_UNSUPPORTED ? status : CUPOLA_ERROR_COMPILE;
}

cupola_status cpl_link_add(cpl_link_state *link, cupola_link_input input, const void *data,
                           size_t bytes, const char *name) {
    static const int types[] = {[CUPOLA_LINK_CUBIN] = CPL_NVJITLINK_CUBIN,
                                [CUPOLA_LINK_PTX] = CPL_NVJITLINK_PTX,
                                [CUPOLA_LINK_FATBIN] = CPL_NVJITLINK_FATBIN,
                                [CUPOLA_LINK_OBJECT] = CPL_NVJITLINK_OBJECT,
                                [CUPOLA_LINK_LIBRARY] = CPL_NVJITLINK_LIBRARY};
    if (!link->nvjitlink)
        return explain(link, CPL_DRIVER(cuLinkAddData, (link->driver_state, (int)input,
                                                        (void *)data, bytes, name, 0, NULL, NULL)));
    /* nvJitLink does not promise to copy its input. */
    const char *copy = cpl_arena_copy(&link->arena, data, bytes);
    name = cpl_arena_printf(&link->arena, "%s", name);
    CPL_TRY(cpl_arena_status(&link->arena));
    int type = (unsigned)input < CPL_COUNT(types) ? types[input] : 0;
    return explain(link,
                   check(link, link->nvjitlink->AddData(link->handle, type, copy, bytes, name)));
}

cupola_status cpl_link_complete(cpl_link_state *link, const void **image, size_t *bytes) {
    const cpl_nvjitlink *linker = link->nvjitlink;
    if (!linker)
        return explain(link,
                       CPL_DRIVER(cuLinkComplete, (link->driver_state, (void **)image, bytes)));
    CPL_TRY(explain(link, check(link, linker->Complete(link->handle))));
    *image = fetch(link, linker->GetLinkedCubinSize, linker->GetLinkedCubin, bytes);
    CPL_TRY(cpl_arena_status(&link->arena));
    return *image ? CUPOLA_OK
                  : explain(link, cpl_fail(CUPOLA_ERROR_COMPILE, "nvJitLink wrote no cubin"));
}

void cpl_link_close(cpl_link_state *link, bool context_is_current) {
    if (link->driver_state && context_is_current)
        cpl_driver.cuLinkDestroy(link->driver_state);
    if (link->handle)
        link->nvjitlink->Destroy(&link->handle);
    cpl_arena_free(&link->arena);
}
