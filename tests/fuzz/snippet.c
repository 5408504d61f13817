/* A snippet's parameter list and, after the first "@", its body. */
#include "target.h"

#include "codegen/snippet.h"

/* Exact allocations, since the arena would hide a read outside a part. */
static char *copy_part(const char *text, size_t length) {
    char *part = strndup(text, length);
    CHECK(part != NULL);
    return part;
}

static void examine(cpl_arena *arena, const char *text, size_t size) {
    (void)arena;
    size_t length = strcspn(text, "@"), rest = length + (length < size);
    char *parameters = copy_part(text, length), *body = copy_part(text + rest, size - rest);
    cpl_snippet_text snippet = {.name = "kernel",
                                .parameters = parameters,
                                .preamble = "",
                                .body = body,
                                .before_loop = "",
                                .after_loop = "",
                                .type_name = "float",
                                .neutral = "0",
                                .reduce = "a + b"};
    if (cpl_snippet_read(&snippet) == CUPOLA_OK) {
        cpl_text source = {0};
        cpl_snippet_write_elementwise(&source, &snippet, snippet.name);
        cpl_snippet_write_reduction(&source, &snippet, snippet.name);
        if (snippet.suits_vectors)
            cpl_snippet_write_vectors(&source, &snippet, snippet.name);
        CHECK_OK(cpl_text_status(&source));
        cpl_text_free(&source);
    }
    free(parameters);
    free(body);
}
