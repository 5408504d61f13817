/* Gathering spans. Work on a stream is timed by two events, which are read later in batches. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/utf8.h"
#include "runtime/context/client.h"
#include "runtime/context/deferred.h"
#include "runtime/context/lifetime.h"
#include "runtime/context/process.h"
#include "runtime/profile/log.h"
#include "runtime/profile/nvtx.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { READ_BATCH = 1024, NAME_BYTES = 256, RANGE_DEPTH = 64 };

atomic_int cpl_observers;

/* A context's attachment. */
typedef struct timeline {
    CUevent origin;
    double origin_time;
    cpl_span *first, **last; /* closed and not yet read */
    size_t count;
} timeline;

struct cpl_span {
    struct cpl_span *next;
    cpl_profile_entry entry;
    unsigned generation;
    timeline *clock;
    CUstream stream;
    CUevent start, end;
    cpl_span_kind kind;
    char name[NAME_BYTES];
};

/* For all that follows, and the timelines' lists. */
static cpl_mutex mutex = CPL_MUTEX_INIT;
static cpl_profile_log gathered;
static cpl_table row_numbers; /* from a kind and name to the row's index plus one */
static atomic_uint generation;
static const char *report_at_exit;

static _Thread_local struct {
    cpl_span *spans[RANGE_DEPTH];
    int depth;
} ranges;

static double microseconds(void) {
    return (double)cpl_nanoseconds() / 1e3;
}

static cpl_profile_row *row_for(const cpl_span *span) {
    char key[NAME_BYTES + 1];
    size_t length = (size_t)snprintf(key, sizeof key, "%c%s", '0' + span->kind, span->name);
    uintptr_t number = (uintptr_t)cpl_table_get(&row_numbers, key, length);
    if (number)
        return &gathered.rows[number - 1];
    cpl_profile_row row = {span->kind, strdup(span->name)};
    number = gathered.row_count + 1;
    if (!row.name ||
        cpl_reserve((void *)&gathered.rows, &gathered.row_capacity, number, sizeof row) !=
            CUPOLA_OK ||
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        cpl_table_put(&row_numbers, key, length, (void *)number) != CUPOLA_OK) {
        free(row.name);
        return NULL;
    }
    gathered.rows[gathered.row_count++] = row;
    return &gathered.rows[number - 1];
}

static void gather(cpl_span *span) {
    cpl_profile_row *row = span->generation == generation ? row_for(span) : NULL;
    if (!row)
        return;
    row->calls++;
    row->bytes += span->entry.bytes;
    row->flagged += span->entry.flagged;
    row->time += span->entry.duration;
    span->entry.row = (size_t)(row - gathered.rows);
    if (gathered.entry_count < CPL_PROFILE_ENTRIES &&
        cpl_reserve((void *)&gathered.entries, &gathered.entry_capacity, gathered.entry_count + 1,
                    sizeof span->entry) == CUPOLA_OK)
        gathered.entries[gathered.entry_count++] = span->entry;
}

static void free_span(cpl_span *span) {
    if (span->start)
        cpl_driver.cuEventDestroy(span->start);
    if (span->end)
        cpl_driver.cuEventDestroy(span->end);
    free(span);
}

static void read_spans(timeline *clock, bool wait) {
    while (clock->first && (wait || cpl_driver.cuEventQuery(clock->first->end) == CUDA_SUCCESS)) {
        cpl_span *span = clock->first;
        float start, duration;
        if (cpl_driver.cuEventSynchronize(span->end) == CUDA_SUCCESS &&
            cpl_driver.cuEventElapsedTime(&start, clock->origin, span->start) == CUDA_SUCCESS &&
            cpl_driver.cuEventElapsedTime(&duration, span->start, span->end) == CUDA_SUCCESS) {
            span->entry.start = clock->origin_time + 1e3 * start;
            span->entry.duration = 1e3 * duration;
            gather(span);
        }
        clock->first = span->next;
        clock->count--;
        free_span(span);
    }
    if (!clock->first)
        clock->last = &clock->first;
}

static void read_all(timeline *clock) {
    cpl_wait_begin();
    cpl_lock(&mutex);
    read_spans(clock, true);
    cpl_unlock(&mutex);
    cpl_wait_end();
}

static void destroy_timeline(void *data, bool has_handles) {
    timeline *clock = data;
    if (has_handles) {
        read_all(clock);
        cpl_driver.cuEventDestroy(clock->origin);
    }
    while (clock->first) {
        cpl_span *unread = clock->first;
        clock->first = unread->next;
        free(unread);
    }
    free(clock);
}

static void read_context(cupola_context *context) {
    timeline *clock = cpl_context_attachment(context, CPL_OWNER_PROFILE);
    if (clock)
        read_all(clock);
}

/* NULL on failure. */
static CUevent mark(CUstream stream) {
    CUevent event;
    if (cpl_driver.cuEventCreate(&event, CU_EVENT_DEFAULT) != CUDA_SUCCESS)
        return NULL;
    if (cpl_driver.cuEventRecord(event, stream) == CUDA_SUCCESS)
        return event;
    cpl_driver.cuEventDestroy(event);
    return NULL;
}

static timeline *timeline_of(cupola_stream *stream) {
    timeline *clock = cpl_context_attachment(stream->context, CPL_OWNER_PROFILE);
    if (clock)
        return clock;
    clock = calloc(1, sizeof *clock);
    if (!clock || !(clock->origin = mark(stream->handle))) {
        free(clock);
        return NULL;
    }
    cpl_driver.cuEventSynchronize(clock->origin);
    clock->origin_time = microseconds();
    clock->last = &clock->first;
    return cpl_context_attach(stream->context, CPL_OWNER_PROFILE, clock, destroy_timeline);
}

cpl_span *cpl_span_open(cpl_span_kind kind, const char *name, uint64_t bytes,
                        cupola_stream *stream) {
    cpl_span *span = stream && stream->capture ? NULL : calloc(1, sizeof *span);
    if (!span)
        return NULL;
    span->kind = kind;
    span->generation = generation;
    span->entry.bytes = bytes;
    snprintf(span->name, sizeof span->name, "%s", name);
    cpl_utf8_repair(span->name);
    if (!stream) {
        span->entry.track = (uint32_t)syscall(SYS_gettid);
        span->entry.start = microseconds();
        return span;
    }
    span->entry.group = (uint32_t)stream->context->id;
    span->entry.track = (uint32_t)stream->serial;
    span->stream = stream->handle;
    span->clock = timeline_of(stream);
    if (span->clock && (span->start = mark(stream->handle)))
        return span;
    free(span);
    return NULL;
}

void cpl_span_flag(cpl_span *span) {
    span->entry.flagged = true;
}

void cpl_span_close(cpl_span *span, bool succeeded) {
    timeline *clock = span->clock;
    if (!succeeded || (clock && !(span->end = mark(span->stream)))) {
        free_span(span);
        return;
    }
    cpl_lock(&mutex);
    if (clock) {
        *clock->last = span;
        clock->last = &span->next;
        if (++clock->count >= READ_BATCH)
            read_spans(clock, false);
    } else {
        span->entry.duration = microseconds() - span->entry.start;
        gather(span);
        free(span);
    }
    cpl_unlock(&mutex);
}

void cupola_profile_push(const char *name) {
    /* Deferred work belongs to the range in which it was written. */
    if (cpl_nvtx_is_attached() || atomic_load(&cpl_observers) & CPL_OBSERVER_PROFILE)
        (void)cupola_flush();
    cpl_nvtx_push(name);
    if (ranges.depth < RANGE_DEPTH)
        ranges.spans[ranges.depth] = cpl_span_begin(CPL_SPAN_RANGE, name, 0, NULL);
    ranges.depth++;
}

void cupola_profile_pop(void) {
    if (ranges.depth == 0)
        return;
    cpl_span *span = --ranges.depth < RANGE_DEPTH ? ranges.spans[ranges.depth] : NULL;
    if (span || cpl_nvtx_is_attached())
        (void)cupola_flush();
    cpl_span_end(span, CUPOLA_OK);
    cpl_nvtx_pop();
}

/* Starts no driver, so that a program may still fork or choose its device afterwards. */
static cupola_status catch_up(void) {
    if (atomic_load(&cpl_process_phase) == CPL_PHASE_NEW)
        return CUPOLA_OK;
    CPL_TRY(cpl_start());
    CPL_TRY(cpl_flush_deferred());
    return CUPOLA_OK;
}

static void read_everything(void) {
    if (cpl_running())
        cpl_contexts_visit(read_context);
}

cupola_status cupola_profile_start(void) {
    CPL_TRY(catch_up());
    cpl_lock(&mutex);
    generation++;
    for (size_t i = 0; i < gathered.row_count; i++)
        free(gathered.rows[i].name);
    gathered.row_count = gathered.entry_count = 0;
    cpl_table_clear(&row_numbers, NULL);
    cpl_unlock(&mutex);
    atomic_fetch_or(&cpl_observers, CPL_OBSERVER_PROFILE);
    return CUPOLA_OK;
}

cupola_status cupola_profile_stop(void) {
    cupola_status status = catch_up();
    atomic_fetch_and(&cpl_observers, ~CPL_OBSERVER_PROFILE);
    read_everything();
    return status;
}

static cupola_status format(void (*formatter)(const cpl_profile_log *, cpl_text *),
                            cpl_text *text) {
    if (atomic_load(&cpl_process_phase) == CPL_PHASE_FORKED)
        return cpl_start();
    read_everything();
    cpl_lock(&mutex);
    formatter(&gathered, text);
    cpl_unlock(&mutex);
    cupola_status status = cpl_text_status(text);
    if (status != CUPOLA_OK)
        cpl_text_free(text);
    return status;
}

cupola_status cupola_profile_table(char **text) {
    cpl_text table = {0};
    CPL_TRY(format(cpl_profile_format_table, &table));
    *text = table.data;
    return CUPOLA_OK;
}

cupola_status cupola_profile_write_trace(const char *path) {
    cpl_text trace = {0};
    CPL_TRY(format(cpl_profile_format_trace, &trace));
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(trace.data, 1, trace.length, file) == trace.length;
    written = file && fclose(file) == 0 && written;
    cupola_status status = written ? CUPOLA_OK
                                   : cpl_fail(CUPOLA_ERROR_IO, "cannot write the trace to %s: %s",
                                              path, strerror(errno));
    cpl_text_free(&trace);
    return status;
}

cupola_status cupola_profile_set_external(bool collecting) {
    CPL_TRY(cupola_flush());
    if (collecting)
        CPL_RETURN_DRIVER_CALL(NULL, cuProfilerStart, ());
    CPL_RETURN_DRIVER_CALL(NULL, cuProfilerStop, ());
}

static void read_environment(void) {
    const char *setting = getenv("CUPOLA_PROFILE");
    if (setting && cpl_switch_is_on("CUPOLA_PROFILE")) {
        report_at_exit = strdup(setting);
        atomic_fetch_or(&cpl_observers, CPL_OBSERVER_PROFILE);
    }
}

static void report(void) {
    if (!report_at_exit)
        return;
    char *table;
    cupola_status status = cupola_profile_table(&table);
    if (status == CUPOLA_OK) {
        fputs(table, stderr);
        free(table);
        if (strcmp(report_at_exit, "1") != 0)
            status = cupola_profile_write_trace(report_at_exit);
    }
    if (status != CUPOLA_OK)
        fprintf(stderr, "cupola: %s\n", cupola_error_message());
}

CPL_CLIENT(2, .start_process = read_environment, .end_process = report)
