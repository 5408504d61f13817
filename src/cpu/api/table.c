/* The driver table, with the device's lock around each function. */
#include "cpu/api/table.h"
#include "base/lock.h"
#include "cpu/api/api.h"

static cpl_mutex device_lock = CPL_MUTEX_INIT;
static cpl_driver_table unlocked;

#define LOCKED(name, version, parameters, arguments) \
    static CUresult locked_##name parameters {       \
        cpl_lock(&device_lock);                      \
        cpl_cpu_take_explanation();                  \
        CUresult outcome = unlocked.name arguments;  \
        cpl_unlock(&device_lock);                    \
        return outcome;                              \
    }
CPL_DRIVER_FUNCTIONS(LOCKED)

void cpl_cpu_fill_driver(cpl_driver_table *table) {
    cpl_fill_devices(&unlocked);
    cpl_fill_contexts(&unlocked);
    cpl_fill_streams(&unlocked);
    cpl_fill_graphs(&unlocked);
    cpl_fill_memory(&unlocked);
    cpl_fill_sharing(&unlocked);
    cpl_fill_copies(&unlocked);
    cpl_fill_images(&unlocked);
    cpl_fill_modules(&unlocked);
    cpl_fill_linker(&unlocked);
    cpl_fill_managed(&unlocked);
    cpl_fill_tensor_maps(&unlocked);
    cpl_fill_launches(&unlocked);
#define FILL(name, version, parameters, arguments) \
    table->name = unlocked.name ? locked_##name : NULL;
    CPL_DRIVER_FUNCTIONS(FILL)

    /* These touch only the thread's own state, and need not wait for another thread's kernel. */
    table->cuCtxGetCurrent = unlocked.cuCtxGetCurrent;
    table->cuCtxSetCurrent = unlocked.cuCtxSetCurrent;
    table->cuCtxPushCurrent = unlocked.cuCtxPushCurrent;
    table->cuCtxPopCurrent = unlocked.cuCtxPopCurrent;
    table->cuCtxGetId = unlocked.cuCtxGetId;
    table->cuGetErrorName = unlocked.cuGetErrorName;
    table->cuGetErrorString = unlocked.cuGetErrorString;
    table->graph_progress = unlocked.graph_progress;
    table->failure_detail = cpl_cpu_take_explanation;
}

cpl_cpu_mode cpl_cpu_get_mode(void) {
    cpl_lock(&device_lock);
    cpl_cpu_mode mode = {cpl_cpu.checks, cpl_cpu.shuffles, cpl_cpu.shuffle_seed};
    cpl_unlock(&device_lock);
    return mode;
}

void cpl_cpu_set_mode(cpl_cpu_mode mode) {
    cpl_lock(&device_lock);
    cpl_delay_drain(NULL);
    if (mode.checks != cpl_cpu.checks)
        cpl_allocation_set_checking(mode.checks);
    cpl_cpu.checks = mode.checks;
    cpl_cpu.delays = cpl_cpu.wants_delays && !mode.checks;
    cpl_cpu.shuffles = mode.shuffles;
    cpl_cpu.shuffle_seed = mode.seed;
    cpl_unlock(&device_lock);
}

void cpl_cpu_note_outside_write(uint64_t address, uint64_t bytes) {
    cpl_lock(&device_lock);
    if (cpl_cpu.checks)
        cpl_check_outside_write(address, bytes);
    cpl_unlock(&device_lock);
}

bool cpl_cpu_is_unawaited(CUstream stream, CUevent event) {
    cpl_lock(&device_lock);
    bool is_unawaited = cpl_cpu.checks && cpl_cpu_has_unawaited_work(stream, event);
    cpl_unlock(&device_lock);
    return is_unawaited;
}
