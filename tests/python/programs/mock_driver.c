/* A libcuda.so.1 that claims any version and any GPUs, runs nothing, and keeps what it is given.
 *
 *   MOCK_DRIVER  its version, such as 12080
 *   MOCK_GPUS    their architectures, such as "70,90"
 *   MOCK_PTX     the newest PTX that it compiles, such as "8.0"
 *   MOCK_FOLDER  where `module` is the last image that it loaded
 *   MOCK_FULL    if set, it has no memory for a context
 *
 * Its linker refuses all input, as a real one refuses that of a later release. */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, INVALID_IMAGE = 200, UNSUPPORTED_PTX_VERSION = 222, NOT_FOUND = 500 };
enum { MAJOR = 75, MINOR = 76, MAX_GPUS = 8 };

static int architectures[MAX_GPUS], gpu_count;
/* A context is the address of its GPU's architecture. */
static _Thread_local int *stack[16];
static _Thread_local int depth;

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static int succeed(void) {
    return 0;
}

static int start(void) {
    char *at = (char *)setting("MOCK_GPUS");
    for (gpu_count = 0; *at && gpu_count < MAX_GPUS; at += *at == ',')
        architectures[gpu_count++] = (int)strtol(at, &at, 10);
    return 0;
}

static int get_version(int *version) {
    *version = (int)strtol(setting("MOCK_DRIVER"), NULL, 10);
    return 0;
}

static int get_count(int *count) {
    *count = gpu_count;
    return 0;
}

static int get_attribute(int *value, int attribute, int device) {
    int architecture = architectures[device];
    *value = attribute == MAJOR ? architecture / 10 : attribute == MINOR ? architecture % 10 : 1024;
    return 0;
}

static int get_memory(size_t *bytes) {
    *bytes = (size_t)1 << 30;
    return 0;
}

static int get_text(int code, const char **text) {
    *text = code ? "the mock driver refuses" : "success";
    return 0;
}

static int retain(int **context, int device) {
    *context = &architectures[device];
    return *setting("MOCK_FULL") ? OUT_OF_MEMORY : 0;
}

static int get_current(int **context) {
    *context = stack[depth];
    return 0;
}

static int set_current(int *context) {
    stack[depth] = context;
    return 0;
}

static int push(int *context) {
    stack[++depth] = context;
    return 0;
}

static int pop(int **context) {
    if (context)
        *context = stack[depth];
    depth--;
    return 0;
}

static int get_id(const int *context, unsigned long long *id) {
    *id = (uintptr_t)context;
    return 0;
}

static int get_device(int *device) {
    *device = (int)(stack[depth] - architectures);
    return 0;
}

static int load(void **module, const char *image) {
    size_t size = strlen(image);
    if (memcmp(image, ELFMAG, SELFMAG) == 0)
        size = sizeof(Elf64_Ehdr);
    else if (strtod(strstr(image, ".version") + strlen(".version"), NULL) >
             strtod(setting("MOCK_PTX"), NULL))
        return UNSUPPORTED_PTX_VERSION;
    char path[4096];
    snprintf(path, sizeof path, "%s/module", setting("MOCK_FOLDER"));
    FILE *file = fopen(path, "wb");
    if (!file)
        return INVALID_IMAGE;
    fwrite(image, 1, size, file);
    fclose(file);
    *module = architectures;
    return 0;
}

static int create_link(unsigned count, const int *keys, void **values, void **state) {
    (void)count, (void)keys, (void)values;
    *state = architectures;
    return 0;
}

static int find_nothing(void) {
    return NOT_FOUND;
}

static int refuse(void) {
    return INVALID_IMAGE;
}

int cuGetProcAddress_v2(const char *name, void **function) {
    static const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"cuInit", start},
        {"cuDriverGetVersion", get_version},
        {"cuGetErrorName", get_text},
        {"cuGetErrorString", get_text},
        {"cuDeviceGetCount", get_count},
        {"cuDeviceGetAttribute", get_attribute},
        {"cuDeviceTotalMem", get_memory},
        {"cuDevicePrimaryCtxRetain", retain},
        {"cuCtxGetCurrent", get_current},
        {"cuCtxSetCurrent", set_current},
        {"cuCtxPushCurrent", push},
        {"cuCtxPopCurrent", pop},
        {"cuCtxGetId", get_id},
        {"cuCtxGetDevice", get_device},
        {"cuModuleLoadDataEx", load},
        {"cuModuleGetFunction", find_nothing},
        {"cuLinkCreate", create_link},
        {"cuLinkAddData", refuse},
    };
    *function = succeed;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0)
            *function = functions[i].function;
    return 0;
}
