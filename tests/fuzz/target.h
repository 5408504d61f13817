/* What the libFuzzer targets share. Each defines `examine`. */
#ifndef CUPOLA_TESTS_FUZZ_TARGET_H
#define CUPOLA_TESTS_FUZZ_TARGET_H

#include "../c/check.h"

#include "base/arena.h"

/* A zero byte follows the `size` bytes of `text`. */
static void examine(cpl_arena *arena, const char *text, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* An allocation of its own, so that the sanitizer sees any read past the end. */
    char *text = calloc(size + 1, 1);
    CHECK(text != NULL);
    memcpy(text, data, size);
    cpl_arena arena = {0};
    examine(&arena, text, size);
    cpl_arena_free(&arena);
    free(text);
    return 0;
}

#endif
