// The loops around a user's elementwise operation.
#pragma once

// Names that PyCUDA's users know. A thread's first number is cta_start + tid.
#define CUPOLA_THREAD_NAMES                                  \
    const unsigned tid = threadIdx.x;                        \
    const long total_threads = long(gridDim.x) * blockDim.x; \
    const long cta_start = long(blockDim.x) * blockIdx.x;    \
    long i = 0;

#define CUPOLA_FOR_EACH_INDEX                                \
    for (i = cupola_start + (cta_start + tid) * cupola_step; \
         cupola_step > 0 ? i < cupola_stop : i > cupola_stop; i += total_threads * cupola_step)
