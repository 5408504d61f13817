#ifndef EXT_CONTEXT_H
#define EXT_CONTEXT_H

#include "ext.h"

#include <cupola/context.h>

/* The context of a Context object, borrowed. NULL and None give NULL. */
int ext_to_context(PyObject *object, cupola_context **context);

#endif
