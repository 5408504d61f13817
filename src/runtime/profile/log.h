/* What the profile has gathered. */
#ifndef CPL_RUNTIME_PROFILE_LOG_H
#define CPL_RUNTIME_PROFILE_LOG_H

#include "base/text.h"
#include "runtime/profile/profile.h"

/* The totals of all spans of one kind and name. Times are in microseconds. */
typedef struct cpl_profile_row {
    cpl_span_kind kind;
    char *name;
    uint64_t calls, bytes, flagged;
    double time;
} cpl_profile_row;

typedef struct cpl_profile_entry {
    size_t row;
    /* A context's id and a stream's serial, or zero and a thread's id. */
    uint32_t group, track;
    double start, duration;
    uint64_t bytes;
    bool flagged;
} cpl_profile_entry;

typedef struct cpl_profile_log {
    cpl_profile_row *rows;
    size_t row_count, row_capacity;
    /* Only the first CPL_PROFILE_ENTRIES spans, while the rows count all. */
    cpl_profile_entry *entries;
    size_t entry_count, entry_capacity;
} cpl_profile_log;

enum { CPL_PROFILE_ENTRIES = 1 << 20 };

void cpl_profile_format_table(const cpl_profile_log *log, cpl_text *text);
void cpl_profile_format_trace(const cpl_profile_log *log, cpl_text *text);

#endif
