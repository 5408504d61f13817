/* Ranges for NVIDIA's tools. They do nothing unless such a tool started the process. */
#ifndef CPL_RUNTIME_PROFILE_NVTX_H
#define CPL_RUNTIME_PROFILE_NVTX_H

#include <stdbool.h>

bool cpl_nvtx_is_attached(void);
void cpl_nvtx_push(const char *name);
void cpl_nvtx_pop(void);

#endif
