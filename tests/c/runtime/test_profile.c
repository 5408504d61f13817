/* The profile's table and trace. */
#include "kernels.h"

#include "runtime/profile/log.h"

#include <unistd.h>

static long calls_of(const char *table, const char *name) {
    const char *row = strstr(table, name);
    return row ? strtol(row + strlen(name), NULL, 10) : 0;
}

static char *profile_pipeline(void *host) {
    cupola_stream *streams[] = {independent_stream(), independent_stream()};
    char *table = NULL;
    CHECK_OK(cupola_profile_start());
    cupola_profile_push("the \"pipeline\"");
    cupola_kernel *add = compile_kernel(add_source, "add");
    for (int i = 0; i < 6; i++) {
        cupola_buffer *buffer = allocate_from(NULL, 1024);
        CHECK_OK(cupola_copy_to_device_async(start_of(buffer), host, 1024, streams[i % 2]));
        CHECK_OK(launch_add(add, buffer, 1, 256, streams[i % 2]));
        cupola_buffer_release(buffer);
    }
    cupola_profile_pop();
    CHECK_OK(cupola_profile_stop());
    cupola_buffer_release(filled_ints(1, 0));
    CHECK_OK(cupola_profile_table(&table));
    CHECK(calls_of(table, " add ") == 6 && calls_of(table, "host to device") == 6);
    CHECK(calls_of(table, "user source") == 1 && calls_of(table, "memset") == 0);
    cupola_kernel_release(add);
    cupola_stream_release(streams[0]);
    cupola_stream_release(streams[1]);
    return table;
}

static void test_only_pageable_copies_are_flagged(void) {
    static char pageable[1024];
    cupola_buffer *pinned;
    CHECK_OK(cupola_buffer_allocate_pinned(1024, 0, &pinned));
    char *table = profile_pipeline(memset(cupola_buffer_host(pinned), 0, 1024));
    CHECK(!strstr(table, "not pinned"));
    free(table);
    table = profile_pipeline(pageable);
    CHECK(strstr(table, "6 async copies from host to device blocked"));
    free(table);
    cupola_buffer_release(pinned);
}

static void test_the_trace_has_a_lane_a_stream(void) {
    char path[] = "/tmp/cupola-trace-XXXXXX", trace[1 << 13] = {0};
    int file = mkstemp(path);
    CHECK_OK(cupola_profile_write_trace(path));
    CHECK(file >= 0 && read(file, trace, sizeof trace - 1) > 0 && close(file) == 0);
    unlink(path);
    int lanes = 0;
    for (const char *at = trace; (at = strstr(at, "\"stream ")); at++)
        lanes++;
    CHECK(lanes == 2 && strstr(trace, "the \\u0022pipeline\\u0022"));
    CHECK_FAILS(cupola_profile_write_trace("/no/such/trace.json"), CUPOLA_ERROR_IO, "/no/such");
}

static void test_overlap_is_counted_once(void) {
    cpl_profile_row row = {CPL_SPAN_KERNEL, "k", 4};
    cpl_profile_entry entries[] = {
        {0, 1, 1, 0, 4000}, {0, 1, 2, 1000, 2000}, {0, 1, 3, 2000, 4000}, {0, 1, 1, 8000, 2000}};
    cpl_text text = {0};
    cpl_profile_format_table(&(cpl_profile_log){&row, 1, 1, entries, 4, 4}, &text);
    CHECK(strstr(cpl_text_string(&text), "busy for 8.000 ms, and streams overlapped for 3.000 ms"));
    cpl_text_free(&text);
}

int main(void) {
    test_only_pageable_copies_are_flagged();
    test_the_trace_has_a_lane_a_stream();
    test_overlap_is_counted_once();
    return 0;
}
