/* Running the blocks of a cluster in turn, and the lanes that sleep.
 *
 * A kernel waits for an mbarrier by asking in a loop. Here lanes that ask too early sleep until the
 * phase completes, as a GPU's try_wait may. When nothing else can run, they time out and get their
 * "not yet". If they only come back to ask again, that is a deadlock. */
#include "base/clock.h"
#include "cpu/check/async.h"
#include "cpu/exec/run.h"

/* For each cpl_cpu_loop, how long it may go on with no progress. */
static const uint64_t patience_ns[] = {0, 500000000, 10000000000};
enum { LEAST_STALLS = 16 };

static uint64_t index_of_block(const cpl_cpu_launch *launch, uint64_t cluster, uint32_t rank) {
    uint64_t index = 0, stride = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t extent = launch->cluster[axis], count = launch->grid[axis] / extent;
        index += (cluster % count * extent + rank % extent) * stride;
        stride *= launch->grid[axis];
        cluster /= count;
        rank /= extent;
    }
    return index;
}

cpl_cpu_block *cpl_cluster_begin(cpl_cpu_worker *worker, uint64_t index) {
    const cpl_cpu_launch *launch = worker->launch;
    uint32_t size = launch->cluster_size;
    cpl_cpu_block *first =
        cpl_block_begin(worker, size > 1 ? index_of_block(launch, index, 0) : index);
    if (!first)
        return NULL;
    cpl_cpu_cluster *cluster = first->cluster = &first->own_cluster;
    cluster->blocks[first->rank = 0] = first;
    cluster->running = (1u << size) - 1;
    cluster->alive = cluster->missing = size * launch->threads;
    cluster->stalls = 0;
    for (uint32_t rank = 1; rank < size; rank++) {
        cpl_cpu_block *block = cpl_block_begin(worker, index_of_block(launch, index, rank));
        if (!block) {
            while (rank-- > 0)
                cpl_block_end(worker, cluster->blocks[rank]);
            return NULL;
        }
        block->cluster = cluster;
        cluster->blocks[block->rank = rank] = block;
    }
    return first;
}

void cpl_cluster_end(cpl_cpu_worker *worker, cpl_cpu_block *first) {
    for (uint32_t rank = worker->launch->cluster_size; rank-- > 0;)
        cpl_block_end(worker, first->cluster->blocks[rank]);
}

cpl_cpu_flow cpl_sleep(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes, uint32_t barrier) {
    warp->block->sleepers |= 1u << warp->index;
    cpl_warp_park(warp, (cpl_cpu_group){op, warp->call, lanes, GROUP_ASLEEP, (uint16_t)barrier});
    return FLOW_SWITCH;
}

void cpl_wake(cpl_cpu_block *block, uint32_t warps, uint32_t barrier) {
    block->cluster->stalls = 0;
    FOR_LANES(index, warps & block->sleepers & block->running) {
        cpl_cpu_warp *warp = block->warps[index];
        for (cpl_cpu_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
            if (group->state == GROUP_ASLEEP && group->barrier == barrier) {
                group->state = GROUP_READY;
                block->has_progressed = block->cluster->has_progressed = true;
            }
    }
}

/* Gives the busiest of the sleepers' loops, or -1 if nothing sleeps. It may also time them out. */
static int visit_sleepers(const cpl_cpu_cluster *cluster, bool times_out) {
    int busiest = -1;
    FOR_LANES(rank, cluster->running) {
        cpl_cpu_block *block = cluster->blocks[rank];
        FOR_LANES(index, block->sleepers & block->running) {
            cpl_cpu_warp *warp = block->warps[index];
            for (uint32_t i = 0; i < warp->group_count; i++) {
                cpl_cpu_group *group = &warp->groups[i];
                if (group->state != GROUP_ASLEEP)
                    continue;
                busiest = group->pc->loop > busiest ? group->pc->loop : busiest;
                if (times_out) {
                    group->state = GROUP_READY;
                    warp->timed_out |= group->barrier == NO_MBARRIER ? 0 : group->lanes;
                }
            }
        }
        block->sleepers = times_out ? 0 : block->sleepers;
    }
    return busiest;
}

static bool is_deadlocked(cpl_cpu_cluster *cluster) {
    int loop = visit_sleepers(cluster, false);
    uint64_t now = cpl_nanoseconds();
    if (!cluster->stalls++)
        cluster->stalled_at = now;
    return loop < 0 ||
           (cluster->stalls > LEAST_STALLS && now - cluster->stalled_at >= patience_ns[loop]);
}

static cpl_cpu_outcome run_round(cpl_cpu_worker *worker, cpl_cpu_block *first) {
    cpl_cpu_cluster *cluster = first->cluster;
    uint32_t size = first->launch->cluster_size, rank = 0;
    if (size > 1 && first->launch->shuffle)
        rank = (uint32_t)(cpl_cpu_draw(cpl_cpu.shuffle_seed, ++first->draws) % size);
    cpl_cpu_outcome of_all = RUN_BLOCKED;
    cluster->has_progressed = false;
    for (uint32_t turn = 0; turn < size; turn++, rank = rank + 1 < size ? rank + 1 : 0) {
        cpl_cpu_block *block = cluster->blocks[rank];
        if (cpl_has_exited(block))
            continue;
        cpl_cpu_outcome outcome = cpl_block_run(worker, block);
        if (outcome == RUN_ENDED) {
            cluster->running &= ~(1u << rank);
            if (size > 1 && cpl_cpu.checks && !cpl_check_visitors(block))
                return RUN_FAILED;
        } else if (outcome == RUN_FAILED) {
            return RUN_FAILED;
        } else if (outcome == RUN_YIELDED) {
            of_all = RUN_YIELDED;
        }
    }
    return cluster->running ? of_all : RUN_ENDED;
}

cpl_cpu_outcome cpl_cluster_run(cpl_cpu_worker *worker, cpl_cpu_block *first) {
    cpl_cpu_cluster *cluster = first->cluster;
    for (;;) {
        cpl_cpu_outcome outcome = run_round(worker, first);
        if (outcome == RUN_ENDED || outcome == RUN_FAILED)
            return outcome;
        if (outcome == RUN_BLOCKED && cluster->has_progressed)
            continue;
        if (outcome == RUN_BLOCKED && is_deadlocked(cluster)) {
            cpl_fault_deadlock(cluster);
            return RUN_FAILED;
        }
        /* A loop that does more than ask may be waiting for another cluster too. */
        if (visit_sleepers(cluster, true) == LOOP_WORKS || outcome == RUN_YIELDED)
            return RUN_YIELDED;
    }
}
