/* What the rest of the library asks of the compiler, beyond cupola/compile.h. */
#ifndef CPL_COMPILE_COMPILE_H
#define CPL_COMPILE_COMPILE_H

#include <cupola/compile.h>

#include <pthread.h>
#include <stdatomic.h>

/* The device that code is meant for. */
typedef struct cpl_target {
    int architecture; /* 10 * major + minor */
    /* The CPU device: the default format is PTX, and user source carries its lines and its text. */
    bool interpreted;
} cpl_target;

/* cupola_compile, with `target` in place of the options' defaults. */
cupola_status cpl_compile(const char *source, const cupola_compile_options *options,
                          cpl_target target, cupola_binary **binary);

/* Compiles one of the library's own kernels, through the disk cache: C++17 and --fmad=false, with
 * no prelude and no list of kernels, so give them C linkage. The source may include the files under
 * kernels/ ("cupola/x.cuh", "algo/x.cuh") and CUDA's headers. `flags` are extra nvcc-style flags,
 * ended by NULL; it may be NULL. */
cupola_status cpl_compile_builtin(const char *source, const char *const *flags, cpl_target target,
                                  cupola_binary **binary);
/* The same with no flags. If the compiler finds `*cancelled` true, it stops or does not start, with
 * CUPOLA_ERROR_INTERRUPTED; the cache still answers. `cancelled` may be NULL. */
cupola_status cpl_compile_builtin_unless(const atomic_bool *cancelled, const char *source,
                                         cpl_target target, cupola_binary **binary);

typedef struct cpl_preload {
    bool started;
    pthread_t thread;
} cpl_preload;

/* Bracket a slow step of start-up. If nothing was ever cached, NVRTC is opened meanwhile. The end
 * waits for that, so no thread is left for a fork or an exit to cut short. */
cpl_preload cpl_compiler_preload_begin(void);
void cpl_compiler_preload_end(cpl_preload preload);

#endif
