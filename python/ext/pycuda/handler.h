/* pycuda.driver's ArgumentHandler, In, Out and InOut: host arrays that stand in for device memory
 * during a launch. `stream` is the call's Stream object, or None. */
#ifndef EXT_PYCUDA_HANDLER_H
#define EXT_PYCUDA_HANDLER_H

#include "kernel/argument.h"

extern PyTypeObject ext_handler_type;

static inline bool ext_handler_check(PyObject *object) {
    return PyObject_TypeCheck(object, &ext_handler_type);
}

/* Runs the handler's pre_call, and makes its device memory argument number `index`. */
int ext_handler_begin(PyObject *handler, PyObject *stream, ext_call *call, int index,
                      cupola_argument *argument);
/* Runs the post_call of each handler among the arguments that has one. */
int ext_handlers_finish(PyObject *const *args, Py_ssize_t count, PyObject *stream);

#endif
