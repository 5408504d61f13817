/* What cuRAND's installation tells: its version, and its Sobol tables. */
#include <cupola/curand.h>

#include "base/file.h"
#include "vendor/curand.h"
#include "vendor/toolkit.h"

#include <cupola/compile.h>

#include <stdlib.h>
#include <string.h>

static int read_macro(const char *header, const char *definition) {
    const char *found = strstr(header, definition);
    return found ? (int)strtol(found + strlen(definition), NULL, 10) : 0;
}

cupola_status cupola_curand_version(int *version) {
    if (!version)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the place for the version is NULL");
    const cpl_toolkit *toolkit;
    CPL_TRY(cpl_toolkit_get(0, &toolkit));
    cpl_arena arena = {0};
    const char *header = NULL;
    size_t size;
    for (size_t i = 0; !header && i < toolkit->include_dirs.count; i++)
        header =
            cpl_file_read(&arena, AT_FDCWD,
                          cpl_arena_printf(&arena, "%s/curand.h", toolkit->include_dirs.items[i]),
                          CUPOLA_MAX_SOURCE_BYTES, &size);
    cupola_status status = cpl_arena_status(&arena);
    if (header)
        *version = 1000 * read_macro(header, "#define CURAND_VER_MAJOR") +
                   100 * read_macro(header, "#define CURAND_VER_MINOR") +
                   read_macro(header, "#define CURAND_VER_PATCH");
    else if (status == CUPOLA_OK)
        status = cpl_fail(CUPOLA_ERROR_MISSING_LIBRARY,
                          "cuRAND's headers were not found. Install them with "
                          "`pip install nvidia-curand%s`",
                          toolkit->major == 12 ? "-cu12" : "");
    cpl_arena_free(&arena);
    return status;
}

static cupola_status open_tables(cupola_curand_engine engine, const void **table,
                                 const cpl_curand_library **curand) {
    if (engine < CUPOLA_CURAND_SOBOL32 || engine > CUPOLA_CURAND_SCRAMBLED_SOBOL64 || !table)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "only Sobol engines have tables, and they need a place");
    return cpl_curand_library_open(curand);
}

static cupola_status check(int result) {
    return result ? cpl_fail(CUPOLA_ERROR_DRIVER, "cuRAND gave no table (status %d)", result)
                  : CUPOLA_OK;
}

cupola_status cupola_curand_directions(cupola_curand_engine engine, const void **table) {
    const cpl_curand_library *curand;
    CPL_TRY(open_tables(engine, table, &curand));
    int set = CPL_CURAND_FIRST_DIRECTION_SET + (int)(engine - CUPOLA_CURAND_SOBOL32);
    return check(engine >= CUPOLA_CURAND_SOBOL64 ? curand->directions64(table, set)
                                                 : curand->directions32(table, set));
}

cupola_status cupola_curand_scrambles(cupola_curand_engine engine, const void **table) {
    const cpl_curand_library *curand;
    CPL_TRY(open_tables(engine, table, &curand));
    return check(engine >= CUPOLA_CURAND_SOBOL64 ? curand->scrambles64(table)
                                                 : curand->scrambles32(table));
}
