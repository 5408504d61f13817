/* Keeps our allocations and waits from spoiling another library's graph capture.
 *
 * While PyTorch captures a graph in CUDA's global mode, every thread is barred from calls that a
 * replay would not repeat, and one such call ruins the capture. Ours are never meant to be
 * replayed, so they run in the relaxed mode. */
#include "driver/driver.h"

static cpl_driver_table direct;

int cpl_capture_mode_relax(void) {
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cpl_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void cpl_capture_mode_restore(int mode) {
    cpl_driver.cuThreadExchangeStreamCaptureMode(&mode);
}

#define RELAXED(name, version, parameters, arguments)                   \
    __attribute__((unused)) static CUresult relaxed_##name parameters { \
        int previous_mode = cpl_capture_mode_relax();                   \
        CUresult outcome = direct.name arguments;                       \
        cpl_capture_mode_restore(previous_mode);                        \
        return outcome;                                                 \
    }
CPL_DRIVER_FUNCTIONS(RELAXED)

void cpl_driver_relax_capture(cpl_driver_table *table) {
    direct = *table;
#define INSTALL(name) table->name = relaxed_##name
    INSTALL(cuMemAlloc);
    INSTALL(cuMemAllocPitch);
    INSTALL(cuMemAllocManaged);
    INSTALL(cuMemHostAlloc);
    INSTALL(cuMemHostRegister);
    INSTALL(cuModuleLoadDataEx);
    INSTALL(cuModuleGetFunction);
    INSTALL(cuGraphInstantiateWithFlags);
    INSTALL(cuGraphExecDestroy);
    INSTALL(cuStreamQuery);
    INSTALL(cuEventQuery);
    INSTALL(cuEventSynchronize);
}
