/* What cupola's Kernel and PyCUDA's Function share: the object, and the steps of a launch. */
#ifndef EXT_KERNEL_KERNEL_CALL_H
#define EXT_KERNEL_KERNEL_CALL_H

#include "kernel/argument.h"
#include "support/numbers.h"

typedef struct ext_kernel {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    cupola_kernel *kernel;
    const cupola_signature *signature; /* the kernel's, which may be NULL */
    const char *name;
    PyObject *prepared; /* NULL, or bytes with a cupola_dtype for each argument of prepared_call */
} ext_kernel;

extern PyTypeObject ext_kernel_base_type;

/* For tp_new, with the arguments (module, name). */
PyObject *ext_kernel_new(PyTypeObject *type, PyObject *args, vectorcallfunc vectorcall);

int ext_read_any_extents(PyObject *object, const char *what, int64_t least, int64_t extents[3]);

/* Reads an integer, or one to three of them, and fills the rest with ones. Returns how many there
 * were, or -1. Numbers below `least` are refused. */
static inline int ext_read_extents(PyObject *object, const char *what, int64_t least,
                                   int64_t extents[3]) {
    bool is_tuple = PyTuple_CheckExact(object);
    PyObject *const *items = is_tuple ? ((PyTupleObject *)object)->ob_item : &object;
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(object) : 1;
    int64_t x = 1, y = 1, z = 1;
    bool is_plain = count >= 1 && count <= 3 && ext_read_small_int(items[0], &x) && x >= least &&
                    (count < 2 || (ext_read_small_int(items[1], &y) && y >= least)) &&
                    (count < 3 || (ext_read_small_int(items[2], &z) && z >= least));
    extents[0] = x, extents[1] = y, extents[2] = z;
    return is_plain ? (int)count : ext_read_any_extents(object, what, least, extents);
}

enum { EXT_INLINE_ARGUMENTS = 48 };

/* Begin, fill `arguments` or let ext_launch_read do so, and end. Only calls with more arguments
 * than fit here use the heap. */
typedef struct ext_launch {
    ext_call call;
    cupola_launch_options options;
    cupola_kernel *kernel;
    int count;
    cupola_argument *arguments;
    cupola_argument inline_arguments[EXT_INLINE_ARGUMENTS];
} ext_launch;

/* `stream` and `shared` may be NULL. After a failure there is nothing to end. */
int ext_launch_begin(ext_launch *launch, const ext_kernel *kernel, PyObject *const *args,
                     Py_ssize_t count, PyObject *stream, PyObject *shared, bool pycuda);
int ext_launch_read(ext_launch *launch, PyObject *const *args);
int ext_launch_queue(ext_launch *launch);
void ext_launch_end(ext_launch *launch);

/* PyCUDA packs arguments end to end, so its programs may pass the members of a struct one by one.
 * This joins them, if that makes the arguments fit the signature. */
int ext_launch_join_members(ext_launch *launch);

#endif
