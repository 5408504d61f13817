/* The getters of attributes that are arrays themselves. */
#ifndef EXT_ARRAY_VIEWS_H
#define EXT_ARRAY_VIEWS_H

#include "ext.h"

PyObject *ext_array_transposed(PyObject *self, void *closure);
PyObject *ext_array_real(PyObject *self, void *closure);
PyObject *ext_array_imaginary(PyObject *self, void *closure);

#endif
