/* The base of cupola.Texture and cupola.Surface. */
#include "runtime/texture.h"

#include "runtime/pointer.h"
#include "support/keywords.h"
#include "support/numbers.h"

typedef struct texture_object {
    PyObject_HEAD
    cupola_texture *texture;
} texture_object;

static PyTypeObject texture_type;

cupola_texture *ext_find_texture(PyObject *object) {
    return PyObject_TypeCheck(object, &texture_type) ? ((texture_object *)object)->texture : NULL;
}

static int read_sampling(PyObject *sampling, cupola_texture_options *options) {
    int modes[3], filter, normalized_coordinates, normalized_values;
    float *border = options->border;
    if (!PyArg_Parse(sampling, "((iii)ipp(ffff))", &modes[0], &modes[1], &modes[2], &filter,
                     &normalized_coordinates, &normalized_values, &border[0], &border[1],
                     &border[2], &border[3]))
        return -1;
    for (int i = 0; i < 3; i++)
        options->address_modes[i] = (cupola_address_mode)modes[i];
    options->filter_mode = (cupola_filter_mode)filter;
    options->normalized_coordinates = normalized_coordinates;
    options->normalized_values = normalized_values;
    return 0;
}

int ext_read_texture_options(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                             cupola_texture_options *options) {
    static ext_signature signature = {
        "texture",
        {"sampling", "array", "memory", "dtype", "channels", "width", "height", "pitch"},
        .required = 1};
    PyObject *given[8];
    *options = (cupola_texture_options){.size = sizeof *options};
    if (ext_parse(&signature, args, nargs, kwnames, given) < 0 ||
        read_sampling(given[0], options) < 0 ||
        (!ext_absent(given[1]) && ext_to_cuda_array(given[1], &options->array) < 0) ||
        (!ext_absent(given[2]) && ext_to_pointer(given[2], "the texels", &options->memory) < 0) ||
        (!ext_absent(given[3]) && ext_to_dtype(given[3], &options->dtype, NULL) < 0) ||
        ext_to_unsigned(given[4], "the number of channels", &options->channels) < 0 ||
        ext_to_size(given[5], "width", (int64_t *)&options->width) < 0 ||
        ext_to_size(given[6], "height", (int64_t *)&options->height) < 0 ||
        ext_to_size(given[7], "pitch", (int64_t *)&options->pitch) < 0)
        return -1;
    return 0;
}

static void dealloc(texture_object *self) {
    cupola_texture_release(self->texture);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *make_texture(texture_object *self, PyObject *const *args, Py_ssize_t nargs,
                              PyObject *kwnames) {
    cupola_texture_options options;
    if (ext_read_texture_options(args, nargs, kwnames, &options) < 0)
        return NULL;
    return ext_none_or_raise(self->texture ? CUPOLA_OK
                                           : cupola_texture_create(&options, &self->texture));
}

static PyObject *make_surface(texture_object *self, PyObject *object) {
    cupola_cuda_array *array;
    if (ext_to_cuda_array(object, &array) < 0)
        return NULL;
    return ext_none_or_raise(self->texture ? CUPOLA_OK
                                           : cupola_texture_create_surface(array, &self->texture));
}

static PyObject *get_handle(texture_object *self, void *Py_UNUSED(closure)) {
    if (!self->texture)
        return ext_uninitialized(self);
    return PyLong_FromUnsignedLongLong(cupola_texture_handle(self->texture));
}

static PyTypeObject texture_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Texture",
    .tp_basicsize = sizeof(texture_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_KEYWORDS("_make_texture", make_texture, NULL),
            EXT_ONE_ARGUMENT("_make_surface", make_surface, NULL),
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"handle", (getter)get_handle, NULL, "The cudaTextureObject_t or cudaSurfaceObject_t."},
            {0},
        },
};

int ext_texture_register(PyObject *module) {
    return ext_add(module, &texture_type, NULL);
}
