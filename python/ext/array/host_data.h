/* What NumPy data can have, and a device array cannot: another byte order, and a mask. */
#ifndef EXT_ARRAY_HOST_DATA_H
#define EXT_ARRAY_HOST_DATA_H

#include "support/ext.h"

/* A new reference to `descr` if it and its fields are in the machine's byte order, and otherwise
 * to its like that is. NULL with an exception. */
PyArray_Descr *ext_native_descr(PyArray_Descr *descr);

/* If `object` is a masked array with masked elements: a TypeError for an operand, and a warning
 * for a transfer, which programs use to move the data alone. */
int ext_check_mask(PyObject *object, bool is_operand);

/* The library knows elements that are no numbers only by their size, and calls them structs. If
 * `descr` is such a dtype, this puts its name into the pending exception. It may be NULL. */
void ext_name_dtype(PyArray_Descr *descr);

#endif
