/* Memory that the host can use: pinned, managed, registered or aligned. */
#ifndef EXT_RUNTIME_HOST_MEMORY_H
#define EXT_RUNTIME_HOST_MEMORY_H

#include "runtime/pointer.h"

/* As ext_find_memory, for such memory and for NumPy arrays that lie in it. */
int ext_find_host_memory(PyObject *object, ext_memory *memory);

#endif
