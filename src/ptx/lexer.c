#include "ptx/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <locale.h>

void cpl_ptx_fail(ptx_parser *parser, const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    cpl_ptx_heap_fail(parser->heap, "line %u of the PTX: %s", parser->token.line, reason);
}

void cpl_ptx_unexpected(ptx_parser *parser, const char *wanted) {
    if (parser->token.kind == TOKEN_END)
        cpl_ptx_fail(parser, "expected %s, but the text ends", wanted);
    cpl_ptx_fail(parser, "expected %s, found '%.*s'", wanted, (int)parser->token.length,
                 parser->token.text);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

static const char *skip_blanks(ptx_parser *parser, const char *at) {
    for (;;) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n') {
            parser->line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at = strncmp(at, "//@source ", 10) == 0 ? cpl_ptx_attach_source(parser, at)
                                                    : strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
                parser->line += *at == '\n';
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

static const char *end_of_name(const char *at, bool takes_dots) {
    for (at++;; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_name_character(*at) && !(takes_dots && *at == '.'))
            return at;
    }
}

static const char *end_of_number(const char *start) {
    const char *end = end_of_name(start, true);
    bool is_decimal = start[0] != '0' || is_digit(start[1]) || start[1] == '.';
    bool has_signed_exponent = is_decimal && (end[-1] | 32) == 'e' && (*end == '+' || *end == '-');
    return has_signed_exponent ? end_of_name(end, false) : end;
}

ptx_token cpl_ptx_advance(ptx_parser *parser) {
    ptx_token previous = parser->token;
    const char *start = skip_blanks(parser, parser->cursor), *end = start + 1;
    ptx_token_kind kind = TOKEN_PUNCTUATION;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (is_digit(*start)) {
        kind = TOKEN_NUMBER;
        end = end_of_number(start);
    } else if (*start == '.' || *start == '%' || is_name_character(*start)) {
        kind = *start == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
        end = end_of_name(start, kind == TOKEN_WORD);
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        end += strcspn(end, "\"\n");
        end += *end == '"';
    }
    parser->token = (ptx_token){kind, start, (size_t)(end - start), parser->line};
    parser->cursor = end;
    return previous;
}

bool cpl_ptx_token_is(ptx_token token, const char *text) {
    return token.text[0] == text[0] && strncmp(token.text, text, token.length) == 0 &&
           text[token.length] == '\0';
}

bool cpl_ptx_accept(ptx_parser *parser, const char *text) {
    if (!cpl_ptx_token_is(parser->token, text))
        return false;
    cpl_ptx_advance(parser);
    return true;
}

void cpl_ptx_expect(ptx_parser *parser, const char *text) {
    if (cpl_ptx_accept(parser, text))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    cpl_ptx_unexpected(parser, quoted);
}

ptx_token cpl_ptx_expect_word(ptx_parser *parser) {
    if (parser->token.kind != TOKEN_WORD)
        cpl_ptx_unexpected(parser, "a name");
    return cpl_ptx_advance(parser);
}

void cpl_ptx_skip_past(ptx_parser *parser, const char *text) {
    while (parser->token.kind != TOKEN_END && !cpl_ptx_token_is(parser->token, text))
        cpl_ptx_advance(parser);
    cpl_ptx_expect(parser, text);
}

/* The host program's locale may write a comma for the point. */
static uint64_t bits_of_decimal(ptx_parser *parser, const char *text, char **end) {
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        cpl_ptx_heap_fail_memory(parser->heap);
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ptx_operand cpl_ptx_parse_number(ptx_parser *parser) {
    bool is_inverted = cpl_ptx_accept(parser, "~"), is_negative = cpl_ptx_accept(parser, "-");
    ptx_token token = parser->token;
    if (token.kind != TOKEN_NUMBER)
        cpl_ptx_unexpected(parser, "a number");
    ptx_operand number = {PTX_INTEGER};
    int prefix = token.text[0] == '0' && token.length > 2 ? token.text[1] | 32 : 0;
    char *end = NULL;
    if (prefix == 'f' || prefix == 'd') {
        number.kind = prefix == 'f' ? PTX_SINGLE : PTX_DOUBLE;
        number.value = strtoull(token.text + 2, &end, 16);
    } else if (prefix == 'b') {
        number.value = strtoull(token.text + 2, &end, 2);
    } else {
        number.value = strtoull(token.text, &end, 0);
        if (*end == '.' || (*end | 32) == 'e') {
            number.kind = PTX_DOUBLE;
            number.value = bits_of_decimal(parser, token.text, &end);
        }
    }
    if (end + (*end == 'U') != token.text + token.length)
        cpl_ptx_unexpected(parser, "a number");
    cpl_ptx_advance(parser);
    if (is_negative && number.kind == PTX_INTEGER)
        number.value = -number.value;
    else if (is_negative)
        number.value ^= (uint64_t)1 << (number.kind == PTX_SINGLE ? 31 : 63);
    if (is_inverted)
        number.value = ~number.value;
    return number;
}

uint64_t cpl_ptx_parse_integer(ptx_parser *parser) {
    ptx_operand number = cpl_ptx_parse_number(parser);
    if (number.kind != PTX_INTEGER)
        cpl_ptx_fail(parser, "expected an integer");
    return number.value;
}

uint64_t cpl_ptx_parse_offset(ptx_parser *parser) {
    uint64_t offset = 0;
    while (cpl_ptx_accept(parser, "+") || cpl_ptx_token_is(parser->token, "-"))
        offset += cpl_ptx_parse_integer(parser);
    return offset;
}
