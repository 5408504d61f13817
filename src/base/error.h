/* Recording failures for cupola/status.h. A message names the cause and the cure. */
#ifndef CPL_BASE_ERROR_H
#define CPL_BASE_ERROR_H

#include <cupola/status.h>

#define CPL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CPL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if `call` fails. */
#define CPL_TRY(call)                                 \
    do {                                              \
        cupola_status tried_ = (call);                \
        if (__builtin_expect(tried_ != CUPOLA_OK, 0)) \
            return tried_;                            \
    } while (0)

/* Replaces the thread's error record. Arguments may point into the old record. */
void cpl_error_set(const char *format, ...) CPL_PRINTF(1) __attribute__((cold));

/* Records a failure and gives `status`. A macro, so that compilers see the result. */
#define cpl_fail(status, ...) (cpl_error_set(__VA_ARGS__), (status))

/* These add to the record that cpl_fail just made. */
void cpl_error_set_driver_code(int code);
void cpl_error_set_log(const char *log);
/* Puts "<text>: " before the message, and keeps the rest of the record. */
void cpl_error_explain(const char *format, ...) CPL_PRINTF(1) __attribute__((cold));

/* Reports something that is no failure, once the thread holds no lock. */
void cpl_warn(const char *format, ...) CPL_PRINTF(1);
/* Warns of what the call is about to do. False if the host program wants the call to fail. */
bool cpl_warn_and_confirm(char *message);

/* Copies a caller's option struct, which may be NULL or from an older release, over zeros. */
cupola_status cpl_options_read(void *options, size_t size, const void *given);
/* Fills a caller's struct that begins with its size, which may be that of an older release. */
cupola_status cpl_report_write(void *given, const void *report, size_t size);

#endif
