#ifndef EXT_RUNTIME_TEXTURE_H
#define EXT_RUNTIME_TEXTURE_H

#include "support/ext.h"

#include <cupola/texture.h>

/* The array of a CudaArray object, borrowed. */
int ext_to_cuda_array(PyObject *object, cupola_cuda_array **array);
/* An object of a CudaArray class, which takes over `array` even on failure. */
PyObject *ext_cuda_array_adopt(PyTypeObject *type, cupola_cuda_array *array);

/* The texture or surface of `object`, borrowed, or NULL with no exception. */
cupola_texture *ext_find_texture(PyObject *object);

/* Reads keywords named after the options' fields. The result borrows from them. */
int ext_read_texture_options(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                             cupola_texture_options *options);

#endif
