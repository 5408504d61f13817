/* Runs nvcc, for source that NVRTC cannot compile. Its files lie in a temporary folder. */
#include "compile/compilation.h"

#include "base/file.h"
#include "compile/demangle.h"
#include "compile/image.h"
#include "vendor/program.h"
#include "vendor/wheels.h"

#include <stdlib.h>
#include <string.h>

static const char *place(const cpl_compilation *job, const char *folder, const char *name) {
    return cpl_arena_printf(job->arena, "%s/%s", folder, name);
}

static const char *read_file(const cpl_compilation *job, const char *folder, const char *name,
                             size_t *size) {
    return cpl_file_read(job->arena, AT_FDCWD, place(job, folder, name), CPL_MAX_OUTPUT_BYTES,
                         size);
}

static cupola_status write_text(const cpl_compilation *job, const char *path, const char *text) {
    const char *parent = cpl_path_parent(job->arena, path);
    CPL_TRY(cpl_arena_status(job->arena));
    cpl_folder_make(parent);
    if (!cpl_file_write(AT_FDCWD, path, text, strlen(text)))
        return cpl_fail(CUPOLA_ERROR_IO, "cannot write %s for nvcc: %m", path);
    return CUPOLA_OK;
}

/* nvcc hands its arguments to a shell within double quotes. */
static cupola_status add_argument(const cpl_compilation *job, cpl_strings *arguments,
                                  const char *text) {
    if (strpbrk(text, "`\n") || strstr(text, "$("))
        return cpl_fail(CUPOLA_ERROR_COMPILE,
                        "this source needs nvcc, which would run part of '%s' as a command", text);
    cpl_strings_add(job->arena, arguments, text);
    return CUPOLA_OK;
}

static cupola_status list_arguments(const cpl_compilation *job, const cpl_attempt *attempt,
                                    const char *nvcc, const char *folder, cpl_strings *result) {
    cpl_arena *arena = job->arena;
    const char *formats[] = {[CUPOLA_FORMAT_CUBIN] = "--cubin",
                             [CUPOLA_FORMAT_PTX] = "--ptx",
                             [CUPOLA_FORMAT_FATBIN] = "--fatbin"};
    cpl_strings all = {0};
    cpl_strings_extend(
        arena, &all,
        (const char *[]){nvcc, attempt->lto ? "--ltoir" : formats[job->format],
                         cpl_arena_printf(arena, "-arch=sm_%s", job->architecture),
                         "-Wno-deprecated-gpu-targets", "-MD", "-MF",
                         place(job, folder, "dependencies"), "-o", place(job, folder, "output"),
                         "-I", place(job, folder, "include"), "-I", job->source_folder, NULL});
    /* libcu++ refuses a runtime's headers of another release than nvcc, as PyTorch's pins make. */
    cpl_strings_add(arena, &all, "-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK");
    /* For the PTX on the way. */
    if (job->format == CUPOLA_FORMAT_CUBIN)
        cpl_strings_extend(arena, &all, (const char *[]){"--keep", "--keep-dir", folder, NULL});
    if (attempt->lto)
        cpl_strings_add(arena, &all, "-dlto");
    if (job->flags.relocatable)
        cpl_strings_add(arena, &all, "-rdc=true");
    if (job->flags.debug)
        cpl_strings_add(arena, &all, "-G");
    for (size_t i = 0; i < job->flags.include_dirs.count; i++)
        cpl_strings_extend(arena, &all,
                           (const char *[]){"-I", job->flags.include_dirs.items[i], NULL});
    for (size_t i = 0; i < job->flags.nvcc.count; i++)
        cpl_strings_add(arena, &all, cpl_attempt_flag(attempt, job->flags.nvcc.items[i]));
    cpl_strings_add(arena, &all, place(job, folder, "unit.cu"));
    for (size_t i = 0; i < all.count; i++)
        CPL_TRY(add_argument(job, result, all.items[i]));
    return cpl_arena_status(arena);
}

const char *cpl_nvcc_find(const cpl_compilation *job) {
    if (job->chosen_nvcc)
        return cpl_search_path(job->arena, job->chosen_nvcc);
    return job->recipe.builtin ? NULL : cpl_program_find(job->arena, job->toolkit, "nvcc");
}

/* nvcc knows only its own include folder, and a wheel's header may lie in any other. Naming them
 * all from the start would hide nvcc's own headers behind those of another release. */
static cupola_status run(const cpl_compilation *job, cpl_strings *arguments, const char *folder,
                         const char **log) {
    for (;;) {
        cupola_status status = cpl_program_run(job->arena, arguments->items, folder, log);
        const char *header = status == CUPOLA_OK || status == CUPOLA_ERROR_COMPILE
                                 ? cpl_log_missing_header(job->arena, *log)
                                 : NULL;
        const char *home = header ? cpl_wheels_find_header(job->arena, job->toolkit, header) : NULL;
        if (!home || cpl_strings_contain(arguments, home))
            return status;
        cpl_strings_add(job->arena, arguments, "-isystem");
        CPL_TRY(add_argument(job, arguments, home));
        CPL_TRY(cpl_arena_status(job->arena));
    }
}

/* The last line of a log names the file that nvcc was given. */
static const char *with_users_name(const cpl_compilation *job, const char *log, const char *unit) {
    const char *found = strstr(log, unit);
    return found ? cpl_arena_printf(job->arena, "%.*s%s%s", (int)(found - log), log, job->file_name,
                                    found + strlen(unit))
                 : log;
}

/* Names are apart by blanks, with a backslash before a blank inside one or the end of a line. */
cpl_strings cpl_nvcc_read_rule(cpl_arena *arena, const char *rule) {
    cpl_strings names = {0};
    cpl_text name = {0};
    for (const char *at = rule, *end = strchr(rule, '\0'); at <= end; at++) {
        bool escaped = at[0] == '\\' && at[1] == ' ';
        at += escaped || (at[0] == '\\' && at[1] == '\n');
        if (escaped || !strchr(" \t\n", *at))
            cpl_text_append(&name, at, 1);
        else if (name.length > 0 || name.failed)
            cpl_strings_add(arena, &names, cpl_arena_take(arena, &name));
    }
    return names;
}

static void read_dependencies(const cpl_compilation *job, const char *folder,
                              cpl_strings *dependencies) {
    size_t size;
    const char *rule = read_file(job, folder, "dependencies", &size);
    cpl_strings paths = cpl_nvcc_read_rule(job->arena, rule ? rule : "");
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i], *stamp = cpl_file_stamp(job->arena, path);
        if (*stamp && !cpl_starts_with(path, folder))
            cpl_strings_extend(job->arena, dependencies, (const char *[]){path, stamp, NULL});
    }
}

/* Each probe became an empty kernel whose first template argument is its number. */
static void read_probes(const cpl_compilation *job, const cpl_attempt *attempt,
                        cpl_compiled *compiled) {
    static const char prefix[] = CPL_PROBE_NAME "<";
    cpl_contents contents = cpl_image_read(job->arena, compiled->image, compiled->image_size);
    cpl_strings expressions = cpl_unit_expressions(job, attempt);
    for (size_t i = 0; i < contents.kernel_count; i++) {
        const char *symbol = contents.kernels[i].symbol;
        const char *name = cpl_demangle(job->arena, symbol).name;
        if (!cpl_starts_with(name, prefix))
            continue;
        size_t number = strtoul(name + strlen(prefix), NULL, 10);
        if (number < expressions.count)
            cpl_strings_extend(job->arena, &compiled->lowered,
                               (const char *[]){expressions.items[number], symbol, NULL});
    }
}

static cupola_status compile_in(const cpl_compilation *job, const cpl_attempt *attempt,
                                const char *folder, cpl_compiled *compiled) {
    CPL_TRY(write_text(job, place(job, folder, "unit.cu"), cpl_unit_text(job, attempt)));
    for (size_t i = 0; i < job->header_count; i++)
        if (!job->headers[i].nvrtc_only)
            CPL_TRY(write_text(job, place(job, place(job, folder, "include"), job->headers[i].name),
                               job->headers[i].text));
    cpl_strings arguments = {0};
    const char *nvcc = cpl_nvcc_find(job), *log = NULL;
    if (!nvcc)
        return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY, "nvcc is no longer there");
    CPL_TRY(list_arguments(job, attempt, nvcc, folder, &arguments));
    cupola_status status = run(job, &arguments, folder, &log);

    size_t size;
    compiled->log = log ? with_users_name(job, log, place(job, folder, "unit.cu")) : NULL;
    compiled->image = read_file(job, folder, "output", &compiled->image_size);
    if (job->format == CUPOLA_FORMAT_CUBIN)
        compiled->ptx = read_file(job, folder, "unit.ptx", &size);
    CPL_TRY(cpl_arena_status(job->arena));
    CPL_TRY(status);
    if (!compiled->image)
        return CUPOLA_ERROR_COMPILE;
    read_dependencies(job, folder, &compiled->dependencies);
    cpl_strings_extend(job->arena, &compiled->dependencies,
                       (const char *[]){nvcc, cpl_file_stamp(job->arena, nvcc), NULL});
    read_probes(job, attempt, compiled);
    return cpl_arena_status(job->arena);
}

cupola_status cpl_nvcc_compile(const cpl_compilation *job, const cpl_attempt *attempt,
                               cpl_compiled *compiled) {
    const char *folder;
    *compiled = (cpl_compiled){0};
    CPL_TRY(cpl_folder_make_temporary(job->arena, &folder));
    cupola_status status = compile_in(job, attempt, folder, compiled);
    cpl_folder_remove(folder);
    return status;
}
