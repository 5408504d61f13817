/* Compute capabilities, as 10 * major + minor. */
#ifndef CPL_DRIVER_CAPABILITY_H
#define CPL_DRIVER_CAPABILITY_H

#include <stdbool.h>

/* The first with clusters, tensor maps, programmatic launches, and variants such as sm_90a. */
enum { CPL_HOPPER = 90 };

/* These are the GPUs of Jetsons, which share no cubins with any other. */
static inline bool cpl_is_system_on_chip(int capability) {
    return capability == 53 || capability == 62 || capability == 72 || capability == 87 ||
           capability == 88 || capability == 101;
}

#endif
