/* The attributes of an array. */
#include "array/parts.h"
#include "array/pending_layout.h"
#include "array/views.h"
#include "runtime/allocation.h"
#include "runtime/pointer.h"
#include "support/numbers.h"

#include <cupola/buffer.h>
#include <cupola/context.h>
#include <cupola/view.h>

#define SELF ((ext_array *)object)

static int refuse_deletion(void) {
    PyErr_SetString(PyExc_AttributeError, "this attribute of an array cannot be deleted");
    return -1;
}

/* A subclass may look for attributes before it has called __init__. */
static bool is_described(ext_array *self) {
    if (!self->array && !self->pending)
        PyErr_SetString(PyExc_AttributeError, "the array has no shape yet: __init__ has not run");
    return self->array || self->pending;
}

static PyObject *get_shape(PyObject *object, void *Py_UNUSED(closure)) {
    if (!is_described(SELF))
        return NULL;
    if (SELF->pending)
        return ext_integer_tuple(SELF->pending->shape.count, SELF->pending->shape.values);
    return ext_integer_tuple(cupola_array_ndim(SELF->array), cupola_array_shape(SELF->array));
}

/* If the array is replaced meanwhile, this counts as having come just before. */
static int reshape_in_place(ext_array *self, const ext_shape *shape) {
    cupola_array *array = cupola_array_retain(ext_array_get((PyObject *)self)), *reshaped = NULL;
    int outcome = !array ? -1
                         : ext_check(cupola_array_reshape(array, shape->count, shape->values,
                                                          CUPOLA_COPY_NEVER, NULL, &reshaped));
    if (outcome == 0) {
        ext_change change;
        ext_change_begin(&change, self);
        if (self->array == array) {
            ext_change_array(&change, reshaped);
            reshaped = NULL;
        }
        ext_change_end(&change);
    }
    cupola_array_release(reshaped);
    cupola_array_release(array);
    return outcome;
}

static int set_shape(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    ext_shape shape;
    if (!value)
        return refuse_deletion();
    if (ext_to_shape(value, &shape) < 0)
        return -1;
    if (!SELF->pycuda)
        return reshape_in_place(SELF, &shape);
    ext_change change;
    ext_pending_layout *pending = ext_pending_layout_open(&change, SELF);
    if (!pending)
        return -1;
    pending->shape = shape;
    ext_change_end(&change);
    return 0;
}

/* A pending layout shows the old strides while it can, for `a.shape, a.strides = ...,
 * a.strides[::-1]` written as two statements. */
static PyObject *get_strides(PyObject *object, void *Py_UNUSED(closure)) {
    const ext_pending_layout *pending = SELF->pending;
    if (pending && (!pending->compact || pending->strides.count == pending->shape.count))
        return ext_integer_tuple(pending->strides.count, pending->strides.values);
    const cupola_array *array = is_described(SELF) ? ext_array_get(object) : NULL;
    return array ? ext_integer_tuple(cupola_array_ndim(array), cupola_array_strides(array)) : NULL;
}

static int set_strides(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    ext_shape strides;
    if (!value)
        return refuse_deletion();
    ext_change change;
    ext_pending_layout *pending =
        ext_to_shape(value, &strides) < 0 ? NULL : ext_pending_layout_open(&change, SELF);
    if (!pending)
        return -1;
    pending->strides = strides;
    pending->compact = false;
    ext_change_end(&change);
    return 0;
}

static PyObject *get_dtype(PyObject *object, void *Py_UNUSED(closure)) {
    if (!SELF->descr)
        PyErr_SetString(PyExc_AttributeError, "the array has no dtype yet: __init__ has not run");
    return Py_XNewRef(SELF->descr);
}

static int set_dtype(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    cupola_dtype dtype;
    PyArray_Descr *descr;
    if (!value)
        return refuse_deletion();
    if (!SELF->pycuda) {
        PyErr_SetString(PyExc_AttributeError, "dtype cannot be assigned; use view() or astype()");
        return -1;
    }
    if (ext_to_dtype(value, &dtype, &descr) < 0)
        return -1;
    ext_change change;
    if (!ext_pending_layout_open(&change, SELF)) {
        Py_DECREF(descr);
        return -1;
    }
    ext_change_member(&change, (PyObject **)&SELF->descr, (PyObject *)descr);
    ext_change_end(&change);
    return 0;
}

static PyObject *get_gpudata(PyObject *object, void *Py_UNUSED(closure)) {
    return Py_XNewRef(ext_array_gpudata(SELF));
}

static int set_gpudata(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    cupola_pointer pointer;
    ext_change change;
    if ((!ext_absent(value) && ext_to_pointer(value, "gpudata", &pointer) < 0) ||
        !ext_pending_layout_open(&change, SELF))
        return -1;
    ext_change_member(&change, &SELF->gpudata, ext_absent(value) ? NULL : Py_NewRef(value));
    ext_change_end(&change);
    return 0;
}

static PyObject *get_ndim(PyObject *object, void *Py_UNUSED(closure)) {
    if (!is_described(SELF))
        return NULL;
    return PyLong_FromLong(SELF->pending ? SELF->pending->shape.count
                                         : cupola_array_ndim(SELF->array));
}

/* The attributes below follow from others. PyCUDA's programs assign them to keep them in step, and
 * then read back what they assigned. A new reference; NULL if nothing was. */
static PyObject *assigned(ext_array *self, const char *name) {
    if (!ext_published(&self->dict))
        return NULL;
    PyObject *dict = PyObject_GenericGetDict((PyObject *)self, NULL), *value = NULL;
    if (dict) {
        EXT_BEGIN_LOCKED(dict);
        value = Py_XNewRef(PyDict_GetItemString(dict, name));
        EXT_END_LOCKED();
    }
    Py_XDECREF(dict);
    return value;
}

static int set_derived(PyObject *object, PyObject *value, void *name) {
    if (!value)
        return refuse_deletion();
    if (Py_IS_TYPE(object, ext_array_class)) {
        PyErr_Format(PyExc_AttributeError,
                     "%s follows from the shape, strides and dtype, and cannot be assigned",
                     (const char *)name);
        return -1;
    }
    PyObject *dict = PyObject_GenericGetDict(object, NULL);
    int outcome = dict ? PyDict_SetItemString(dict, name, value) : -1;
    Py_XDECREF(dict);
    return outcome;
}

static int refuse_assignment(PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(value), void *name) {
    PyErr_Format(PyExc_AttributeError, "%s of an array is not writable", (const char *)name);
    return -1;
}

static PyObject *scaled_size(ext_array *self, const char *name, bool in_bytes) {
    PyObject *value = assigned(self, name);
    if (value || !is_described(self))
        return value;
    uint64_t size = self->array ? (uint64_t)cupola_array_size(self->array) : 1;
    for (int axis = 0; self->pending && axis < self->pending->shape.count; axis++)
        size *= (uint64_t)self->pending->shape.values[axis];
    if (in_bytes && self->descr)
        size *= (uint64_t)PyDataType_ELSIZE(self->descr);
    return PyLong_FromUnsignedLongLong(size);
}

static PyObject *get_size(PyObject *object, void *name) {
    return scaled_size(SELF, name, false);
}

static PyObject *get_nbytes(PyObject *object, void *name) {
    return scaled_size(SELF, name, true);
}

static PyObject *get_itemsize(PyObject *object, void *name) {
    PyObject *value = assigned(SELF, name);
    if (value || !ext_array_get(object))
        return value;
    return PyLong_FromSsize_t(PyDataType_ELSIZE(SELF->descr));
}

static PyObject *get_flags(PyObject *object, void *name) {
    static PyObject *every_combination;
    PyObject *value = assigned(SELF, name);
    if (value)
        return value;
    const cupola_array *array;
    if (!ext_import(&every_combination, "cupola._arrays.flags", "EVERY_COMBINATION") ||
        !(array = ext_array_get(object)))
        return NULL;
    return PySequence_GetItem(every_combination,
                              4 * cupola_array_is_contiguous(array, CUPOLA_ORDER_C) +
                                  2 * cupola_array_is_contiguous(array, CUPOLA_ORDER_F) +
                                  !SELF->read_only);
}

static PyObject *get_ptr(PyObject *object, void *Py_UNUSED(closure)) {
    const cupola_array *array = ext_array_get(object);
    if (!array)
        return NULL;
    if (!cupola_array_buffer(array))
        return PyLong_FromLong(0);
    uint64_t address, offset = (uint64_t)cupola_array_offset(array);
    cupola_array *held = cupola_array_retain(SELF->array);
    cupola_status status = cupola_buffer_address(cupola_array_buffer(held), &address);
    cupola_array_release(held);
    EXT_TRY_OBJECT(status);
    return PyLong_FromUnsignedLongLong(address + offset);
}

static PyObject *get_device_number(PyObject *object, void *Py_UNUSED(closure)) {
    const cupola_array *array = ext_array_get(object);
    if (!array)
        return NULL;
    if (!cupola_array_buffer(array))
        Py_RETURN_NONE;
    return PyLong_FromLong(
        cupola_context_device(cupola_buffer_context(cupola_array_buffer(array))));
}

static PyObject *get_base(PyObject *object, void *Py_UNUSED(closure)) {
    return Py_NewRef(SELF->base ? SELF->base : Py_None);
}

static int set_base(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    ext_change change;
    ext_change_begin(&change, SELF);
    ext_change_forget_element(&change);
    SELF->is_view = false;
    ext_change_member(&change, &SELF->base, ext_absent(value) ? NULL : Py_NewRef(value));
    ext_change_end(&change);
    return 0;
}

static PyObject *get_allocator(PyObject *object, void *Py_UNUSED(closure)) {
    return Py_XNewRef(SELF->allocator ? SELF->allocator : ext_mem_alloc);
}

static int set_allocator(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    bool is_default = ext_absent(value) || value == ext_mem_alloc;
    ext_change change;
    ext_change_begin(&change, SELF);
    ext_change_member(&change, &SELF->allocator, is_default ? NULL : Py_NewRef(value));
    ext_change_end(&change);
    return 0;
}

static PyObject *get_read_only(PyObject *object, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(SELF->read_only);
}

static int set_read_only(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    bool read_only;
    if (ext_to_flag(value, &read_only) < 0)
        return -1;
    SELF->read_only = read_only;
    return 0;
}

PyGetSetDef ext_array_attributes[] = {
    {"shape", get_shape, set_shape, "The length of each axis."},
    {"strides", get_strides, set_strides, "The bytes from one element to the next on each axis."},
    {"dtype", get_dtype, set_dtype, "The NumPy dtype of the elements."},
    {"ndim", get_ndim, refuse_assignment, "The number of axes.", "ndim"},
    {"size", get_size, set_derived, "The number of elements.", "size"},
    {"mem_size", get_size, set_derived, "PyCUDA's other name for size.", "mem_size"},
    {"nbytes", get_nbytes, set_derived, "The bytes of all elements.", "nbytes"},
    {"itemsize", get_itemsize, set_derived, "The bytes of one element.", "itemsize"},
    {"flags", get_flags, set_derived, "Whether the array is contiguous, and writeable.", "flags"},
    {"gpudata", get_gpudata, set_gpudata,
     "The memory of the first element, for kernels and copies."},
    {"ptr", get_ptr, refuse_assignment,
     "The address of the first element. Taking it ends fusion on the memory.", "ptr"},
    {"base", get_base, set_base, "What owns the memory, or None if this array does."},
    {"allocator", get_allocator, set_allocator, "The callable that gave the memory."},
    {"T", ext_array_transposed, refuse_assignment, "A view with the axes reversed.", "T"},
    {"real", ext_array_real, ext_array_set_real, "The real parts."},
    {"imag", ext_array_imaginary, ext_array_set_imaginary, "The imaginary parts."},
    {"_device_number", get_device_number, NULL, NULL},
    {"_read_only", get_read_only, set_read_only, NULL},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL},
    {NULL},
};
