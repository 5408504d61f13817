/* What CUPOLA_CHECK=1 adds: races in shared memory, reads of memory that nothing wrote, and
 * accesses from streams that nothing orders. Where the rules are unclear it stays silent. */
#ifndef CPL_CPU_CHECK_CHECK_H
#define CPL_CPU_CHECK_CHECK_H

#include "cpu/machine/machine.h"

/* The bytes of its 4-byte word that an aligned access touches, as bits. */
static inline uint32_t cpl_bytes_in_word(uint64_t offset, uint32_t bytes) {
    return bytes >= 4 ? 15 : ((1u << bytes) - 1) << (offset & 3);
}

/* Whether an access needs the value that was there. */
static inline bool cpl_access_reads(const cpl_cpu_op *op, cpl_cpu_access access) {
    return access == ACCESS_READ || (access == ACCESS_ATOMIC && !HAS(exch));
}

/* The accesses of an instruction's lanes, at `base` plus their offsets into a region. */
typedef struct cpl_cpu_accesses {
    cpl_cpu_warp *warp;
    const cpl_cpu_op *op;
    const cpl_cpu_region *region;
    cpl_cpu_access access;
    uint32_t lanes, bytes;
    uint64_t base;
    const uint32_t *offsets;
    /* Without it a finding is not reported, and the caller goes over the lanes one by one. */
    bool reports;
    bool is_contiguous; /* all lanes, one after the other */
} cpl_cpu_accesses;

/* Each records the accesses, and gives false at a finding. */
bool cpl_check_shared(const cpl_cpu_accesses *accesses);
bool cpl_check_global(const cpl_cpu_accesses *accesses);

static inline bool cpl_check(const cpl_cpu_accesses *accesses) {
    return accesses->region->space == PTX_SHARED
               ? cpl_check_shared(accesses)
               : !accesses->region->allocation || cpl_check_global(accesses);
}

/* report.c. `other` tells of the earlier access, or is NULL. Gives false. */
bool cpl_check_report(const cpl_cpu_accesses *accesses, uint32_t lane, const char *finding,
                      const char *other);

/* shared.c: what orders the threads of a block. */
bool cpl_races_begin(cpl_cpu_block *block, size_t shared_bytes);
void cpl_races_arrive(const cpl_cpu_warp *warp, uint32_t barrier);
/* `warps` pass the barrier; if it `is_whole`, everything before it is ordered for everyone. */
void cpl_races_pass(const cpl_cpu_block *block, uint32_t barrier, uint32_t warps, bool is_whole);
void cpl_races_sync_lanes(const cpl_cpu_warp *warp, uint32_t lanes);
void cpl_races_release(const cpl_cpu_warp *warp);
void cpl_races_acquire(const cpl_cpu_warp *warp);

/* global.c: what orders streams. Streams beyond this many share a place, and seem ordered. */
enum { CLOCK_PLACES = 64 };
/* For each stream, the number of its last piece of work that is known to be complete. */
typedef struct cpl_cpu_clock {
    uint64_t seen[CLOCK_PLACES];
} cpl_cpu_clock;

void cpl_clock_join(cpl_cpu_clock *clock, const cpl_cpu_clock *other);
/* Numbers the next piece of work, which the accesses that follow belong to. */
void cpl_check_begin_work(cpl_cpu_clock *clock, unsigned place, unsigned stream_number);
/* A row of a copy or a fill. An address is 0 for host memory, and `from` also for a fill. */
CUresult cpl_check_transfer(uint64_t to, uint64_t from, uint64_t bytes);

#endif
