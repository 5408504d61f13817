/* OpenGL buffers and images as device memory.
 *
 * Every call needs the object's GL context to be current on the calling thread, and on the same
 * GPU. On the CPU device, registering is CUPOLA_ERROR_UNSUPPORTED. */
#ifndef CUPOLA_GL_H
#define CUPOLA_GL_H

#include <cupola/buffer.h>
#include <cupola/cuda_array.h>

typedef struct cupola_gl_resource cupola_gl_resource;

/* What kernels will do with the object; zero is reading and writing. The values are CUDA's. */
enum { CUPOLA_GL_READ_ONLY = 1, CUPOLA_GL_WRITE_DISCARD = 2 };

/* These register the GL object `name` with the current context. That is slow, so do it once. */
CUPOLA_API cupola_status cupola_gl_register_buffer(unsigned name, unsigned flags,
                                                   cupola_gl_resource **resource);
/* `target` is GL_TEXTURE_2D, GL_RENDERBUFFER or their like. Where the format allows, the image's
 * arrays can back surfaces. */
CUPOLA_API cupola_status cupola_gl_register_image(unsigned name, unsigned target, unsigned flags,
                                                  cupola_gl_resource **resource);
/* Unmaps the resource if need be. Any later use is CUPOLA_ERROR_STATE, and the handle must still be
 * released. The last release does this too. */
CUPOLA_API cupola_status cupola_gl_unregister(cupola_gl_resource *resource);
CUPOLA_API cupola_gl_resource *cupola_gl_retain(cupola_gl_resource *resource);
CUPOLA_API void cupola_gl_release(cupola_gl_resource *resource);

/* Later work on `stream` comes after the GL commands so far. GL must then leave the object alone.
 */
CUPOLA_API cupola_status cupola_gl_map(cupola_gl_resource *resource, cupola_stream *stream);
/* Later GL commands come after the work on `stream`. The mapping's buffer and arrays end here, as
 * if they were freed. */
CUPOLA_API cupola_status cupola_gl_unmap(cupola_gl_resource *resource, cupola_stream *stream);

/* The memory of a mapped GL buffer. */
CUPOLA_API cupola_status cupola_gl_buffer(cupola_gl_resource *resource, cupola_buffer **buffer);
/* One mipmap `level` of a mapped image. `index` is a layer or a cube's face, and otherwise 0. */
CUPOLA_API cupola_status cupola_gl_array(cupola_gl_resource *resource, unsigned index,
                                         unsigned level, cupola_cuda_array **array);

#endif
