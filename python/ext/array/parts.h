/* What each file of this folder adds to the array type and to the two modules of functions. */
#ifndef EXT_ARRAY_PARTS_H
#define EXT_ARRAY_PARTS_H

#include "array/array.h"

/* Any list may be NULL. */
typedef struct ext_array_part {
    PyMethodDef *methods;
    PyMethodDef *functions;        /* of cupola._core.arrays */
    PyMethodDef *pycuda_functions; /* of cupola._core.gpuarray */
} ext_array_part;

#define EXT_ARRAY_PARTS(X) \
    X(conversion)          \
    X(creation)            \
    X(elementwise)         \
    X(fusion)              \
    X(indexing)            \
    X(numerics)            \
    X(operators)           \
    X(random)              \
    X(rearrange)           \
    X(reductions)          \
    X(sorting)             \
    X(transfer)            \
    X(views)

#define EXT_DECLARE_ARRAY_PART(part) extern const ext_array_part ext_array_##part##_part;
EXT_ARRAY_PARTS(EXT_DECLARE_ARRAY_PART)
#undef EXT_DECLARE_ARRAY_PART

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

/* Adds the types of user-written kernels. */
int ext_array_add_snippet_type(PyObject *module);
int ext_array_add_scan_type(PyObject *module);

#endif
