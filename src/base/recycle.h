/* Small blocks of host memory for the structs that every array operation makes. They are freed in
 * bursts, which malloc serves slowly and under a lock, so each thread keeps some for itself. */
#ifndef CPL_BASE_RECYCLE_H
#define CPL_BASE_RECYCLE_H

#include <stddef.h>

enum { CPL_RECYCLED_BYTES = 136 };

/* As cpl_malloc and free. Both take the same size, and pass a larger one on. */
void *cpl_recycled_take(size_t bytes);
void cpl_recycled_give(void *memory, size_t bytes);

#endif
