/* Switching the checker, and the CPU device's shuffle, while a program runs. */
#include "cpu/api/table.h"
#include "runtime/context/client.h"
#include "runtime/context/deferred.h"
#include "runtime/context/process.h"
#include "runtime/profile/profile.h"

static void set_observer(bool on) {
    if (on)
        atomic_fetch_or(&cpl_observers, CPL_OBSERVER_CHECK);
    else
        atomic_fetch_and(&cpl_observers, ~CPL_OBSERVER_CHECK);
}

static void set_checks(bool on) {
    set_observer(on);
    if (cpl_device_is_cpu()) {
        cpl_cpu_mode mode = cpl_cpu_get_mode();
        mode.checks = on;
        cpl_cpu_set_mode(mode);
    }
}

void cupola_set_checking(bool on) {
    if (!cpl_running()) {
        set_observer(on);
        return;
    }
    /* Work that fails here stays queued, and reports at its next use. */
    (void)cpl_flush_deferred_quietly();
    set_checks(on);
}

bool cupola_checking(void) {
    if (atomic_load(&cpl_process_phase) == CPL_PHASE_NEW && cpl_switch_is_on("CUPOLA_CHECK"))
        return true;
    return atomic_load(&cpl_observers) & CPL_OBSERVER_CHECK;
}

cupola_status cupola_check_describe(cupola_check_options *options) {
    CPL_TRY(cpl_start());
    cpl_cpu_mode mode = cpl_device_is_cpu() ? cpl_cpu_get_mode() : (cpl_cpu_mode){0};
    cupola_check_options found = {sizeof found, cupola_checking(), mode.shuffles,
                                  (uint32_t)mode.seed};
    return cpl_report_write(options, &found, sizeof found);
}

cupola_status cupola_check_configure(const cupola_check_options *options) {
    cupola_check_options wanted;
    CPL_TRY(cpl_options_read(&wanted, sizeof wanted, options));
    CPL_TRY(cpl_start());
    cupola_status flushed = cpl_flush_deferred();
    set_observer(wanted.checks);
    if (cpl_device_is_cpu())
        cpl_cpu_set_mode((cpl_cpu_mode){wanted.checks, wanted.shuffles, wanted.seed});
    return flushed;
}

void cupola_check_note_write(uint64_t address, uint64_t bytes) {
    if (cupola_checking() && cpl_running() && cpl_device_is_cpu())
        cpl_cpu_note_outside_write(address, bytes);
}

static void start(void) {
    set_checks(cupola_checking());
}

CPL_CLIENT(2, .start_process = start)
