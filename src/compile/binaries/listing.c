#include "compile/binaries/listing.h"

#include "compile/compilation.h"
#include "compile/lexer.h"

#include <stdlib.h>
#include <string.h>

/* ptxas -v writes, on the line after the name:
 *     24 bytes stack frame, 20 bytes spill stores, 28 bytes spill loads */
void cpl_listing_read_spills(const char *log, const char *symbol, cupola_resources *resources) {
    static const char heading[] = "Function properties for ";
    size_t length = strlen(symbol);
    for (const char *at = log; (at = strstr(at, heading));) {
        at += strlen(heading);
        if (strncmp(at, symbol, length) != 0 || at[length] != '\n')
            continue;
        const char *stores = strstr(at, "stack frame,"), *loads = strstr(at, "spill stores,");
        if (stores && loads) {
            resources->spill_store_bytes = strtoll(strchr(stores, ',') + 1, NULL, 10);
            resources->spill_load_bytes = strtoll(strchr(loads, ',') + 1, NULL, 10);
        }
    }
}

/* Where one function lies in a listing. */
typedef struct function_text {
    const char *start, *symbol, *end;
} function_text;

static function_text next_in_sass(const char *text) {
    static const char rule[] = "//--------------------- ", heading[] = ".text.";
    const char *start = strstr(text, rule);
    while (start && !cpl_starts_with(start + strlen(rule), heading))
        start = strstr(start + 1, rule);
    const char *end = start ? strstr(start + 1, rule) : NULL;
    return start ? (function_text){start, start + strlen(rule) + strlen(heading),
                                   end ? end : strchr(start, '\0')}
                 : (function_text){0};
}

static function_text next_in_ptx(const char *text) {
    static const char keyword[] = ".entry", comment[] = "\t// .globl";
    for (const char *at = text; (at = strstr(at, keyword)); at++) {
        const char *start = cpl_line_start(text, at), *symbol = at + strlen(keyword),
                   *end = strpbrk(at, "{;");
        /* The compiler announces it in a comment. */
        const char *above = start > text ? cpl_line_start(text, start - 1) : start;
        if (cpl_starts_with(above, comment))
            start = above;
        if (!end || *end == ';' || !strchr(" \t\n", *symbol))
            continue;
        int depth = 0;
        do
            depth += (*end == '{') - (*end == '}');
        while (*++end && depth > 0);
        return (function_text){start, symbol + strspn(symbol, " \t\n"), end + (*end == '\n')};
    }
    return (function_text){0};
}

void cpl_listing_select(cpl_text *selected, const char *text, bool is_ptx, const char *symbol) {
    for (function_text found; (found = (is_ptx ? next_in_ptx : next_in_sass)(text)).start;
         text = found.end) {
        size_t length = strcspn(found.symbol, " \t\n({");
        bool wanted = symbol
                          ? length == strlen(symbol) && !memcmp(found.symbol, symbol, length)
                          : !memmem(found.symbol, length, CPL_PROBE_NAME, strlen(CPL_PROBE_NAME));
        if (!symbol)
            cpl_text_append(selected, text, (size_t)(found.start - text));
        if (wanted)
            cpl_text_append(selected, found.start, (size_t)(found.end - found.start));
    }
    cpl_text_add(selected, symbol ? "" : text);
}
