#include "compile/binaries/link.h"

#include "base/file.h"
#include "base/lock.h"
#include "driver/capability.h"
#include "vendor/exit.h"
#include "vendor/nvjitlink.h"
#include "vendor/nvrtc.h"

#include <ar.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

typedef struct link_job {
    cpl_arena *arena;
    const cpl_link_recipe *recipe;
    const cpl_toolkit *toolkit;
    cpl_strings options; /* all but the architecture */
    char suffix;
    bool skips_lto;       /* parts of LTO-IR give their PTX instead */
    char *device_runtime; /* the library's path, or NULL */
} link_job;

cpl_link_part cpl_link_part_of(cupola_binary *binary) {
    static const cupola_link_input inputs[] = {[CUPOLA_FORMAT_CUBIN] = CUPOLA_LINK_CUBIN,
                                               [CUPOLA_FORMAT_PTX] = CUPOLA_LINK_PTX,
                                               [CUPOLA_FORMAT_FATBIN] = CUPOLA_LINK_FATBIN,
                                               [CUPOLA_FORMAT_LTO_IR] = CUPOLA_LINK_LTO_IR};
    const char *name = binary->recipe.options.file_name;
    cupola_link_input input = inputs[binary->contents.format];
    /* A binary calls all that it cannot read a fatbin. */
    if (input == CUPOLA_LINK_FATBIN && strncmp(binary->compiled.image, ELFMAG, SELFMAG) == 0)
        input = CUPOLA_LINK_OBJECT;
    if (strncmp(binary->compiled.image, ARMAG, SARMAG) == 0)
        input = CUPOLA_LINK_LIBRARY;
    return (cpl_link_part){binary, input, name ? name : "kernel"};
}

static size_t count_lto_parts(const cpl_link_recipe *recipe) {
    size_t count = 0;
    for (size_t i = 0; i < recipe->count; i++)
        count += recipe->parts[i].input == CUPOLA_LINK_LTO_IR;
    return count;
}

/* The PTX that stands in for a part of LTO-IR, or NULL. */
static const char *stand_in(const link_job *job, const cpl_link_part *part) {
    return job->skips_lto && part->input == CUPOLA_LINK_LTO_IR ? cpl_binary_ptx(part->binary)
                                                               : NULL;
}

static void add_option(link_job *job, const char *option) {
    if (!cpl_strings_contain(&job->options, option))
        cpl_strings_add(job->arena, &job->options, option);
}

/* LTO-IR holds its arithmetic's settings, but those of the assembler apply only now. */
static cupola_status add_options_of(link_job *job, const cpl_recipe *source) {
    static const struct {
        const char *nvrtc, *nvjitlink;
    } spellings[] = {{"--maxrregcount=", "-maxrregcount="},
                     {"--ptxas-options=", "-Xptxas="},
                     {"--generate-line-info", "-lineinfo"}};
    cpl_flags flags = {0};
    CPL_TRY(cpl_flags_read(job->arena, source->options.flags, &flags));
    for (size_t i = 0; i < flags.nvrtc.count; i++)
        for (size_t k = 0; k < CPL_COUNT(spellings); k++) {
            size_t length = strlen(spellings[k].nvrtc);
            if (strncmp(flags.nvrtc.items[i], spellings[k].nvrtc, length) == 0)
                add_option(job, cpl_arena_printf(job->arena, "%s%s", spellings[k].nvjitlink,
                                                 flags.nvrtc.items[i] + length));
        }
    if (source->target.interpreted)
        add_option(job, "-lineinfo");
    return CUPOLA_OK;
}

static cupola_status prepare(link_job *job) {
    const cpl_link_recipe *recipe = job->recipe;
    int architecture = recipe->target.architecture;
    CPL_TRY(cpl_toolkit_get(architecture, &job->toolkit));
    cpl_strings_extend(job->arena, &job->options, recipe->options.items);
    for (size_t i = 0; i < recipe->count; i++) {
        const cpl_link_part *part = &recipe->parts[i];
        if (part->input == CUPOLA_LINK_LTO_IR) {
            if (!stand_in(job, part))
                add_option(job, "-lto");
            CPL_TRY(add_options_of(job, &part->binary->recipe));
        }
        /* Only source and PTX tell whether they are of a variant such as sm_90a. The variant also
         * takes the plain one's code, so it is the safe guess. */
        if (!part->binary->recipe.source && part->input != CUPOLA_LINK_PTX) {
            job->suffix = architecture >= CPL_HOPPER ? 'a' : '\0';
        } else if (job->suffix != 'a') {
            const char *suffix = strpbrk(part->binary->contents.architecture, "af");
            job->suffix = suffix ? *suffix : job->suffix;
        }
    }
    if (recipe->format == CUPOLA_FORMAT_PTX)
        add_option(job, "-ptx");
    else if (recipe->device_runtime)
        CPL_TRY(cpl_toolkit_find_file(architecture, "libcudadevrt.a", &job->device_runtime));
    return cpl_arena_status(job->arena);
}

static const char *fetch(cpl_arena *arena, cpl_nvjitlink_handle handle,
                         int (*get_size)(cpl_nvjitlink_handle, size_t *),
                         int (*get)(cpl_nvjitlink_handle, char *), size_t *size) {
    char *bytes = handle && get_size(handle, size) == 0 && *size > 0
                      ? cpl_arena_alloc(arena, *size + 1)
                      : NULL;
    return bytes && get(handle, bytes) == 0 ? bytes : "";
}

/* Gives nvJitLink's status. */
static int add_inputs(const link_job *job, const cpl_nvjitlink *linker,
                      cpl_nvjitlink_handle handle) {
    static const int types[] = {
        [CUPOLA_LINK_CUBIN] = CPL_NVJITLINK_CUBIN,     [CUPOLA_LINK_PTX] = CPL_NVJITLINK_PTX,
        [CUPOLA_LINK_FATBIN] = CPL_NVJITLINK_FATBIN,   [CUPOLA_LINK_OBJECT] = CPL_NVJITLINK_OBJECT,
        [CUPOLA_LINK_LIBRARY] = CPL_NVJITLINK_LIBRARY, [CUPOLA_LINK_LTO_IR] = CPL_NVJITLINK_LTO_IR};
    int result = 0;
    for (size_t i = 0; result == 0 && i < job->recipe->count; i++) {
        const cpl_link_part *part = &job->recipe->parts[i];
        const cpl_compiled *code = &part->binary->compiled;
        const char *ptx = stand_in(job, part);
        result =
            ptx ? linker->AddData(handle, CPL_NVJITLINK_PTX, ptx, strlen(ptx) + 1, part->name)
                : linker->AddData(handle, types[part->input], code->image,
                                  code->image_size + (part->input == CUPOLA_LINK_PTX), part->name);
    }
    if (result == 0 && job->device_runtime)
        result = linker->AddFile(handle, CPL_NVJITLINK_LIBRARY, job->device_runtime);
    return result;
}

static cupola_status run_nvjitlink(const link_job *job, cpl_compiled *linked) {
    cpl_arena *arena = job->arena;
    const cpl_nvrtc *nvrtc;
    const cpl_nvjitlink *linker;
    CPL_TRY(cpl_nvrtc_open(job->toolkit, &nvrtc));
    CPL_TRY(cpl_nvjitlink_open(job->toolkit, &linker));
    int wanted = job->recipe->target.architecture;
    int architecture = cpl_nvrtc_nearest_architecture(nvrtc, wanted);
    cpl_strings options = {0};
    cpl_strings_extend(arena, &options, job->options.items);
    cpl_strings_add(arena, &options,
                    cpl_arena_printf(arena, "-arch=sm_%d%.1s", architecture,
                                     architecture == wanted ? &job->suffix : ""));
    /* Its own cache would start the driver, and keep ptxas's report from the log. */
    if (nvrtc->version >= CPL_FIRST_WITH_OWN_CACHE)
        cpl_strings_add(arena, &options, "-no-cache");
    CPL_TRY(cpl_arena_status(arena));

    CPL_TRY(cpl_exit_hold());
    cpl_nvjitlink_handle handle = NULL;
    int result = linker->Create(&handle, (uint32_t)options.count, options.items);
    result = result ? result : add_inputs(job, linker, handle);
    result = result ? result : linker->Complete(handle);
    size_t size;
    const char *errors = fetch(arena, handle, linker->GetErrorLogSize, linker->GetErrorLog, &size);
    linked->log = fetch(arena, handle, linker->GetInfoLogSize, linker->GetInfoLog, &size);
    linked->image = "";
    if (result == 0 && job->recipe->format == CUPOLA_FORMAT_PTX) {
        linked->image = fetch(arena, handle, linker->GetLinkedPtxSize, linker->GetLinkedPtx, &size);
        linked->image_size = strlen(linked->image);
    } else if (result == 0) {
        linked->image = fetch(arena, handle, linker->GetLinkedCubinSize, linker->GetLinkedCubin,
                              &linked->image_size);
    }
    if (handle)
        linker->Destroy(&handle);
    cpl_exit_release();
    CPL_TRY(cpl_arena_status(arena));
    if (*linked->image)
        return CUPOLA_OK;
    cpl_error_set("cannot link: %.1000s",
                  *errors ? errors : cpl_arena_printf(arena, "nvJitLink's status is %d", result));
    cpl_error_set_log(*errors ? errors : cupola_error_message());
    return CUPOLA_ERROR_COMPILE;
}

static cpl_digest cache_key(const link_job *job) {
    const cpl_link_recipe *recipe = job->recipe;
    cpl_sha256 hash = cpl_sha256_start();
    cpl_sha256_add_string(
        &hash, cpl_arena_printf(
                   job->arena, "link " CUPOLA_VERSION_TEXT " %s %d%.1s %s", job->toolkit->identity,
                   recipe->target.architecture, &job->suffix,
                   job->device_runtime ? cpl_file_stamp(job->arena, job->device_runtime) : ""));
    for (size_t i = 0; i < job->options.count; i++)
        cpl_sha256_add_string(&hash, job->options.items[i]);
    for (size_t i = 0; i < recipe->count; i++) {
        const cpl_compiled *code = &recipe->parts[i].binary->compiled;
        cpl_sha256_add_string(
            &hash,
            cpl_arena_printf(job->arena, "%d %zu", (int)recipe->parts[i].input, code->image_size));
        cpl_sha256_add(&hash, code->image, code->image_size);
    }
    return cpl_sha256_finish(hash);
}

/* The cache is the one that the sources chose. */
static cupola_status link_through_cache(link_job *job, cpl_compiled *linked, bool *was_cached) {
    CPL_TRY(prepare(job));
    bool cacheable = true;
    const char *root = NULL;
    for (size_t i = 0; i < job->recipe->count; i++) {
        const cupola_compile_options *options = &job->recipe->parts[i].binary->recipe.options;
        cacheable &= !options->no_cache;
        root = root ? root : options->cache_dir;
    }
    cpl_digest key = cache_key(job);
    CPL_TRY(cpl_arena_status(job->arena));
    if ((*was_cached = cacheable && cpl_cache_read(job->arena, root, &key, linked)))
        return CUPOLA_OK;
    *linked = (cpl_compiled){0};
    CPL_TRY(run_nvjitlink(job, linked));
    if (cacheable)
        cpl_cache_write(root, &key, linked);
    return CUPOLA_OK;
}

/* Optimising only some of the parts would drop the functions that the others call, so then each
 * gives its own PTX. */
static cupola_status link_ptx(link_job *job, cpl_compiled *linked, bool *was_cached) {
    const cpl_link_recipe *recipe = job->recipe;
    bool optimises = count_lto_parts(recipe) == recipe->count;
    cpl_text text = {0};
    if (optimises) {
        CPL_TRY(link_through_cache(job, linked, was_cached));
        cpl_text_printf(&text, "%s\n", linked->image);
    }
    for (size_t i = 0; i < recipe->count; i++) {
        const char *ptx = cpl_binary_ptx(recipe->parts[i].binary);
        /* The CPU device quotes lines from the comments at the end. */
        const char *wanted = optimises && ptx ? strstr(ptx, "\n//@source ") : ptx;
        if (wanted) {
            cpl_text_printf(&text, "%s\n", wanted);
        } else if (!optimises && !strstr(recipe->parts[i].name, "cudadevrt")) {
            cpl_text_free(&text);
            return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                            "the link has no PTX, since its input %s has none; give that as source "
                            "or PTX",
                            recipe->parts[i].name);
        }
    }
    linked->image = cpl_arena_take(job->arena, &text);
    linked->image_size = strlen(linked->image);
    return cpl_arena_status(job->arena);
}

/* The optimiser drops a function that only code outside it calls, and the link then fails. */
static cupola_status link_cubin(link_job *job, cpl_compiled *linked, bool *was_cached) {
    cupola_status status = link_through_cache(job, linked, was_cached);
    size_t optimised = count_lto_parts(job->recipe);
    if (status != CUPOLA_ERROR_COMPILE || optimised == 0 || optimised == job->recipe->count)
        return status;
    free(job->device_runtime);
    *job = (link_job){job->arena, job->recipe, .skips_lto = true};
    return link_through_cache(job, linked, was_cached);
}

cupola_status cpl_link(const cpl_link_recipe *recipe, cupola_binary **result) {
    cpl_arena arena = {0};
    link_job job = {&arena, recipe};
    cpl_compiled linked = {.log = ""};
    bool was_cached = false;
    cpl_wait_begin();
    cupola_status status =
        (recipe->format == CUPOLA_FORMAT_PTX ? link_ptx : link_cubin)(&job, &linked, &was_cached);
    cpl_wait_end();
    if (status == CUPOLA_OK)
        status = cpl_link_adopt(recipe, linked, result);
    if (status == CUPOLA_OK)
        (*result)->was_cached = was_cached;
    free(job.device_runtime);
    cpl_arena_free(&arena);
    return status;
}

static cupola_status list_parts(cpl_arena *arena, cupola_binary *const *binaries, int count,
                                cpl_link_recipe *recipe) {
    for (int i = 0; i < count; i++) {
        cpl_architecture named = {0};
        if (!binaries[i])
            return cpl_fail(CUPOLA_ERROR_VALUE, "binary %d of the link is NULL", i);
        if (*binaries[i]->contents.architecture)
            CPL_TRY(cpl_architecture_read(binaries[i]->contents.architecture, &named));
        if (named.number > recipe->target.architecture)
            recipe->target.architecture = named.number;
        cpl_link_part *added = CPL_ARENA_PUSH(arena, recipe->parts, recipe->count);
        if (added)
            *added = cpl_link_part_of(binaries[i]);
    }
    CPL_TRY(cpl_arena_status(arena));
    if (recipe->target.architecture)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE, "no binary tells the architecture to link for; use "
                                        "cupola_linker_create, which takes a device's");
}

cupola_status cupola_binary_link(cupola_binary *const *binaries, int count,
                                 cupola_binary **result) {
    if (!binaries || count < 1 || !result)
        return cpl_fail(CUPOLA_ERROR_VALUE, "there is nothing to link, or the result is NULL");
    cpl_arena arena = {0};
    cpl_link_recipe recipe = {.format = CUPOLA_FORMAT_CUBIN, .device_runtime = true};
    cupola_status status = list_parts(&arena, binaries, count, &recipe);
    if (status == CUPOLA_OK)
        status = cpl_link(&recipe, result);
    cpl_arena_free(&arena);
    return status;
}
