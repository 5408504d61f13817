/* Twins of the calls in cupola/copy.h that do not settle. `stream` is resolved, and its context
 * is current. They check bounds and use the buffers themselves. */
#ifndef CPL_RUNTIME_COPY_H
#define CPL_RUNTIME_COPY_H

#include "runtime/buffer.h"

#include <cupola/copy.h>

cupola_status cpl_copy_to_device(cupola_pointer to, const void *from, uint64_t bytes,
                                 cupola_stream *stream);
cupola_status cpl_copy_to_host(void *to, cupola_pointer from, uint64_t bytes,
                               cupola_stream *stream);
cupola_status cpl_copy_to_device_async(cupola_pointer to, const void *from, uint64_t bytes,
                                       cupola_stream *stream);
cupola_status cpl_copy_to_host_async(void *to, cupola_pointer from, uint64_t bytes,
                                     cupola_stream *stream);
cupola_status cpl_copy_on_device(cupola_pointer to, cupola_pointer from, uint64_t bytes,
                                 cupola_stream *stream);
cupola_status cpl_memset(cupola_pointer to, uint32_t value, unsigned element_bytes, uint64_t count,
                         cupola_stream *stream);
cupola_status cpl_copy_box(const cupola_box *box, cupola_stream *stream);

#endif
