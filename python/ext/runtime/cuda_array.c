/* The base of pycuda.driver.Array, and the storage of cupola's textures. */
#include "runtime/texture.h"
#include "support/numbers.h"

typedef struct array_object {
    PyObject_HEAD
    cupola_cuda_array *array;
} array_object;

static PyTypeObject array_type;

static cupola_cuda_array *unwrap(array_object *self) {
    return self->array ? self->array : ext_uninitialized(self);
}

int ext_to_cuda_array(PyObject *object, cupola_cuda_array **array) {
    if (!PyObject_TypeCheck(object, &array_type)) {
        PyErr_Format(PyExc_TypeError,
                     "expected a CUDA array, such as pycuda.driver.np_to_array makes, not %s",
                     Py_TYPE(object)->tp_name);
        return -1;
    }
    *array = unwrap((array_object *)object);
    return *array ? 0 : -1;
}

PyObject *ext_cuda_array_adopt(PyTypeObject *type, cupola_cuda_array *array) {
    array_object *self = NULL;
    if (PyType_IsSubtype(type, &array_type))
        self = (array_object *)type->tp_alloc(type, 0);
    else
        PyErr_Format(PyExc_TypeError, "%s is no CUDA array class", type->tp_name);
    if (self)
        self->array = array;
    else
        cupola_cuda_array_release(array);
    return (PyObject *)self;
}

static int init(array_object *self, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    cupola_cuda_array_layout layout = {.size = sizeof layout};
    PyObject *width, *height, *depth, *dtype, *channels, *flags;
    if (!PyArg_ParseTuple(args, "OOOOOO", &width, &height, &depth, &dtype, &channels, &flags) ||
        ext_to_size(width, "width", (int64_t *)&layout.width) < 0 ||
        ext_to_size(height, "height", (int64_t *)&layout.height) < 0 ||
        ext_to_size(depth, "depth", (int64_t *)&layout.depth) < 0 ||
        ext_to_dtype(dtype, &layout.dtype, NULL) < 0 ||
        ext_to_unsigned(channels, "the number of channels", &layout.channels) < 0 ||
        ext_to_unsigned(flags, "flags", &layout.flags) < 0)
        return -1;
    return self->array ? 0 : ext_check(cupola_cuda_array_create(&layout, &self->array));
}

static void dealloc(array_object *self) {
    cupola_cuda_array_release(self->array);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *free_now(array_object *self, PyObject *Py_UNUSED(nothing)) {
    return unwrap(self) ? ext_none_or_raise(cupola_cuda_array_free(self->array)) : NULL;
}

static PyObject *get_layout(array_object *self, void *Py_UNUSED(closure)) {
    if (!unwrap(self))
        return NULL;
    const cupola_cuda_array_layout *layout = cupola_cuda_array_describe(self->array);
    return Py_BuildValue("nnnOII", (Py_ssize_t)layout->width, (Py_ssize_t)layout->height,
                         (Py_ssize_t)layout->depth, ext_descr_from_dtype(layout->dtype),
                         layout->channels, layout->flags);
}

static PyObject *get_handle(array_object *self, void *Py_UNUSED(closure)) {
    return unwrap(self) ? PyLong_FromVoidPtr(cupola_cuda_array_handle(self->array)) : NULL;
}

static PyTypeObject array_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.CudaArray",
    .tp_basicsize = sizeof(array_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)init,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_NO_ARGUMENTS("free", free_now, "Give the memory up now. Any later use raises."),
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"_layout", (getter)get_layout},
            {"handle", (getter)get_handle, NULL, "The CUarray."},
            {0},
        },
};

int ext_cuda_array_register(PyObject *module) {
    return ext_add(module, &array_type, NULL);
}
