/* A handle to a context, which compares by what it refers to, and the thread's current context. */
#include "runtime/context.h"

#include "support/numbers.h"

typedef struct context_object {
    PyObject_HEAD
    cupola_context *context;
} context_object;

static PyTypeObject context_type;

/* Takes over `context`. */
static PyObject *wrap(cupola_context *context) {
    context_object *self = PyObject_New(context_object, &context_type);
    if (self)
        self->context = context;
    else
        cupola_context_release(context);
    return (PyObject *)self;
}

int ext_to_context(PyObject *object, cupola_context **context) {
    *context = NULL;
    if (ext_absent(object))
        return 0;
    if (!Py_IS_TYPE(object, &context_type)) {
        PyErr_Format(PyExc_TypeError, "expected a Context, not %s", Py_TYPE(object)->tp_name);
        return -1;
    }
    *context = ((context_object *)object)->context;
    return 0;
}

static void dealloc(context_object *self) {
    cupola_context_release(self->context);
    PyObject_Free(self);
}

static PyObject *compare(context_object *self, PyObject *other, int operation) {
    if (!Py_IS_TYPE(other, &context_type) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    bool same = self->context == ((context_object *)other)->context;
    return PyBool_FromLong(same == (operation == Py_EQ));
}

static Py_hash_t hash(context_object *self) {
    return (Py_hash_t)((uintptr_t)self->context >> 4);
}

static PyObject *push(context_object *self, PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_context_push(self->context));
}

static PyObject *attach(context_object *self, PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_context_attach(self->context));
}

static PyObject *detach(context_object *self, PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_context_detach(self->context));
}

static PyObject *api_version(context_object *self, PyObject *Py_UNUSED(nothing)) {
    unsigned version;
    EXT_TRY_OBJECT(cupola_context_api_version(self->context, &version));
    return PyLong_FromUnsignedLong(version);
}

static PyObject *set_peer_access(context_object *self, PyObject *args) {
    context_object *peer;
    int enable;
    if (!PyArg_ParseTuple(args, "O!p", &context_type, &peer, &enable))
        return NULL;
    return ext_none_or_raise(enable ? cupola_context_enable_peer(self->context, peer->context)
                                    : cupola_context_disable_peer(self->context, peer->context));
}

static PyObject *get_handle(context_object *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(cupola_context_handle(self->context));
}

static PyObject *get_device(context_object *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(cupola_context_device(self->context));
}

static PyObject *get_is_alive(context_object *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(cupola_context_is_alive(self->context));
}

static PyTypeObject context_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Context",
    .tp_basicsize = sizeof(context_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)dealloc,
    .tp_richcompare = (richcmpfunc)compare,
    .tp_hash = (hashfunc)hash,
    .tp_methods =
        (PyMethodDef[]){
            EXT_NO_ARGUMENTS("push", push, NULL),
            EXT_NO_ARGUMENTS("attach", attach, NULL),
            EXT_NO_ARGUMENTS("detach", detach, NULL),
            EXT_NO_ARGUMENTS("api_version", api_version, NULL),
            EXT_TUPLE("set_peer_access", set_peer_access, NULL),
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"handle", (getter)get_handle},
            {"device", (getter)get_device},
            {"is_alive", (getter)get_is_alive},
            {0},
        },
};

static PyObject *create_context(PyObject *Py_UNUSED(module), PyObject *args) {
    int device, flags;
    if (!PyArg_ParseTuple(args, "ii", &device, &flags))
        return NULL;
    cupola_context *context;
    EXT_TRY_OBJECT(cupola_context_create(device, (unsigned)flags, &context));
    return wrap(context);
}

static PyObject *primary_context(PyObject *Py_UNUSED(module), PyObject *ordinal) {
    int device;
    if (ext_to_int(ordinal, "the device", &device) < 0)
        return NULL;
    cupola_context *context;
    EXT_TRY_OBJECT(cupola_context_primary(device, &context));
    return wrap(context);
}

static PyObject *foreign_context(PyObject *Py_UNUSED(module), PyObject *number) {
    int64_t handle;
    if (ext_to_size(number, "the handle", &handle) < 0)
        return NULL;
    cupola_context *context;
    EXT_TRY_OBJECT(cupola_context_wrap((void *)(uintptr_t)handle, &context));
    return wrap(context);
}

static PyObject *current_context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    cupola_context *context;
    EXT_TRY_OBJECT(cupola_context_current(&context));
    return wrap(context);
}

static PyObject *peek_context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    cupola_context *context;
    EXT_TRY_OBJECT(cupola_context_peek(&context));
    return context ? wrap(context) : Py_NewRef(Py_None);
}

static PyObject *pop_context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_context_pop());
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_context_synchronize(NULL));
}

static PyObject *context_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    uint64_t available, total;
    EXT_TRY_OBJECT(cupola_context_memory(NULL, &available, &total));
    return Py_BuildValue("KK", (unsigned long long)available, (unsigned long long)total);
}

static PyObject *get_limit(PyObject *Py_UNUSED(module), PyObject *which) {
    int limit;
    if (ext_to_int(which, "the limit", &limit) < 0)
        return NULL;
    uint64_t value;
    EXT_TRY_OBJECT(cupola_context_limit(NULL, limit, &value));
    return PyLong_FromUnsignedLongLong(value);
}

static PyObject *set_limit(PyObject *Py_UNUSED(module), PyObject *args) {
    int limit;
    PyObject *given;
    int64_t value;
    if (!PyArg_ParseTuple(args, "iO", &limit, &given) || ext_to_size(given, "the value", &value))
        return NULL;
    return ext_none_or_raise(cupola_context_set_limit(NULL, limit, (uint64_t)value));
}

/* Sets the configuration if `args` holds one, and returns it. */
static PyObject *configure(PyObject *args, cupola_status (*get)(cupola_context *, int *),
                           cupola_status (*set)(cupola_context *, int)) {
    int config = 0;
    if (!PyArg_ParseTuple(args, "|i", &config))
        return NULL;
    EXT_TRY_OBJECT(PyTuple_GET_SIZE(args) ? set(NULL, config) : get(NULL, &config));
    return PyLong_FromLong(config);
}

static PyObject *cache_config(PyObject *Py_UNUSED(module), PyObject *args) {
    return configure(args, cupola_context_cache_config, cupola_context_set_cache_config);
}

static PyObject *shared_config(PyObject *Py_UNUSED(module), PyObject *args) {
    return configure(args, cupola_context_shared_config, cupola_context_set_shared_config);
}

int ext_context_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_TUPLE("create_context", create_context, NULL),
        EXT_ONE_ARGUMENT("primary_context", primary_context, NULL),
        EXT_ONE_ARGUMENT("foreign_context", foreign_context, NULL),
        EXT_NO_ARGUMENTS("current_context", current_context, NULL),
        EXT_NO_ARGUMENTS("peek_context", peek_context, NULL),
        EXT_NO_ARGUMENTS("pop_context", pop_context, "Take the current context off the stack."),
        EXT_NO_ARGUMENTS("synchronize", synchronize,
                         "synchronize()\n--\n\n"
                         "Wait for all work on the current device."),
        EXT_NO_ARGUMENTS("context_memory", context_memory, NULL),
        EXT_ONE_ARGUMENT("get_limit", get_limit, NULL),
        EXT_TUPLE("set_limit", set_limit, NULL),
        EXT_TUPLE("cache_config", cache_config, NULL),
        EXT_TUPLE("shared_config", shared_config, NULL),
        {0},
    };
    return ext_add(module, &context_type, functions);
}
