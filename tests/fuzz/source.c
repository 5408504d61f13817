/* The outline of CUDA C++: its includes, kernels and parameter names. */
#include "target.h"

#include "compile/outline.h"

static void examine(cpl_arena *arena, const char *text, size_t size) {
    cpl_outline outline = cpl_outline_read(arena, text, size);
    /* The source is cut at its landmarks. */
    for (size_t i = 0, start = 0; i < outline.landmark_count; i++) {
        CHECK(outline.landmarks[i].start >= start && outline.landmarks[i].end <= size);
        start = outline.landmarks[i].start;
    }
}
