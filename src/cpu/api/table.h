/* The CPU device: a driver that interprets PTX. */
#ifndef CPL_CPU_API_TABLE_H
#define CPL_CPU_API_TABLE_H

#include "driver/driver.h"

void cpl_cpu_fill_driver(cpl_driver_table *table);

#endif
