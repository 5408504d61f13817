#include "compile/toolkit.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/memory.h"
#include "compile/compile.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

#ifdef __aarch64__
#define TARGET_FOLDER "targets/sbsa-linux"
#else
#define TARGET_FOLDER "targets/x86_64-linux"
#endif

/* Where a prefix may keep things: NVIDIA's installers, conda and Debian all differ. */
static const char *const library_folders[] = {"lib64", "lib", TARGET_FOLDER "/lib",
                                              "lib/" CPL_MACHINE "-linux-gnu"};
static const char *const include_folders[] = {TARGET_FOLDER "/include/cccl",
                                              TARGET_FOLDER "/include", "include/cccl", "include"};
/* CUDA 12 has a prefix for each wheel. CUDA 13's wheels share nvidia/cu13. */
static const char *const cuda12_wheels[] = {"cuda_nvrtc", "cuda_runtime", "cuda_nvcc", "cuda_cccl",
                                            "curand",     "cublas",       "cusparse",  "nvjitlink"};

static struct {
    cpl_mutex mutex;
    cpl_arena arena;
    cpl_strings package_dirs;
    int driver_major;
    cpl_toolkit *found[NEWEST_MAJOR + 1]; /* by the newest major version that may be used */
} search = {.mutex = CPL_MUTEX_INIT};

static bool system_is_visible(void) {
    const char *setting = cpl_environment("CUPOLA_SYSTEM_CUDA");
    return !setting || strcmp(setting, "0") != 0;
}

const char *cpl_find_program(cpl_arena *arena, const char *name) {
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? name : NULL;
    const char *folders = cpl_environment("PATH");
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        const char *path = cpl_arena_printf(arena, "%.*s/%s", length, folders, name);
        if (cpl_file_exists(path) && access(path, X_OK) == 0)
            return path;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

/* The prefixes that may hold CUDA `major`, best first. */
static cpl_strings list_prefixes(cpl_arena *arena, int major) {
    cpl_strings prefixes = {0};
    const char *chosen = cpl_environment("CUPOLA_CUDA_HOME");
    if (chosen)
        cpl_strings_add(arena, &prefixes, chosen);
    for (size_t i = 0; i < search.package_dirs.count; i++)
        cpl_strings_add(arena, &prefixes,
                        cpl_arena_printf(arena, "%s/nvidia/%s", search.package_dirs.items[i],
                                         major == 12 ? cuda12_wheels[0] : "cu13"));
    if (!system_is_visible())
        return prefixes;

    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"};
    for (size_t i = 0; i < CPL_COUNT(variables); i++) {
        const char *prefix = cpl_environment(variables[i]);
        cpl_strings_add(arena, &prefixes, prefix ? prefix : "");
    }
    char real[PATH_MAX];
    const char *nvcc = cpl_find_program(arena, "nvcc");
    if (nvcc && realpath(nvcc, real))
        cpl_strings_add(arena, &prefixes, cpl_path_parent(arena, cpl_path_parent(arena, real)));
    cpl_strings_add(arena, &prefixes, "/usr/local/cuda");
    cpl_strings_add(arena, &prefixes, cpl_arena_printf(arena, "/usr/local/cuda-%d", major));
    cpl_strings_add(arena, &prefixes, "/opt/cuda");
    cpl_strings_add(arena, &prefixes, "/usr");
    return prefixes;
}

static const char *find_nvrtc(cpl_arena *arena, const char *prefix, int major) {
    for (size_t i = 0; *prefix && i < CPL_COUNT(library_folders); i++) {
        const char *path =
            cpl_arena_printf(arena, "%s/%s/libnvrtc.so.%d", prefix, library_folders[i], major);
        if (cpl_file_exists(path))
            return path;
    }
    return NULL;
}

static void add_existing(cpl_arena *arena, cpl_strings *list, const char *prefix,
                         const char *const *folders, size_t count) {
    char real[PATH_MAX];
    for (size_t i = 0; i < count; i++)
        if (realpath(cpl_arena_printf(arena, "%s/%s", prefix, folders[i]), real) &&
            !cpl_strings_contain(list, real))
            cpl_strings_add(arena, list, cpl_arena_copy(arena, real, strlen(real)));
}

static void add_prefix(cpl_toolkit *toolkit, const char *prefix) {
    cpl_arena *arena = &toolkit->arena;
    add_existing(arena, &toolkit->library_dirs, prefix, library_folders,
                 CPL_COUNT(library_folders));
    add_existing(arena, &toolkit->include_dirs, prefix, include_folders,
                 CPL_COUNT(include_folders));
    const char *nvcc = cpl_arena_printf(arena, "%s/bin/nvcc", prefix);
    if (!toolkit->nvcc && access(nvcc, X_OK) == 0)
        toolkit->nvcc = nvcc;

    const char *name = strrchr(prefix, '/');
    if (name && strcmp(name + 1, cuda12_wheels[0]) == 0)
        for (size_t i = 1; i < CPL_COUNT(cuda12_wheels); i++)
            add_prefix(toolkit, cpl_arena_printf(arena, "%s/../%s", prefix, cuda12_wheels[i]));
}

/* Takes the best prefix that has an NVRTC, then lets the others of its version fill the gaps:
 * PyTorch, for one, installs NVRTC's wheel but not all the headers. */
static void locate(cpl_toolkit *toolkit, int newest_major) {
    cpl_arena *arena = &toolkit->arena;
    cpl_strings prefixes[NEWEST_MAJOR + 1] = {0};
    for (int major = OLDEST_MAJOR; major <= NEWEST_MAJOR; major++)
        prefixes[major] = list_prefixes(arena, major);
    for (size_t i = 0; !arena->failed && i < prefixes[OLDEST_MAJOR].count; i++)
        for (int major = newest_major; major >= OLDEST_MAJOR; major--) {
            if (toolkit->nvrtc && major != toolkit->major)
                continue;
            const char *nvrtc = find_nvrtc(arena, prefixes[major].items[i], major);
            if (nvrtc && !toolkit->nvrtc) {
                toolkit->nvrtc = nvrtc;
                toolkit->major = major;
            }
            if (nvrtc)
                add_prefix(toolkit, prefixes[major].items[i]);
        }
    if (!toolkit->nvrtc)
        return;
    const char *nvcc = system_is_visible() ? cpl_find_program(arena, "nvcc") : NULL;
    if (nvcc)
        toolkit->nvcc = nvcc;
    toolkit->identity = cpl_file_stamp(arena, toolkit->nvrtc);
}

static cupola_status find_toolkit(int newest_major, cpl_toolkit **found) {
    cpl_toolkit *toolkit = cpl_calloc(1, sizeof *toolkit);
    if (!toolkit)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    locate(toolkit, newest_major);
    cupola_status status = cpl_arena_status(&toolkit->arena);
    if (status == CUPOLA_OK && !toolkit->nvrtc)
        status = cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                          "NVRTC, the compiler for CUDA source, was not found%s. Install it with "
                          "`pip install \"cupola[cu%d]\"`, or set CUDA_HOME to a CUDA toolkit",
                          newest_major < NEWEST_MAJOR ? " in a version that this driver runs" : "",
                          newest_major);
    if (status == CUPOLA_OK) {
        *found = toolkit;
    } else {
        cpl_arena_free(&toolkit->arena);
        free(toolkit);
    }
    return status;
}

cupola_status cpl_toolkit_get(const cpl_toolkit **toolkit) {
    cpl_lock(&search.mutex);
    int newest_major = search.driver_major == OLDEST_MAJOR ? OLDEST_MAJOR : NEWEST_MAJOR;
    cpl_toolkit **found = &search.found[newest_major];
    cupola_status status = *found ? CUPOLA_OK : find_toolkit(newest_major, found);
    *toolkit = *found;
    cpl_unlock(&search.mutex);
    return status;
}

void cpl_compiler_set_driver_version(int version) {
    cpl_lock(&search.mutex);
    search.driver_major = version / 1000;
    cpl_unlock(&search.mutex);
}

cupola_status cupola_compiler_add_package_dir(const char *folder) {
    if (!folder)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the package folder is NULL");
    cpl_lock(&search.mutex);
    search.arena.failed = false;
    if (!cpl_strings_contain(&search.package_dirs, folder))
        cpl_strings_extend(&search.arena, &search.package_dirs, (const char *[]){folder, NULL});
    cupola_status status = cpl_arena_status(&search.arena);
    cpl_unlock(&search.mutex);
    return status;
}

cupola_status cupola_compiler_find_library(const char *file_name, char **path) {
    if (!file_name || !path)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the library's name or the result is NULL");
    const cpl_toolkit *toolkit;
    CPL_TRY(cpl_toolkit_get(&toolkit));
    for (size_t i = 0; i < toolkit->library_dirs.count; i++) {
        cpl_text candidate = {0};
        cpl_text_printf(&candidate, "%s/%s", toolkit->library_dirs.items[i], file_name);
        CPL_TRY(cpl_text_status(&candidate));
        if (cpl_file_exists(candidate.data)) {
            *path = candidate.data;
            return CUPOLA_OK;
        }
        cpl_text_free(&candidate);
    }
    return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                    "%s was not found beside %s. Install it with `pip install \"cupola[cu%d]\"`",
                    file_name, toolkit->nvrtc, toolkit->major);
}

cupola_status cupola_compiler_header_dir(const char **folder) {
    const cpl_toolkit *toolkit;
    CPL_TRY(cpl_toolkit_get(&toolkit));
    size_t count = toolkit->include_dirs.count;
    if (count == 0)
        return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                        "CUDA's headers were not found beside %s. Install them with `pip install "
                        "\"cupola[cu%d]\"`",
                        toolkit->nvrtc, toolkit->major);
    /* The C++ library's own subfolder comes before the headers proper. */
    const char *const *folders = toolkit->include_dirs.items;
    *folder = folders[count > 1 && strcmp(strrchr(folders[0], '/'), "/cccl") == 0];
    return CUPOLA_OK;
}

static void *open_first_match(const char *pattern) {
    glob_t matches = {0};
    void *handle = NULL;
    if (glob(pattern, 0, NULL, &matches) == 0)
        handle = dlopen(matches.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
    globfree(&matches);
    return handle;
}

cupola_status cpl_cuda_library_open(const char *name, void **handle) {
    const cpl_toolkit *toolkit;
    CPL_TRY(cpl_toolkit_get(&toolkit));
    cpl_arena arena = {0};
    *handle = NULL;
    cpl_wait_begin();
    for (size_t i = 0; !*handle && i < toolkit->library_dirs.count; i++)
        *handle = open_first_match(
            cpl_arena_printf(&arena, "%s/lib%s.so.*", toolkit->library_dirs.items[i], name));
    cpl_wait_end();
    cupola_status status = *handle ? CUPOLA_OK : cpl_arena_status(&arena);
    cpl_arena_free(&arena);
    if (*handle || status != CUPOLA_OK)
        return status;
    return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                    "lib%s was not found beside %s. Install it with `pip install nvidia-%s%s`",
                    name, toolkit->nvrtc, name, toolkit->major == 12 ? "-cu12" : "");
}
