/* The base of cupola.sparse.SparseMatrix. */
#ifndef EXT_SPARSE_MATRIX_H
#define EXT_SPARSE_MATRIX_H

#include "support/ext.h"

#include <cupola/sparse.h>

/* Borrowed. NULL, with no exception, if `object` is no sparse matrix. */
const cupola_sparse *ext_sparse_get(PyObject *object);

#endif
