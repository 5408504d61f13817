/* Subscripts that hold index arrays, masks or field names. */
#ifndef EXT_ARRAY_SELECTION_H
#define EXT_ARRAY_SELECTION_H

#include "array/array.h"

PyObject *ext_selection_read(PyObject *self, PyObject *key);
/* `self` may be written. */
int ext_selection_write(PyObject *self, PyObject *key, PyObject *value);

#endif
