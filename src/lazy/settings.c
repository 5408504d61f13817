#include "lazy/settings.h"

#include "base/error.h"
#include "runtime/context/deferred.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* From here on temporaries would cost much memory, and work is rarely done only once. */
enum { USUAL_THRESHOLD = 1 << 22 };

cpl_fusion_settings cpl_unread_settings = {.threshold = USUAL_THRESHOLD};

static bool is_set_to(const char *variable, const char *value) {
    const char *setting = getenv(variable);
    return setting && strcmp(setting, value) == 0;
}

static void read_environment(void) {
    cpl_fusion_settings *settings = &cpl_unread_settings;
    settings->is_enabled = !is_set_to("CUPOLA_FUSE", "0");
    settings->batches = !is_set_to("CUPOLA_BATCH", "0");
    settings->kernels = is_set_to("CUPOLA_KERNELS", "generated") ? CUPOLA_KERNELS_GENERATED
                        : is_set_to("CUPOLA_KERNELS", "general") ? CUPOLA_KERNELS_GENERAL
                                                                 : CUPOLA_KERNELS_AUTO;
    settings->is_read = true;
}

void cpl_fusion_settings_read(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

bool cupola_fusion_is_enabled(void) {
    return cpl_fusion_settings_get()->is_enabled;
}

cupola_status cupola_fusion_set_enabled(bool enabled) {
    cpl_fusion_settings_get()->is_enabled = enabled;
    return cpl_flush_deferred();
}

bool cupola_fusion_is_batching(void) {
    return cpl_fusion_settings_get()->batches;
}

void cupola_fusion_set_batching(bool batching) {
    cpl_fusion_settings_get()->batches = batching;
}

cupola_fusion_kernels cupola_fusion_get_kernels(void) {
    return cpl_fusion_settings_get()->kernels;
}

cupola_status cupola_fusion_set_kernels(cupola_fusion_kernels kernels) {
    if ((unsigned)kernels > CUPOLA_KERNELS_GENERAL)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no cupola_fusion_kernels", (int)kernels);
    cpl_fusion_settings_get()->kernels = kernels;
    return CUPOLA_OK;
}

void cupola_fusion_set_threshold(uint64_t elements) {
    cpl_fusion_settings_get()->threshold = elements;
    cpl_fusion_settings_get()->has_own_threshold = elements != USUAL_THRESHOLD;
}

uint64_t cupola_fusion_threshold(void) {
    return cpl_fusion_settings_get()->threshold;
}

cupola_status cupola_fusion_flush(void) {
    return cpl_flush_deferred();
}
