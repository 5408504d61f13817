/* Names and parameter types from mangled symbols. */
#include "target.h"

#include "compile/demangle.h"

static void check_result(cpl_demangled result) {
    CHECK(result.name != NULL);
    for (size_t i = 0; result.has_parameters && i < result.parameter_count; i++)
        CHECK(result.parameters[i].type != NULL);
}

static void examine(cpl_arena *arena, const char *text, size_t size) {
    (void)size;
    check_result(cpl_demangle(arena, text));
    check_result(cpl_demangle_function_argument(arena, text));
}
