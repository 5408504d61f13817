#include "compile/builtin/background.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/table.h"
#include "vendor/exit.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_WORKERS = 8,
    MAX_QUEUED = 64,
    STACK_BYTES = 16 << 20, /* the compiler recurses deeply, and the default may be small */
    MAX_DELAY_MICROSECONDS = 50000,
    INTERRUPT_POLL_MILLISECONDS = 10,
    /* At a fork or an exit, this is enough for an ordinary kernel to reach the disk cache. */
    GRACE_MILLISECONDS = 300,
    /* NVRTC does not listen while it assembles, and after that long it may as well finish. */
    CANCEL_MILLISECONDS = 200,
    /* A worker may need a lock that the forking or exiting thread holds, such as the loader's. */
    STOP_MILLISECONDS = 30000,
};

typedef enum task_state { NEW, QUEUED, DROPPED, RUNNING, FAILED, DONE } task_state;

struct cpl_compile_task {
    _Atomic(task_state) state; /* changes under the pool's lock */
    bool is_abandoned;         /* its owner has gone, so its worker frees it */
    cupola_binary *binary;
    cpl_target target;
    cpl_source_writer *write;
    size_t key_bytes;
    _Alignas(max_align_t) char key[];
};

typedef struct worker_slot {
    enum { ABSENT, WORKING, ENDED } state;
    pthread_t thread;
} worker_slot;

static struct {
    /* Locked directly: it is held too briefly to be worth giving up an interpreter's lock. */
    pthread_mutex_t mutex;
    pthread_cond_t changed; /* a task or a worker has ended */
    cpl_compile_task *queue[MAX_QUEUED];
    int queued;
    worker_slot workers[MAX_WORKERS];
    int worker_limit, working;
    int stops; /* forks and exits in progress, during which nothing is queued */
    atomic_bool cancelled;
    bool delays;
    uint64_t delay_seed, delays_drawn;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

cpl_compile_task *cpl_compile_task_create(cpl_source_writer *write, const void *key,
                                          size_t key_bytes, cpl_target target) {
    cpl_compile_task *task = cpl_malloc(sizeof *task + key_bytes);
    if (!task)
        return NULL;
    *task = (cpl_compile_task){.target = target, .write = write, .key_bytes = key_bytes};
    memcpy(task->key, key, key_bytes);
    return task;
}

bool cpl_compile_task_matches(const cpl_compile_task *task, cpl_source_writer *write,
                              const void *key, size_t key_bytes) {
    return task->write == write && task->key_bytes == key_bytes &&
           memcmp(task->key, key, key_bytes) == 0;
}

void cpl_compile_task_write(const cpl_compile_task *task, cpl_text *source) {
    task->write(source, task->key);
}

static void free_task(cpl_compile_task *task) {
    cupola_binary_release(task->binary);
    free(task);
}

/* Under the lock. Takes the task out of the queue, if it is there. */
static void move_to(cpl_compile_task *task, task_state state) {
    if (task->state == QUEUED) {
        int place = 0;
        while (pool.queue[place] != task)
            place++;
        for (pool.queued--; place < pool.queued; place++)
            pool.queue[place] = pool.queue[place + 1];
    }
    task->state = state;
}

void cpl_compile_task_destroy(cpl_compile_task *task) {
    if (!task)
        return;
    pthread_mutex_lock(&pool.mutex);
    bool is_running = task->is_abandoned = task->state == RUNNING;
    if (!is_running)
        move_to(task, DROPPED);
    pthread_mutex_unlock(&pool.mutex);
    if (!is_running)
        free_task(task);
}

/* Called with the lock, which it gives up meanwhile. */
static cupola_status run(cpl_compile_task *task, bool in_background) {
    move_to(task, RUNNING);
    const uint64_t draw[] = {pool.delay_seed, pool.delays_drawn++};
    pthread_mutex_unlock(&pool.mutex);

    if (in_background && pool.delays)
        usleep((useconds_t)(cpl_hash(draw, sizeof draw) % MAX_DELAY_MICROSECONDS));
    cpl_text source = {0};
    cpl_compile_task_write(task, &source);
    cupola_status status = cpl_text_status(&source);
    if (status == CUPOLA_OK)
        status = cpl_compile_builtin_unless(in_background ? &pool.cancelled : NULL,
                                            cpl_text_string(&source), task->target, &task->binary);
    cpl_text_free(&source);

    pthread_mutex_lock(&pool.mutex);
    task->state = status == CUPOLA_OK                  ? DONE
                  : status == CUPOLA_ERROR_INTERRUPTED ? DROPPED
                                                       : FAILED;
    pthread_cond_broadcast(&pool.changed);
    return status;
}

static void *work(void *argument) {
    worker_slot *self = argument;
    pthread_setname_np(pthread_self(), "cupola-compile");
    pthread_mutex_lock(&pool.mutex);
    while (pool.queued > 0) {
        cpl_compile_task *task = pool.queue[0];
        run(task, true);
        if (task->is_abandoned)
            free_task(task);
    }
    self->state = ENDED;
    pool.working--;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.mutex);
    return NULL;
}

static void bury(worker_slot *ended) {
    if (ended->state == ENDED) {
        pthread_join(ended->thread, NULL);
        ended->state = ABSENT;
    }
}

/* Under the lock. If no thread can be had, the task stays queued for whoever waits. */
static void add_worker(void) {
    worker_slot *added = pool.workers;
    while (added->state == WORKING)
        added++;
    bury(added);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    /* The program's signals are for its own threads, and a new one inherits this mask. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&added->thread, &attributes, work, added) == 0) {
        added->state = WORKING;
        pool.working++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
}

static void await_workers(long milliseconds) {
    struct timespec deadline = cpl_deadline((int64_t)milliseconds * CPL_MILLISECOND);
    while (pool.working > 0)
        if (pthread_cond_timedwait(&pool.changed, &pool.mutex, &deadline) == ETIMEDOUT)
            return;
}

/* Returns with the lock held. A thread that is inside NVRTC would crash as exit destroys its
 * globals, and would leave its locks held in a forked child. */
static void stop(void) {
    pthread_mutex_lock(&pool.mutex);
    pool.stops++;
    while (pool.queued > 0)
        move_to(pool.queue[0], DROPPED);
    await_workers(GRACE_MILLISECONDS);
    atomic_store(&pool.cancelled, true);
    await_workers(CANCEL_MILLISECONDS);
    atomic_store(&pool.cancelled, false);
    await_workers(STOP_MILLISECONDS);
    for (int i = 0; i < MAX_WORKERS; i++)
        bury(&pool.workers[i]);
}

static void stop_for_exit(void) {
    stop();
    pthread_mutex_unlock(&pool.mutex);
}

static void resume_in_parent(void) {
    pool.stops--;
    pthread_mutex_unlock(&pool.mutex);
}

/* The child has no device to compile for, so it stays stopped. No other thread comes along. */
static void resume_in_child(void) {
    pool.working = 0;
    pool.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&pool.mutex);
}

static void prepare_pool(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    const char *seed = cpl_environment("CUPOLA_COMPILE_DELAY");
    pool.delays = seed != NULL;
    pool.delay_seed = seed ? strtoull(seed, NULL, 10) : 0;
    /* Without the handlers there are no workers, and whoever waits compiles. */
    if (pthread_atfork(stop, resume_in_parent, resume_in_child) == 0 &&
        cpl_exit_call_first(stop_for_exit))
        pool.worker_limit = cores > MAX_WORKERS ? MAX_WORKERS : cores > 1 ? (int)cores - 1 : 1;
}

static bool is_unqueued(const cpl_compile_task *task) {
    task_state state = task->state;
    return state == NEW || state == DROPPED;
}

static pthread_once_t pool_is_prepared = PTHREAD_ONCE_INIT;

void cpl_compile_task_start(cpl_compile_task *task) {
    if (!is_unqueued(task))
        return;
    pthread_once(&pool_is_prepared, prepare_pool);
    pthread_mutex_lock(&pool.mutex);
    if (is_unqueued(task) && pool.stops > 0) {
        task->state = DROPPED;
    } else if (is_unqueued(task)) {
        if (pool.queued == MAX_QUEUED)
            move_to(pool.queue[0], DROPPED);
        pool.queue[pool.queued++] = task;
        task->state = QUEUED;
        if (pool.working < pool.worker_limit)
            add_worker();
    }
    pthread_mutex_unlock(&pool.mutex);
}

cupola_binary *cpl_compile_task_poll(cpl_compile_task *task) {
    task_state state = task->state;
    if (state == DROPPED)
        cpl_compile_task_start(task);
    return state == DONE ? task->binary : NULL;
}

cupola_status cpl_compile_task_wait(cpl_compile_task *task, cupola_binary **borrowed) {
    pthread_once(&pool_is_prepared, prepare_pool);
    cupola_status status = CUPOLA_OK;
    cpl_wait_begin();
    while (status == CUPOLA_OK && task->state != DONE) {
        pthread_mutex_lock(&pool.mutex);
        struct timespec deadline =
            cpl_deadline((int64_t)INTERRUPT_POLL_MILLISECONDS * CPL_MILLISECOND);
        if (task->state == RUNNING)
            pthread_cond_timedwait(&pool.changed, &pool.mutex, &deadline);
        else if (task->state != DONE)
            status = run(task, false);
        pthread_mutex_unlock(&pool.mutex);
        if (status == CUPOLA_OK && task->state == RUNNING && cpl_interrupted())
            status = cpl_fail(CUPOLA_ERROR_INTERRUPTED, "interrupted while a kernel was compiling");
    }
    cpl_wait_end();
    CPL_TRY(status);
    *borrowed = task->binary;
    return CUPOLA_OK;
}
