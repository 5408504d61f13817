#include "compile/binaries/rebuild.h"

#include "base/file.h"
#include "base/lock.h"
#include "compile/binaries/link.h"
#include "vendor/program.h"

#include <string.h>

/* Either for another device, or, with a format, for a reader. */
typedef struct change {
    cpl_target target;
    cupola_format format;
    const char *architecture; /* with a format: the name of the target's, such as "sm_90a" */
} change;

static cpl_recipe recipe_of(const cupola_binary *binary) {
    cpl_recipe recipe = binary->recipe;
    recipe.options.relocatable = binary->compiled.relocatable;
    /* The kept files are there already. */
    recipe.options.keep = false;
    recipe.options.keep_folder = NULL;
    return recipe;
}

static cupola_status compile_for_reader(const cupola_binary *binary, change wanted,
                                        cupola_binary **result) {
    cpl_arena arena = {0};
    cpl_recipe recipe = recipe_of(binary);
    cpl_strings flags = {0};
    cpl_strings_extend(&arena, &flags, recipe.options.flags);
    cpl_strings_extend(&arena, &flags, (const char *[]){"-arch", wanted.architecture, NULL});
    if (wanted.format == CUPOLA_FORMAT_CUBIN)
        cpl_strings_add(&arena, &flags, "-Xptxas=-v");
    recipe.target = (cpl_target){0};
    recipe.options.flags = flags.items;
    recipe.options.format = wanted.format;
    recipe.options.architecture = 0;
    cupola_status status = cpl_arena_status(&arena);
    if (status == CUPOLA_OK)
        status = cpl_recipe_compile(recipe, result);
    cpl_arena_free(&arena);
    CPL_TRY(status);
    if ((*result)->toolkit != binary->toolkit ||
        strcmp((*result)->inputs.hex, binary->inputs.hex) == 0)
        return CUPOLA_OK;
    cupola_binary_release(*result);
    *result = NULL;
    return cpl_fail(CUPOLA_ERROR_STATE, "a header has changed since this code was compiled, so its "
                                        "other forms would differ from it; compile it again");
}

static cupola_status rebuild_part(cupola_binary *binary, change wanted, cupola_binary **result) {
    if (!binary->recipe.source) {
        *result = cupola_binary_retain(binary);
        return CUPOLA_OK;
    }
    if (wanted.format != CUPOLA_FORMAT_DEFAULT)
        return compile_for_reader(binary, wanted, result);
    cpl_recipe recipe = recipe_of(binary);
    recipe.target = wanted.target;
    return cpl_recipe_compile(recipe, result);
}

/* A copy of the binary's link, whose parts the caller may replace. */
static cpl_link_recipe copy_link(cpl_arena *arena, const cupola_binary *binary) {
    cpl_link_recipe recipe = binary->link;
    recipe.parts = cpl_arena_alloc(arena, recipe.count * sizeof *recipe.parts);
    if (recipe.parts)
        memcpy(recipe.parts, binary->link.parts, recipe.count * sizeof *recipe.parts);
    recipe.options = (cpl_strings){0};
    cpl_strings_extend(arena, &recipe.options, binary->link.options.items);
    return recipe;
}

static cupola_status relink(const cupola_binary *binary, change wanted, cupola_binary **result) {
    cpl_arena arena = {0};
    cpl_link_recipe recipe = copy_link(&arena, binary);
    recipe.target = wanted.target;
    recipe.format = wanted.format ? wanted.format : recipe.format;
    if (wanted.format == CUPOLA_FORMAT_CUBIN)
        cpl_strings_add(&arena, &recipe.options, "-Xptxas=-v");
    cupola_status status = cpl_arena_status(&arena);
    size_t made = 0;
    while (status == CUPOLA_OK && made < recipe.count) {
        cpl_link_part *part = &recipe.parts[made];
        change own = wanted;
        if (own.format && part->input == CUPOLA_LINK_LTO_IR)
            own.format = CUPOLA_FORMAT_LTO_IR;
        status = rebuild_part(part->binary, own, &part->binary);
        if (status == CUPOLA_OK && part->binary->recipe.source)
            *part = cpl_link_part_of(part->binary);
        made += status == CUPOLA_OK;
    }
    if (status == CUPOLA_OK)
        status = cpl_link(&recipe, result);
    while (made > 0)
        cupola_binary_release(recipe.parts[--made].binary);
    cpl_arena_free(&arena);
    return status;
}

static cupola_status rebuild(cupola_binary *binary, change wanted, cupola_binary **result) {
    return binary->link.count > 0 ? relink(binary, wanted, result)
                                  : rebuild_part(binary, wanted, result);
}

cupola_status cpl_binary_retarget(cupola_binary *binary, cpl_target target,
                                  cupola_binary **result) {
    return rebuild(binary, (change){target}, result);
}

static cupola_status run_ptxas(cpl_arena *arena, const char *ptxas, const char *folder,
                               const cupola_binary *ptx, change wanted, cpl_compiled *cubin) {
    const char *input = cpl_arena_printf(arena, "%s/kernel.ptx", folder);
    const char *output = cpl_arena_printf(arena, "%s/kernel.cubin", folder);
    const char *command[] = {ptxas, "-v", "-arch", wanted.architecture, input, "-o", output, NULL};
    CPL_TRY(cpl_arena_status(arena));
    if (!cpl_file_write(AT_FDCWD, input, ptx->compiled.image, strlen(ptx->compiled.image)))
        return cpl_fail(CUPOLA_ERROR_IO, "cannot write %s for ptxas: %m", input);
    CPL_TRY(cpl_program_run(arena, command, folder, &cubin->log));
    cubin->image = cpl_file_read(arena, AT_FDCWD, output, CPL_MAX_OUTPUT_BYTES, &cubin->image_size);
    return cubin->image ? CUPOLA_OK : CUPOLA_ERROR_COMPILE;
}

/* ptxas sees a whole program, as the driver does. nvJitLink assembles code for linking, which may
 * take more registers, but it is always installed, and as new as NVRTC. */
static cupola_status assemble(cupola_binary *ptx, change wanted, cupola_binary **result) {
    const cpl_toolkit *toolkit;
    CPL_TRY(cpl_toolkit_get(wanted.target.architecture, &toolkit));
    cpl_link_part part = cpl_link_part_of(ptx);
    cpl_link_recipe recipe = {&part, 1, wanted.target, CUPOLA_FORMAT_CUBIN};
    cpl_arena arena = {0};
    cpl_compiled cubin = {0};
    cupola_status status = CUPOLA_ERROR_COMPILE;
    cpl_wait_begin();
    const char *ptxas = cpl_program_find(&arena, toolkit, "ptxas"), *folder;
    if (ptxas && (status = cpl_folder_make_temporary(&arena, &folder)) == CUPOLA_OK) {
        status = run_ptxas(&arena, ptxas, folder, ptx, wanted, &cubin);
        cpl_folder_remove(folder);
    }
    cpl_wait_end();
    if (arena.failed)
        status = cpl_arena_status(&arena);
    if (status == CUPOLA_OK) {
        status = cpl_link_adopt(&recipe, cubin, result);
    } else if (status == CUPOLA_ERROR_COMPILE) {
        recipe.options = (cpl_strings){(const char *[]){"-Xptxas=-v", NULL}, 1};
        status = cpl_link(&recipe, result);
    }
    cpl_arena_free(&arena);
    return status;
}

static cupola_status convert_image(cupola_binary *binary, change wanted, cupola_binary **result) {
    cupola_format format = binary->contents.format;
    if (format == CUPOLA_FORMAT_PTX && wanted.format == CUPOLA_FORMAT_CUBIN)
        return assemble(binary, wanted, result);
    if (format != wanted.format ||
        (format == CUPOLA_FORMAT_CUBIN &&
         strcmp(wanted.architecture, binary->contents.architecture) != 0))
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "this code was compiled elsewhere, so it cannot be had as %s for %s; load "
                        "its source or its PTX",
                        wanted.format == CUPOLA_FORMAT_PTX ? "PTX" : "a cubin",
                        wanted.architecture);
    *result = cupola_binary_retain(binary);
    return CUPOLA_OK;
}

cupola_status cupola_binary_convert(cupola_binary *binary, cupola_format format,
                                    const char *architecture, cupola_binary **result) {
    if (!binary || !result || (format != CUPOLA_FORMAT_PTX && format != CUPOLA_FORMAT_CUBIN))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the binary or the result is NULL, or the format is not PTX or a cubin");
    change wanted = {.format = format,
                     .architecture = architecture ? architecture : binary->contents.architecture};
    if (!*wanted.architecture && !architecture)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "this code was compiled elsewhere, and is neither PTX nor a cubin; "
                        "load its source or its PTX");
    cpl_architecture named = {0};
    if (cpl_architecture_read(wanted.architecture, &named) != CUPOLA_OK || !named.number)
        return cpl_fail(CUPOLA_ERROR_VALUE, "'%s' is no GPU architecture; write it like sm_90",
                        wanted.architecture);
    wanted.target.architecture = named.number;
    return binary->recipe.source || binary->link.count > 0 ? rebuild(binary, wanted, result)
                                                           : convert_image(binary, wanted, result);
}

static cupola_status instantiate_source(const cupola_binary *binary, const char *instance,
                                        cupola_binary **result) {
    if (!binary->recipe.source)
        return cpl_fail(CUPOLA_ERROR_NOT_FOUND,
                        "there is no kernel '%s', and no source to instantiate it from", instance);
    cpl_arena arena = {0};
    cpl_strings instances = {0};
    cpl_strings_extend(&arena, &instances, binary->recipe.options.instances);
    cpl_strings_add(&arena, &instances, instance);
    cpl_recipe recipe = recipe_of(binary);
    recipe.options.instances = instances.items;
    recipe.is_instantiation = true;

    cupola_binary *made = NULL;
    const cupola_signature *signature;
    cupola_status status = cpl_arena_status(&arena);
    if (status == CUPOLA_OK)
        status = cpl_recipe_compile(recipe, &made);
    if (status == CUPOLA_OK)
        status = cupola_binary_find_kernel(made, instance, &signature);
    /* An error in the template's own body stays a compile error. */
    const char *blame = status == CUPOLA_ERROR_COMPILE
                            ? strstr(cupola_error_message(), ": " CPL_INSTANCE_FILE)
                            : NULL;
    if (blame) {
        const char *reason = cpl_arena_copy(&arena, blame, strcspn(blame, "\n"));
        status = cpl_fail(CUPOLA_ERROR_NOT_FOUND, "'%s' names no kernel%s", instance,
                          *reason ? strrchr(reason, ':') : "");
    }
    cpl_arena_free(&arena);
    if (status == CUPOLA_OK)
        *result = made;
    else
        cupola_binary_release(made);
    return status;
}

static cupola_status instantiate_part(const cupola_binary *binary, size_t index,
                                      const char *instance, cupola_binary **result) {
    cupola_binary *made;
    CPL_TRY(instantiate_source(binary->link.parts[index].binary, instance, &made));
    cpl_arena arena = {0};
    cpl_link_recipe recipe = copy_link(&arena, binary);
    cupola_status status = cpl_arena_status(&arena);
    if (status == CUPOLA_OK) {
        recipe.parts[index].binary = made;
        status = cpl_link(&recipe, result);
    }
    cpl_arena_free(&arena);
    cupola_binary_release(made);
    return status;
}

cupola_status cupola_binary_instantiate(const cupola_binary *binary, const char *instance,
                                        cupola_binary **result) {
    if (!binary || !instance || !result)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the binary, the instance or the result is NULL");
    if (binary->link.count == 0)
        return instantiate_source(binary, instance, result);
    cupola_status status = CUPOLA_ERROR_NOT_FOUND;
    for (size_t i = 0; status == CUPOLA_ERROR_NOT_FOUND && i < binary->link.count; i++)
        if (i == 0 || binary->link.parts[i].binary->recipe.source)
            status = instantiate_part(binary, i, instance, result);
    return status;
}
