/* Texture and surface objects, and the `texture<>` and `surface<>` variables of older source. */
#ifndef CUPOLA_TEXTURE_H
#define CUPOLA_TEXTURE_H

#include <cupola/buffer.h>
#include <cupola/cuda_array.h>

/* A texture or surface object. It keeps its array or buffer alive. */
typedef struct cupola_texture cupola_texture;

/* The values of both are CUDA's. */
typedef enum cupola_address_mode {
    CUPOLA_ADDRESS_WRAP, /* clamps, unless coordinates are normalized; so does MIRROR */
    CUPOLA_ADDRESS_CLAMP,
    CUPOLA_ADDRESS_MIRROR,
    CUPOLA_ADDRESS_BORDER,
} cupola_address_mode;

typedef enum cupola_filter_mode {
    CUPOLA_FILTER_POINT,
    CUPOLA_FILTER_LINEAR,
} cupola_filter_mode;

typedef struct cupola_texture_options {
    size_t size;
    /* The texels: `array` or, if that is NULL, linear `memory` that the next five describe. */
    cupola_cuda_array *array;
    cupola_pointer memory;
    cupola_dtype dtype;
    unsigned channels;      /* zero is one */
    uint64_t width, height; /* in texels; a height of zero is for tex1Dfetch */
    uint64_t pitch;         /* in bytes */

    cupola_address_mode address_modes[3];
    cupola_filter_mode filter_mode;
    bool normalized_coordinates;
    /* Reads 8- and 16-bit integers as floats within [0, 1] or [-1, 1]. */
    bool normalized_values;
    float border[4];
} cupola_texture_options;

CUPOLA_API cupola_status cupola_texture_create(const cupola_texture_options *options,
                                               cupola_texture **texture);
/* `array` needs CUPOLA_CUDA_ARRAY_SURFACE. */
CUPOLA_API cupola_status cupola_texture_create_surface(cupola_cuda_array *array,
                                                       cupola_texture **surface);
CUPOLA_API cupola_texture *cupola_texture_retain(cupola_texture *texture);
CUPOLA_API void cupola_texture_release(cupola_texture *texture);
/* The cudaTextureObject_t or cudaSurfaceObject_t. */
CUPOLA_API uint64_t cupola_texture_handle(const cupola_texture *texture);

/* A file-scope `texture<>` or `surface<>` of a module. It belongs to the module, and is valid as
 * long as that is. */
typedef struct cupola_texture_reference cupola_texture_reference;

CUPOLA_API cupola_status cupola_module_texture_reference(cupola_module *module, const char *name,
                                                         cupola_texture_reference **reference);
CUPOLA_API bool cupola_texture_reference_is_surface(const cupola_texture_reference *reference);
/* The present settings, valid until the next change. At first they follow the declaration, clamp,
 * and name no texels. To change one, copy them and pass the copy to the next call. */
CUPOLA_API const cupola_texture_options *
cupola_texture_reference_options(const cupola_texture_reference *reference);
/* Holds for later launches of the module's kernels, and keeps the array or buffer alive. A surface
 * takes only `array`. The declaration decides `normalized_values`, and `width` counts texels of
 * the `dtype` and `channels` given. Texels of the wrong dimension are CUPOLA_ERROR_VALUE. */
CUPOLA_API cupola_status cupola_texture_reference_set(cupola_texture_reference *reference,
                                                      const cupola_texture_options *options);

#endif
