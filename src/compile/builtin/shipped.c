#include "compile/builtin/shipped.h"

#include "compile/binary.h"
#include "cpu/settings.h"
#include "driver/capability.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A cubin serves the later GPUs of its own family, and the CPU device's PTX any later one. */
static bool runs_on(const cpl_shipped_image *image, cpl_target target) {
    int built = image->target.architecture;
    if (!target.interpreted && built != target.architecture &&
        (cpl_is_system_on_chip(built) || cpl_is_system_on_chip(target.architecture)))
        return false;
    return image->size > 0 && image->target.interpreted == target.interpreted &&
           (target.interpreted || built / 10 == target.architecture / 10) &&
           built <= target.architecture;
}

/* Maths functions may round otherwise in another release of CUDA, and a result must not depend on
 * which kernel was ready first. The toolkit is one whose code the driver loads. */
static bool suits_toolkit(const cpl_shipped_image *image, cpl_target target) {
    const cpl_toolkit *toolkit;
    if (cpl_toolkit_get(target.architecture, &toolkit) != CUPOLA_OK)
        return target.interpreted || cpl_toolkit_driver_loads(image->compiler_version);
    return cpl_toolkit_has_version(toolkit, image->compiler_version);
}

const cpl_shipped_image *cpl_shipped_choose(const cpl_shipped_image *const *images,
                                            cpl_target target) {
    const cpl_shipped_image *best = NULL;
    for (; *images; images++)
        if (runs_on(*images, target) &&
            (!best || (*images)->target.architecture > best->target.architecture) &&
            suits_toolkit(*images, target))
            best = *images;
    return best;
}

bool cupola_compiler_ships_general_kernel(int architecture) {
    cpl_target target = {architecture ? architecture : CPL_CPU_ARCHITECTURE, architecture == 0};
    return cpl_shipped_choose(cpl_shipped_images, target) != NULL;
}

cupola_binary *cpl_general_binary_shipped(cpl_target target) {
    const cpl_shipped_image *image = cpl_shipped_choose(cpl_shipped_images, target);
    cupola_binary *binary = image ? cpl_binary_new() : NULL;
    if (!binary ||
        cpl_binary_fill(binary, &(cpl_compiled){image->bytes, image->size, ""}, NULL) == CUPOLA_OK)
        return binary;
    cupola_binary_release(binary);
    return NULL;
}

cupola_binary *cpl_general_binary_cached(cpl_target target) {
    static const atomic_bool cancelled = true;
    cupola_binary *binary = NULL;
    cpl_compile_builtin_unless(&cancelled, CPL_GENERAL_SOURCE, target, &binary);
    return binary;
}

static cpl_digest attempts_key(cpl_target target) {
    cpl_sha256 hash = cpl_sha256_start();
    cpl_sha256_add_string(&hash, "attempts at the general kernel of " CUPOLA_VERSION_TEXT);
    const int device[] = {target.architecture, target.interpreted};
    cpl_sha256_add(&hash, device, sizeof device);
    return cpl_sha256_finish(hash);
}

int cpl_general_attempts(cpl_target target) {
    cpl_arena arena = {0};
    cpl_digest key = attempts_key(target);
    cpl_compiled note;
    int attempts = cpl_cache_read(&arena, NULL, &key, &note) ? (int)strtol(note.log, NULL, 10) : 0;
    cpl_arena_free(&arena);
    return attempts;
}

void cpl_general_attempts_set(cpl_target target, int attempts) {
    char text[16];
    snprintf(text, sizeof text, "%d", attempts);
    cpl_digest key = attempts_key(target);
    cpl_cache_write(NULL, &key, &(cpl_compiled){.image = "", .log = text});
}
