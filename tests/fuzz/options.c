/* nvcc-style options, one a line. */
#include "target.h"

#include "compile/flags.h"

static void examine(cpl_arena *arena, const char *text, size_t size) {
    cpl_strings words = {0};
    for (size_t start = 0, length; start < size; start += length + 1) {
        length = strcspn(text + start, "\n");
        cpl_strings_add(arena, &words, cpl_arena_copy(arena, text + start, length));
    }
    cpl_flags flags = {0};
    cupola_status status = cpl_flags_read(arena, words.items, &flags);
    CHECK(status == CUPOLA_OK || status == CUPOLA_ERROR_COMPILE);
}
