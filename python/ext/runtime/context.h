#ifndef EXT_RUNTIME_CONTEXT_H
#define EXT_RUNTIME_CONTEXT_H

#include "support/ext.h"

#include <cupola/context.h>

/* The context of a Context object, borrowed. NULL and None give NULL. */
int ext_to_context(PyObject *object, cupola_context **context);

#endif
