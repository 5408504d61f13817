#include "cpu/check/check.h"

#include <inttypes.h>
#include <stdio.h>

bool cpl_check_report(const cpl_cpu_accesses *accesses, uint32_t lane, const char *finding,
                      const char *other) {
    if (!accesses->reports)
        return false;
    uint64_t address = accesses->region->start + accesses->base + accesses->offsets[lane];
    char position[400], detail[1200];
    cpl_region_describe(accesses->region, address, accesses->bytes, position, sizeof position);
    snprintf(detail, sizeof detail, "address 0x%" PRIx64 " is %s%s%s", address, position,
             other ? "\n  " : "", other ? other : "");
    cpl_fault(accesses->warp, accesses->op, lane, CUDA_ERROR_LAUNCH_FAILED, detail,
              "%s %s of %u byte%s", finding, cpl_access_name(accesses->access), accesses->bytes,
              accesses->bytes == 1 ? "" : "s");
    return false;
}
