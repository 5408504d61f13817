/* Source that nvcc accepts must compile here too. The quick way suits nearly all of it, and the
 * rest pays for further tries: with less dressing, and at last with nvcc itself. */
#include "compile/job.h"

#include "compile/image.h"

#include <string.h>

/* Beyond this many, guesses cost more than asking afterwards. */
enum { MAX_GUESSES = 1024 };

static void add_probe(const cpl_job *job, cpl_declared_kernel **probes, size_t *count,
                      cpl_declared_kernel kernel) {
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*probes)[i].name, kernel.name) == 0 &&
            strcmp((*probes)[i].scope, kernel.scope) == 0)
            return;
    cpl_declared_kernel *added = CPL_ARENA_PUSH(job->arena, *probes, *count);
    if (added)
        *added = kernel;
}

cpl_attempt cpl_first_attempt(const cpl_job *job) {
    cpl_attempt attempt = {.lean = true,
                           .extern_c = job->recipe.options.extern_c,
                           .integer_types = true,
                           .complex_operators = true};
    cpl_declared_kernel *probes = NULL;
    for (size_t i = 0; i < job->outline.kernel_count && i < MAX_GUESSES; i++)
        if (!job->recipe.builtin && job->format != CUPOLA_FORMAT_FATBIN &&
            !job->outline.kernels[i].is_template)
            add_probe(job, &probes, &attempt.probed_count, job->outline.kernels[i]);
    attempt.probed = probes;
    return attempt;
}

static bool take_back(bool *choice, bool blamed) {
    bool changed = *choice && blamed;
    *choice = *choice && !blamed;
    return changed;
}

/* Returns whether there is anything left to try. */
static bool adjust(cpl_attempt *attempt, const char *log) {
    bool changed = take_back(&attempt->lean, !attempt->for_nvcc);
    /* An unclosed brace of the user's would be reported as the one around the source. */
    changed |=
        take_back(&attempt->extern_c, strstr(log, " linkage") || strstr(log, "At end of source"));
    changed |= take_back(&attempt->integer_types, strstr(log, "of cupola-prelude.h") != NULL);
    changed |= take_back(&attempt->complex_operators, strstr(log, "__cupola_operand") != NULL);
    /* Probes also fail in the wake of other errors, so they are the last to be blamed. */
    if (!changed && attempt->probed_count > 0 &&
        (strstr(log, CPL_PROBE_FILE) || strstr(log, "cupola-probe.h") ||
         strstr(log, "__nv_name_map"))) {
        attempt->probed_count = 0;
        changed = true;
    }
    return changed;
}

static cupola_status try_until_settled(const cpl_job *job, cpl_attempt *attempt,
                                       cpl_compiled *compiled) {
    cupola_status status;
    do
        status = (attempt->for_nvcc ? cpl_nvcc_compile : cpl_nvrtc_compile)(job, attempt, compiled);
    while (status == CUPOLA_ERROR_COMPILE && compiled->log && adjust(attempt, compiled->log));
    return status;
}

static bool was_probed(const cpl_attempt *attempt, const char *name) {
    for (size_t i = 0; i < attempt->probed_count; i++)
        if (strcmp(attempt->probed[i].name, name) == 0)
            return true;
    return false;
}

/* Asks again for the types of kernels that no guess named, such as those that macros define. If
 * that fails too, they keep only their sizes. */
static cupola_status probe_missed_kernels(const cpl_job *job, cpl_attempt attempt,
                                          cpl_compiled *compiled) {
    cpl_contents contents = cpl_image_read(job->arena, compiled->image, compiled->image_size);
    cpl_declared_kernel *missed = NULL;
    size_t count = 0;
    for (size_t i = 0; i < contents.kernel_count; i++) {
        const char *symbol = contents.kernels[i].symbol;
        if (contents.kernels[i].parameter_count > 0 && strncmp(symbol, "_Z", 2) != 0 &&
            !was_probed(&attempt, symbol))
            add_probe(job, &missed, &count, (cpl_declared_kernel){.scope = "", .name = symbol});
    }
    if (count == 0)
        return CUPOLA_OK;
    attempt.probed = missed;
    attempt.probed_count = count;
    attempt.syntax_only = true;
    cpl_compiled answer;
    cupola_status status =
        (attempt.for_nvcc ? cpl_nvcc_compile : cpl_nvrtc_compile)(job, &attempt, &answer);
    if (status == CUPOLA_OK)
        cpl_strings_extend(job->arena, &compiled->lowered, answer.lowered.items);
    return status == CUPOLA_ERROR_COMPILE ? CUPOLA_OK : status;
}

/* Whether NVRTC's complaint is about NVRTC, more than about the source. */
static bool asks_for_nvcc(const char *log) {
    return strstr(log, "JIT mode") || strstr(log, "cannot open source file") ||
           strstr(log, "could not open source file");
}

/* The two share a parser, so a slip in syntax or in an instance's name need not wait for nvcc. */
static bool nvcc_may_differ(const cpl_job *job, const char *log) {
    const char *first = strstr(log, "error: ");
    return job->nvcc && !(first && first == strstr(log, "error: expected a \"")) &&
           !(job->recipe.is_instantiation && strstr(log, "__nv_name_map"));
}

static bool lacks_cuda_header(const char *log) {
    static const char complaint[] = "open source file \"";
    static const char *const prefixes[] = {
        "cuda", "cub/", "curand", "cuComplex", "cooperative_groups", "crt/", "nv/", "mma.h"};
    const char *found = strstr(log, complaint);
    for (size_t i = 0; found && i < CPL_COUNT(prefixes); i++)
        if (strncmp(found + strlen(complaint), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static cupola_status refuse(const cpl_job *job, const char *log) {
    const char *advice = "";
    if (strstr(log, "device-side kernel launch") && !job->flags.relocatable)
        advice =
            "\nA kernel that launches kernels needs relocatable code, as in DynamicSourceModule.";
    else if (strstr(log, "invalid value for --gpu-architecture") && job->toolkit->major > 12)
        advice = "\nGPUs older than compute capability 7.5 need CUDA 12's compiler: "
                 "`pip install \"cupola[cu12]\"`.";
    else if (lacks_cuda_header(log))
        advice = cpl_arena_printf(job->arena,
                                  "\nCUDA's headers come with `pip install \"cupola[cu%d]\"`.",
                                  job->toolkit->major);
    else if (asks_for_nvcc(log) && !job->nvcc)
        advice = "\nHost code, Thrust and most of the C++ library need nvcc, which was not found.";
    const char *error = strstr(log, "error");
    while (error && error > log && error[-1] != '\n')
        error--;
    error = error ? error : log;
    cpl_error_set("%s does not compile: %.*s%s", job->file_name, (int)strcspn(error, "\n"), error,
                  advice);
    cpl_error_set_log(log);
    return CUPOLA_ERROR_COMPILE;
}

cupola_status cpl_run_attempts(const cpl_job *job, cpl_compiled *compiled) {
    if (job->format == CUPOLA_FORMAT_FATBIN && !job->nvcc)
        return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                        "a fatbin needs nvcc, which was not found; ask for a cubin or PTX");
    cpl_attempt attempt = cpl_first_attempt(job);
    attempt.for_nvcc =
        job->nvcc && (job->format == CUPOLA_FORMAT_FATBIN || (job->outline.uses & CPL_USES_THRUST));
    cupola_status status = try_until_settled(job, &attempt, compiled);

    const char *log = compiled->log;
    if (status == CUPOLA_ERROR_COMPILE && !attempt.for_nvcc && nvcc_may_differ(job, log)) {
        attempt.for_nvcc = true;
        status = try_until_settled(job, &attempt, compiled);
        /* An nvcc that cannot even start, for lack of a host compiler say, explains nothing. */
        if (status != CUPOLA_OK && status != CUPOLA_ERROR_OUT_OF_MEMORY)
            status = CUPOLA_ERROR_COMPILE;
        if (asks_for_nvcc(log) && (!compiled->log || strstr(compiled->log, "error")))
            log = compiled->log;
    }
    if (status == CUPOLA_ERROR_COMPILE && log)
        return refuse(job, log);
    CPL_TRY(status);
    return job->recipe.builtin ? CUPOLA_OK : probe_missed_kernels(job, attempt, compiled);
}
