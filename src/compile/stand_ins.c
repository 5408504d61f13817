#include "compile/stand_ins.h"

#include "compile/lexer.h"
#include "compile/outline.h"

#include <string.h>

/* NVRTC declares their device functions itself, and the prelude adds their macros and types. */
static const char c_headers[] = " assert.h float.h inttypes.h limits.h math.h memory.h stdarg.h "
                                "stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h "
                                "sys/types.h ";
static const char cpp_headers[] = " cassert cfloat cinttypes climits cmath cstdarg cstddef cstdint "
                                  "cstdio cstdlib cstring ctime ";
/* libcu++ has these under the same names. */
static const char cuda_std_headers[] = " array bit concepts functional limits span tuple "
                                       "type_traits utility ";
/* Device code can use nothing of these, so they are empty. Source that does use them needs nvcc. */
static const char host_headers[] =
    " cctype cerrno chrono ctype.h deque errno.h exception fstream iomanip ios iosfwd iostream "
    "istream iterator list map memory mutex numeric ostream queue random set sstream stack "
    "stdexcept string sys/time.h thread typeinfo unistd.h unordered_map unordered_set vector ";

static const struct {
    const char *name, *text;
} others[] = {
    {"algorithm", "#include <cupola-std.h>\n"},
    {"complex", "#include <cupola-std-complex.h>\n"},
    {"cub/cub.cuh", "#include <cupola-cub.h>\n"},
    {"thrust/complex.h", "#include <cupola-thrust-complex.h>\n"},
    {"endian.h", "#include <cupola-prelude.h>\n"},
};

const char *cpl_stand_in_text(cpl_arena *arena, const char *name, unsigned *uses) {
    if (cpl_name_is_among(name, host_headers) || strcmp(name, "cub/cub.cuh") == 0)
        *uses |= CPL_USES_HOST_HEADERS;
    for (size_t i = 0; i < CPL_COUNT(others); i++)
        if (strcmp(name, others[i].name) == 0)
            return others[i].text;
    if (cpl_name_is_among(name, c_headers))
        return "#include <cupola-prelude.h>\n";
    if (cpl_name_is_among(name, cpp_headers))
        return "#include <cupola-std.h>\n";
    if (cpl_name_is_among(name, cuda_std_headers))
        return cpl_arena_printf(arena,
                                "#include <cupola-std.h>\n"
                                "extern \"C++\" {\n"
                                "#include <cuda/std/%s>\n"
                                "namespace std { using namespace ::cuda::std; }\n"
                                "}\n",
                                name);
    /* For `using namespace std`. */
    return cpl_name_is_among(name, host_headers) ? "#include <cupola-std.h>\n" : NULL;
}

bool cpl_stand_in_yields(const char *name) {
    return cpl_name_is_among(name, host_headers) ||
           cpl_name_is_among(name, " cub/cub.cuh thrust/complex.h endian.h ");
}

cpl_strings cpl_stand_ins_for_c(cpl_arena *arena) {
    const char *const lists[] = {c_headers, cpp_headers};
    cpl_strings names = {0};
    for (size_t i = 0; i < CPL_COUNT(lists); i++)
        for (const char *at = lists[i]; *++at; at += strcspn(at, " "))
            cpl_strings_add(arena, &names, cpl_arena_copy(arena, at, strcspn(at, " ")));
    return names;
}
