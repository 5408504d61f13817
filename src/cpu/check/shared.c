/* Races and uninitialised reads in shared memory. Each word remembers its last write and its last
 * two readers. A block's time advances at every synchronisation, and an earlier access is ordered
 * before a thread's if that thread knows of a later time of the thread that made it. */
#include "cpu/check/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An access in 64 bits, so that the usual test is one comparison. From the top: its time, its line
 * of the PTX, its thread, whether it is atomic or volatile, and its bytes. 0 is none. */
typedef uint64_t record;
enum { STRONG = 16, THREAD_AT = 5, LINE_AT = 15, TIME_AT = 38 };
enum { LINE_MASK = (1 << (TIME_AT - LINE_AT)) - 1, LAST_TIME = (1 << (64 - TIME_AT)) - 1 };

typedef struct cell {
    record write, read, older_read;
    uint32_t written_bytes;
    /* The time of the last barrier, if since then two threads have read the word and none wrote it.
     */
    uint32_t crowded_since;
} cell;

typedef uint32_t warp_times[MAX_WARPS];

struct cpl_cpu_race_state {
    size_t capacity;
    uint32_t now, known_to_all;
    bool has_partial_order; /* what follows is in use */
    warp_times known[MAX_WARPS], at_barrier[BARRIERS], released;
    uint32_t lanes_known[MAX_WARPS][LANES][LANES];
    uint32_t warps_with_lanes_known;
    cell cells[];
};

static uint32_t thread_of(record access) {
    return access >> THREAD_AT & (MAX_THREADS - 1);
}

bool cpl_races_begin(cpl_cpu_block *block, size_t shared_bytes) {
    size_t words = (shared_bytes + 3) / 4;
    if (!block->races || block->races->capacity < words) {
        free(block->races);
        block->races = calloc(1, sizeof *block->races + words * sizeof(cell));
        if (!block->races)
            return false;
        block->races->capacity = words;
    }
    struct cpl_cpu_race_state *state = block->races;
    memset(state->cells, 0, words * sizeof(cell));
    if (state->has_partial_order) {
        memset(state->known, 0, sizeof state->known);
        memset(state->at_barrier, 0, sizeof state->at_barrier);
        memset(state->released, 0, sizeof state->released);
    }
    FOR_LANES(index, state->warps_with_lanes_known)
        memset(state->lanes_known[index], 0, sizeof state->lanes_known[index]);
    state->has_partial_order = false;
    state->warps_with_lanes_known = 0;
    state->now = state->known_to_all = 1;
    return true;
}

/* A block that outlasts the clock is checked no further for races. */
static uint32_t tick(struct cpl_cpu_race_state *state) {
    if (state->now == LAST_TIME - 1)
        state->known_to_all = LAST_TIME;
    else
        state->now++;
    return state->now;
}

static void join(uint32_t *times, const uint32_t *other) {
    for (int i = 0; i < MAX_WARPS; i++)
        times[i] = times[i] > other[i] ? times[i] : other[i];
}

static void publish(const cpl_cpu_warp *warp, uint32_t *times) {
    struct cpl_cpu_race_state *state = warp->block->races;
    join(times, state->known[warp->index]);
    times[warp->index] = tick(state);
    state->has_partial_order = true;
}

void cpl_races_arrive(const cpl_cpu_warp *warp, uint32_t barrier) {
    publish(warp, warp->block->races->at_barrier[barrier]);
}

void cpl_races_pass(const cpl_cpu_block *block, uint32_t barrier, uint32_t warps, bool is_whole) {
    struct cpl_cpu_race_state *state = block->races;
    if (is_whole && state->known_to_all != LAST_TIME)
        state->known_to_all = tick(state);
    FOR_LANES(index, is_whole ? 0 : warps)
        join(state->known[index], state->at_barrier[barrier]);
    memset(state->at_barrier[barrier], 0, sizeof(warp_times));
}

void cpl_races_sync_lanes(const cpl_cpu_warp *warp, uint32_t lanes) {
    struct cpl_cpu_race_state *state = warp->block->races;
    uint32_t now = tick(state);
    state->has_partial_order = true;
    FOR_LANES(lane, lanes) {
        if (!(warp->alive & ~warp->members[lane])) {
            state->known[warp->index][warp->index] = now;
            return;
        }
        state->warps_with_lanes_known |= 1u << warp->index;
        FOR_LANES(member, warp->members[lane])
            state->lanes_known[warp->index][lane][member] = now;
    }
}

/* Locks and flags are not told apart: whoever polls memory learns of every fence before it. */
void cpl_races_release(const cpl_cpu_warp *warp) {
    publish(warp, warp->block->races->released);
}

void cpl_races_acquire(const cpl_cpu_warp *warp) {
    struct cpl_cpu_race_state *state = warp->block->races;
    join(state->known[warp->index], state->released);
}

static bool conflicts(const struct cpl_cpu_race_state *state, record earlier, record access) {
    uint32_t time = (uint32_t)(earlier >> TIME_AT), other = thread_of(earlier),
             own = thread_of(access);
    if (time < state->known_to_all || other == own || !(earlier & access & 15) ||
        earlier & access & STRONG || time < state->known[own / LANES][other / LANES])
        return false;
    return own / LANES != other / LANES ||
           time >= state->lanes_known[own / LANES][own % LANES][other % LANES];
}

static const cpl_cpu_op *op_at_line(const cpl_cpu_program *program, uint32_t line) {
    for (const cpl_cpu_function *function = program->functions;
         function < program->functions + program->function_count; function++)
        for (size_t i = 0; i < function->symbol->function->instruction_count; i++)
            if ((function->ops[i].source->line & LINE_MASK) == line)
                return &function->ops[i];
    return NULL;
}

static bool report_race(const cpl_cpu_accesses *accesses, uint32_t lane, record earlier,
                        bool was_write) {
    if (!accesses->reports)
        return false;
    const cpl_cpu_launch *launch = accesses->warp->block->launch;
    char thread[64], place[320], other[512];
    cpl_describe_thread(launch, thread_of(earlier), thread, sizeof thread);
    cpl_describe_place(op_at_line(launch->kernel->program, earlier >> LINE_AT & LINE_MASK), place,
                       sizeof place);
    snprintf(other, sizeof other, "no barrier orders it with the %s by %s\n  at %s",
             was_write ? "write" : "read", thread, place);
    return cpl_check_report(accesses, lane, "shared-memory race:", other);
}

/* Threads that store one value, as in setting a flag, agree whatever their order. */
static bool stores_what_is_there(const cpl_cpu_accesses *accesses, uint32_t lane) {
    char values[MAX_ACCESS_ROOM];
    if (!accesses->reports || accesses->access != ACCESS_WRITE || accesses->op->is_copy)
        return false;
    cpl_values_to_store(accesses->warp, accesses->op, lane, values);
    return memcmp(values, accesses->region->host + accesses->base + accesses->offsets[lane],
                  accesses->bytes) == 0;
}

static bool note_write(const cpl_cpu_accesses *accesses, uint32_t lane, cell *word, record access) {
    const struct cpl_cpu_race_state *state = accesses->warp->block->races;
    if (conflicts(state, word->write, access) && !stores_what_is_there(accesses, lane))
        return report_race(accesses, lane, word->write, true);
    word->written_bytes |= access & 15;
    /* A compare-and-swap loop starts from a plain read, and copes with a stale one. */
    if (PTX_HAS(&accesses->op->form, cas))
        return true;
    if (conflicts(state, word->read, access))
        return report_race(accesses, lane, word->read, false);
    if (conflicts(state, word->older_read, access))
        return report_race(accesses, lane, word->older_read, false);
    word->write = access;
    word->crowded_since = 0;
    return true;
}

static inline void note_read(cell *word, record access) {
    if (thread_of(word->read) != thread_of(access))
        word->older_read = word->read;
    word->read = access;
}

static bool check_lane(const cpl_cpu_accesses *accesses, uint32_t lane, cell *words,
                       record access) {
    const struct cpl_cpu_race_state *state = accesses->warp->block->races;
    uint32_t count = (accesses->bytes + 3) / 4;
    uint64_t written = 0;
    for (uint32_t i = 0; i < count; i++)
        written |= words[i].written_bytes & access;
    if (!written && cpl_access_reads(accesses->op, accesses->access))
        return cpl_check_report(accesses, lane, "uninitialised",
                                "no thread has written it yet; a barrier may be missing");
    for (cell *word = words; word < words + count; word++) {
        if (accesses->access != ACCESS_READ) {
            if (!note_write(accesses, lane, word, access))
                return false;
        } else if (conflicts(state, word->write, access)) {
            return report_race(accesses, lane, word->write, true);
        } else {
            note_read(word, access);
        }
    }
    return true;
}

bool cpl_check_shared(const cpl_cpu_accesses *accesses) {
    const cpl_cpu_warp *warp = accesses->warp;
    struct cpl_cpu_race_state *state = warp->block->races;
    if ((uint32_t)accesses->region->start == SHARED_ADDRESS(SPAN_RESERVED))
        return true;
    bool is_strong = accesses->op->is_strong || accesses->access == ACCESS_ATOMIC;
    record common = (record)state->now << TIME_AT |
                    (record)(accesses->op->source->line & LINE_MASK) << LINE_AT |
                    warp->index * LANES << THREAD_AT | (is_strong ? STRONG : 0);
    uint64_t base = (uint64_t)(accesses->region->host - warp->block->shared) + accesses->base;
    /* A read of one word that was written before the last barrier needs no more thought. */
    bool is_simple = accesses->access == ACCESS_READ && accesses->bytes == 4;
    record settled = is_simple ? (record)state->known_to_all << TIME_AT : 1;
    /* A further reader of a crowded word shows nothing new, unless part of the block synchronises.
     */
    uint32_t crowded = is_simple && !state->has_partial_order ? state->known_to_all : UINT32_MAX;
    const uint32_t *offsets = accesses->offsets;
    FOR_LANES(lane, accesses->lanes) {
        uint64_t offset = base + offsets[lane];
        cell *word = &state->cells[offset / 4];
        if (__builtin_expect(word->crowded_since == crowded, 1))
            continue;
        record access = common | lane << THREAD_AT;
        if (word->write - 1 < settled - 1) {
            note_read(word, access | 15);
            word->crowded_since = word->older_read >= settled ? state->known_to_all : 0;
        } else if (!check_lane(accesses, lane, word,
                               access | cpl_bytes_in_word(offset, accesses->bytes))) {
            return false;
        }
    }
    return true;
}
