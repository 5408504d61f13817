/* The profile as a table, and as a trace in Chrome's JSON format. */
#include "base/memory.h"
#include "base/table.h"
#include "runtime/profile/log.h"

#include <inttypes.h>
#include <string.h>

static const char *const kind_names[] = {
    [CPL_SPAN_KERNEL] = "kernel",
    [CPL_SPAN_COPY] = "copy",
    [CPL_SPAN_COMPILE] = "compile",
    [CPL_SPAN_RANGE] = "range",
};

static int compare_rows(const void *left, const void *right) {
    const cpl_profile_row *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->time < b->time) - (a->time > b->time);
}

static void format_row(const cpl_profile_row *row, cpl_text *text) {
    cpl_text_printf(text, "%-8s %-40s %9" PRIu64 " %12.3f %12.1f", kind_names[row->kind], row->name,
                    row->calls, row->time / 1e3, row->time / (double)row->calls);
    if (row->kind == CPL_SPAN_COPY && row->time > 0)
        cpl_text_printf(text, "  %.2f GB/s", (double)row->bytes / row->time / 1e3);
    if (row->kind == CPL_SPAN_COMPILE)
        cpl_text_printf(text, "  %" PRIu64 " from the cache", row->flagged);
    cpl_text_add(text, "\n");
}

static int compare_starts(const void *left, const void *right) {
    const cpl_profile_entry *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

/* Spans of one stream never overlap, so any overlap is between streams. */
static void format_overlap(const cpl_profile_log *log, cpl_text *text) {
    cpl_profile_entry *entries = cpl_calloc(log->entry_count, sizeof *entries);
    text->failed |= !entries;
    size_t count = 0;
    bool several = false;
    for (size_t i = 0; entries && i < log->entry_count; i++) {
        if (log->entries[i].group == 0)
            continue;
        entries[count++] = log->entries[i];
        several |=
            entries[0].group != log->entries[i].group || entries[0].track != log->entries[i].track;
    }
    if (count)
        qsort(entries, count, sizeof *entries, compare_starts);
    double busy = 0, overlapped = 0, busy_until = 0, overlapped_until = 0;
    const cpl_profile_entry *latest = NULL;
    for (const cpl_profile_entry *entry = entries; entry && entry < entries + count; entry++) {
        double end = entry->start + entry->duration;
        double shared_end = end < busy_until ? end : busy_until;
        if (latest && (latest->track != entry->track || latest->group != entry->group)) {
            overlapped += larger(0, shared_end - larger(entry->start, overlapped_until));
            overlapped_until = larger(overlapped_until, shared_end);
        }
        busy += larger(0, end - larger(entry->start, busy_until));
        if (end > busy_until) {
            busy_until = end;
            latest = entry;
        }
    }
    if (several && busy > 0)
        cpl_text_printf(text,
                        "\nThe device was busy for %.3f ms, and streams overlapped for %.3f ms "
                        "(%.0f%%).\n",
                        busy / 1e3, overlapped / 1e3, 100 * overlapped / busy);
    else if (count)
        cpl_text_printf(text, "\nThe device was busy for %.3f ms, all on one stream.\n",
                        busy / 1e3);
    free(entries);
}

void cpl_profile_format_table(const cpl_profile_log *log, cpl_text *text) {
    cpl_profile_row *rows = cpl_calloc(log->row_count, sizeof *rows);
    if (!rows) {
        text->failed = true;
        return;
    }
    if (log->row_count)
        memcpy(rows, log->rows, log->row_count * sizeof *rows);
    qsort(rows, log->row_count, sizeof *rows, compare_rows);
    cpl_text_printf(text, "%-8s %-40s %9s %12s %12s\n", "kind", "name", "calls", "total ms",
                    "mean us");
    for (size_t i = 0; i < log->row_count; i++)
        format_row(&rows[i], text);
    format_overlap(log, text);
    for (size_t i = 0; i < log->row_count; i++)
        if (rows[i].kind == CPL_SPAN_COPY && rows[i].flagged)
            cpl_text_printf(text,
                            "%" PRIu64 " async copies from %s blocked, because their host memory "
                            "was not pinned; allocate it page-locked.\n",
                            rows[i].flagged, rows[i].name);
    if (log->entry_count == CPL_PROFILE_ENTRIES)
        cpl_text_printf(text, "The trace and the busy time cover only the first %d calls.\n",
                        CPL_PROFILE_ENTRIES);
    free(rows);
}

static void add_json_string(cpl_text *text, const char *string) {
    cpl_text_add(text, "\"");
    for (; *string; string++) {
        if (*string == '"' || *string == '\\' || (unsigned char)*string < ' ')
            cpl_text_printf(text, "\\u%04x", *string);
        else
            cpl_text_append(text, string, 1);
    }
    cpl_text_add(text, "\"");
}

/* In whole nanoseconds, so that the locale has no say in the decimal point. */
static void add_json_time(cpl_text *text, const char *key, double microseconds) {
    uint64_t nanoseconds = (uint64_t)(larger(0, microseconds) * 1e3);
    cpl_text_printf(text, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, nanoseconds / 1000,
                    nanoseconds % 1000);
}

static void open_event(cpl_text *text, const char *phase, const cpl_profile_entry *entry) {
    cpl_text_printf(text, "%s\n{\"ph\":\"%s\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32,
                    text->length && text->data[text->length - 1] == '}' ? "," : "", phase,
                    entry->group + 1, entry->track + 1);
}

static void name_lane(cpl_text *text, const cpl_profile_entry *entry) {
    open_event(text, "M", entry);
    cpl_text_add(text, ",\"name\":\"process_name\",\"args\":{\"name\":");
    if (entry->group)
        cpl_text_printf(text, "\"context %" PRIu32 "\"}}", entry->group);
    else
        cpl_text_add(text, "\"host\"}}");
    open_event(text, "M", entry);
    cpl_text_printf(text, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s %" PRIu32 "\"}}",
                    entry->group ? "stream" : "thread", entry->track);
}

void cpl_profile_format_trace(const cpl_profile_log *log, cpl_text *text) {
    cpl_table named = {0};
    cpl_text_add(text, "{\"traceEvents\":[");
    for (size_t i = 0; i < log->entry_count; i++) {
        const cpl_profile_entry *entry = &log->entries[i];
        const cpl_profile_row *row = &log->rows[entry->row];
        uint32_t key[] = {entry->group, entry->track};
        if (!cpl_table_get(&named, key, sizeof key)) {
            text->failed |= cpl_table_put(&named, key, sizeof key, text) != CUPOLA_OK;
            name_lane(text, entry);
        }
        open_event(text, "X", entry);
        cpl_text_printf(text, ",\"cat\":\"%s\",\"name\":", kind_names[row->kind]);
        add_json_string(text, row->name);
        add_json_time(text, "ts", entry->start);
        add_json_time(text, "dur", entry->duration);
        const char *flag = entry->flagged ? "true" : "false";
        if (row->kind == CPL_SPAN_COPY)
            cpl_text_printf(text, ",\"args\":{\"bytes\":%" PRIu64 ",\"blocked_unpinned\":%s}",
                            entry->bytes, flag);
        else if (row->kind == CPL_SPAN_COMPILE)
            cpl_text_printf(text, ",\"args\":{\"cached\":%s}", flag);
        cpl_text_add(text, "}");
    }
    cpl_text_add(text, "\n]}\n");
    cpl_table_clear(&named, NULL);
}
