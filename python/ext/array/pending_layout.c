/* Arrays that are described piece by piece: the constructor, and assigned attributes. */
#include "array/pending_layout.h"

#include "array/call.h"
#include "array/creation.h"
#include "array/elements.h"
#include "array/parts.h"
#include "runtime/allocation.h"
#include "runtime/pointer.h"
#include "support/numbers.h"

#include <cupola/buffer.h>

PyObject *ext_array_gpudata(ext_array *self) {
    if (self->gpudata)
        return self->gpudata;
    cupola_buffer *buffer = self->array ? cupola_array_buffer(self->array) : NULL;
    if (!buffer)
        return Py_None;
    return self->gpudata = ext_allocation_new(buffer, cupola_array_offset(self->array));
}

ext_pending_layout *ext_pending_layout_open(ext_array *self) {
    if (self->pending)
        return self->pending;
    if (!ext_array_gpudata(self))
        return NULL;
    ext_pending_layout *pending = PyMem_Calloc(1, sizeof *pending);
    if (!pending)
        return (ext_pending_layout *)PyErr_NoMemory();
    cupola_array *array = self->array;
    pending->compact = !array || cupola_array_is_contiguous(array, CUPOLA_ORDER_KEEP);
    if (array) {
        pending->order = ext_memory_order(array);
        pending->shape.count = pending->strides.count = cupola_array_ndim(array);
        size_t bytes = (size_t)pending->shape.count * sizeof(int64_t);
        memcpy(pending->shape.values, cupola_array_shape(array), bytes);
        memcpy(pending->strides.values, cupola_array_strides(array), bytes);
    }
    /* Releasing may wait, and let another thread apply the pending layout. Then it is opened again.
     */
    self->pending = pending;
    ext_array_replace(self, NULL);
    ext_element_forget(self);
    return ext_pending_layout_open(self);
}

static int refuse_shape(const ext_shape *shape, const char *reason) {
    PyObject *tuple = ext_integer_tuple(shape->count, shape->values);
    if (tuple)
        ext_fail(CUPOLA_ERROR_VALUE, "an array of shape %R %s", tuple, reason);
    Py_XDECREF(tuple);
    return -1;
}

static int make_compact(ext_pending_layout *pending, int64_t element_bytes) {
    int ndim = pending->strides.count = pending->shape.count;
    for (int i = 0; i < ndim; i++) {
        int axis = pending->order == CUPOLA_ORDER_F ? i : ndim - 1 - i;
        int64_t length = pending->shape.values[axis];
        pending->strides.values[axis] = element_bytes;
        if (length > 0 && __builtin_mul_overflow(element_bytes, length, &element_bytes))
            return refuse_shape(&pending->shape, "is too large");
    }
    return 0;
}

/* The elements lie in the `*bytes` bytes that begin `*before` bytes ahead of the first. */
static int measure(ext_pending_layout *pending, int64_t element_bytes, int64_t *before,
                   int64_t *bytes) {
    if (pending->compact && make_compact(pending, element_bytes) < 0)
        return -1;
    if (pending->strides.count != pending->shape.count)
        return refuse_shape(&pending->shape, "needs one stride for each axis");
    bool is_empty = false;
    *before = 0;
    *bytes = element_bytes;
    for (int axis = 0; axis < pending->shape.count; axis++) {
        int64_t length = pending->shape.values[axis], reach;
        if (length < 0)
            return refuse_shape(&pending->shape, "cannot be: lengths must not be negative");
        is_empty |= length == 0;
        if (__builtin_mul_overflow(length - 1, pending->strides.values[axis], &reach) ||
            reach == INT64_MIN || __builtin_add_overflow(*bytes, llabs(reach), bytes))
            return refuse_shape(&pending->shape, "is too large");
        *before -= reach < 0 ? reach : 0;
    }
    if (is_empty)
        *before = *bytes = 0;
    return 0;
}

static cupola_array *apply(ext_array *self) {
    ext_pending_layout *pending = self->pending;
    if (!pending || !self->descr)
        return (cupola_array *)ext_fail(CUPOLA_ERROR_STATE,
                                        "the array has no shape and dtype: __init__ has not run");
    cupola_dtype dtype;
    int64_t before, bytes, offset = 0;
    cupola_buffer *buffer = NULL;
    if (ext_dtype_from_descr(self->descr, &dtype) < 0 ||
        measure(pending, cupola_dtype_size(dtype), &before, &bytes) < 0)
        return NULL;
    if (bytes > 0 && ext_absent(self->gpudata))
        return (cupola_array *)ext_fail(CUPOLA_ERROR_STATE,
                                        "the array has no memory: its gpudata is None");
    /* Resolving can run Python code, and so can other threads while it waits. */
    ext_shape shape = pending->shape, strides = pending->strides;
    PyObject *gpudata = Py_XNewRef(self->gpudata);
    bool failed = bytes > 0 &&
                  ext_to_buffer(gpudata, "gpudata", -before, bytes - before, &buffer, &offset) < 0;
    Py_XDECREF(gpudata);
    if (failed)
        return NULL;
    cupola_status status = CUPOLA_OK;
    if (!self->array)
        status = cupola_array_from_buffer(buffer, offset, dtype, shape.count, shape.values,
                                          strides.values, &self->array);
    cupola_buffer_release(buffer);
    if (ext_check(status) < 0)
        return NULL;
    PyMem_Free(self->pending);
    self->pending = NULL;
    return self->array;
}

cupola_array *ext_array_apply_layout(ext_array *self) {
    /* An array can be assigned as its own gpudata. These frames are too large for Python's own
     * recursion limit to protect the stack. */
    enum { MAX_DEPTH = 32 };
    static _Thread_local int depth;
    if (depth == MAX_DEPTH)
        return (cupola_array *)ext_fail(CUPOLA_ERROR_VALUE,
                                        "the array's gpudata leads back to the array itself");
    depth++;
    cupola_array *array = apply(self);
    depth--;
    return array;
}

/* New memory that is just large enough for strides of the caller's choice. */
static int allocate_for_strides(ext_array *self, array_call *call, ext_pending_layout *pending) {
    int64_t before, bytes;
    if (measure(pending, PyDataType_ELSIZE(self->descr), &before, &bytes) < 0)
        return -1;
    cupola_dtype dtype = call->options.dtype;
    EXT_TRY(cupola_array_empty(CUPOLA_UINT8, 1, &bytes, &call->options, &call->result));
    if (before > 0)
        Py_CLEAR(call->allocation);
    return ext_check(cupola_array_from_buffer(
        cupola_array_buffer(call->result), cupola_array_offset(call->result) + before, dtype,
        pending->shape.count, pending->shape.values, pending->strides.values, &self->array));
}

/* Libraries that hand out memory later give address 0 first, so that is an error only on use. */
static int describe_memory(ext_array *self, const ext_pending_layout *pending, PyObject *gpudata) {
    cupola_pointer pointer;
    if (ext_to_pointer(gpudata, "gpudata", &pointer) < 0 || !ext_pending_layout_open(self))
        return -1;
    *self->pending = *pending;
    Py_XSETREF(self->gpudata, Py_NewRef(gpudata));
    int64_t before, bytes;
    if (!pointer.buffer && !pointer.offset)
        return measure(self->pending, PyDataType_ELSIZE(self->descr), &before, &bytes);
    return ext_array_apply_layout(self) ? 0 : -1;
}

/* Returns 1 if the user's allocator has given the memory, or 0 if it was not asked, or -1. */
static int ask_allocator(ext_array *self, const array_call *call, ext_pending_layout *pending) {
    int64_t before, bytes;
    if (!call->options.allocate || ext_pool_of_allocator(call->allocator))
        return 0;
    if (measure(pending, PyDataType_ELSIZE(self->descr), &before, &bytes) < 0)
        return -1;
    if (before > 0 || bytes == 0)
        return 0;
    PyObject *gpudata = PyObject_CallFunction(call->allocator, "L", (long long)bytes);
    int result = gpudata ? describe_memory(self, pending, gpudata) : -1;
    Py_XDECREF(gpudata);
    return result < 0 ? -1 : 1;
}

int ext_array_construct(ext_array *self, array_call *call, PyObject *shape, PyObject *base,
                        PyObject *gpudata, PyObject *strides) {
    ext_pending_layout pending;
    pending.compact = ext_absent(strides);
    pending.order = call->options.order;
    pending.strides.count = 0;
    if (ext_to_shape(shape, &pending.shape) < 0 ||
        (!pending.compact && ext_to_shape(strides, &pending.strides) < 0))
        return -1;
    if (!ext_absent(gpudata) && array_call_keep_byte_order(call) < 0)
        return -1;
    array_call_default_dtype(call);
    ext_element_forget(self);
    self->is_view = false;
    Py_XSETREF(self->descr, (PyArray_Descr *)Py_NewRef(call->descr));
    Py_XSETREF(self->allocator, call->options.allocate ? Py_NewRef(call->allocator) : NULL);
    Py_XSETREF(self->base, ext_absent(base) ? NULL : Py_NewRef(base));
    Py_CLEAR(self->gpudata);
    PyMem_Free(self->pending);
    self->pending = NULL;
    ext_array_replace(self, NULL);

    if (!ext_absent(gpudata))
        return describe_memory(self, &pending, gpudata);
    int asked = ask_allocator(self, call, &pending);
    if (asked)
        return asked < 0 ? -1 : 0;
    if (pending.compact)
        EXT_TRY(cupola_array_empty(call->options.dtype, pending.shape.count, pending.shape.values,
                                   &call->options, &self->array));
    else if (allocate_for_strides(self, call, &pending) < 0)
        return -1;
    self->gpudata = Py_XNewRef(call->allocation);
    return 0;
}

int ext_array_init(PyObject *object, PyObject *args, PyObject *kwargs) {
    static ext_signature signature = {
        "Array",
        {"shape", "dtype", "allocator", "base", "gpudata", "strides", "order"},
        .required = 1};
    PyObject *given[7];
    array_call call;
    array_call_begin(&call);
    bool failed =
        ext_parse_tuple(&signature, args, kwargs, given) < 0 ||
        (!ext_absent(given[1]) && array_call_read_dtype(&call, given[1]) < 0) ||
        (!ext_absent(given[2]) && array_call_read_allocator(&call, given[2]) < 0) ||
        (!ext_absent(given[6]) && array_call_read_order(&call, given[6]) < 0) ||
        ext_array_construct((ext_array *)object, &call, given[0], given[3], given[4], given[5]) < 0;
    array_call_abandon(&call);
    return failed ? -1 : 0;
}
