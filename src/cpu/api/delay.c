/* CUPOLA_CPU_DELAY: work stays queued until the host must wait for it.
 *
 * All streams share one list of tasks, in the order of the calls. A task is ready once no task that
 * it follows is left. A wait marks the tasks that it needs, and runs ready ones until those are
 * gone. So after an upload on the legacy stream and a kernel on a non-blocking one, a wait for the
 * kernel leaves the upload undone, and the kernel reads what was there before.
 *
 * With the mode off the list stays empty, and every wait and query succeeds at once. */
#include "base/clock.h"
#include "cpu/api/api.h"

#include <stdio.h>
#include <string.h>

/* As a GPU's queues do, the list fills up. The oldest work then runs. */
enum { MAX_TASKS = 512, MAX_STAGED_BYTES = 256 << 20 };

typedef struct task {
    uint64_t ticket, awaited_ticket, stream_id;
    CUcontext context;
    bool is_legacy, is_blocking, is_needed, has_work;
    unsigned blockers; /* how many tasks of the list it follows directly */
    cpl_cpu_work work;
    void *payload; /* a kernel's parameters, or a staged source */
    size_t payload_bytes;
    uint64_t *finished_at;
} task;

static struct {
    task *tasks[MAX_TASKS];
    size_t count, payload_bytes;
    uint64_t last_ticket, draws;
} queue;

static size_t draw(size_t bound) {
    return cpl_cpu_draw(cpl_cpu.delay_seed, ++queue.draws) % bound;
}

static task task_on(CUstream stream) {
    CUcontext context = stream->object.context;
    return (task){.stream_id = stream->id,
                  .context = context,
                  .is_legacy = stream == &context->legacy,
                  .is_blocking = stream->flags != CU_STREAM_NON_BLOCKING};
}

static bool follows(const task *later, const task *earlier) {
    return later->stream_id == earlier->stream_id || later->awaited_ticket == earlier->ticket ||
           (later->context == earlier->context && later->is_blocking && earlier->is_blocking &&
            (later->is_legacy || earlier->is_legacy));
}

static unsigned count_blockers(const task *later) {
    unsigned count = 0;
    for (size_t i = 0; i < queue.count; i++)
        count += follows(later, queue.tasks[i]);
    return count;
}

/* Memory or a module may have gone meanwhile, if it belongs to another context. */
static CUresult perform(const task *ready) {
    const cpl_cpu_work *work = &ready->work;
    if (work->kind == WORK_CALLBACK) {
        work->callback(work->data);
        return CUDA_SUCCESS;
    }
    if (work->kind != WORK_LAUNCH) {
        CPL_CPU_TRY(cpl_cpu_copy_check(work));
        cpl_cpu_copy_move(work);
        return CUDA_SUCCESS;
    }
    CPL_CPU_TRY(cpl_cpu_function_check(work->kernel));
    return cpl_cpu_kernel_run(work, ready->context);
}

static void keep_fault(CUcontext context, CUresult result) {
    const char *explanation = cpl_cpu_take_explanation();
    if (context->fault != CUDA_SUCCESS)
        return;
    context->fault = result;
    snprintf(context->fault_text, sizeof context->fault_text, "%s", explanation ? explanation : "");
}

static CUresult take_fault(CUcontext context) {
    CUresult result = context->fault;
    context->fault = CUDA_SUCCESS;
    return result ? cpl_cpu_fail(result, "%s", context->fault_text) : CUDA_SUCCESS;
}

static void run(size_t index) {
    task *ready = queue.tasks[index];
    CUresult result = ready->has_work ? perform(ready) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        keep_fault(ready->context, result);
    if (ready->finished_at)
        *ready->finished_at = cpl_nanoseconds();
    queue.count--;
    for (size_t i = index; i < queue.count; i++) {
        queue.tasks[i] = queue.tasks[i + 1];
        queue.tasks[i]->blockers -= follows(queue.tasks[i], ready);
    }
    queue.payload_bytes -= ready->payload_bytes;
    free(ready->payload);
    free(ready);
}

/* Extends `is_needed` to all that the needed tasks follow, and counts them. */
static size_t spread_need(void) {
    const task *needed[MAX_TASKS];
    size_t count = 0;
    for (size_t i = queue.count; i-- > 0;) {
        task *earlier = queue.tasks[i];
        for (size_t j = count; j-- > 0 && !earlier->is_needed;)
            earlier->is_needed = follows(needed[j], earlier);
        if (earlier->is_needed)
            needed[count++] = earlier;
    }
    return count;
}

static size_t need_all_before(const task *goal) {
    for (size_t i = 0; i < queue.count; i++)
        queue.tasks[i]->is_needed = follows(goal, queue.tasks[i]);
    return spread_need();
}

/* Runs `count` of the needed tasks. Newest first is the order that a missing wait survives least
 * often, so half of the waits take it. */
static void run_needed(size_t count) {
    if (!count)
        return;
    bool runs_others = cpl_cpu.delay_seed % 2 == 0 && draw(2), is_newest_first = draw(2);
    while (count) {
        size_t ready[MAX_TASKS], choices = 0;
        for (size_t i = 0; i < queue.count; i++)
            if (!queue.tasks[i]->blockers && (runs_others || queue.tasks[i]->is_needed))
                ready[choices++] = i;
        if (!choices)
            __builtin_unreachable(); /* the oldest needed task is ready */
        size_t index = ready[is_newest_first ? choices - 1 : draw(choices)];
        count -= queue.tasks[index]->is_needed;
        run(index);
    }
}

/* A query that finds work left sometimes lets part of it run, so that polling ends. */
static CUresult await(const task *goal, bool is_query) {
    size_t count = need_all_before(goal);
    if (is_query && count) {
        run_needed(draw(4) ? 0 : 1 + draw(count));
        return CUDA_ERROR_NOT_READY;
    }
    run_needed(count);
    return take_fault(goal->context);
}

/* Takes over the payload. */
static CUresult append(task wanted) {
    task *added = cpl_malloc(sizeof *added);
    if (!added) {
        free(wanted.payload);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    queue.payload_bytes += wanted.payload_bytes;
    while (queue.count == MAX_TASKS || (queue.count && queue.payload_bytes > MAX_STAGED_BYTES))
        run(0);
    *added = wanted;
    added->ticket = ++queue.last_ticket;
    added->blockers = count_blockers(added);
    queue.tasks[queue.count++] = added;
    return CUDA_SUCCESS;
}

static CUresult keep_parameters(task *launch) {
    size_t bytes = launch->work.kernel->parameter_bytes;
    if (!(launch->payload = cpl_malloc(bytes + 1)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    launch->work.parameters = memcpy(launch->payload, launch->work.parameters, bytes);
    return CUDA_SUCCESS;
}

static CUresult stage_source(task *upload) {
    cpl_cpu_work staging = upload->work;
    upload->payload_bytes = staging.width * staging.height * staging.depth;
    if (!(upload->payload = cpl_malloc(upload->payload_bytes + 1)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    staging.to = upload->work.from = (cpl_cpu_box){(uintptr_t)upload->payload, staging.width,
                                                   staging.width * staging.height, true};
    cpl_cpu_copy_move(&staging);
    return CUDA_SUCCESS;
}

CUresult cpl_delay_submit(const cpl_cpu_work *work, CUstream stream) {
    task wanted = task_on(stream);
    wanted.has_work = true;
    wanted.work = *work;
    bool is_copy = work->kind == WORK_COPY;
    bool ends_in_call =
        is_copy && (cpl_box_is_pageable(&work->to) || (work->to.is_host && work->from.is_host));
    if (work->kind == WORK_LAUNCH)
        CPL_CPU_TRY(keep_parameters(&wanted));
    else if (is_copy && !ends_in_call && cpl_box_is_pageable(&work->from))
        CPL_CPU_TRY(stage_source(&wanted));
    CPL_CPU_TRY(append(wanted));
    return ends_in_call ? cpl_delay_await_stream(stream, false) : CUDA_SUCCESS;
}

CUresult cpl_delay_record(CUstream stream, uint64_t *ticket, uint64_t *finished_at) {
    task mark = task_on(stream);
    if (!count_blockers(&mark))
        return CUDA_SUCCESS;
    mark.finished_at = finished_at;
    CPL_CPU_TRY(append(mark));
    *ticket = queue.last_ticket;
    return CUDA_SUCCESS;
}

static task *find(uint64_t ticket) {
    for (size_t i = 0; ticket && i < queue.count; i++)
        if (queue.tasks[i]->ticket == ticket)
            return queue.tasks[i];
    return NULL;
}

void cpl_delay_disown(uint64_t ticket) {
    task *mark = find(ticket);
    if (mark)
        mark->finished_at = NULL;
}

CUresult cpl_delay_follow(CUstream stream, uint64_t ticket) {
    task wait = task_on(stream);
    wait.awaited_ticket = ticket;
    /* Even with nothing to wait for, an entry in the legacy stream orders the blocking ones. */
    return find(ticket) || (wait.is_legacy && queue.count) ? append(wait) : CUDA_SUCCESS;
}

CUresult cpl_delay_await_stream(CUstream stream, bool is_query) {
    task goal = task_on(stream);
    return await(&goal, is_query);
}

CUresult cpl_delay_await_ticket(CUcontext context, uint64_t ticket, bool is_query) {
    return await(&(task){.awaited_ticket = ticket, .context = context}, is_query);
}

void cpl_delay_drain(CUcontext context) {
    for (size_t i = 0; i < queue.count; i++)
        queue.tasks[i]->is_needed = !context || queue.tasks[i]->context == context;
    run_needed(spread_need());
}

CUresult cpl_delay_await_context(CUcontext context) {
    cpl_delay_drain(context);
    return take_fault(context);
}
