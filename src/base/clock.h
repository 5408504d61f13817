#ifndef CPL_BASE_CLOCK_H
#define CPL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { CPL_MILLISECOND = 1000000, CPL_SECOND = 1000000000 };

/* From an arbitrary start. It never goes back. */
static inline uint64_t cpl_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * CPL_SECOND + (uint64_t)now.tv_nsec;
}

/* For pthread_cond_timedwait, which reads the wall clock. */
static inline struct timespec cpl_deadline(int64_t nanoseconds) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    nanoseconds += now.tv_nsec;
    return (struct timespec){now.tv_sec + nanoseconds / CPL_SECOND, nanoseconds % CPL_SECOND};
}

#endif
