/* What the checker adds to a run, as the interpreter sees it. Where the rules are unclear it stays
 * silent. docs/cpu-device.md has the rules; state.h tells how the files share the work.
 *
 * Call these only while `cpl_cpu.checks`. One that gives false has ended the launch. */
#ifndef CPL_CPU_CHECK_CHECK_H
#define CPL_CPU_CHECK_CHECK_H

#include "cpu/check/times.h"
#include "cpu/machine/machine.h"

/* state.c */
void cpl_check_begin_launch(void);
/* May turn the launch's result into a failure. */
void cpl_check_end_launch(cpl_cpu_launch *launch);
bool cpl_check_begin_block(cpl_cpu_block *block, uint64_t index, size_t shared_bytes);
void cpl_check_end_block(cpl_cpu_block *block);

/* access.c. The accesses of an instruction's lanes, at `base` plus their offsets into a region. */
typedef struct cpl_cpu_accesses {
    cpl_cpu_warp *warp;
    const cpl_cpu_op *op;
    const cpl_cpu_region *region;
    cpl_cpu_access access;
    uint32_t lanes, bytes;
    uint64_t base;
    const uint32_t *offsets;
    /* For speed: lanes whose bytes follow those of the lane before, and lanes that repeat them. */
    uint32_t following, repeating;
    /* What the lanes store, one after another, if the instruction is no plain store. Threads that
     * store the same value do not race, and with NULL no value is the same. */
    const char *values;
    /* Who makes a single lane's access in its place, if it is asynchronous; see async.c. */
    const struct cpl_cpu_record *agent;
} cpl_cpu_accesses;

/* Call it before the bytes move. It may store them itself. */
bool cpl_check(const cpl_cpu_accesses *accesses);

/* order.c: happens-before. A synchronisation object passes on all that came before a release into
 * it, to whoever acquires from it later. Threads of any block may share one. Start from {0}. */
enum {
    SYNC_KNOWN,        /* what happens before the holder */
    SYNC_BLOCK_FENCED, /* what a flag passes on within the block, or the cluster */
    SYNC_FENCED,       /* what a flag passes on to anyone */
    SYNC_OBSERVED,     /* what relaxed reads have found, and the next fence makes known */
    SYNC_CLOCKS
};
typedef struct cpl_cpu_sync {
    cpl_cpu_times *clocks[SYNC_CLOCKS];
} cpl_cpu_sync;

void cpl_sync_release(cpl_cpu_sync *sync, const cpl_cpu_warp *warp, uint32_t lanes);
void cpl_sync_acquire(const cpl_cpu_sync *sync, const cpl_cpu_warp *warp, uint32_t lanes);
/* Empties it, and frees what it holds. */
void cpl_sync_clear(cpl_cpu_sync *sync);
/* Each of `lanes` has met the lanes of its `members`. */
void cpl_check_meet_lanes(const cpl_cpu_warp *warp, uint32_t lanes);

/* flags.c */
void cpl_check_fence(const cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes);
/* These bracket an atomic or volatile access, so that a flag's value and clock change together. */
void cpl_check_lock_flags(const cpl_cpu_warp *warp);
void cpl_check_unlock_flags(const cpl_cpu_warp *warp);

/* barriers.c. A barrier `is_whole` if it counts no threads, and so waits for all that are alive. */
void cpl_check_arrive(const cpl_cpu_warp *warp, uint32_t barrier);
void cpl_check_pass(cpl_cpu_block *block, uint32_t barrier, uint32_t warps, bool is_whole);
void cpl_check_exit(const cpl_cpu_warp *warp, uint32_t lanes);

/* flights.c: cp.async. Until a wait covers a copy it is in flight, and any access to its bytes is
 * reported. It then lands, and counts as a write that its thread made at that time.
 * The first is for one lane's copy, which has read `bytes` at `from`, or nothing if that is 0. */
bool cpl_check_copy(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lane, const char *to,
                    uint64_t from, uint32_t bytes);
void cpl_check_commit_copies(const cpl_cpu_warp *warp, uint32_t lanes);
bool cpl_check_await_copies(const cpl_cpu_warp *warp, uint32_t lanes, uint32_t pending_groups);

/* undefined.c: values that mean nothing, which are followed until they matter. */
typedef enum cpl_cpu_cause {
    CAUSE_UNWRITTEN,
    CAUSE_DIVISION,
    CAUSE_EXITED_LANE,
    CAUSE_UNNAMED_LANE,
    CAUSE_PENDING /* a sum of a wgmma that no wait has covered */
} cpl_cpu_cause;

typedef struct cpl_cpu_origin {
    uint64_t address; /* generic, or the lane that a shuffle read, or a wgmma's group */
    uint32_t line;    /* of the PTX */
    uint16_t thread;
    uint8_t bytes, cause : 7;
    bool is_computed : 1; /* it is no mere copy, and so no padding of a structure */
} cpl_cpu_origin;

typedef struct cpl_cpu_undefined {
    uint64_t bits; /* 0 in a value that is defined */
    cpl_cpu_origin origin;
} cpl_cpu_undefined;

static inline bool cpl_undefined_is_near(const cpl_cpu_warp *warp, const cpl_cpu_op *op) {
    return warp->call->undefined || op->role == ROLE_DIVIDE;
}
/* Call it before an instruction runs, if cpl_undefined_is_near. One with ROLE_OTHER uses all its
 * `sources` and defines the registers of its first operand; its step may then set them anew.
 * One with ROLE_MATRIX sets its results itself. */
bool cpl_undefined_follow(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes);
uint32_t cpl_undefined_lanes(const cpl_cpu_warp *warp, cpl_cpu_slot slot);
cpl_cpu_undefined cpl_undefined_get(const cpl_cpu_warp *warp, cpl_cpu_slot slot, uint32_t lane);
void cpl_undefined_set(const cpl_cpu_warp *warp, cpl_cpu_slot slot, uint32_t lane,
                       cpl_cpu_undefined value);

/* exchange.c: the same through shuffles and votes. `from` has the lane that each lane reads, and is
 * NULL where each result comes from all members. */
void cpl_undefined_offer(const cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes);
void cpl_undefined_exchange(const cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes,
                            const uint8_t *from);

/* contents.c: the same through memory. A chunk is up to 16 bytes from `at` into a range, and has
 * one of the `bits` for each byte. */
cpl_cpu_undefined cpl_undefined_load_chunk(const cpl_cpu_range *range, uint32_t at, uint32_t bytes);
bool cpl_undefined_store_chunk(const cpl_cpu_range *range, uint32_t at, uint32_t bytes,
                               cpl_cpu_undefined value);
bool cpl_check_begin_call(cpl_cpu_warp *warp, const cpl_cpu_call *call);
/* An argument or a result moves between two offsets into local memory. */
void cpl_check_pass_variable(cpl_cpu_warp *warp, uint32_t lanes, uint64_t to, uint64_t from,
                             uint64_t bytes);

/* streams.c: what orders streams. Streams beyond this many share a place, and seem ordered. */
enum { CLOCK_PLACES = 64 };
/* For each stream, the number of its last piece of work that is known to be complete. */
typedef struct cpl_cpu_clock {
    uint64_t seen[CLOCK_PLACES];
} cpl_cpu_clock;

void cpl_clock_join(cpl_cpu_clock *clock, const cpl_cpu_clock *other);
/* Numbers the next piece of work, which the accesses that follow belong to. */
void cpl_check_begin_work(cpl_cpu_clock *clock, unsigned place, unsigned stream_number);
/* Names the work that a programmatic launch may overlap, or 0 once it has waited for that. */
void cpl_check_overlap(uint64_t work);
/* A row of a copy or a fill. An address is 0 for host memory, and `from` also for a fill. */
CUresult cpl_check_transfer(uint64_t to, uint64_t from, uint64_t bytes);
/* Counts a range as written, as far as it lies in the allocation where it starts. */
void cpl_check_outside_write(uint64_t to, uint64_t bytes);

#endif
