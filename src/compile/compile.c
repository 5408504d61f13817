/* The course of a compile: read the options, gather the inputs, then the cache or a compiler. */
#include "compile/binary.h"

#include "base/file.h"
#include "base/lock.h"
#include "vendor/nvrtc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Raise it when the same inputs should give another entry. */
#define CACHE_FORMAT "3"

/* -1 until set or read from the environment. */
static atomic_int debugging = -1;

void cupola_compiler_set_debugging(bool on) {
    atomic_store(&debugging, on);
}

bool cupola_compiler_debugging(void) {
    int chosen = atomic_load(&debugging);
    const char *setting = chosen < 0 ? cpl_environment("CUPOLA_DEBUG") : NULL;
    return chosen > 0 || (setting && strcmp(setting, "0") != 0);
}

static const char *copy_string(cpl_arena *arena, const char *string) {
    return string ? cpl_arena_copy(arena, string, strlen(string)) : NULL;
}

static const char *const *copy_list(cpl_arena *arena, const char *const *strings) {
    cpl_strings list = {0};
    cpl_strings_extend(arena, &list, strings);
    return list.items;
}

/* Editors differ in line ends and byte-order marks, which should change nothing. */
static const char *normalise(cpl_arena *arena, const char *source) {
    source += cpl_starts_with(source, "\xEF\xBB\xBF") ? 3 : 0;
    char *copy = cpl_arena_alloc(arena, strlen(source) + 1);
    for (char *at = copy; at && *source; source++)
        if (source[0] != '\r' || source[1] != '\n')
            *at++ = *source == '\r' ? '\n' : *source;
    return copy ? copy : "";
}

static cpl_recipe copy_recipe(cpl_arena *arena, cpl_recipe recipe) {
    cupola_compile_options *options = &recipe.options;
    recipe.source = normalise(arena, recipe.source);
    options->file_name = copy_string(arena, options->file_name);
    options->flags = copy_list(arena, options->flags);
    options->include_dirs = copy_list(arena, options->include_dirs);
    options->instances = copy_list(arena, options->instances);
    options->cache_dir = copy_string(arena, options->cache_dir);
    options->nvcc = copy_string(arena, options->nvcc);
    options->keep_folder = copy_string(arena, options->keep_folder);
    return recipe;
}

/* Its number is zero if neither the flags nor the options name one. */
static cpl_architecture asked_architecture(const cpl_compilation *job) {
    const cpl_flags *flags = &job->flags;
    int option = job->recipe.options.architecture, device = job->recipe.target.architecture;
    cpl_architecture variant = cpl_flags_variant_for(flags, option ? option : device);
    if (variant.number)
        return variant;
    if (flags->architecture.number)
        return flags->architecture;
    return option || device || flags->generated_count == 0
               ? (cpl_architecture){option}
               : flags->generated[flags->generated_count - 1];
}

/* The GPU that the compiler has to suit, or zero. */
static int meant_architecture(const cpl_compilation *job) {
    const cpl_recipe *recipe = &job->recipe;
    if (recipe->target.architecture)
        return recipe->target.architecture;
    int asked = asked_architecture(job).number, option = recipe->options.architecture;
    return option && option < asked ? option : asked;
}

/* Old programs name the GPU that they were written for. Where that code could not run on the
 * device, or can no longer be compiled, the device's own architecture serves them better. */
static void choose_architecture(cpl_compilation *job) {
    const cpl_recipe *recipe = &job->recipe;
    cpl_architecture named = asked_architecture(job);
    int device = recipe->target.architecture, asked = named.number;
    int oldest = cpl_toolkit_oldest_architecture(job->toolkit->major);
    bool would_not_load = job->format == CUPOLA_FORMAT_CUBIN && asked / 10 < device / 10 &&
                          recipe->options.format == CUPOLA_FORMAT_DEFAULT;
    if (!asked || (device && (asked < oldest || would_not_load)))
        job->architecture = cpl_arena_printf(job->arena, "%d", device ? device : oldest);
    else
        job->architecture = cpl_arena_printf(job->arena, "%d%.1s", asked, &named.suffix);
}

/* A GPU that the compiler does not know runs the cubins of its own generation, and any older PTX.
 * A flag that names some other unknown architecture is left for the compiler to refuse. */
static cupola_status fit_architecture(cpl_compilation *job) {
    const cpl_nvrtc *nvrtc;
    CPL_TRY(cpl_nvrtc_open(job->toolkit, &nvrtc));
    int wanted = (int)strtol(job->architecture, NULL, 10);
    int nearest = cpl_nvrtc_nearest_architecture(nvrtc, wanted);
    int device = job->recipe.target.architecture;
    if (nearest == wanted || (wanted > device && wanted > job->recipe.options.architecture))
        return CUPOLA_OK;
    job->architecture = cpl_arena_printf(job->arena, "%d", nearest);
    if (job->format == CUPOLA_FORMAT_CUBIN && nearest / 10 != wanted / 10)
        job->format = CUPOLA_FORMAT_PTX;
    return CUPOLA_OK;
}

static cupola_status read_flags(cpl_compilation *job) {
    const cpl_recipe *recipe = &job->recipe;
    cpl_flags *flags = &job->flags;
    CPL_TRY(cpl_flags_read(job->arena, recipe->options.flags, flags));
    cpl_strings_extend(job->arena, &flags->include_dirs, recipe->options.include_dirs);
    cupola_format format = recipe->options.format;
    job->lto = format == CUPOLA_FORMAT_LTO_IR || (flags->lto && format == CUPOLA_FORMAT_DEFAULT);
    flags->relocatable |= recipe->options.relocatable || flags->lto || job->lto;
    flags->keep |= recipe->options.keep;
    if (recipe->builtin) {
        for (size_t i = 0; i < flags->nvrtc.count; i++)
            if (strstr(flags->nvrtc.items[i], "--fmad="))
                return CUPOLA_OK;
        return cpl_flags_read(job->arena, (const char *[]){"--fmad=false", NULL}, flags);
    }
    if (cupola_compiler_debugging())
        flags->debug = flags->keep = true;
    if (!recipe->target.interpreted)
        return CUPOLA_OK;
    /* No debugger attaches to the CPU device, but its reports quote lines. */
    flags->debug = false;
    return cpl_flags_read(job->arena, (const char *[]){"-lineinfo", NULL}, flags);
}

static cupola_status keep_file(const cpl_compilation *job, const char *path, const char *bytes,
                               size_t size) {
    CPL_TRY(cpl_arena_status(job->arena));
    if (!cpl_file_write(AT_FDCWD, path, bytes, size))
        return cpl_fail(CUPOLA_ERROR_IO, "cannot keep %s: %m", path);
    return CUPOLA_OK;
}

/* The binary names the kept file, which is how debuggers and profilers find its lines. */
static cupola_status keep_source(cpl_compilation *job) {
    job->kept_folder = job->recipe.options.keep_folder;
    if (!job->kept_folder) {
        CPL_TRY(cpl_folder_make_temporary(job->arena, &job->kept_folder));
        fprintf(stderr, "cupola: the compiler's files are kept in %s\n", job->kept_folder);
    }
    const char *slash = strrchr(job->file_name, '/');
    job->file_name =
        cpl_arena_printf(job->arena, "%s/%s", job->kept_folder, slash ? slash + 1 : job->file_name);
    return keep_file(job, job->file_name, job->recipe.source, strlen(job->recipe.source));
}

static cupola_status prepare(cpl_compilation *job) {
    const cupola_compile_options *options = &job->recipe.options;
    CPL_TRY(read_flags(job));
    CPL_TRY(cpl_toolkit_get(meant_architecture(job), &job->toolkit));
    job->format = job->lto ? CUPOLA_FORMAT_PTX : options->format;
    if (job->format == CUPOLA_FORMAT_DEFAULT)
        job->format = job->recipe.target.interpreted ? CUPOLA_FORMAT_PTX : CUPOLA_FORMAT_CUBIN;
    choose_architecture(job);
    job->file_name = options->file_name ? options->file_name : "kernel.cu";
    job->source_folder = cpl_path_parent(job->arena, job->file_name);
    if (options->nvcc && strcmp(options->nvcc, "nvcc") != 0)
        job->chosen_nvcc = options->nvcc;
    if (job->flags.keep)
        CPL_TRY(keep_source(job));
    cpl_gather_inputs(job);
    return cpl_arena_status(job->arena);
}

static void hash_list(cpl_sha256 *hash, const cpl_strings *list) {
    cpl_sha256_add(hash, &list->count, sizeof list->count);
    for (size_t i = 0; i < list->count; i++)
        cpl_sha256_add_string(hash, list->items[i]);
}

/* The nvcc that made an entry is among the entry's dependencies, so only its choice counts here. */
static cpl_digest cache_key(const cpl_compilation *job) {
    const cpl_recipe *recipe = &job->recipe;
    cpl_attempt attempt = cpl_first_attempt(job);
    cpl_strings expressions = cpl_unit_expressions(job, &attempt);
    cpl_sha256 hash = cpl_sha256_start();
    cpl_sha256_add_string(
        &hash,
        cpl_arena_printf(job->arena, "%s %s %s %s %d %d %d %d %d %d %d %s", CUPOLA_VERSION_TEXT,
                         CACHE_FORMAT, job->toolkit->identity, job->architecture, job->format,
                         job->lto, recipe->target.architecture != 0, recipe->builtin,
                         recipe->target.interpreted, job->flags.relocatable, job->flags.debug,
                         job->chosen_nvcc ? job->chosen_nvcc : ""));
    cpl_sha256_add_string(&hash, cpl_unit_text(job, &attempt));
    cpl_sha256_add_string(&hash, job->inputs.hex);
    hash_list(&hash, &expressions);
    hash_list(&hash, &job->flags.nvrtc);
    hash_list(&hash, &job->flags.nvcc);
    hash_list(&hash, &job->flags.include_dirs);
    return cpl_sha256_finish(hash);
}

static void quote_file(cpl_text *text, const char *name, const char *source) {
    name += cpl_starts_with(name, "./") ? 2 : 0;
    cpl_text_printf(text, "//@source %.*s\n", (int)strcspn(name, "\r\n"), name);
    while (*source) {
        cpl_text_printf(text, "//@|%.*s\n", (int)strcspn(source, "\r\n"), source);
        source += strcspn(source, "\n");
        source += *source != '\0';
    }
}

/* The CPU device quotes the line of a fault, from comments at the end of the PTX. */
static void append_sources(const cpl_compilation *job, cpl_compiled *compiled) {
    cpl_text text = {0};
    const char **ptx = job->lto ? &compiled->ptx : &compiled->image;
    cpl_text_printf(&text, "%s\n", *ptx);
    quote_file(&text, job->file_name, job->recipe.source);
    for (size_t i = 0; i < job->user_file_count; i++)
        quote_file(&text, job->user_files[i].name, job->user_files[i].text);
    *ptx = cpl_arena_take(job->arena, &text);
    if (!job->lto)
        compiled->image_size = strlen(compiled->image);
}

/* A file that was saved during the compile may have been read either way. */
static bool inputs_changed(cpl_compilation job) {
    cpl_digest before = job.inputs;
    if (job.user_file_count > 0)
        cpl_gather_inputs(&job);
    return job.arena->failed || strcmp(before.hex, job.inputs.hex) != 0;
}

/* Built-in kernels are written at run time, so this is the way to read them. */
static cupola_status dump_source(const cpl_compilation *job, const cpl_digest *key) {
    const char *folder = cpl_environment("CUPOLA_DUMP_DIR");
    if (!folder)
        return CUPOLA_OK;
    const char *path = cpl_arena_printf(job->arena, "%s/%.16s.cu", folder, key->hex);
    const char *source = job->recipe.source;
    CPL_TRY(cpl_arena_status(job->arena));
    cpl_folder_make(folder);
    if (!cpl_file_write(AT_FDCWD, path, source, strlen(source)) && errno != EEXIST)
        return cpl_fail(CUPOLA_ERROR_IO, "cannot write %s: %m; change CUPOLA_DUMP_DIR", path);
    return CUPOLA_OK;
}

static cupola_status compile_afresh(cpl_compilation *job, cpl_compiled *compiled) {
    const cpl_recipe *recipe = &job->recipe;
    if (recipe->cancelled && atomic_load(recipe->cancelled))
        return cpl_fail(CUPOLA_ERROR_INTERRUPTED, "the compile was cancelled");
    CPL_TRY(fit_architecture(job));
    CPL_TRY(cpl_run_attempts(job, compiled));
    if (recipe->target.interpreted && !recipe->builtin && job->format == CUPOLA_FORMAT_PTX)
        append_sources(job, compiled);
    /* A cubin's PTX serves only to find grid barriers, which a link may yet bring in. */
    if (compiled->ptx && !compiled->relocatable && !cpl_grid_sync_is_possible(compiled->ptx))
        compiled->ptx = NULL;
    return CUPOLA_OK;
}

static cupola_status build(cpl_compilation *job, cupola_binary *binary) {
    CPL_TRY(prepare(job));
    const cpl_recipe *recipe = &job->recipe;
    bool cacheable = !recipe->options.no_cache && !job->flags.keep;
    cpl_digest key = cache_key(job);
    CPL_TRY(cpl_arena_status(job->arena));
    CPL_TRY(dump_source(job, &key));

    cpl_compiled compiled = {0};
    binary->was_cached =
        cacheable && cpl_cache_read(job->arena, recipe->options.cache_dir, &key, &compiled);
    if (!binary->was_cached) {
        CPL_TRY(compile_afresh(job, &compiled));
        /* nvcc tells which files it read, whatever named them. */
        bool knows_inputs =
            !(job->outline.uses & CPL_USES_UNKNOWN_FILES) || compiled.dependencies.count > 0;
        if (cacheable && knows_inputs && !inputs_changed(*job))
            cpl_cache_write(recipe->options.cache_dir, &key, &compiled);
    }
    if (job->kept_folder) {
        static const char *const names[] = {"", "kernel.cubin", "kernel.ptx", "kernel.fatbin"};
        const char *name = job->lto ? "kernel.ltoir" : names[job->format];
        CPL_TRY(keep_file(job, cpl_arena_printf(job->arena, "%s/%s", job->kept_folder, name),
                          compiled.image, compiled.image_size));
    }
    CPL_TRY(cpl_arena_status(job->arena));
    CPL_TRY(cpl_binary_fill(binary, &compiled, recipe->builtin ? NULL : &job->outline));
    binary->toolkit = job->toolkit;
    binary->inputs = job->inputs;
    /* Only the job knows a cubin's suffix, and only the image what `fit_architecture` chose. */
    if (!*binary->contents.architecture ||
        job->architecture[strspn(job->architecture, "0123456789")])
        binary->contents.architecture =
            cpl_arena_printf(&binary->arena, "sm_%s", job->architecture);
    return cpl_arena_status(&binary->arena);
}

cupola_status cpl_recipe_compile(cpl_recipe recipe, cupola_binary **result) {
    if (!recipe.source || !result)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the source or the place for its binary is NULL");
    if (strnlen(recipe.source, CUPOLA_MAX_SOURCE_BYTES + 1) > CUPOLA_MAX_SOURCE_BYTES)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the source is longer than the limit of %d MiB; split it into modules, and "
                        "pass large tables as arrays",
                        CUPOLA_MAX_SOURCE_BYTES >> 20);
    if ((unsigned)recipe.options.format > CUPOLA_FORMAT_LTO_IR || recipe.options.architecture < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the format or the architecture is out of range");
    cupola_binary *binary = cpl_binary_new();
    if (!binary)
        return CUPOLA_ERROR_OUT_OF_MEMORY;

    cpl_wait_begin();
    cpl_arena scratch = {0};
    cpl_compilation job = {.arena = &scratch};
    job.recipe = copy_recipe(recipe.builtin ? &scratch : &binary->arena, recipe);
    if (!recipe.builtin)
        binary->recipe = job.recipe;
    cupola_status status = cpl_arena_status(&binary->arena);
    if (status == CUPOLA_OK)
        status = build(&job, binary);
    cpl_arena_free(&scratch);
    cpl_wait_end();

    if (status == CUPOLA_OK)
        *result = binary;
    else
        cupola_binary_release(binary);
    return status;
}

cupola_status cpl_compile(const char *source, const cupola_compile_options *options,
                          cpl_target target, cupola_binary **binary) {
    cpl_recipe recipe = {.source = source, .target = target};
    CPL_TRY(cpl_options_read(&recipe.options, sizeof recipe.options, options));
    return cpl_recipe_compile(recipe, binary);
}

cupola_status cupola_compile(const char *source, const cupola_compile_options *options,
                             cupola_binary **binary) {
    return cpl_compile(source, options, (cpl_target){0}, binary);
}

static cpl_recipe builtin_recipe(const char *source, cpl_target target) {
    return (cpl_recipe){source, {.file_name = "built-in.cu"}, target, .builtin = true};
}

cupola_status cpl_compile_builtin(const char *source, const char *const *flags, cpl_target target,
                                  cupola_binary **binary) {
    cpl_recipe recipe = builtin_recipe(source, target);
    recipe.options.flags = flags;
    return cpl_recipe_compile(recipe, binary);
}

cupola_status cpl_compile_builtin_unless(const atomic_bool *cancelled, const char *source,
                                         cpl_target target, cupola_binary **binary) {
    cpl_recipe recipe = builtin_recipe(source, target);
    recipe.cancelled = cancelled;
    return cpl_recipe_compile(recipe, binary);
}
