/* Chooses the context in which a kernel of a portable module runs. */
#ifndef CPL_RUNTIME_MODULE_PLACEMENT_H
#define CPL_RUNTIME_MODULE_PLACEMENT_H

#include "runtime/module/module.h"

/* The kernel that takes this launch, retained, or NULL if that is `kernel` itself. `stream` is as
 * the caller gave it. */
cupola_status cpl_kernel_place(cupola_kernel *kernel, const cupola_stream *stream,
                               const cupola_argument *arguments, int count, cupola_kernel **other);

#endif
