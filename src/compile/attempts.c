/* Source that nvcc accepts must compile here too. The quick way suits nearly all of it, and the
 * rest pays for further tries: with less dressing, and at last with nvcc itself. */
#include "compile/compilation.h"

#include "compile/image.h"

#include <stdlib.h>
#include <string.h>

/* Beyond this many, guesses cost more than asking afterwards. */
enum { MAX_GUESSES = 1024 };

/* What NVRTC says of __CUPOLA_NVCC_ONLY. */
#define NVCC_LAYOUT "__cupola_layout_needs_nvcc"

static void add_probe(const cpl_compilation *job, cpl_declared_kernel **probes, size_t *count,
                      cpl_declared_kernel kernel) {
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*probes)[i].name, kernel.name) == 0 &&
            strcmp((*probes)[i].scope, kernel.scope) == 0)
            return;
    cpl_declared_kernel *added = CPL_ARENA_PUSH(job->arena, *probes, *count);
    if (added)
        *added = kernel;
}

cpl_attempt cpl_first_attempt(const cpl_compilation *job) {
    cpl_attempt attempt = {.lean = true,
                           .extern_c = job->recipe.options.extern_c,
                           .integer_types = true,
                           .complex_operators = true,
                           .given_standard = true,
                           .like_nvcc = true};
    cpl_declared_kernel *probes = NULL;
    for (size_t i = 0; i < job->outline.kernel_count && i < MAX_GUESSES; i++)
        if (!job->recipe.builtin && job->format != CUPOLA_FORMAT_FATBIN &&
            !job->outline.kernels[i].is_template)
            add_probe(job, &probes, &attempt.probed_count, job->outline.kernels[i]);
    attempt.probed = probes;
    return attempt;
}

const char *cpl_attempt_flag(const cpl_attempt *attempt, const char *flag) {
    return !attempt->given_standard && strncmp(flag, "--std=", 6) == 0 ? "--std=c++17" : flag;
}

static bool take_back(bool *choice, bool blamed) {
    bool changed = *choice && blamed;
    *choice = *choice && !blamed;
    return changed;
}

/* Returns whether there is anything left to try. */
static bool adjust(const cpl_compilation *job, cpl_attempt *attempt, const char *log) {
    bool changed = take_back(&attempt->lean, !attempt->for_nvcc);
    /* An unclosed brace of the user's would be reported as the one around the source. */
    changed |=
        take_back(&attempt->extern_c, strstr(log, " linkage") || strstr(log, "At end of source"));
    changed |= take_back(&attempt->integer_types, strstr(log, "of cupola-prelude.h") != NULL);
    changed |= take_back(&attempt->complex_operators, strstr(log, "__cupola_operand") != NULL);
    /* CUDA's C++ headers refuse old standards. nvcc may do without them, so it gets its turn first.
     */
    changed |= take_back(
        &attempt->given_standard,
        strstr(log, "requires at least C++") &&
            (attempt->for_nvcc || (job->outline.uses & CPL_USES_THRUST) || !cpl_nvcc_find(job)));
    /* Probes also fail in the wake of other errors, so they are the last to be blamed. */
    if (!changed && attempt->probed_count > 0 &&
        (strstr(log, CPL_PROBE_FILE) || strstr(log, "cupola-probe.h") ||
         strstr(log, "__nv_name_map"))) {
        attempt->probed_count = 0;
        changed = true;
    }
    return changed;
}

static cupola_status try_with_remedies(const cpl_compilation *job, cpl_attempt *attempt,
                                       cpl_compiled *compiled) {
    cupola_status status;
    do
        status = (attempt->for_nvcc ? cpl_nvcc_compile : cpl_nvrtc_compile)(job, attempt, compiled);
    while (status == CUPOLA_ERROR_COMPILE && compiled->log && adjust(job, attempt, compiled->log));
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
static cupola_status probe_missed_kernels(const cpl_compilation *job, cpl_attempt attempt,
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
static bool asks_for_nvcc(const cpl_compilation *job, const char *log) {
    if ((job->outline.uses & CPL_USES_HOST_HEADERS) &&
        (strstr(log, "\"std\" has no member") || strstr(log, "\"cub\" has no member")))
        return true;
    return strstr(log, NVCC_LAYOUT) || strstr(log, "JIT mode") ||
           strstr(log, "cannot open source file") || strstr(log, "could not open source file");
}

/* The two share a parser, so a slip in syntax or in an instance's name need not wait for nvcc. */
static bool nvcc_may_differ(const cpl_compilation *job, const char *log) {
    const char *first = strstr(log, "error: ");
    bool may_be_gcc = job->outline.uses & CPL_USES_HOST_MACROS;
    return (may_be_gcc || !first || first != strstr(log, "error: expected a \"")) &&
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

/* CUDA 12's wheel of that name has no nvcc in it. */
static const char *how_to_get_nvcc(const cpl_compilation *job) {
    return job->toolkit->major > 12
               ? "Install g++, and nvcc with `pip install nvidia-cuda-nvcc` or a CUDA toolkit"
               : "Install g++ and a CUDA 12 toolkit, and put its nvcc on PATH";
}

static const char *advise_nvcc(const cpl_compilation *job, const char *log) {
    const char *reason = "If nvcc accepts this source, it would help to have nvcc";
    if (strstr(log, NVCC_LAYOUT) || strstr(log, "error: unknown attribute"))
        reason = "NVRTC would lay this type out otherwise than nvcc does. It follows an __align__ "
                 "or __attribute__ directly after `struct`; other forms need nvcc";
    else if (asks_for_nvcc(job, log))
        reason = "Host code, most of Thrust and most of the C++ library need nvcc";
    return cpl_arena_printf(job->arena, "\n%s, which was not found. %s.", reason,
                            how_to_get_nvcc(job));
}

static cupola_status refuse(const cpl_compilation *job, const char *log) {
    const char *advice = "";
    if (strstr(log, "device-side kernel launch") && !job->flags.relocatable)
        advice =
            "\nA kernel that launches kernels needs relocatable code, as in DynamicSourceModule.";
    else if (strstr(log, "invalid value for --gpu-architecture") &&
             strtol(job->architecture, NULL, 10) <
                 cpl_toolkit_oldest_architecture(job->toolkit->major) &&
             job->toolkit->major > 12)
        advice = "\nGPUs older than compute capability 7.5 need CUDA 12's compiler: "
                 "`pip install \"cupola[cu12]\"`.";
    else if (lacks_cuda_header(log))
        advice = cpl_arena_printf(job->arena,
                                  "\nCUDA's headers come with `pip install \"cupola[cu%d]\"`.",
                                  job->toolkit->major);
    else if (!job->recipe.builtin && nvcc_may_differ(job, log) && !cpl_nvcc_find(job))
        advice = advise_nvcc(job, log);
    const char *error = strstr(log, "error");
    while (error && error > log && error[-1] != '\n')
        error--;
    error = error ? error : log;
    cpl_error_set("%s does not compile: %.*s%s", job->file_name, (int)strcspn(error, "\n"), error,
                  advice);
    cpl_error_set_log(log);
    return CUPOLA_ERROR_COMPILE;
}

/* Takes over `attempt` and `compiled` if nvcc succeeds. Otherwise gives its complaint, or NULL for
 * an nvcc that cannot even start, for lack of a host compiler say, which explains nothing. */
static cupola_status try_nvcc(const cpl_compilation *job, cpl_attempt *attempt,
                              cpl_compiled *compiled, const char **complaint) {
    if (!cpl_nvcc_find(job))
        return CUPOLA_ERROR_COMPILE;
    cpl_attempt own = *attempt;
    cpl_compiled result = {0};
    own.for_nvcc = true;
    cupola_status status = try_with_remedies(job, &own, &result);
    if (status == CUPOLA_OK) {
        *attempt = own;
        *compiled = result;
    } else if (status != CUPOLA_ERROR_OUT_OF_MEMORY) {
        *complaint = result.log
                         ? result.log
                         : cpl_arena_printf(job->arena, "error: %s\n", cupola_error_message());
        *complaint = strstr(*complaint, "error") ? *complaint : NULL;
        status = CUPOLA_ERROR_COMPILE;
    }
    return status;
}

static void warn_of_difference(const cpl_compilation *job, cpl_compiled *compiled,
                               const char *difference) {
    bool has_nvcc = cpl_nvcc_find(job) != NULL;
    compiled->log =
        cpl_arena_printf(job->arena, "%s%s: warning: %s.%s%s\n", compiled->log, job->file_name,
                         difference, has_nvcc ? "" : " nvcc would be used if it were found. ",
                         has_nvcc ? "" : how_to_get_nvcc(job));
}

/* nvcc ignores an attribute that asks for less than a type's own alignment, and NVRTC obeys it.
 * As an alignas it is an error, and otherwise means the same where an alignas may stand. */
static cupola_status try_strict_alignment(const cpl_compilation *job, cpl_attempt attempt,
                                          cpl_compiled *compiled, bool *is_lowered) {
    if (!(job->outline.uses & CPL_USES_SMALL_ALIGNMENT))
        return CUPOLA_ERROR_COMPILE;
    attempt.strict_alignment = true;
    cupola_status status = cpl_nvrtc_compile(job, &attempt, compiled);
    *is_lowered =
        status == CUPOLA_ERROR_COMPILE && strstr(compiled->log, "less than the default alignment");
    return status == CUPOLA_OK && *compiled->log ? CUPOLA_ERROR_COMPILE : status;
}

/* Source that does not compile with nvcc's macros and functions may still suit NVRTC's own. */
static cupola_status try_unlike_nvcc(const cpl_compilation *job, cpl_attempt *attempt,
                                     cpl_compiled *compiled) {
    unsigned uses = job->outline.uses;
    if (!(uses & (CPL_USES_HOST_MACROS | CPL_USES_MIXED_MATH)))
        return CUPOLA_ERROR_COMPILE;
    *attempt = cpl_first_attempt(job);
    attempt->like_nvcc = false;
    CPL_TRY(try_with_remedies(job, attempt, compiled));
    warn_of_difference(job, compiled,
                       "this compiles only without nvcc's predefined macros, such as __GNUC__ and "
                       "__linux__, or without its overloads of pow and other maths functions");
    return CUPOLA_OK;
}

/* On CUPOLA_ERROR_COMPILE, the log is that of the compiler with more to say. */
static cupola_status compile_somehow(const cpl_compilation *job, cpl_attempt *attempt,
                                     cpl_compiled *compiled) {
    const char *complaint = NULL;
    /* GCC leaves some members of a packed struct aligned, by rules that NVRTC does not have. */
    bool nvcc_first =
        job->outline.uses & (CPL_USES_PACKING | CPL_USES_THRUST | CPL_USES_PUSH_MACRO);
    cupola_status status =
        nvcc_first ? try_nvcc(job, attempt, compiled, &complaint) : CUPOLA_ERROR_COMPILE;
    if (status != CUPOLA_ERROR_COMPILE)
        return status;

    bool is_lowered = false;
    status = try_strict_alignment(job, *attempt, compiled, &is_lowered);
    if (status == CUPOLA_ERROR_COMPILE)
        status = try_with_remedies(job, attempt, compiled);
    if (status == CUPOLA_OK && is_lowered) {
        status = !nvcc_first ? try_nvcc(job, attempt, compiled, &complaint) : CUPOLA_ERROR_COMPILE;
        if (status != CUPOLA_ERROR_COMPILE)
            return status;
        warn_of_difference(job, compiled,
                           "an attribute lowers the alignment of a type, where nvcc would ignore "
                           "it; remove it, or raise it to the type's own");
        return CUPOLA_OK;
    }
    if (status == CUPOLA_ERROR_COMPILE && !nvcc_first && nvcc_may_differ(job, compiled->log))
        status = try_nvcc(job, attempt, compiled, &complaint);
    if (status == CUPOLA_ERROR_COMPILE)
        status = try_unlike_nvcc(job, attempt, compiled);
    if (status == CUPOLA_ERROR_COMPILE && complaint &&
        (nvcc_first || asks_for_nvcc(job, compiled->log)))
        compiled->log = complaint;
    return status;
}

cupola_status cpl_run_attempts(const cpl_compilation *job, cpl_compiled *compiled) {
    cpl_attempt attempt = cpl_first_attempt(job);
    attempt.for_nvcc = job->format == CUPOLA_FORMAT_FATBIN;
    if (attempt.for_nvcc && !cpl_nvcc_find(job))
        return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                        "a fatbin needs nvcc, which was not found. %s, or ask for a cubin or PTX",
                        how_to_get_nvcc(job));
    cupola_status status = attempt.for_nvcc || job->recipe.builtin
                               ? try_with_remedies(job, &attempt, compiled)
                               : compile_somehow(job, &attempt, compiled);
    if (status == CUPOLA_ERROR_COMPILE && compiled->log)
        return refuse(job, compiled->log);
    CPL_TRY(status);
    return job->recipe.builtin ? CUPOLA_OK : probe_missed_kernels(job, attempt, compiled);
}
