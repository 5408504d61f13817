/* The CPU device: a driver that interprets PTX. */
#ifndef CPL_CPU_CPU_H
#define CPL_CPU_CPU_H

#include "driver/driver.h"

void cpl_cpu_fill_driver(cpl_driver_table *table);

#endif
