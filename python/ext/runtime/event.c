/* The base of both faces' Event classes. */
#include "runtime/stream.h"
#include "support/keywords.h"
#include "support/numbers.h"

typedef struct event_object {
    PyObject_HEAD
    cupola_event *event;
} event_object;

static PyTypeObject event_type;

static cupola_event *unwrap(event_object *self) {
    return self->event ? self->event : ext_uninitialized(self);
}

cupola_event *ext_to_event(PyObject *object) {
    if (PyObject_TypeCheck(object, &event_type))
        return unwrap((event_object *)object);
    PyErr_Format(PyExc_TypeError, "expected an Event, not %s", Py_TYPE(object)->tp_name);
    return NULL;
}

PyObject *ext_event_adopt(PyTypeObject *type, cupola_event *event) {
    event_object *self = NULL;
    if (PyType_IsSubtype(type, &event_type))
        self = (event_object *)type->tp_alloc(type, 0);
    else
        PyErr_Format(PyExc_TypeError, "%s is no Event class", type->tp_name);
    if (self)
        self->event = event;
    else
        cupola_event_release(event);
    return (PyObject *)self;
}

static int init(event_object *self, PyObject *args, PyObject *kwargs) {
    static ext_signature signature = {"Event", {"flags"}};
    PyObject *given;
    unsigned flags = 0;
    if (ext_parse_tuple(&signature, args, kwargs, &given) < 0 ||
        ext_to_unsigned(given, "flags", &flags) < 0)
        return -1;
    return self->event ? 0 : ext_check(cupola_event_create(flags, &self->event));
}

static void dealloc(event_object *self) {
    cupola_event_release(self->event);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *record(event_object *self, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames) {
    static ext_signature signature = {"record", {"stream"}};
    PyObject *given;
    cupola_stream *stream;
    if (!unwrap(self) || ext_parse(&signature, args, nargs, kwnames, &given) < 0 ||
        ext_to_stream(given, &stream) < 0)
        return NULL;
    EXT_TRY_OBJECT(cupola_event_record(self->event, stream));
    return Py_NewRef(self);
}

static PyObject *synchronize(event_object *self, PyObject *Py_UNUSED(nothing)) {
    if (!unwrap(self))
        return NULL;
    EXT_TRY_OBJECT(cupola_event_synchronize(self->event));
    return Py_NewRef(self);
}

static PyObject *is_done(event_object *self, PyObject *Py_UNUSED(nothing)) {
    bool done;
    if (!unwrap(self))
        return NULL;
    EXT_TRY_OBJECT(cupola_event_query(self->event, &done));
    return PyBool_FromLong(done);
}

static PyObject *milliseconds_since(event_object *self, PyObject *other) {
    cupola_event *start = ext_to_event(other);
    float milliseconds;
    if (!start || !unwrap(self))
        return NULL;
    EXT_TRY_OBJECT(cupola_event_elapsed(start, self->event, &milliseconds));
    return PyFloat_FromDouble(milliseconds);
}

static PyObject *get_handle(event_object *self, void *Py_UNUSED(closure)) {
    return unwrap(self) ? PyLong_FromVoidPtr(cupola_event_handle(self->event)) : NULL;
}

static PyTypeObject event_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Event",
    .tp_basicsize = sizeof(event_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)init,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_KEYWORDS("record", record,
                         "record($self, stream=None)\n--\n\n"
                         "Mark the present end of a stream, and return this event."),
            EXT_NO_ARGUMENTS("synchronize", synchronize,
                             "synchronize($self, /)\n--\n\n"
                             "Wait until the stream reaches the mark, and return this event."),
            EXT_NO_ARGUMENTS("is_done", is_done,
                             "is_done($self, /)\n--\n\n"
                             "Return whether the stream has reached the mark."),
            EXT_ONE_ARGUMENT("milliseconds_since", milliseconds_since,
                             "milliseconds_since($self, start, /)\n--\n\n"
                             "Wait for both events, and return the time from the other to this."),
            {0},
        },
    .tp_getset = (PyGetSetDef[]){{"handle", (getter)get_handle, NULL, "The CUevent."}, {0}},
};

int ext_event_register(PyObject *module) {
    return ext_add(module, &event_type, NULL);
}
