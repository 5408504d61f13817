#include "base/error.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The message has fixed room, so that running out of memory can be reported. */
enum { MESSAGE_CAPACITY = 2048 };

static _Thread_local struct {
    char message[MESSAGE_CAPACITY];
    int driver_code;
} record;

static pthread_key_t log_key;
static pthread_once_t log_key_once = PTHREAD_ONCE_INIT;

static void create_log_key(void) {
    pthread_key_create(&log_key, free);
}

static char *thread_log(void) {
    pthread_once(&log_key_once, create_log_key);
    return pthread_getspecific(log_key);
}

static const struct {
    const char *name, *description;
} statuses[] = {
#define STATUS_ROW(name, description) {#name, description},
    CUPOLA_STATUS_LIST(STATUS_ROW)
#undef STATUS_ROW
};

const char *cupola_version(void) {
    return CUPOLA_VERSION_TEXT;
}

const char *cupola_status_name(cupola_status status) {
    return (size_t)status < CPL_COUNT(statuses) ? statuses[status].name : "unknown";
}

const char *cupola_status_description(cupola_status status) {
    return (size_t)status < CPL_COUNT(statuses) ? statuses[status].description : "unknown status";
}

const char *cupola_error_message(void) {
    return record.message;
}

const char *cupola_error_log(void) {
    const char *log = thread_log();
    return log ? log : "";
}

int cupola_error_driver_code(void) {
    return record.driver_code;
}

/* The message, or a name within it, may have been cut in the middle of a character. */
static void keep_message(const char *message) {
    memcpy(record.message, message, strlen(message) + 1);
    cpl_utf8_repair(record.message);
}

void cpl_error_set(const char *format, ...) {
    char message[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    keep_message(message);
    record.driver_code = 0;
    cpl_error_set_log(NULL);
}

void cpl_error_explain(const char *format, ...) {
    char message[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    strncat(message, ": ", sizeof message - strlen(message) - 1);
    strncat(message, record.message, sizeof message - strlen(message) - 1);
    keep_message(message);
}

void cpl_error_set_driver_code(int code) {
    record.driver_code = code;
}

void cpl_error_set_log(const char *log) {
    char *old = thread_log(), *copy = log ? strdup(log) : NULL;
    if (copy)
        cpl_utf8_repair(copy);
    pthread_setspecific(log_key, copy);
    free(old);
}

static void deliver_warning(void *message) {
    cpl_utf8_repair(message);
    if (cpl_hooks.warn)
        cpl_hooks.warn(message);
    else
        fprintf(stderr, "cupola: %s\n", (const char *)message);
    free(message);
}

void cpl_warn(const char *format, ...) {
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length >= 0)
        cpl_call_unlocked(deliver_warning, message);
}

bool cpl_warn_and_confirm(char *message) {
    cpl_utf8_repair(message);
    if (cpl_hooks.confirm && cpl_is_unlocked())
        return cpl_hooks.confirm(message);
    cpl_warn("%s", message);
    return true;
}

cupola_status cpl_options_read(void *options, size_t size, const void *given) {
    memset(options, 0, size);
    *(size_t *)options = size;
    if (!given)
        return CUPOLA_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "an option struct has size %zu; set its first field to its sizeof",
                        given_size);
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                            "an option is newer than this library (%s); upgrade libcupola",
                            cupola_version());
    memcpy(options, given, given_size < size ? given_size : size);
    *(size_t *)options = size;
    return CUPOLA_OK;
}

cupola_status cpl_report_write(void *given, const void *report, size_t size) {
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given_size < sizeof(size_t))
        return cpl_fail(CUPOLA_ERROR_VALUE, "set the first field of the struct to its sizeof");
    size_t shared = given_size < size ? given_size : size;
    memcpy((char *)given + sizeof(size_t), (const char *)report + sizeof(size_t),
           shared - sizeof(size_t));
    return CUPOLA_OK;
}
