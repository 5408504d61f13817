/* Ranges reach a tool that attaches through NVTX. */
#include "check.h"

#include <cupola/profile.h>

#include <dlfcn.h>

int main(void) {
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    const char *seen = tool ? dlsym(tool, "ranges_seen") : NULL;
    if (!seen)
        return CHECK_SKIPPED;
    cupola_profile_push("outer(");
    cupola_profile_push("inner(");
    /* One pop too many must not reach the tool. */
    for (int i = 0; i < 3; i++)
        cupola_profile_pop();
    CHECK(strcmp(seen, "outer(inner())") == 0);
    return 0;
}
