/* Fits the driver table to compute-sanitizer.
 *
 * That tool takes the GIL inside a launch, for its Python backtrace, while the driver holds a lock.
 * Another thread that entered the driver with the GIL could wait for that lock for ever. So every
 * driver call counts as a wait. */
#include "base/lock.h"
#include "driver/driver.h"

static cpl_driver_table direct;

#define AS_WAIT(name, version, parameters, arguments) \
    static CUresult as_wait_##name parameters {       \
        cpl_wait_begin();                             \
        CUresult outcome = direct.name arguments;     \
        cpl_wait_end();                               \
        return outcome;                               \
    }
CPL_DRIVER_FUNCTIONS(AS_WAIT)

/* The tool reports each failed call, and a thread with no context is no fault of the program. */
static CUresult get_id_quietly(CUcontext context, unsigned long long *id) {
    CUcontext current;
    if (!context && as_wait_cuCtxGetCurrent(&current) == CUDA_SUCCESS && !current)
        return CUDA_ERROR_INVALID_CONTEXT;
    return as_wait_cuCtxGetId(context, id);
}

void cpl_driver_fit_to_sanitizer(cpl_driver_table *table) {
    direct = *table;
#define INSTALL(name, version, parameters, arguments) table->name = as_wait_##name;
    CPL_DRIVER_FUNCTIONS(INSTALL)
    table->cuCtxGetId = get_id_quietly;
}
