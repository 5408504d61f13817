#include "compile/flags.h"

#include <stdlib.h>
#include <string.h>

typedef enum action {
    PASS,
    PASS_EACH, /* the value is a list, which only nvcc would split at its commas */
    NVCC_ONLY, /* about host code, or how nvcc goes about its work */
    IGNORE,    /* the library chooses the output, and links nothing here */
    INCLUDE_DIR,
    PRE_INCLUDE,
    ARCHITECTURE,
    GENERATE,
    STANDARD,
    RELOCATABLE,
    LTO,
    DEBUG,
    KEEP,
} action;

typedef struct known_flag {
    const char *name, *short_name;
    bool has_value;
    action action;
} known_flag;

static const known_flag known_flags[] = {
    {"define-macro", "D", true, PASS_EACH},
    {"undefine-macro", "U", true, PASS_EACH},
    {"ptxas-options", "Xptxas", true, PASS_EACH},
    {"maxrregcount", "maxrregcount", true, PASS},
    {"ftz", "ftz", true, PASS},
    {"prec-div", "prec-div", true, PASS},
    {"prec-sqrt", "prec-sqrt", true, PASS},
    {"fmad", "fmad", true, PASS},
    {"dopt", "dopt", true, PASS},
    {"diag-error", "diag-error", true, PASS},
    {"diag-suppress", "diag-suppress", true, PASS},
    {"diag-warn", "diag-warn", true, PASS},
    {"use_fast_math", "use_fast_math", false, PASS},
    {"use_fast_math", "use-fast-math", false, PASS},
    {"generate-line-info", "lineinfo", false, PASS},
    {"include-path", "I", true, INCLUDE_DIR},
    {"system-include", "isystem", true, INCLUDE_DIR},
    {"pre-include", "include", true, PRE_INCLUDE},
    {"gpu-architecture", "arch", true, ARCHITECTURE},
    {"gpu-code", "code", true, ARCHITECTURE},
    {"generate-code", "gencode", true, GENERATE},
    {"std", "std", true, STANDARD},
    {"relocatable-device-code", "rdc", true, RELOCATABLE},
    {"device-c", "dc", false, RELOCATABLE},
    {"dlink-time-opt", "dlto", false, LTO},
    {"lto", "lto", false, LTO},
    {"device-debug", "G", false, DEBUG},
    {"keep", "keep", false, KEEP},
    {"save-temps", "save-temps", false, KEEP},
    {"optimize", "O", true, NVCC_ONLY},
    {"compiler-options", "Xcompiler", true, NVCC_ONLY},
    {"compiler-bindir", "ccbin", true, NVCC_ONLY},
    {"cudafe-options", "Xcudafe", true, NVCC_ONLY},
    {"Werror", "Werror", true, NVCC_ONLY},
    {"threads", "t", true, NVCC_ONLY},
    {"default-stream", "default-stream", true, NVCC_ONLY},
    {"debug", "g", false, NVCC_ONLY},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", false, NVCC_ONLY},
    {"expt-extended-lambda", "expt-extended-lambda", false, NVCC_ONLY},
    {"extended-lambda", "extended-lambda", false, NVCC_ONLY},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", false, NVCC_ONLY},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", false, NVCC_ONLY},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations", false, NVCC_ONLY},
    {"source-in-ptx", "src-in-ptx", false, NVCC_ONLY},
    {"linker-options", "Xlinker", true, IGNORE},
    {"library", "l", true, IGNORE},
    {"library-path", "L", true, IGNORE},
    {"cudart", "cudart", true, IGNORE},
    {"machine", "m", true, IGNORE},
    {"compile", "c", false, IGNORE},
    {"x", "x", true, IGNORE},
    {"device-w", "dw", false, IGNORE},
    {"cubin", "cubin", false, IGNORE},
    {"ptx", "ptx", false, IGNORE},
    {"fatbin", "fatbin", false, IGNORE},
    {"verbose", "v", false, IGNORE},
};

static bool spells(const char *name, const char *text, size_t length) {
    return strlen(name) == length && memcmp(name, text, length) == 0;
}

/* `value` is what the same argument holds after the name, or NULL. */
static const known_flag *recognise(const char *argument, const char **value) {
    if (*argument != '-')
        return NULL;
    const char *name = argument + 1 + (argument[1] == '-');
    size_t length = strcspn(name, "= ");
    *value = name[length] ? name + length + 1 + strspn(name + length + 1, " ") : NULL;
    for (size_t i = 0; i < CPL_COUNT(known_flags); i++)
        if (spells(known_flags[i].name, name, length) ||
            spells(known_flags[i].short_name, name, length))
            return &known_flags[i];

    /* As in -DN=4, -O3 and -m64. */
    bool takes_any = *name && strchr("DUILl", *name);
    bool takes_number = *name && strchr("Omt", *name) && name[1] >= '0' && name[1] <= '9';
    *value = name + 1;
    for (size_t i = 0; name == argument + 1 && i < CPL_COUNT(known_flags); i++)
        if ((takes_any || takes_number) && spells(known_flags[i].short_name, name, 1))
            return &known_flags[i];
    return NULL;
}

static void pass(cpl_arena *arena, cpl_strings *list, const known_flag *flag, const char *value) {
    cpl_strings_add(arena, list,
                    flag->has_value ? cpl_arena_printf(arena, "--%s=%s", flag->name, value)
                                    : cpl_arena_printf(arena, "--%s", flag->name));
}

/* Splits as nvcc does: at commas, except within quotes or after a backslash. Brackets protect
 * their commas too, so that a macro may have parameters. */
static void pass_each(cpl_arena *arena, cpl_strings *list, const known_flag *flag,
                      const char *value) {
    cpl_text item = {0};
    int depth = 0;
    for (bool quoted = false;; value++) {
        quoted ^= *value == '"';
        depth += (*value == '(' || *value == '{') - (*value == ')' || *value == '}');
        if (!*value || (*value == ',' && !quoted && depth <= 0)) {
            pass(arena, list, flag, cpl_arena_take(arena, &item));
            if (!*value)
                return;
            continue;
        }
        value += value[0] == '\\' && value[1] == ',';
        cpl_text_append(&item, value, 1);
    }
}

cupola_status cpl_architecture_read(const char *text, cpl_architecture *architecture) {
    if (strcmp(text, "native") == 0 || cpl_starts_with(text, "all"))
        return CUPOLA_OK;
    const char *underscore = strrchr(text, '_');
    char *end = NULL;
    long number = underscore ? strtol(underscore + 1, &end, 10) : 0;
    if (number < 10 || number > 999)
        return cpl_fail(CUPOLA_ERROR_COMPILE,
                        "'%s' is no GPU architecture; write it like sm_90 or compute_90", text);
    *architecture = (cpl_architecture){(int)number, *end == 'a' || *end == 'f' ? *end : '\0'};
    return CUPOLA_OK;
}

/* Such as arch=compute_90a,code=[sm_90a,compute_90a]: the most demanding name counts. */
static cupola_status read_generated(cpl_arena *arena, const char *value, cpl_flags *flags) {
    cpl_architecture best = {0};
    CPL_TRY(cpl_architecture_read(value, &best));
    for (const char *at = value; *at; at += strcspn(at, ","), at += *at == ',') {
        const char *name = cpl_arena_copy(arena, at, strcspn(at, ","));
        cpl_architecture named = {0};
        if (strchr(name, '_'))
            CPL_TRY(cpl_architecture_read(name, &named));
        if (named.number > best.number || (named.number == best.number && !best.suffix))
            best = named;
    }
    flags->lto |= strstr(value, "lto_") && !strstr(value, "sm_");
    cpl_architecture *added = CPL_ARENA_PUSH(arena, flags->generated, flags->generated_count);
    if (added)
        *added = best;
    return CUPOLA_OK;
}

cpl_architecture cpl_flags_variant_for(const cpl_flags *flags, int device) {
    cpl_architecture best = {0};
    for (size_t i = 0; i < flags->generated_count; i++) {
        cpl_architecture each = flags->generated[i];
        if (each.suffix == 'a' && each.number == device)
            return each;
        if (each.suffix == 'f' && each.number / 10 == device / 10 && each.number <= device &&
            each.number > best.number)
            best = each;
    }
    return best;
}

static cupola_status apply(cpl_arena *arena, const known_flag *flag, const char *value,
                           cpl_flags *flags) {
    switch (flag->action) {
    case STANDARD:
    case PASS:
        flags->has_standard |= flag->action == STANDARD;
        pass(arena, &flags->nvrtc, flag, value);
        pass(arena, &flags->nvcc, flag, value);
        break;
    case PASS_EACH:
        pass_each(arena, &flags->nvrtc, flag, value);
        pass(arena, &flags->nvcc, flag, value);
        break;
    case NVCC_ONLY:
        cpl_strings_add(arena, &flags->nvcc, cpl_arena_printf(arena, "-%s", flag->short_name));
        if (flag->has_value)
            cpl_strings_add(arena, &flags->nvcc, value);
        break;
    case INCLUDE_DIR:
        cpl_strings_add(arena, &flags->include_dirs, value);
        break;
    case PRE_INCLUDE:
        cpl_strings_add(arena, &flags->pre_includes, value);
        break;
    case ARCHITECTURE:
        return cpl_architecture_read(value, &flags->architecture);
    case GENERATE:
        return read_generated(arena, value, flags);
    case RELOCATABLE:
        flags->relocatable = strcmp(value, "false") != 0;
        break;
    case LTO:
        flags->lto = true;
        break;
    case DEBUG:
        flags->debug = true;
        break;
    case KEEP:
        flags->keep = true;
        break;
    case IGNORE:
        break;
    }
    return CUPOLA_OK;
}

cupola_status cpl_flags_read(cpl_arena *arena, const char *const *given, cpl_flags *flags) {
    for (; given && *given; given++) {
        const char *value = NULL;
        const known_flag *flag = recognise(*given, &value);
        if (flag && flag->has_value && !value) {
            if (!given[1])
                return cpl_fail(CUPOLA_ERROR_COMPILE, "the compiler flag %s needs a value", *given);
            value = *++given;
        }
        if (flag) {
            CPL_TRY(apply(arena, flag, value ? value : "", flags));
        } else if (**given) {
            cpl_strings_add(arena, &flags->nvrtc, *given);
            cpl_strings_add(arena, &flags->nvcc, *given);
        }
    }
    return cpl_arena_status(arena);
}
