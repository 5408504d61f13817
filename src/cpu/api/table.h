/* The CPU device: a driver that interprets PTX. */
#ifndef CPL_CPU_API_TABLE_H
#define CPL_CPU_API_TABLE_H

#include "driver/driver.h"

void cpl_cpu_fill_driver(cpl_driver_table *table);

/* How kernels run. These are for after cuInit, and wait for another thread's kernel. */
typedef struct cpl_cpu_mode {
    bool checks, shuffles;
    uint64_t seed;
} cpl_cpu_mode;
cpl_cpu_mode cpl_cpu_get_mode(void);
void cpl_cpu_set_mode(cpl_cpu_mode mode);

/* Tells the checker, if it is on, that the host writes this range through its raw address. */
void cpl_cpu_note_outside_write(uint64_t address, uint64_t bytes);

/* Whether the checker is on, and the program has not waited for all the work before the event or,
 * with no event, on the stream. A query would succeed here, and so count as a wait that a GPU need
 * not have made. */
bool cpl_cpu_is_unawaited(CUstream stream, CUevent event);

#endif
