#ifndef CPL_RUNTIME_TEXTURE_TEXTURE_H
#define CPL_RUNTIME_TEXTURE_TEXTURE_H

#include "runtime/stream/stream.h"

#include <cupola/texture.h>

struct cupola_texture {
    cpl_refcount references;
    cupola_context *context;
    uint64_t handle;
    bool is_surface;
    cupola_cuda_array *array;
    cupola_buffer *buffer;
};

/* Makes the object in the current context, without flushing. The options' size is not read, and
 * their buffer must have been exposed. */
cupola_status cpl_texture_make(cupola_context *context, const cupola_texture_options *options,
                               bool is_surface, cupola_texture **texture);
/* Checks that its texels are still there for work on `stream`, and lets a capture keep it. */
cupola_status cpl_texture_use(cupola_texture *texture, cupola_stream *stream);

/* The bytes of linear memory that the options span. */
uint64_t cpl_texture_extent(const cupola_texture_options *options);

#endif
