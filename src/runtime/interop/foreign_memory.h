#ifndef CPL_RUNTIME_INTEROP_FOREIGN_MEMORY_H
#define CPL_RUNTIME_INTEROP_FOREIGN_MEMORY_H

#include <cupola/buffer.h>

/* Whether the driver knows `host` as neither pinned nor managed. A context must be current. */
bool cpl_is_pageable(const void *host);

#endif
