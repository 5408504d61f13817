/* precompile DEVICE OUTPUT [PACKAGE_FOLDER...]
 *
 * Compiles the general kernel for "cpu" or an architecture such as "90", and writes it as C source.
 * It uses the library's own compiler and embedded headers, so the result is what a compile at run
 * time would give. Where no NVRTC can do it, the image is empty and the build goes on. */
#include "compile/builtin/shipped.h"
#include "cpu/settings.h"
#include "vendor/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES_PER_LINE = 64 };

/* CUPOLA_ERROR_MISSING_LIBRARY also stands for an NVRTC that has no cubins for the target. */
static cupola_status compile(cpl_target target, int *version, cupola_binary **binary) {
    const cpl_toolkit *toolkit;
    const cpl_nvrtc *nvrtc;
    CPL_TRY(cpl_toolkit_get(target.architecture, &toolkit));
    CPL_TRY(cpl_nvrtc_open(toolkit, &nvrtc));
    *version = nvrtc->version;
    int nearest = cpl_nvrtc_nearest_architecture(nvrtc, target.architecture);
    for (int i = 0; i < nvrtc->architecture_count; i++)
        if (nvrtc->architectures[i] == nearest && nearest / 10 == target.architecture / 10)
            return cpl_compile_builtin(CPL_GENERAL_SOURCE, NULL, target, binary);
    return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY, "%s does not know it", toolkit->nvrtc);
}

static bool write_image(const char *path, const char *device, cpl_shipped_image image) {
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fprintf(file,
            "#include \"compile/builtin/shipped.h\"\n"
            "const cpl_shipped_image cpl_shipped_%s = {{%d, %d}, %d,\n\"",
            device, image.target.architecture, image.target.interpreted, image.compiler_version);
    for (size_t i = 0; i < image.size; i++)
        fprintf(file, "\\%o%s", (unsigned char)image.bytes[i],
                (i + 1) % BYTES_PER_LINE ? "" : "\"\n\"");
    fprintf(file, "\", %zu};\n", image.size);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

int main(int count, char **arguments) {
    if (count < 3) {
        fputs("usage: precompile DEVICE OUTPUT [PACKAGE_FOLDER...]\n", stderr);
        return EXIT_FAILURE;
    }
    const char *device = arguments[1], *path = arguments[2];
    bool is_cpu = strcmp(device, "cpu") == 0;
    cpl_shipped_image image = {
        {is_cpu ? CPL_CPU_ARCHITECTURE : (int)strtol(device, NULL, 10), is_cpu}};

    cupola_status status = CUPOLA_OK;
    for (int i = 3; i < count && status == CUPOLA_OK; i++)
        status = cupola_compiler_add_package_dir(arguments[i]);
    cupola_binary *binary = NULL;
    if (status == CUPOLA_OK)
        status = compile(image.target, &image.compiler_version, &binary);
    if (status == CUPOLA_OK) {
        image.bytes = cupola_binary_image(binary);
        image.size = cupola_binary_size(binary);
    } else if (status == CUPOLA_ERROR_MISSING_LIBRARY) {
        fprintf(stderr, "The general kernel for %s is left to be compiled at run time: %s\n",
                device, cupola_error_message());
    } else {
        fprintf(stderr, "%s\n%s", cupola_error_message(), cupola_error_log());
        return EXIT_FAILURE;
    }

    bool written = write_image(path, device, image);
    if (!written) {
        perror(path);
        remove(path);
    }
    cupola_binary_release(binary);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
