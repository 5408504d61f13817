/* Building and launching the library's own kernels. Nothing here flushes. */
#ifndef CPL_RUNTIME_MODULE_LAUNCH_H
#define CPL_RUNTIME_MODULE_LAUNCH_H

#include "runtime/stream/stream.h"

#include <cupola/kernel.h>
#include <cupola/module.h>

/* Compiles built-in source for the current context, and finds its extern "C" kernel. The kernel
 * keeps its module alive but not its context, so it may be kept in an attachment. */
cupola_status cpl_module_build(const char *source, const char *kernel_name, cupola_kernel **kernel);
/* Stops a module from keeping its context alive, for use in an attachment. */
void cpl_module_weaken(cupola_module *module);

/* Unchecked. `stream` is resolved and its context current, and the caller has used each buffer.
 * Those that it writes have been through cpl_buffer_may_change. `bytes` must end where the kernel's
 * last parameter does. */
cupola_status cpl_launch(cupola_kernel *kernel, const unsigned grid[3], const unsigned block[3],
                         unsigned shared_bytes, cupola_stream *stream, const void *parameters,
                         size_t bytes);
/* The same, under another name in the profile. */
cupola_status cpl_launch_labelled(const char *label, cupola_kernel *kernel, const unsigned grid[3],
                                  const unsigned block[3], cupola_stream *stream,
                                  const void *parameters, size_t bytes);
/* Adds kernels that left in some other way to cupola_launch_count. */
void cpl_launches_count(int count);

#endif
