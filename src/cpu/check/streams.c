/* Unordered streams in global memory. A visit is one instruction or copy in one piece of a stream's
 * work. Each word has marks for the visits that last wrote and read it: a visit's id, above four
 * bits for the bytes that it touched. */
#include "cpu/check/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Visits older than this many are forgotten, and seem ordered. */
enum { REMEMBERED_VISITS = 1 << 16, LAST_VISIT = (1 << 28) - 1 };

typedef struct visit {
    uint32_t id, place, stream_number;
    bool is_strong, is_kernel;
    uint64_t work;
    const char *where;
} visit;

static struct {
    pthread_mutex_t lock;
    cpl_table texts; /* they outlive their modules */
    visit *visits;
    uint32_t last_visit;
    /* The work at hand. */
    const cpl_cpu_clock *clock;
    uint64_t work;
    _Atomic uint64_t overlapped;
    uint32_t place, stream_number, transfer_visit;
} order = {PTHREAD_MUTEX_INITIALIZER};

void cpl_clock_join(cpl_cpu_clock *clock, const cpl_cpu_clock *other) {
    for (int i = 0; i < CLOCK_PLACES; i++)
        clock->seen[i] = clock->seen[i] > other->seen[i] ? clock->seen[i] : other->seen[i];
}

void cpl_check_begin_work(cpl_cpu_clock *clock, unsigned place, unsigned stream_number) {
    order.clock = clock;
    order.place = place;
    order.stream_number = stream_number;
    order.transfer_visit = 0;
    clock->seen[place] = ++order.work;
}

void cpl_check_overlap(uint64_t work) {
    order.overlapped = work;
}

/* 0, which is no visit, if there is no memory. */
static uint32_t new_visit(const char *where, bool is_strong, bool is_kernel) {
    if (!order.visits)
        order.visits = calloc(REMEMBERED_VISITS, sizeof *order.visits);
    if (!order.visits || !where)
        return 0;
    uint32_t id = order.last_visit = order.last_visit % LAST_VISIT + 1;
    order.visits[id % REMEMBERED_VISITS] =
        (visit){id, order.place, order.stream_number, is_strong, is_kernel, order.work, where};
    return id;
}

static const char *lasting_description(const cpl_cpu_warp *warp, const cpl_cpu_op *op) {
    char place[320], text[600];
    cpl_describe_place(op, place, sizeof place);
    size_t length = (size_t)snprintf(text, sizeof text, "kernel '%.200s'\n  at %s",
                                     warp->block->launch->kernel->name, place);
    char *kept = cpl_table_get(&order.texts, text, length);
    if (kept)
        return kept;
    kept = strdup(text);
    if (kept && cpl_table_put(&order.texts, text, length, kept) == CUPOLA_OK)
        return kept;
    free(kept);
    return NULL;
}

static uint32_t visit_of(const cpl_cpu_accesses *accesses) {
    cpl_cpu_op *op = (cpl_cpu_op *)accesses->op;
    if (atomic_load_explicit(&op->visited_in, memory_order_acquire) == order.work)
        return op->visit;
    pthread_mutex_lock(&order.lock);
    if (op->visited_in != order.work) {
        op->visit = new_visit(lasting_description(accesses->warp, op),
                              op->is_strong || accesses->access == ACCESS_ATOMIC, true);
        op->visited_in = order.work;
    }
    pthread_mutex_unlock(&order.lock);
    return op->visit;
}

/* A run of accesses by one visit. Neighbours mostly have one history, which is judged once. */
typedef struct sweep {
    uint32_t visit, cleared_write, cleared_read;
    bool writes;
    const visit *conflict;
    bool conflict_wrote;
} sweep;

static bool is_unordered(sweep *state, uint32_t mark, uint32_t bytes, bool wrote) {
    const visit *earlier = order.visits ? &order.visits[(mark >> 4) % REMEMBERED_VISITS] : NULL;
    if (!earlier || earlier->id != mark >> 4 ||
        (earlier->work <= order.clock->seen[earlier->place] &&
         !(wrote && earlier->is_kernel && earlier->work == order.overlapped)) ||
        (earlier->is_strong && order.visits[state->visit % REMEMBERED_VISITS].is_strong)) {
        *(wrote ? &state->cleared_write : &state->cleared_read) = mark;
        return false;
    }
    state->conflict = earlier;
    state->conflict_wrote = wrote;
    return mark & bytes;
}

static inline bool visit_word(sweep *state, struct cpl_cpu_shadow *word, uint32_t bytes) {
    if (word->write != state->cleared_write && is_unordered(state, word->write, bytes, true))
        return false;
    if (state->writes && word->read != state->cleared_read &&
        is_unordered(state, word->read, bytes, false))
        return false;
    /* Blocks on other cores may be reading the same words, and a store would take them away. */
    uint32_t *own = state->writes ? &word->write : &word->read, mark = state->visit << 4 | bytes;
    if (*own != mark)
        *own = mark;
    return true;
}

static void name_stream(uint32_t number, char *text, size_t capacity) {
    if (number)
        snprintf(text, capacity, "stream %u", number);
    else
        snprintf(text, capacity, "the default stream");
}

static void describe_conflict(const sweep *state, char *text, size_t capacity) {
    if (state->conflict->work <= order.clock->seen[state->conflict->place]) {
        snprintf(text, capacity,
                 "the launch is programmatic, and no cudaGridDependencySynchronize() orders it "
                 "after the write by %s",
                 state->conflict->where);
        return;
    }
    char own[32], other[32];
    name_stream(order.stream_number, own, sizeof own);
    name_stream(state->conflict->stream_number, other, sizeof other);
    snprintf(text, capacity, "no event or wait orders %s after the %s on %s by %s", own,
             state->conflict_wrote ? "write" : "read", other, state->conflict->where);
}

/* The quick way for whole words with one history. False if there is more to look at. */
static inline bool visit_alike(sweep *state, struct cpl_cpu_shadow *words, size_t count) {
    struct cpl_cpu_shadow first = words[0], visited = first;
    if (memcmp(words, words + 1, (count - 1) * sizeof first) != 0 ||
        !visit_word(state, &visited, 15))
        return false;
    if (visited.write == first.write && visited.read == first.read)
        return true;
    for (; count >= 8; count -= 8, words += 8)
        for (int i = 0; i < 8; i++)
            words[i] = visited;
    while (count--)
        *words++ = visited;
    return true;
}

static bool report(const cpl_cpu_accesses *accesses, uint32_t lane, const sweep *state) {
    char other[760];
    describe_conflict(state, other, sizeof other);
    return cpl_check_report(accesses, lane, "unordered", other);
}

bool cpl_streams_check(const cpl_cpu_accesses *accesses, const cpl_cpu_stretches *stretches) {
    struct cpl_cpu_shadow *shadow = accesses->region->allocation->shadow;
    sweep state = {visit_of(accesses), .writes = accesses->access != ACCESS_READ};
    FOR_STRETCHES(stretch, stretches) {
        uint64_t start = stretch->offset, end = start + stretch->bytes;
        if (!((start | end) & 3) &&
            (stretch->bytes == 4 ? visit_word(&state, shadow + start / 4, 15)
                                 : visit_alike(&state, shadow + start / 4, stretch->bytes / 4)))
            continue;
        for (uint64_t at = start; at < end; at += 4 - at % 4)
            if (!visit_word(&state, &shadow[at / 4], cpl_bytes_of_range(at / 4, start, end)))
                return report(accesses, stretch->lane + (uint32_t)(at - start) / accesses->bytes,
                              &state);
    }
    return true;
}

static CUresult visit_range(const cpl_cpu_allocation *allocation, uint64_t address, uint64_t bytes,
                            bool writes) {
    sweep state = {order.transfer_visit, .writes = writes};
    uint64_t start = address - allocation->start, end = start + bytes;
    for (uint64_t word = start / 4; allocation->shadow && word * 4 < end; word++)
        if (!visit_word(&state, &allocation->shadow[word], cpl_bytes_of_range(word, start, end))) {
            char position[400], other[760];
            cpl_allocation_describe(allocation->start + word * 4, 1, position, sizeof position);
            describe_conflict(&state, other, sizeof other);
            return cpl_cpu_fail(CUDA_ERROR_LAUNCH_FAILED,
                                "unordered %s by a copy or fill, %s\n  %s",
                                writes ? "write" : "read", position, other);
        }
    return CUDA_SUCCESS;
}

/* Copying what was never written is no error, but the copy is as unwritten as its source. Sources
 * that are out of step with the target's words are taken as written. */
static void pass_on_written(const cpl_cpu_allocation *target, uint64_t to,
                            const cpl_cpu_allocation *source, uint64_t from, uint64_t bytes) {
    uint64_t start = to - target->start, end = start + bytes;
    bool follows = source && source->written && source != target && (to - from) % 4 == 0;
    const uint8_t *given = follows ? source->written + (from - source->start) / 4 : NULL;
    for (uint64_t word = start / 4; word * 4 < end; word++) {
        uint32_t mask = cpl_bytes_of_range(word, start, end);
        target->written[word] =
            (uint8_t)((target->written[word] & ~mask) | ((given ? *given++ : 15) & mask));
    }
}

CUresult cpl_check_transfer(uint64_t to, uint64_t from, uint64_t bytes) {
    const cpl_cpu_allocation *target = cpl_allocation_find(to), *source = cpl_allocation_find(from);
    if (!order.transfer_visit)
        order.transfer_visit = new_visit("a copy or fill", false, false);
    if (source)
        CPL_CPU_TRY(visit_range(source, from, bytes, false));
    if (target)
        CPL_CPU_TRY(visit_range(target, to, bytes, true));
    if (target && target->written)
        pass_on_written(target, to, source, from, bytes);
    return CUDA_SUCCESS;
}

void cpl_check_outside_write(uint64_t to, uint64_t bytes) {
    const cpl_cpu_allocation *target = cpl_allocation_find(to);
    if (!target || !target->written)
        return;
    uint64_t room = target->start + target->bytes - to;
    pass_on_written(target, to, NULL, 0, bytes < room ? bytes : room);
}
