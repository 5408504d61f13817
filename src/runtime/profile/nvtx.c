/* NVTX 3 is a protocol rather than a library: a tool names its own library in the environment, and
 * that fills tables of functions which the program hands it. */
#include "runtime/profile/nvtx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

typedef void (*tool_function)(void);

enum { EXPORT_CALLBACKS = 1, EXPORT_VERSION = 3, NVTX_VERSION = 3 };
enum { MODULE_CORE = 1, MODULE_COUNT = 7, MODULE_SLOTS = 16 };
enum { CORE_RANGE_PUSH = 9, CORE_RANGE_POP = 11 };

/* The number of functions in each module, which start at slot 1. */
static const unsigned module_sizes[MODULE_COUNT] = {0, 15, 8, 14, 6, 15, 6};

static tool_function functions[MODULE_COUNT][MODULE_SLOTS];
static tool_function *slots[MODULE_COUNT][MODULE_SLOTS + 1];
static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static bool attached;

static int get_module_table(int module, tool_function ***table, unsigned *size) {
    if (module < MODULE_CORE || module >= MODULE_COUNT)
        return 0;
    for (unsigned slot = 1; slot <= module_sizes[module]; slot++)
        slots[module][slot] = &functions[module][slot];
    if (table)
        *table = slots[module];
    if (size)
        *size = module_sizes[module] + 1;
    return 1;
}

static void accept_tool_version(uint32_t version) {
    (void)version;
}

static const void *get_export_table(uint32_t id) {
    static const struct {
        size_t size;
        int (*get_module_table)(int, tool_function ***, unsigned *);
    } callbacks = {sizeof callbacks, get_module_table};
    static const struct {
        size_t size;
        uint32_t version, reserved;
        void (*accept_tool_version)(uint32_t);
    } version = {sizeof version, NVTX_VERSION, 0, accept_tool_version};
    return id == EXPORT_CALLBACKS ? (const void *)&callbacks
           : id == EXPORT_VERSION ? (const void *)&version
                                  : NULL;
}

static void attach(void) {
    typedef int initializer(const void *(*)(uint32_t));
    const char *path = secure_getenv("NVTX_INJECTION64_PATH");
    void *library = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    initializer *initialize =
        library ? (initializer *)dlsym(library, "InitializeInjectionNvtx2") : NULL;
    attached = initialize && initialize(get_export_table) &&
               functions[MODULE_CORE][CORE_RANGE_PUSH] && functions[MODULE_CORE][CORE_RANGE_POP];
}

bool cpl_nvtx_is_attached(void) {
    pthread_once(&attach_once, attach);
    return attached;
}

void cpl_nvtx_push(const char *name) {
    if (cpl_nvtx_is_attached())
        ((int (*)(const char *))functions[MODULE_CORE][CORE_RANGE_PUSH])(name);
}

void cpl_nvtx_pop(void) {
    if (cpl_nvtx_is_attached())
        ((int (*)(void))functions[MODULE_CORE][CORE_RANGE_POP])();
}
