/* The attributes that are arrays themselves. */
#ifndef EXT_ARRAY_VIEWS_H
#define EXT_ARRAY_VIEWS_H

#include "support/ext.h"

PyObject *ext_array_transposed(PyObject *self, void *closure);
PyObject *ext_array_real(PyObject *self, void *closure);
PyObject *ext_array_imaginary(PyObject *self, void *closure);
int ext_array_set_real(PyObject *self, PyObject *value, void *closure);
int ext_array_set_imaginary(PyObject *self, PyObject *value, void *closure);

#endif
