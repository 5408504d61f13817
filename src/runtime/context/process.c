#include "runtime/context/process.h"

#include "base/hooks.h"
#include "cpu/api/table.h"
#include "runtime/context/client.h"
#include "runtime/context/in_callback.h"
#include "runtime/context/lifetime.h"
#include "vendor/toolkit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Atomic(cpl_phase) cpl_process_phase;
cpl_client *cpl_clients;

static cpl_mutex start_mutex = CPL_MUTEX_INIT;
static bool is_cpu, is_sanitized;

bool cpl_device_is_cpu(void) {
    return is_cpu;
}

bool cpl_bounds_are_checked(void) {
    return is_cpu || is_sanitized || cpl_switch_is_on("CUPOLA_CHECK");
}

bool cpl_switch_is_on(const char *name) {
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

static void note_fork(void) {
    atomic_store(&cpl_process_phase, CPL_PHASE_FORKED);
}

/* Registered after the driver's own handlers, so it runs before them. */
static void note_exit(void) {
    if (!cpl_running())
        return;
    CPL_EACH_CLIENT(client, end_process)
        client->end_process();
    /* A GPU prints what its kernels wrote only when it is waited for. But compute-sanitizer never
     * returns from reporting a failed call once Python has ended. */
    if (!(is_sanitized && cpl_hooks.before_wait))
        cpl_contexts_synchronize();
    atomic_store(&cpl_process_phase, CPL_PHASE_EXITING);
}

static cupola_status choose_driver(cpl_driver_table *table) {
    const char *choice = getenv("CUPOLA_DEVICE");
    bool forced = choice && *choice;
    is_cpu = forced && strcmp(choice, "cpu") == 0;
    if (forced && !is_cpu && strcmp(choice, "gpu") != 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "CUPOLA_DEVICE is \"%s\"; set it to cpu or gpu",
                        choice);
    if (!is_cpu) {
        cupola_status status = cpl_driver_load(table);
        if (forced || status != CUPOLA_ERROR_MISSING_LIBRARY)
            return status;
        is_cpu = true;
        fputs("cupola: no NVIDIA driver was found, so kernels run on the CPU device "
              "(CUPOLA_DEVICE=cpu hides this note)\n",
              stderr);
    }
    cpl_cpu_fill_driver(table);
    return CUPOLA_OK;
}

/* The driver's version and the oldest GPU decide which compiler is used. */
static cupola_status describe_machine(void) {
    int version, count, oldest = 0;
    CPL_TRY(CPL_DRIVER(cuDriverGetVersion, (&version)));
    CPL_TRY(CPL_DRIVER(cuDeviceGetCount, (&count)));
    for (int device = 0; device < count; device++) {
        int major, minor;
        CPL_TRY(CPL_DRIVER(cuDeviceGetAttribute,
                           (&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)));
        CPL_TRY(CPL_DRIVER(cuDeviceGetAttribute,
                           (&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)));
        if (!oldest || 10 * major + minor < oldest)
            oldest = 10 * major + minor;
    }
    cpl_toolkit_set_machine(version, oldest);
    return CUPOLA_OK;
}

static cupola_status start(void) {
    cpl_driver_table table = {0};
    CPL_TRY(choose_driver(&table));
    cpl_driver_complete(&table);
    if (!is_cpu)
        cpl_driver_relax_capture(&table);
    cpl_driver = table;
    CPL_TRY(CPL_DRIVER(cuInit, (0)));
    is_sanitized = cpl_sanitizer_is_in_process();
    if (is_sanitized)
        cpl_driver_fit_to_sanitizer();
    if (!is_cpu)
        CPL_TRY(describe_machine());
    if (pthread_atfork(NULL, NULL, note_fork) != 0 || atexit(note_exit) != 0)
        return cpl_fail(CUPOLA_ERROR_OUT_OF_MEMORY, "out of host memory while starting");
    CPL_EACH_CLIENT(client, start_process)
        client->start_process();
    atomic_store(&cpl_process_phase, CPL_PHASE_RUNNING);
    return CUPOLA_OK;
}

cupola_status cupola_init(void) {
    switch (atomic_load(&cpl_process_phase)) {
    case CPL_PHASE_RUNNING:
        return CUPOLA_OK;
    case CPL_PHASE_CALLING_BACK:
        return cpl_in_callback() ? cpl_fail(CUPOLA_ERROR_STATE,
                                            "a stream's callback cannot use the device, since the "
                                            "stream waits for it; "
                                            "give it host data, or hand the work to another thread")
                                 : CUPOLA_OK;
    case CPL_PHASE_FORKED:
        return cpl_fail(CUPOLA_ERROR_FORKED,
                        "this process was forked after its parent began to use the device, and "
                        "CUDA does not survive a fork; start it with the \"spawn\" method "
                        "(multiprocessing.get_context(\"spawn\")), or fork before the first call");
    case CPL_PHASE_EXITING:
        return cpl_fail(CUPOLA_ERROR_STATE, "the process is exiting, and the device is shut down");
    default:
        break;
    }
    cpl_wait_begin();
    cpl_lock(&start_mutex);
    cupola_status status = cpl_running() ? CUPOLA_OK : start();
    cpl_unlock(&start_mutex);
    cpl_wait_end();
    return status;
}
