/* Finds a snippet's parameters, and how its body uses them. Types are left to the compiler. */
#include "codegen/snippet.h"

#include <ctype.h>
#include <string.h>

typedef struct token {
    const char *text;
    int length; /* 0 at the end */
} token;

static bool is_word_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static const char *skip_space(const char *at) {
    for (;;) {
        if (isspace((unsigned char)*at))
            at++;
        else if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            return at;
    }
}

/* A word or a number, or else one character. */
static token token_at(const char *at) {
    token found = {skip_space(at), 0};
    while (is_word_character(found.text[found.length]))
        found.length++;
    if (found.length == 0 && *found.text)
        found.length = 1;
    return found;
}

static token next(token current) {
    return token_at(current.text + current.length);
}

static bool is(token current, const char *text) {
    return strlen(text) == (size_t)current.length &&
           memcmp(current.text, text, (size_t)current.length) == 0;
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static cupola_status add_parameter(cpl_snippet_text *text, cpl_snippet_parameter parameter) {
    if (text->parameter_count == CPL_MAX_SNIPPET_PARAMETERS)
        return cpl_fail(CUPOLA_ERROR_VALUE, "kernel %s has more than %d parameters", text->name,
                        CPL_MAX_SNIPPET_PARAMETERS);
    text->parameter[text->parameter_count++] = parameter;
    return CUPOLA_OK;
}

static cupola_status read_parameters(cpl_snippet_text *text) {
    cpl_snippet_parameter parameter = {0};
    int depth = 0, words = 0;
    for (token at = token_at(text->parameters);; at = next(at)) {
        if (at.length == 0 && words == 0 && text->parameter_count > 0)
            return CUPOLA_OK; /* after a trailing comma */
        if (at.length == 0 || (is(at, ",") && depth == 0)) {
            if (words < 2)
                return cpl_fail(CUPOLA_ERROR_VALUE,
                                "parameter %d of kernel %s needs a type and a name, as in "
                                "\"float *x\"; the list is \"%s\"",
                                text->parameter_count + 1, text->name, text->parameters);
            CPL_TRY(add_parameter(text, parameter));
            parameter = (cpl_snippet_parameter){0};
            words = 0;
            if (at.length == 0)
                return CUPOLA_OK;
            continue;
        }
        text->parameters_length = (int)(at.text + at.length - text->parameters);
        parameter.is_pointer |= depth == 0 && (is(at, "*") || is(at, "["));
        depth += (strchr("(<[", *at.text) != NULL) - (strchr(")>]", *at.text) != NULL);
        if (depth == 0 && is_word_character(*at.text)) {
            parameter.name = at.text;
            parameter.length = at.length;
            words++;
        }
    }
}

/* `after` follows name[i], and `before` is the text up to the name. */
static bool looks_written(token before, token after) {
    static const char *const writes[] = {
        "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--", NULL};
    while (is(after, "."))
        after = next(next(after));
    bool stepped = (is(before, "+") || is(before, "-")) && before.length == 1 &&
                   before.text[-1] == before.text[0];
    return stepped || (is(after, "=") && after.text[1] != '=') ||
           starts_with_any(after.text, writes);
}

static void note_use(cpl_snippet_parameter *parameter, token before, token name) {
    token open = next(name), index = next(open), close = next(index);
    bool at_i = is(open, "[") && is(index, "i") && is(close, "]") && !is(before, "&");
    parameter->mentioned = true;
    parameter->only_at_i &= at_i;
    parameter->looks_written |= !at_i || looks_written(before, next(close));
}

static void read_body(cpl_snippet_text *text) {
    static const char *const branches[] = {"if", "for", "while", "switch", "?", "&", "|", NULL};
    /* A macro or the code around the loop could use the arrays unseen. */
    bool all_in_sight = !strstr(text->preamble, "define") && !strchr(text->body, '#') &&
                        !*skip_space(text->before_loop) && !*skip_space(text->after_loop);
    for (int p = 0; p < text->parameter_count; p++)
        text->parameter[p].only_at_i = all_in_sight;
    text->suits_vectors = all_in_sight;
    token before = {"", 0};
    for (token at = token_at(text->body); at.length; at = next(at)) {
        for (const char *const *word = branches; *word; word++)
            text->branches |= is(at, *word);
        text->suits_vectors &= !is(at, "return") && !is(at, "threadIdx") && !is(at, "blockIdx");
        for (int p = 0; p < text->parameter_count && !is(before, "."); p++) {
            cpl_snippet_parameter *parameter = &text->parameter[p];
            if (parameter->length == at.length &&
                memcmp(parameter->name, at.text, (size_t)at.length) == 0)
                note_use(parameter, before, at);
        }
        /* The first token has nothing before it for looks_written to look at. */
        before = at.text == text->body ? (token){is(at, "&") ? "&" : "", is(at, "&")} : at;
    }
    for (int p = 0; p < text->parameter_count; p++)
        text->suits_vectors &= !text->parameter[p].is_pointer || text->parameter[p].only_at_i;
}

cupola_status cpl_snippet_read(cpl_snippet_text *text) {
    CPL_TRY(read_parameters(text));
    read_body(text);
    return CUPOLA_OK;
}

bool cpl_snippet_name_is_identifier(const char *name) {
    return is_word_character(*name) && !isdigit((unsigned char)*name) && is(token_at(name), name);
}

void cpl_snippet_write_safe_symbol(cpl_text *symbol, const char *name) {
    cpl_text_add(symbol, "cupola_kernel_");
    for (; *name; name++)
        cpl_text_append(symbol, is_word_character(*name) ? name : "_", 1);
}
