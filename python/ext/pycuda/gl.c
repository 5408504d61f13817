/* A registered OpenGL object, for pycuda.gl. */
#include "runtime/allocation.h"
#include "runtime/stream.h"
#include "runtime/texture.h"
#include "support/numbers.h"

#include <cupola/gl.h>

typedef struct resource_object {
    PyObject_HEAD
    cupola_gl_resource *resource;
} resource_object;

/* A target of None means a buffer. */
static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *given_name, *given_target, *given_flags;
    unsigned name, target = 0, flags;
    if (!PyArg_ParseTuple(args, "OOO", &given_name, &given_target, &given_flags) ||
        ext_to_unsigned(given_name, "the GL object", &name) < 0 ||
        (given_target != Py_None && ext_to_unsigned(given_target, "the target", &target) < 0) ||
        ext_to_unsigned(given_flags, "flags", &flags) < 0)
        return NULL;
    cupola_gl_resource *resource;
    EXT_TRY_OBJECT(given_target == Py_None
                       ? cupola_gl_register_buffer(name, flags, &resource)
                       : cupola_gl_register_image(name, target, flags, &resource));
    resource_object *self = (resource_object *)type->tp_alloc(type, 0);
    if (self)
        self->resource = resource;
    else
        cupola_gl_release(resource);
    return (PyObject *)self;
}

static void dealloc(resource_object *self) {
    /* At exit the GL context may be gone, and the driver does not check. */
    if (Py_IsInitialized())
        cupola_gl_release(self->resource);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *map(resource_object *self, PyObject *given) {
    cupola_stream *stream;
    if (ext_to_stream(given, &stream) < 0)
        return NULL;
    return ext_none_or_raise(cupola_gl_map(self->resource, stream));
}

static PyObject *unmap(resource_object *self, PyObject *given) {
    cupola_stream *stream;
    if (ext_to_stream(given, &stream) < 0)
        return NULL;
    return ext_none_or_raise(cupola_gl_unmap(self->resource, stream));
}

static PyObject *unregister(resource_object *self, PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_gl_unregister(self->resource));
}

static PyObject *memory(resource_object *self, PyObject *Py_UNUSED(nothing)) {
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(cupola_gl_buffer(self->resource, &buffer));
    unsigned long long bytes = cupola_buffer_size(buffer);
    return Py_BuildValue("NK", ext_allocation_adopt(&ext_allocation_type, buffer), bytes);
}

static PyObject *array(resource_object *self, PyObject *args) {
    PyTypeObject *type;
    PyObject *given_index, *given_level;
    unsigned index, level;
    if (!PyArg_ParseTuple(args, "O!OO", &PyType_Type, &type, &given_index, &given_level) ||
        ext_to_unsigned(given_index, "the index", &index) < 0 ||
        ext_to_unsigned(given_level, "the level", &level) < 0)
        return NULL;
    cupola_cuda_array *mapped;
    EXT_TRY_OBJECT(cupola_gl_array(self->resource, index, level, &mapped));
    return ext_cuda_array_adopt(type, mapped);
}

static PyTypeObject resource_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.GlResource",
    .tp_basicsize = sizeof(resource_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_ONE_ARGUMENT("map", map, NULL),
            EXT_ONE_ARGUMENT("unmap", unmap, NULL),
            EXT_NO_ARGUMENTS("unregister", unregister, NULL),
            EXT_NO_ARGUMENTS("memory", memory, NULL),
            EXT_TUPLE("array", array, NULL),
            {0},
        },
};

int ext_gl_register(PyObject *module) {
    return PyModule_AddType(module, &resource_type);
}
