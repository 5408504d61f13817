/* Status codes, and the calling thread's record of its last failure. */
#ifndef CUPOLA_STATUS_H
#define CUPOLA_STATUS_H

#include <cupola/common.h>

/* The numbers are part of the ABI: add at the end. */
#define CUPOLA_STATUS_LIST(X)                                                              \
    X(CUPOLA_OK, "success")                                                                \
    X(CUPOLA_ERROR_VALUE, "an argument has an unusable value or shape")                    \
    X(CUPOLA_ERROR_TYPE, "an argument has the wrong type")                                 \
    X(CUPOLA_ERROR_INDEX, "an index is out of range")                                      \
    X(CUPOLA_ERROR_AXIS, "an axis is out of range")                                        \
    X(CUPOLA_ERROR_OVERFLOW, "a number does not fit its type")                             \
    X(CUPOLA_ERROR_OUT_OF_MEMORY, "out of device or host memory")                          \
    X(CUPOLA_ERROR_COMPILE, "the source does not compile or link")                         \
    X(CUPOLA_ERROR_NOT_FOUND, "no such kernel, variable or device")                        \
    X(CUPOLA_ERROR_MISSING_LIBRARY, "a library that is opened on demand is not installed") \
    X(CUPOLA_ERROR_STATE, "the call does not fit the state of an object")                  \
    X(CUPOLA_ERROR_LAUNCH, "a kernel could not start, or faulted")                         \
    X(CUPOLA_ERROR_DRIVER, "the driver refused the call")                                  \
    X(CUPOLA_ERROR_UNSUPPORTED, "this device or version cannot do that")                   \
    X(CUPOLA_ERROR_IO, "a file could not be read or written")                              \
    X(CUPOLA_ERROR_FORKED, "the process was forked after the device was initialised")      \
    X(CUPOLA_ERROR_INTERRUPTED, "the host program asked to stop")                          \
    X(CUPOLA_ERROR_NOT_CONVERGED, "an iteration did not reach its tolerance")              \
    X(CUPOLA_ERROR_LINALG, "a matrix does not suit the operation")                         \
    X(CUPOLA_ERROR_NEEDS_GPU, "the call needs a library that does not run on the CPU device")

typedef enum cupola_status {
#define CUPOLA_STATUS_ENUMERATOR(name, description) name,
    CUPOLA_STATUS_LIST(CUPOLA_STATUS_ENUMERATOR)
#undef CUPOLA_STATUS_ENUMERATOR
} cupola_status;

CUPOLA_API const char *cupola_status_name(cupola_status status);
CUPOLA_API const char *cupola_status_description(cupola_status status);

/* These describe the thread's last failure, and stay valid until its next one. Never NULL. */
CUPOLA_API const char *cupola_error_message(void);
/* The compiler's or linker's own text, or "". */
CUPOLA_API const char *cupola_error_log(void);
/* The CUresult behind the failure, or 0. */
CUPOLA_API int cupola_error_driver_code(void);

#endif
