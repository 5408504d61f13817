#include "compile/demangle.h"

#include "compile/demangle_types.h"
#include "layout/dtype.h"

#include <stdlib.h>
#include <string.h>

/* Substitutions can double a text at each step, so its length needs a bound too. */
enum { MAX_DEPTH = 48, MAX_TEXT_BYTES = 4096, MAX_SYMBOL_BYTES = 8192 };

typedef struct type {
    const char *text;
    cupola_parameter_class type_class;
    cupola_dtype dtype;     /* its own, or that of what it points to */
    cupola_dtype component; /* likewise, for a vector */
    int32_t bytes;          /* likewise, for a vector or a struct that the probe measured */
    bool is_const, points_to_const, is_plain_char;
    bool is_pack;
    struct type *members; /* of a pack; a template's arguments; a function's parameters */
    size_t member_count;
} type;

typedef struct parser {
    cpl_arena *arena;
    const char *at;
    bool failed;
    int depth;
    type *substitutions;
    size_t substitution_count;
    type function; /* its members are what T_ refers to */
} parser;

static type parse_type(parser *p);
static type parse_name(parser *p, bool *is_new);

static type fail(parser *p) {
    p->failed = true;
    p->at = "";
    return (type){.text = ""};
}

static bool accept(parser *p, const char *code) {
    bool found = cpl_starts_with(p->at, code);
    p->at += found ? strlen(code) : 0;
    return found;
}

static bool at_digit(const parser *p) {
    return *p->at >= '0' && *p->at <= '9';
}

static size_t parse_number(parser *p, size_t base) {
    size_t number = 0;
    for (; at_digit(p) || (base > 10 && *p->at >= 'A' && *p->at <= 'Z'); p->at++)
        if (number <= INT32_MAX)
            number = number * base + (size_t)(at_digit(p) ? *p->at - '0' : *p->at - 'A' + 10);
    return number;
}

static const char *join(parser *p, const char *first, const char *second, const char *third) {
    if (strlen(first) + strlen(second) + strlen(third) > MAX_TEXT_BYTES)
        return fail(p).text;
    return cpl_arena_printf(p->arena, "%s%s%s", first, second, third);
}

/* From what follows the stem, as in float2 and double4_32a. 0 if the name is no vector's. */
static int vector_length(const char *suffix) {
    if (strcmp(suffix, "4_16a") == 0 || strcmp(suffix, "4_32a") == 0)
        return 4;
    return !*suffix ? 1 : *suffix >= '1' && *suffix <= '4' && !suffix[1] ? *suffix - '0' : 0;
}

static type named(const char *text) {
    if (strcmp(text, "__half") == 0)
        return (type){text, CUPOLA_PARAMETER_SCALAR, CUPOLA_FLOAT16};
    for (size_t i = 0; i < CPL_COUNT(vectors); i++) {
        size_t length = strlen(vectors[i].stem);
        int count = strncmp(text, vectors[i].stem, length) == 0 ? vector_length(text + length) : 0;
        if (!count)
            continue;
        /* By value a bfloat16 or float8 is a number. A pointer to one is held to the looser rules
         * of vectors, since programs also keep them in integers. */
        cupola_dtype component = vectors[i].component;
        bool is_number = !text[length] && cpl_dtype_is_ml_float(component);
        return (type){text, is_number ? CUPOLA_PARAMETER_SCALAR : CUPOLA_PARAMETER_STRUCT,
                      is_number ? component : CUPOLA_NO_DTYPE, component,
                      count * (int32_t)cupola_dtype_size(component)};
    }
    return (type){text, CUPOLA_PARAMETER_STRUCT};
}

static type remember(parser *p, type seen) {
    type *added = CPL_ARENA_PUSH(p->arena, p->substitutions, p->substitution_count);
    return added ? (*added = seen) : fail(p);
}

static void add_member(parser *p, type *list, type member) {
    type *added = CPL_ARENA_PUSH(p->arena, list->members, list->member_count);
    *(added ? added : &member) = member;
    if (!added || list->member_count > MAX_TEXT_BYTES)
        fail(p);
    list->text = join(p, list->text, *list->text && *member.text ? ", " : "", member.text);
}

/* The entry that "_", "0_", "1_" ... picks. */
static type parse_reference(parser *p, const type *entries, size_t count, size_t base) {
    size_t index = *p->at == '_' ? 0 : parse_number(p, base) + 1;
    return accept(p, "_") && index < count ? entries[index] : fail(p);
}

static const char *parse_identifier(parser *p) {
    accept(p, "L");
    size_t length = parse_number(p, 10);
    if (length == 0 || strnlen(p->at, length) < length)
        return fail(p).text;
    const char *name = cpl_arena_copy(p->arena, p->at, length);
    p->at += length;
    /* These namespaces are the compiler's way to keep a name within its file. */
    return cpl_starts_with(name, "_GLOBAL__N") || cpl_starts_with(name, "_INTERNAL_") ? "" : name;
}

/* A function or a variable as a template's argument. */
static type parse_entity(parser *p) {
    bool is_new;
    type outer = p->function, entity = parse_name(p, &is_new);
    p->function = entity;
    while (!p->failed && !accept(p, "E"))
        parse_type(p);
    p->function = outer;
    return named(entity.text);
}

static type parse_literal(parser *p) {
    if (accept(p, "_Z"))
        return parse_entity(p);
    type of = parse_type(p);
    const char *sign = accept(p, "n") ? "-" : "";
    size_t length = strspn(p->at, "0123456789");
    const char *digits = cpl_arena_copy(p->arena, p->at, length);
    p->at += length;
    if (!accept(p, "E"))
        return fail(p);
    if (of.dtype == CUPOLA_BOOL)
        return named(*digits == '0' ? "false" : "true");
    return named(join(p, sign, digits, ""));
}

/* Only a template's own parameter, a literal, or the address of one. */
static type parse_expression(parser *p) {
    accept(p, "ad");
    type value = accept(p, "T")
                     ? parse_reference(p, p->function.members, p->function.member_count, 10)
                 : accept(p, "L") ? parse_literal(p)
                                  : fail(p);
    return accept(p, "E") ? value : fail(p);
}

/* Template arguments, up to their E. */
static type parse_arguments(parser *p) {
    type list = {.text = "", .is_pack = true};
    if (++p->depth > MAX_DEPTH)
        return fail(p);
    while (!p->failed && !accept(p, "E")) {
        if (accept(p, "J"))
            add_member(p, &list, parse_arguments(p));
        else if (accept(p, "X"))
            add_member(p, &list, parse_expression(p));
        else
            add_member(p, &list, accept(p, "L") ? parse_literal(p) : parse_type(p));
    }
    p->depth--;
    return list;
}

static type instantiate(parser *p, type template) {
    type arguments = parse_arguments(p);
    /* The probe wraps a pointer to a struct, to give the struct's size. */
    if (strcmp(template.text, "__cupola_sized") == 0 && arguments.member_count == 2) {
        long bytes = strtol(arguments.members[1].text, NULL, 10);
        arguments.members[0].bytes = bytes > 0 && bytes <= INT32_MAX ? (int32_t)bytes : 0;
        return arguments.members[0];
    }
    type instance = named(join(p, template.text, "<", join(p, arguments.text, ">", "")));
    instance.members = arguments.members;
    instance.member_count = arguments.member_count;

    /* Every library's complex<T> is two numbers, the real one first. */
    const char *colon = strrchr(template.text, ':');
    if (strcmp(colon ? colon + 1 : template.text, "complex") == 0) {
        if (strcmp(arguments.text, "float") == 0)
            instance.dtype = CUPOLA_COMPLEX64;
        if (strcmp(arguments.text, "double") == 0)
            instance.dtype = CUPOLA_COMPLEX128;
        if (instance.dtype)
            instance.type_class = CUPOLA_PARAMETER_SCALAR;
    }
    return instance;
}

/* Remembers each prefix of the name, but not the whole: that depends on what it names.
 * `is_new` is false if the name is only a substitution. */
static type parse_name(parser *p, bool *is_new) {
    bool nested = accept(p, "N"), started = false;
    type name = named(accept(p, "St") ? "std" : "");
    *is_new = false;
    while (!p->failed && (nested ? !accept(p, "E") : !started || *p->at == 'I')) {
        if (*is_new)
            remember(p, name);
        *is_new = true;
        if (started && accept(p, "I")) {
            name = instantiate(p, name);
            if (!nested)
                break;
        } else if (!started && accept(p, "S")) {
            name = parse_reference(p, p->substitutions, p->substitution_count, 36);
            *is_new = false;
        } else if (!started && accept(p, "T")) {
            name = parse_reference(p, p->function.members, p->function.member_count, 10);
        } else {
            /* A member of a template's instance may be a typedef of anything. */
            bool is_member = name.member_count > 0 || (started && p->function.members &&
                                                       name.type_class != CUPOLA_PARAMETER_STRUCT);
            const char *part = parse_identifier(p);
            name = named(join(p, name.text, *name.text && *part ? "::" : "", part));
            if (is_member)
                name.type_class = CUPOLA_PARAMETER_UNKNOWN;
        }
        started = true;
    }
    return name;
}

/* Applies *, &, const or volatile; to each member, if the type is a pack. */
static type modify(parser *p, type base, const char *modifier) {
    if (base.is_pack) {
        type pack = {.text = "", .is_pack = true};
        for (size_t i = 0; !p->failed && i < base.member_count; i++)
            add_member(p, &pack, modify(p, base.members[i], modifier));
        return pack;
    }
    bool is_pointer = base.type_class == CUPOLA_PARAMETER_POINTER;
    if (*modifier == '*' || *modifier == '&')
        return (type){
            .text = join(p, base.text, is_pointer ? "" : " ", modifier),
            .type_class = CUPOLA_PARAMETER_POINTER,
            .dtype =
                is_pointer || base.is_plain_char || base.component ? CUPOLA_NO_DTYPE : base.dtype,
            .component = is_pointer ? CUPOLA_UINT64 : base.component,
            .bytes = is_pointer ? (int32_t)sizeof(void *) : base.bytes,
            .points_to_const = base.is_const,
        };
    base.text = is_pointer ? join(p, base.text, modifier, "") : join(p, modifier, " ", base.text);
    base.is_const |= *modifier == 'c';
    return base;
}

static type parse_qualified(parser *p) {
    accept(p, "r");
    bool is_volatile = accept(p, "V"), is_const = accept(p, "K");
    type base = parse_type(p);
    base = is_volatile ? modify(p, base, "volatile") : base;
    return is_const ? modify(p, base, "const") : base;
}

static type parse_compound(parser *p) {
    if (*p->at == 'r' || *p->at == 'V' || *p->at == 'K')
        return remember(p, parse_qualified(p));
    if (accept(p, "P"))
        return remember(p, modify(p, parse_type(p), "*"));
    if (accept(p, "R") || accept(p, "O"))
        return remember(p, modify(p, parse_type(p), "&"));
    if (accept(p, "Dp"))
        return remember(p, parse_type(p));
    if (accept(p, "A")) {
        const char *extent = cpl_arena_printf(p->arena, "[%zu]", parse_number(p, 10));
        type array = accept(p, "_") ? parse_type(p) : fail(p);
        array.text = join(p, array.text, extent, "");
        return remember(p, array);
    }
    if (accept(p, "F")) {
        accept(p, "Y");
        const char *result = parse_type(p).text;
        type parameters = parse_arguments(p);
        type function = named(join(p, result, "(", join(p, parameters.text, ")", "")));
        function.members = parameters.members;
        function.member_count = parameters.member_count;
        return remember(p, function);
    }
    bool is_new;
    type name = parse_name(p, &is_new);
    return is_new ? remember(p, name) : name;
}

static type parse_type(parser *p) {
    for (size_t i = 0; i < CPL_COUNT(builtins); i++)
        if (accept(p, builtins[i].code))
            return (type){
                .text = builtins[i].text,
                .type_class = builtins[i].dtype ? CUPOLA_PARAMETER_SCALAR : CUPOLA_PARAMETER_STRUCT,
                .dtype = builtins[i].dtype,
                .is_plain_char = *builtins[i].code == 'c',
            };
    if (++p->depth > MAX_DEPTH)
        return fail(p);
    type compound = parse_compound(p);
    p->depth--;
    return compound;
}

static void add_parameters(parser *p, cpl_demangled *result, type given) {
    for (size_t i = 0; given.is_pack && i < given.member_count; i++)
        add_parameters(p, result, given.members[i]);
    if (given.is_pack || p->failed || strcmp(given.text, "void") == 0)
        return;
    cupola_parameter *added = CPL_ARENA_PUSH(p->arena, result->parameters, result->parameter_count);
    bool is_pointer = given.type_class == CUPOLA_PARAMETER_POINTER;
    if (added)
        *added = (cupola_parameter){.type = given.text,
                                    .type_class = given.type_class,
                                    .dtype = given.dtype,
                                    .read_only = given.points_to_const,
                                    .component_dtype = is_pointer ? (uint8_t)given.component : 0,
                                    .pointee_bytes = is_pointer ? given.bytes : 0};
    if (!added || result->parameter_count > MAX_TEXT_BYTES)
        fail(p);
}

/* In relocatable code, nvcc makes a static symbol unique by a prefix: __nv_static_5_ABCDE_. */
static bool start(parser *p, cpl_demangled *result) {
    size_t length = accept(p, "__nv_static_") ? parse_number(p, 10) + 2 : 0;
    if (length > 0 && strlen(p->at) > length)
        result->name = p->at += length;
    return strlen(p->at) <= MAX_SYMBOL_BYTES && accept(p, "_Z");
}

cpl_demangled cpl_demangle_function_argument(cpl_arena *arena, const char *symbol) {
    cpl_demangled result = {.name = symbol};
    parser p = {.arena = arena, .at = symbol};
    if (!start(&p, &result))
        return result;
    bool is_new;
    type instance = parse_name(&p, &is_new);
    if (p.failed || instance.member_count == 0)
        return result;
    type function = instance.members[instance.member_count - 1];
    function.is_pack = true;
    add_parameters(&p, &result, function);
    result.has_parameters = !p.failed;
    return result;
}

cpl_demangled cpl_demangle(cpl_arena *arena, const char *symbol) {
    cpl_demangled result = {.name = symbol};
    parser p = {.arena = arena, .at = symbol};
    if (!start(&p, &result))
        return result;
    bool is_new;
    p.function = parse_name(&p, &is_new);
    if (p.failed)
        return result;
    result.name = p.function.text;
    if (!*p.at)
        return result;
    /* Only a template's symbol holds the return type. */
    if (p.function.member_count > 0)
        parse_type(&p);
    while (*p.at)
        add_parameters(&p, &result, parse_type(&p));
    result.has_parameters = !p.failed;
    return result;
}
