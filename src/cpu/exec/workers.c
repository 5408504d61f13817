/* Spreading blocks over threads. The launching thread starts alone, and calls for help only once
 * the launch has proved long. Blocks start in rising order, so one may wait for an earlier one.
 * A shuffled launch stays on one thread, so that it repeats. When several blocks stall it lets in
 * the lowest one that is left, which has no earlier one to wait for that has not started.
 * In a launch with clusters, all this is said of whole clusters. */
#include "base/clock.h"
#include "cpu/exec/run.h"

#include "base/lock.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { POLL_INTERVAL = 256, HELP_AFTER_NS = 100000, WAIT_AFTER_NS = 1000000 };
enum { INTERRUPT_CHECK_NS = 20000000, MOST_SUSPECT_POLLS = 4096 };
/* Blocks that keep polling memory may be waiting for later ones, which are then let in. */
enum { ROUNDS_BEFORE_ADMISSION = 64, SHUFFLED_ROUNDS_BEFORE_ADMISSION = 2 };
enum { MAX_RESIDENT_BLOCKS = 128, MOST_DRAWN_RESIDENTS = 4 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    cpl_cpu_launch *launch; /* that helpers may join */
    uint64_t generation, checked_at;
    unsigned helpers, busy;
    bool is_waiting;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static cpl_cpu_allocation no_allocation;
static cpl_cpu_worker launcher;

typedef struct claim {
    uint64_t next, end;
} claim;

static cpl_cpu_block *admit_block(cpl_cpu_worker *worker, claim *claimed, unsigned residents) {
    cpl_cpu_launch *launch = worker->launch;
    if (claimed->next == claimed->end) {
        /* Runs of blocks keep the counter from bouncing between cores. */
        uint64_t count = launch->cluster_count / 512 / cpl_cpu.workers;
        count = count < 1 ? 1 : count > 16 ? 16 : count;
        claimed->next =
            atomic_fetch_add_explicit(&launch->next_cluster, count, memory_order_relaxed);
        claimed->end = claimed->next + count;
    }
    if (claimed->next >= launch->cluster_count)
        return NULL;
    uint64_t index = claimed->next++;
    cpl_cpu_block *block = cpl_cluster_begin(
        worker, launch->shuffle
                    ? cpl_shuffle_take(launch->shuffle, residents >= MOST_DRAWN_RESIDENTS)
                    : index);
    if (!block)
        cpl_cpu_launch_abandon(launch, CUDA_ERROR_OUT_OF_MEMORY);
    return block;
}

static void work_on(cpl_cpu_worker *worker, cpl_cpu_launch *launch) {
    worker->launch = launch;
    worker->countdown = POLL_INTERVAL;
    for (size_t i = 0; i < CACHED_ALLOCATIONS; i++)
        worker->cached[i] = &no_allocation;
    claim claimed = {0};
    cpl_cpu_block *residents = NULL;
    unsigned count = 0, idle_rounds = 0;
    unsigned patience =
        launch->shuffle ? SHUFFLED_ROUNDS_BEFORE_ADMISSION : ROUNDS_BEFORE_ADMISSION;
    do {
        cpl_cpu_block **link = &residents;
        while (*link) {
            cpl_cpu_block *block = *link;
            if (!launch->result && cpl_cluster_run(worker, block) == RUN_YIELDED) {
                link = &block->next;
                continue;
            }
            *link = block->next;
            cpl_cluster_end(worker, block);
            count--;
            idle_rounds = 0;
        }
        bool is_stalled = count && ++idle_rounds % patience == 0;
        if (is_stalled && !launch->shuffle)
            sched_yield();
        if (!launch->result &&
            (!count || launch->is_cooperative || (is_stalled && count < MAX_RESIDENT_BLOCKS))) {
            *link = admit_block(worker, &claimed, count);
            count += *link != NULL;
        }
    } while (residents);
}

static void *help(void *argument) {
    cpl_cpu_worker *worker = argument;
    uint64_t served = 0;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.launch || pool.generation == served)
            pthread_cond_wait(&pool.has_work, &pool.lock);
        cpl_cpu_launch *launch = pool.launch;
        served = pool.generation;
        pool.busy++;
        pthread_mutex_unlock(&pool.lock);
        work_on(worker, launch);
        pthread_mutex_lock(&pool.lock);
        if (--pool.busy == 0)
            pthread_cond_signal(&pool.is_idle);
    }
    return NULL;
}

/* Signals stay with the program's own threads. With fewer helpers a launch is only slower. */
static void start_helpers(void) {
    sigset_t all_signals, previous;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous);
    while (pool.helpers + 1 < cpl_cpu.workers) {
        cpl_cpu_worker *worker = aligned_alloc(_Alignof(cpl_cpu_worker), sizeof *worker);
        pthread_t thread;
        if (worker)
            *worker = (cpl_cpu_worker){.index = pool.helpers + 1};
        if (!worker || pthread_create(&thread, NULL, help, worker) != 0) {
            free(worker);
            break;
        }
        pthread_detach(thread);
        pool.helpers++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void call_for_help(cpl_cpu_launch *launch) {
    launch->is_shared_out = true;
    if (pool.helpers + 1 < cpl_cpu.workers)
        start_helpers();
    pthread_mutex_lock(&pool.lock);
    pool.launch = launch;
    pool.generation++;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.has_work);
}

static void attend_to_host(cpl_cpu_launch *launch) {
    uint64_t now = cpl_nanoseconds(), elapsed = now - launch->started_at;
    if (!launch->is_shared_out && !launch->shuffle && cpl_cpu.workers > 1 &&
        elapsed > HELP_AFTER_NS && launch->next_cluster < launch->cluster_count)
        call_for_help(launch);
    if (!pool.is_waiting && elapsed > WAIT_AFTER_NS) {
        pool.is_waiting = true;
        cpl_wait_begin();
    }
    if (pool.is_waiting && now - pool.checked_at > INTERRUPT_CHECK_NS) {
        pool.checked_at = now;
        if (cpl_interrupted())
            cpl_cpu_launch_abandon(launch, CPL_RESULT_INTERRUPTED);
    }
}

bool cpl_worker_poll(cpl_cpu_worker *worker) {
    worker->countdown = POLL_INTERVAL;
    if (worker->launch->is_suspect && ++worker->launch->suspect_polls > MOST_SUSPECT_POLLS)
        cpl_cpu_launch_abandon(worker->launch, CUDA_ERROR_LAUNCH_FAILED);
    if (worker == &launcher)
        attend_to_host(worker->launch);
    return worker->launch->result == CUDA_SUCCESS;
}

static void wait_for_helpers(cpl_cpu_launch *launch) {
    pthread_mutex_lock(&pool.lock);
    pool.launch = NULL;
    while (pool.busy) {
        struct timespec deadline = cpl_deadline(INTERRUPT_CHECK_NS);
        pthread_cond_timedwait(&pool.is_idle, &pool.lock, &deadline);
        pthread_mutex_unlock(&pool.lock);
        attend_to_host(launch);
        pthread_mutex_lock(&pool.lock);
    }
    pthread_mutex_unlock(&pool.lock);
}

void cpl_workers_run(cpl_cpu_launch *launch) {
    pool.is_waiting = false;
    pool.checked_at = launch->started_at = cpl_nanoseconds();
    work_on(&launcher, launch);
    if (launch->is_shared_out)
        wait_for_helpers(launch);
    if (pool.is_waiting)
        cpl_wait_end();
}
