/* A `texture<>` or `surface<>` variable of a module. pycuda.driver's classes keep its settings. */
#include "runtime/code_module.h"
#include "runtime/texture.h"
#include "support/numbers.h"

typedef struct reference_object {
    PyObject_HEAD
    cupola_module *module;
    cupola_texture_reference *reference;
} reference_object;

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *given;
    const char *name;
    if (!PyArg_ParseTuple(args, "Os", &given, &name))
        return NULL;
    cupola_module *module = ext_to_module(given);
    if (!module)
        return NULL;
    cupola_texture_reference *reference;
    EXT_TRY_OBJECT(cupola_module_texture_reference(module, name, &reference));
    reference_object *self = (reference_object *)type->tp_alloc(type, 0);
    if (self) {
        self->module = cupola_module_retain(module);
        self->reference = reference;
    }
    return (PyObject *)self;
}

static void dealloc(reference_object *self) {
    cupola_module_release(self->module);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *bind_texels(reference_object *self, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    cupola_texture_options options;
    if (ext_read_texture_options(args, nargs, kwnames, &options) < 0)
        return NULL;
    return ext_none_or_raise(cupola_texture_reference_set(self->reference, &options));
}

static PyObject *get_format(reference_object *self, void *Py_UNUSED(closure)) {
    const cupola_texture_options *options = cupola_texture_reference_options(self->reference);
    PyObject *descr = (PyObject *)ext_descr_from_dtype(options->dtype);
    return Py_BuildValue("OI", descr ? descr : Py_None, options->channels ? options->channels : 1);
}

static PyObject *get_is_surface(reference_object *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(cupola_texture_reference_is_surface(self->reference));
}

static PyTypeObject reference_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.TextureVariable",
    .tp_basicsize = sizeof(reference_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods = (PyMethodDef[]){EXT_KEYWORDS("bind", bind_texels, NULL), {0}},
    .tp_getset =
        (PyGetSetDef[]){
            {"format", (getter)get_format},
            {"is_surface", (getter)get_is_surface},
            {0},
        },
};

int ext_texture_reference_register(PyObject *module) {
    return ext_add(module, &reference_type, NULL);
}
