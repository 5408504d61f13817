/* Opening NVRTC takes about as long as a compile. While the cache is empty a compile is sure to
 * come, so that time is spent beside the making of a context. */
#include "compile/cache.h"
#include "compile/compile.h"

static void *open_nvrtc(void *unused) {
    int version;
    /* The first compile meets any failure again, and reports it. */
    cupola_compiler_version(&version);
    return unused;
}

cpl_preload cpl_compiler_preload_begin(void) {
    cpl_preload preload = {0};
    preload.started =
        cpl_cache_is_new() && pthread_create(&preload.thread, NULL, open_nvrtc, NULL) == 0;
    return preload;
}

void cpl_compiler_preload_end(cpl_preload preload) {
    if (preload.started)
        pthread_join(preload.thread, NULL);
}
