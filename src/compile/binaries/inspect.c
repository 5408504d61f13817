/* A binary as people read it: its text, and what its kernels take of the GPU. */
#include "compile/binary.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/memory.h"
#include "compile/binaries/listing.h"
#include "vendor/program.h"

cupola_status cupola_binary_resources(const cupola_binary *binary, const char *kernel,
                                      cupola_resources *resources) {
    const cupola_signature *signature;
    if (binary && binary->contents.format != CUPOLA_FORMAT_CUBIN)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "only a cubin has resources; make one with cupola_binary_convert");
    CPL_TRY(cupola_binary_find_kernel(binary, kernel, &signature));
    cupola_resources found = {sizeof found, .spill_store_bytes = -1, .spill_load_bytes = -1};
    cpl_cubin_resources(binary->compiled.image, binary->compiled.image_size, signature->symbol,
                        &found);
    cpl_listing_read_spills(binary->compiled.log, signature->symbol, &found);
    return cpl_report_write(resources, &found, sizeof found);
}

static cupola_status run_nvdisasm(cpl_arena *arena, const char *nvdisasm, const char *folder,
                                  const cpl_compiled *cubin, const char **text) {
    const char *path = cpl_arena_printf(arena, "%s/kernel.cubin", folder);
    CPL_TRY(cpl_arena_status(arena));
    if (!cpl_file_write(AT_FDCWD, path, cubin->image, cubin->image_size))
        return cpl_fail(CUPOLA_ERROR_IO, "cannot write %s for nvdisasm: %m", path);
    const char *command[] = {nvdisasm, "--print-code", "--print-line-info", path, NULL};
    cupola_status status = cpl_program_run(arena, command, folder, text);
    if (status != CUPOLA_ERROR_COMPILE)
        return status;
    return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                    "%s cannot read this cubin, and may be too old or too new for it: %.500s",
                    nvdisasm, *text);
}

static cupola_status disassemble(cpl_arena *arena, const cupola_binary *binary, const char **text) {
    const cpl_toolkit *toolkit = binary->toolkit;
    const char *nvdisasm, *folder;
    if (!toolkit)
        CPL_TRY(cpl_toolkit_get(0, &toolkit));
    CPL_TRY(cpl_program_require(arena, toolkit, "nvdisasm", &nvdisasm));
    CPL_TRY(cpl_folder_make_temporary(arena, &folder));
    cupola_status status = run_nvdisasm(arena, nvdisasm, folder, &binary->compiled, text);
    cpl_folder_remove(folder);
    return status;
}

cupola_status cupola_binary_listing(const cupola_binary *binary, const char *kernel, char **text) {
    if (!binary || !text)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the binary or the result is NULL");
    bool is_ptx = binary->contents.format == CUPOLA_FORMAT_PTX;
    if (!is_ptx && binary->contents.format != CUPOLA_FORMAT_CUBIN)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "only PTX and cubins have a listing; make one with cupola_binary_convert");
    const cupola_signature *signature = NULL;
    if (kernel)
        CPL_TRY(cupola_binary_find_kernel(binary, kernel, &signature));
    cpl_arena arena = {0};
    cpl_text selected = {0};
    const char *whole = binary->compiled.image;
    cpl_wait_begin();
    cupola_status status = is_ptx ? CUPOLA_OK : disassemble(&arena, binary, &whole);
    cpl_wait_end();
    if (status == CUPOLA_OK) {
        cpl_listing_select(&selected, whole, is_ptx, signature ? signature->symbol : NULL);
        status = cpl_text_status(&selected);
    }
    if (status == CUPOLA_OK && !(*text = cpl_strdup(cpl_text_string(&selected))))
        status = CUPOLA_ERROR_OUT_OF_MEMORY;
    cpl_text_free(&selected);
    cpl_arena_free(&arena);
    return status;
}
