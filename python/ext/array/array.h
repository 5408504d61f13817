/* The Python array, as the rest of the extension sees it.
 *
 * cupola.Array derives from the type defined here, and pycuda.gpuarray.GPUArray from that. Both are
 * Python classes, which hold the cold methods and can be patched as PyCUDA's users expect. */
#ifndef EXT_ARRAY_ARRAY_H
#define EXT_ARRAY_ARRAY_H

#include "support/ext.h"

#include <cupola/array.h>

/* What describes the array changes only as change.h says. */
typedef struct ext_array {
    PyObject_HEAD
    /* NULL before __init__, and while assigned attributes are held in `pending`. */
    cupola_array *array;
    PyArray_Descr *descr; /* tells structs of one size apart, which the library does not */
    PyObject *allocator;  /* NULL: the default one */
    PyObject *base;       /* NULL, or what owns the memory */
    PyObject *gpudata;    /* NULL, or the object that the user or an allocator gave as memory */
    struct ext_pending_layout *pending;
    PyObject *dict, *weak_references;
    /* A call may wait without the GIL while another thread assigns `shape`. The arrays that were
     * replaced meanwhile last until no call borrows from this object and none waits, which is
     * cheaper than a reference for each operand. */
    struct ext_replaced *replaced;
    EXT_SHARED(int) borrowers;
    /* See elements.h. */
    EXT_SHARED(bool) watched, overwritten, warned;
    uint8_t element_count;
    EXT_SHARED(struct ext_array *) newest_element; /* of an owner; borrowed, as is the next */
    EXT_SHARED(struct ext_array *) older_element;
    EXT_SHARED(cupola_array *) former; /* its value before a write that may have reached it */
    ext_spin_lock element_lock;
    bool pycuda;  /* follows PyCUDA's ways where they differ from NumPy's */
    bool is_view; /* `base` is the array that this one was taken from */
    EXT_SHARED(bool) read_only;
    atomic_bool was_changed;
} ext_array;

extern PyTypeObject ext_array_base_type;
/* cupola.Array, and GPUArray, which is NULL until pycuda.gpuarray is imported. */
extern EXT_SHARED(PyTypeObject *) ext_array_class;
extern EXT_SHARED(PyTypeObject *) ext_gpuarray_class;

/* Clears a struct from `member` on. One memset of this size becomes `rep stos` on x86, which takes
 * 10 ns to start; short ones become plain stores. */
#define EXT_CLEAR_FROM(pointer, member)         \
    ext_clear_short((char *)&(pointer)->member, \
                    (size_t)((char *)((pointer) + 1) - (char *)&(pointer)->member))

static inline void ext_clear_short(char *start, size_t bytes) {
    enum { PIECE = 64 };
    memset(start, 0, Py_MIN(bytes, PIECE));
    if (bytes > PIECE)
        memset(start + PIECE, 0, bytes - PIECE);
}

static inline bool ext_array_check(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    /* The size rules out numbers, slices and tuples without a walk over their bases. */
    return type == ext_array_class || type == ext_gpuarray_class ||
           (type->tp_basicsize >= (Py_ssize_t)sizeof(ext_array) &&
            PyType_IsSubtype(type, &ext_array_base_type));
}

cupola_array *ext_array_apply_layout(ext_array *self);

/* The library's array, borrowed, of an object that passed ext_array_check. NULL with an exception
 * if attributes were assigned that do not fit its memory. Across anything that may wait or run
 * Python code, retain it or use array_call_borrow. */
static inline cupola_array *ext_array_get(PyObject *object) {
    ext_array *self = (ext_array *)object;
    return self->array ? self->array : ext_array_apply_layout(self);
}

/* The same for any object, which must be a device array that may be written. */
cupola_array *ext_array_get_writable(PyObject *object, const char *what);

void ext_array_release_replaced(ext_array *self);

/* Undoes `borrowers++`. With no GIL a thread may be using what it has not borrowed, so the replaced
 * arrays wait for the next change. */
static inline void ext_array_end_loan(ext_array *self) {
    if (--self->borrowers == 0 && EXT_HAS_GIL && self->replaced && !ext_waiting_calls)
        ext_array_release_replaced(self);
}

/* A new object of one of those two classes, which takes over `array` even on failure.
 * `descr` is borrowed, and may be NULL for a numeric dtype. */
PyObject *ext_array_wrap(PyTypeObject *type, cupola_array *array, PyArray_Descr *descr);
/* Takes over `view`, which shares the memory of `source`. A NULL `descr` is that of `source`. */
PyObject *ext_array_wrap_view(ext_array *source, bool pycuda, cupola_array *view,
                              PyArray_Descr *descr);

#endif
