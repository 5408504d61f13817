/* Source that nvcc accepts must compile here too. The quick way suits nearly all of it, and the
 * rest pays for further tries: with less dressing, and at last with nvcc itself. */
#include "compile/compilation.h"

#include "compile/image.h"
#include "vendor/program.h"

#include <string.h>

/* Beyond this many, guesses cost more than asking afterwards. */
enum { MAX_GUESSES = 1024 };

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
    cpl_attempt attempt = {.lean = !(job->outline.uses & CPL_USES_HOST_CODE),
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
    return !attempt->given_standard && cpl_starts_with(flag, "--std=") ? "--std=c++17" : flag;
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
    /* CUDA's C++ headers refuse old standards. nvcc may do without them, so it is tried first. */
    changed |= take_back(
        &attempt->given_standard,
        strstr(log, "requires at least C++") &&
            (attempt->for_nvcc || (job->outline.uses & CPL_USES_THRUST) || !cpl_nvcc_find(job)));
    /* Probes also fail in the wake of other errors, so they are the last to be blamed. */
    if (!changed && attempt->probed_count > 0 &&
        (strstr(log, CPL_PROBE_FILE) || strstr(log, "cupola-probe.h") ||
         strstr(log, CPL_INSTANCE_FILE))) {
        attempt->probed_count = 0;
        changed = true;
    }
    return changed;
}

static cupola_status try_once(const cpl_compilation *job, const cpl_attempt *attempt,
                              cpl_compiled *compiled) {
    return (attempt->for_nvcc ? cpl_nvcc_compile : cpl_nvrtc_compile)(job, attempt, compiled);
}

static cupola_status try_with_remedies(const cpl_compilation *job, cpl_attempt *attempt,
                                       cpl_compiled *compiled) {
    cupola_status status;
    do
        status = try_once(job, attempt, compiled);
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
        if (contents.kernels[i].parameter_count > 0 && !cpl_starts_with(symbol, "_Z") &&
            !was_probed(&attempt, symbol))
            add_probe(job, &missed, &count, (cpl_declared_kernel){.scope = "", .name = symbol});
    }
    if (count == 0)
        return CUPOLA_OK;
    attempt.probed = missed;
    attempt.probed_count = count;
    attempt.syntax_only = true;
    cpl_compiled answer;
    cupola_status status = try_once(job, &attempt, &answer);
    if (status == CUPOLA_OK)
        cpl_strings_extend(job->arena, &compiled->lowered, answer.lowered.items);
    return status == CUPOLA_ERROR_COMPILE ? CUPOLA_OK : status;
}

/* The two share a parser and an assembler, so a slip in syntax or in an instance's name need not
 * wait for nvcc. */
static bool nvcc_may_differ(const cpl_compilation *job, const char *log) {
    if (cpl_log_asks_for_nvcc(job, log))
        return true;
    const char *first = strstr(log, "error: ");
    bool may_be_gcc = job->outline.uses & CPL_USES_HOST_MACROS;
    return (may_be_gcc || !first || first != strstr(log, "error: expected a \"")) &&
           !(job->recipe.is_instantiation && strstr(log, CPL_INSTANCE_FILE)) &&
           !cpl_log_blames_architecture(job, log);
}

/* Takes over `attempt` and `compiled` if nvcc succeeds. Otherwise gives its complaint. */
static cupola_status try_nvcc(const cpl_compilation *job, cpl_attempt *attempt,
                              cpl_compiled *compiled, const char **complaint) {
    if (!cpl_nvcc_find(job))
        return CUPOLA_ERROR_COMPILE;
    cpl_attempt own = *attempt;
    cpl_compiled result = {0};
    own.for_nvcc = true;
    /* Host code makes NVRTC give up on the probes, which are not at fault. */
    cpl_attempt first = cpl_first_attempt(job);
    own.probed = first.probed;
    own.probed_count = first.probed_count;
    cupola_status status = try_with_remedies(job, &own, &result);
    if (status == CUPOLA_OK) {
        *attempt = own;
        *compiled = result;
    } else if (status != CUPOLA_ERROR_OUT_OF_MEMORY) {
        *complaint = result.log
                         ? result.log
                         : cpl_arena_printf(job->arena, "error: %s\n", cupola_error_message());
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
                         has_nvcc ? "" : cpl_program_cure(job->toolkit, "nvcc"));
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

/* An nvcc that cannot work, for lack of g++ say, explains nothing about a slip in a kernel. */
static bool explains_more(const cpl_compilation *job, const char *complaint, const char *nvrtc_log,
                          bool nvcc_first) {
    return cpl_log_asks_for_nvcc(job, nvrtc_log) ||
           ((nvcc_first || cpl_log_missing_header(job->arena, nvrtc_log)) &&
            !cpl_log_nvcc_fault(job, complaint));
}

/* On CUPOLA_ERROR_COMPILE, the log is that of the compiler with more to say. */
static cupola_status compile_somehow(const cpl_compilation *job, cpl_attempt *attempt,
                                     cpl_compiled *compiled) {
    const char *complaint = NULL;
    /* GCC leaves some members of a packed struct aligned, by rules that NVRTC does not have. */
    bool nvcc_first =
        job->outline.uses & (CPL_USES_PACKING | CPL_USES_THRUST | CPL_USES_PUSH_MACRO);
    /* NVRTC takes host functions for device code, which a link would have to resolve. */
    nvcc_first |= (job->outline.uses & CPL_USES_HOST_CODE) && job->flags.relocatable;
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
        explains_more(job, complaint, compiled->log, nvcc_first))
        compiled->log = complaint;
    return status;
}

/* LTO-IR cannot be read, so the PTX that `attempt` gave stays beside it, to list its kernels. */
static cupola_status add_lto_ir(const cpl_compilation *job, cpl_attempt attempt,
                                cpl_compiled *compiled) {
    attempt.lto = true;
    attempt.probed_count = 0;
    cpl_compiled result;
    cupola_status status = try_once(job, &attempt, &result);
    if (status == CUPOLA_ERROR_COMPILE && result.log)
        return cpl_refuse_source(job, result.log);
    CPL_TRY(status);
    compiled->ptx = compiled->image;
    compiled->image = result.image;
    compiled->image_size = result.image_size;
    return CUPOLA_OK;
}

cupola_status cpl_run_attempts(cpl_compilation *job, cpl_compiled *compiled) {
    cpl_attempt attempt = cpl_first_attempt(job);
    attempt.for_nvcc = job->format == CUPOLA_FORMAT_FATBIN;
    if (attempt.for_nvcc && !cpl_nvcc_find(job))
        return cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                        "a fatbin needs nvcc, which was not found. %s. Or ask for a cubin or PTX",
                        cpl_program_cure(job->toolkit, "nvcc"));
    cupola_status status = attempt.for_nvcc || job->recipe.builtin
                               ? try_with_remedies(job, &attempt, compiled)
                               : compile_somehow(job, &attempt, compiled);
    /* Only a module's code is sure to be linked. */
    bool is_for_module = job->recipe.target.architecture && !job->recipe.builtin;
    if (status == CUPOLA_ERROR_COMPILE && compiled->log) {
        if (!is_for_module || job->flags.relocatable ||
            !cpl_log_asks_for_linking(job, compiled->log))
            return cpl_refuse_source(job, compiled->log);
        job->flags.relocatable = true;
        return cpl_run_attempts(job, compiled);
    }
    CPL_TRY(status);
    compiled->relocatable = job->flags.relocatable;
    if (is_for_module && job->format == CUPOLA_FORMAT_PTX)
        CPL_TRY(cpl_check_instructions(job, compiled->image));
    if (!job->recipe.builtin)
        CPL_TRY(probe_missed_kernels(job, attempt, compiled));
    return job->lto ? add_lto_ir(job, attempt, compiled) : CUPOLA_OK;
}
