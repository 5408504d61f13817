#include "driver/driver.h"

#include <dlfcn.h>
#include <string.h>

cpl_driver_table cpl_driver;

typedef CUresult symbol_finder(const char *name, void **function, int version, uint64_t flags,
                               int *outcome);

enum { FIND_LEGACY_STREAM = 1 };

static const struct {
    const char *name;
    int version;
    size_t offset;
} symbols[] = {
#define SYMBOL_ROW(name, version, parameters, arguments) \
    {#name, version, offsetof(cpl_driver_table, name)},
    CPL_DRIVER_FUNCTIONS(SYMBOL_ROW)
#undef SYMBOL_ROW
};

static const char library_name[] = "libcuda.so.1";

static bool is_in_process(const char *name) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library != NULL;
}

bool cpl_driver_is_in_process(void) {
    return is_in_process(library_name);
}

bool cpl_sanitizer_is_in_process(void) {
    return is_in_process("libsanitizer-collection.so");
}

cupola_status cpl_driver_load(cpl_driver_table *table) {
    void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        /* The loader names the file that it missed, which may be one that libcuda needs. */
        bool absent = reason && strncmp(reason, library_name, strlen(library_name)) == 0 &&
                      strstr(reason, "cannot open shared object file");
        return cpl_fail(absent ? CUPOLA_ERROR_MISSING_LIBRARY : CUPOLA_ERROR_DRIVER,
                        "the NVIDIA driver cannot be loaded (%s); install it, or set "
                        "CUPOLA_DEVICE=cpu",
                        reason ? reason : library_name);
    }
    symbol_finder *find = (symbol_finder *)dlsym(library, "cuGetProcAddress_v2");
    if (!find)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "the NVIDIA driver is older than CUDA 12; install release 525 or later, or "
                        "set CUPOLA_DEVICE=cpu");
    for (size_t i = 0; i < CPL_COUNT(symbols); i++) {
        void *function = NULL;
        int outcome = 0;
        CUresult result =
            find(symbols[i].name, &function, symbols[i].version, FIND_LEGACY_STREAM, &outcome);
        if (result == CUDA_ERROR_STUB_LIBRARY)
            return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                            "%s is the CUDA toolkit's stub; install the NVIDIA driver, and take "
                            "the stubs folder out of LD_LIBRARY_PATH",
                            library_name);
        if (result == CUDA_SUCCESS)
            memcpy((char *)table + symbols[i].offset, (const void *)&function, sizeof function);
    }
    return CUPOLA_OK;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define UNSUPPORTED(name, version, parameters, arguments) \
    static CUresult unsupported_##name parameters {       \
        return CUDA_ERROR_NOT_SUPPORTED;                  \
    }
CPL_DRIVER_FUNCTIONS(UNSUPPORTED) /* NOLINT(misc-unused-parameters) */

void cpl_driver_complete(cpl_driver_table *table) {
#define COMPLETE(name, version, parameters, arguments) \
    table->name = table->name ? table->name : unsupported_##name;
    CPL_DRIVER_FUNCTIONS(COMPLETE)
}
