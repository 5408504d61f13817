/* The base of the pool classes, and the current context's default pool. */
#include "runtime/allocation.h"
#include "support/keywords.h"
#include "support/numbers.h"

#include <cupola/pool.h>

typedef struct pool_object {
    PyObject_HEAD
    cupola_pool *pool;
} pool_object;

static PyTypeObject pool_type;

static cupola_pool *unwrap(pool_object *self) {
    return self->pool ? self->pool : ext_uninitialized(self);
}

cupola_pool *ext_to_pool(PyObject *object) {
    if (PyObject_TypeCheck(object, &pool_type))
        return unwrap((pool_object *)object);
    PyErr_Format(PyExc_TypeError, "expected a memory pool, not %s", Py_TYPE(object)->tp_name);
    return NULL;
}

static int init(pool_object *self, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    int pinned, flags;
    if (!PyArg_ParseTuple(args, "pi", &pinned, &flags))
        return -1;
    const cupola_pool_options options = {sizeof options, pinned, (unsigned)flags};
    return self->pool ? 0 : ext_check(cupola_pool_create(&options, &self->pool));
}

static void dealloc(pool_object *self) {
    cupola_pool_release(self->pool);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *allocate(pool_object *self, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames) {
    static ext_signature signature = {"allocate", {"size"}, .required = 1};
    PyObject *size;
    int64_t bytes;
    if (!unwrap(self) || ext_parse(&signature, args, nargs, kwnames, &size) < 0 ||
        ext_to_size(size, "the size", &bytes) < 0)
        return NULL;
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(cupola_buffer_allocate(self->pool, (uint64_t)bytes, &buffer));
    return ext_allocation_adopt(&ext_pooled_allocation_type, buffer);
}

cupola_pool *ext_pool_of_allocator(PyObject *allocator) {
    if (!PyCFunction_Check(allocator) ||
        PyCFunction_GET_FUNCTION(allocator) != (PyCFunction)(void (*)(void))allocate)
        return NULL;
    return ((pool_object *)PyCFunction_GET_SELF(allocator))->pool;
}

static PyObject *trim(pool_object *self, PyObject *Py_UNUSED(nothing)) {
    return unwrap(self) ? ext_none_or_raise(cupola_pool_trim(self->pool)) : NULL;
}

static PyObject *set_limit(pool_object *self, PyObject *limit) {
    int64_t bytes;
    if (!unwrap(self) || ext_to_size(limit, "the limit", &bytes) < 0)
        return NULL;
    return ext_none_or_raise(cupola_pool_set_limit(self->pool, (uint64_t)bytes));
}

static PyObject *usage(pool_object *self, PyObject *Py_UNUSED(nothing)) {
    cupola_pool_usage now = {.size = sizeof now};
    if (!unwrap(self))
        return NULL;
    EXT_TRY_OBJECT(cupola_pool_describe(self->pool, &now));
#define FIELD(name) #name, (unsigned long long)now.name
    return Py_BuildValue("{sK sK sK sK sK sK sK sK}", FIELD(active_blocks), FIELD(held_blocks),
                         FIELD(active_bytes), FIELD(managed_bytes), FIELD(held_bytes),
                         FIELD(peak_active_bytes), FIELD(driver_allocations), FIELD(limit));
#undef FIELD
}

static PyTypeObject pool_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Pool",
    .tp_basicsize = sizeof(pool_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)init,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_KEYWORDS("allocate", allocate,
                         "allocate($self, size)\n--\n\nReturn a PooledDeviceAllocation."),
            EXT_NO_ARGUMENTS("free_held", trim, "Return unused memory to the driver."),
            EXT_ONE_ARGUMENT("_set_limit", set_limit, NULL),
            EXT_NO_ARGUMENTS("_usage", usage, NULL),
            {0},
        },
};

static PyObject *default_pool(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    pool_object *self = (pool_object *)pool_type.tp_alloc(&pool_type, 0);
    if (self && ext_check(cupola_pool_default(&self->pool)) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *pool_bin(PyObject *Py_UNUSED(module), PyObject *size) {
    int64_t bytes;
    if (ext_to_size(size, "the size", &bytes) < 0)
        return NULL;
    return PyLong_FromLong(cupola_pool_bin((uint64_t)bytes));
}

static PyObject *pool_bin_bytes(PyObject *Py_UNUSED(module), PyObject *number) {
    int bin;
    if (ext_to_int(number, "the bin", &bin) < 0)
        return NULL;
    return PyLong_FromUnsignedLongLong(cupola_pool_bin_bytes(bin));
}

int ext_pool_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_NO_ARGUMENTS("default_pool", default_pool, NULL),
        EXT_ONE_ARGUMENT("pool_bin", pool_bin, "Return the bin that serves a size."),
        EXT_ONE_ARGUMENT("pool_bin_bytes", pool_bin_bytes, "Return the size of a bin's blocks."),
        {0},
    };
    return ext_add(module, &pool_type, functions);
}
