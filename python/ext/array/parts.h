/* What a file adds to the array type and to the two modules of functions. module.c lists them. */
#ifndef EXT_ARRAY_PARTS_H
#define EXT_ARRAY_PARTS_H

#include "array/array.h"

/* Any list may be NULL. */
typedef struct ext_array_part {
    PyMethodDef *methods;
    PyMethodDef *functions;        /* of cupola._core.arrays */
    PyMethodDef *pycuda_functions; /* of cupola._core.gpuarray */
} ext_array_part;

/* The two faces have functions of the same names, so each has a module. Both are borrowed, and
 * exist once ext_array_register has run. */
extern PyObject *ext_arrays_module, *ext_gpuarray_module;

int ext_array_add_part(const ext_array_part *part);

/* The head of a METH_FASTCALL | METH_KEYWORDS function. */
#define EXT_FUNCTION(name)                                                               \
    static PyObject *name(PyObject *self __attribute__((unused)), PyObject *const *args, \
                          Py_ssize_t nargs, PyObject *kwnames)

/* The slots of the type. */
extern PyGetSetDef ext_array_attributes[];
extern PyNumberMethods ext_array_as_number;
extern PyMappingMethods ext_array_as_mapping;
extern PySequenceMethods ext_array_as_sequence;
int ext_array_init(PyObject *object, PyObject *args, PyObject *kwargs);
PyObject *ext_array_compare(PyObject *left, PyObject *right, int comparison);
int ext_array_to_bool(PyObject *self);
PyObject *ext_array_to_int(PyObject *self);
PyObject *ext_array_to_float(PyObject *self);
PyObject *ext_array_to_index(PyObject *self);

#endif
