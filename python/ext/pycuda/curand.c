/* What pycuda.curandom is made of. */
#include "array/call.h"
#include "runtime/stream.h"
#include "support/numbers.h"

#include <cupola/curand.h>
#include <cupola/random.h>

typedef struct bank_object {
    PyObject_HEAD
    cupola_curand *bank;
} bank_object;

/* Converters for PyArg_ParseTuple. */

static int to_stream(PyObject *object, cupola_stream **stream) {
    return ext_to_stream(object, stream) == 0;
}

static int to_optional_array(PyObject *object, cupola_array **array) {
    *array = NULL;
    if (object == Py_None)
        return 1;
    if (!ext_array_check(object)) {
        PyErr_Format(PyExc_TypeError, "a GPUArray is needed, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    return (*array = ext_array_get(object)) != NULL;
}

static int to_writable_array(PyObject *object, cupola_array **array) {
    return (*array = ext_array_get_writable(object, "the array to fill")) != NULL;
}

static int to_count(PyObject *object, uint64_t *count) {
    PyObject *index = PyNumber_Index(object);
    *count = index ? PyLong_AsUnsignedLongLong(index) : 0;
    Py_XDECREF(index);
    return !PyErr_Occurred();
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    int engine;
    cupola_array *seeds, *scrambles;
    uint64_t offset;
    if (!PyArg_ParseTuple(args, "iO&O&O&", &engine, to_optional_array, &seeds, to_optional_array,
                          &scrambles, to_count, &offset))
        return NULL;
    bank_object *self = (bank_object *)type->tp_alloc(type, 0);
    if (self && ext_check(cupola_curand_create((cupola_curand_engine)engine, seeds, scrambles,
                                               offset, NULL, &self->bank)) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(bank_object *self) {
    cupola_curand_release(self->bank);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *fill(bank_object *self, PyObject *args) {
    int distribution;
    double a, b;
    cupola_array *array;
    cupola_stream *stream;
    if (!PyArg_ParseTuple(args, "iddO&O&", &distribution, &a, &b, to_writable_array, &array,
                          to_stream, &stream))
        return NULL;
    return ext_none_or_raise(cupola_curand_fill(
        self->bank, (cupola_curand_distribution)distribution, a, b, array, stream));
}

static PyObject *skip(bank_object *self, PyObject *args) {
    int stride;
    uint64_t count;
    cupola_array *counts;
    cupola_stream *stream;
    if (!PyArg_ParseTuple(args, "iO&O&O&", &stride, to_count, &count, to_optional_array, &counts,
                          to_stream, &stream))
        return NULL;
    return ext_none_or_raise(
        cupola_curand_skip(self->bank, (cupola_curand_stride)stride, count, counts, stream));
}

static PyObject *states(bank_object *self, PyObject *Py_UNUSED(nothing)) {
    cupola_array *array = cupola_curand_states(self->bank);
    PyObject *name = PyUnicode_FromFormat("V%d", (int)cupola_dtype_size(cupola_array_dtype(array)));
    PyArray_Descr *descr = NULL;
    PyObject *result = name && PyArray_DescrConverter(name, &descr)
                           ? ext_array_wrap(ext_array_class, cupola_array_retain(array), descr)
                           : NULL;
    Py_XDECREF(descr);
    Py_XDECREF(name);
    return result;
}

static PyObject *version(PyObject *Py_UNUSED(nothing), PyObject *Py_UNUSED(none)) {
    int number;
    EXT_TRY_OBJECT(cupola_curand_version(&number));
    return PyLong_FromLong(number);
}

static PyObject *table(PyObject *Py_UNUSED(nothing), PyObject *args) {
    int engine, scrambles;
    if (!PyArg_ParseTuple(args, "ip", &engine, &scrambles))
        return NULL;
    const void *numbers;
    EXT_TRY_OBJECT((scrambles ? cupola_curand_scrambles
                              : cupola_curand_directions)((cupola_curand_engine)engine, &numbers));
    Py_ssize_t bits = engine >= CUPOLA_CURAND_SOBOL64 ? 64 : 32;
    return PyMemoryView_FromMemory(
        (char *)numbers, CUPOLA_CURAND_DIMENSIONS * (scrambles ? 1 : bits) * bits / 8, PyBUF_READ);
}

/* Fills with floats in [0, 1), or integers from `low` to `high`. It needs nothing of cuRAND. */
static PyObject *fill_from_seed(PyObject *Py_UNUSED(nothing), PyObject *args) {
    cupola_random random = {0};
    cupola_array_options options = {.size = sizeof options};
    long long low;
    uint64_t high;
    if (!PyArg_ParseTuple(args, "O&LO&O&O&", to_count, &random.seed, &low, to_count, &high,
                          to_writable_array, &options.out, to_stream, &options.stream))
        return NULL;
    cupola_dtype dtype = cupola_array_dtype(options.out);
    int ndim = cupola_array_ndim(options.out);
    const int64_t *shape = cupola_array_shape(options.out);
    cupola_array *result = NULL;
    cupola_status status =
        cupola_dtype_kind(dtype) >= CUPOLA_KIND_FLOAT
            ? cupola_random_uniform(&random, 0, 1, dtype, ndim, shape, &options, &result)
            : cupola_random_integers(&random, cupola_scalar_int(low),
                                     (cupola_scalar){CUPOLA_UINT64, true, {.natural = high}}, dtype,
                                     ndim, shape, &options, &result);
    cupola_array_release(result);
    return ext_none_or_raise(status);
}

static PyTypeObject bank_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.CurandBank",
    .tp_basicsize = sizeof(bank_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods =
        (PyMethodDef[]){
            EXT_TUPLE("fill", fill, NULL),
            EXT_TUPLE("skip", skip, NULL),
            EXT_NO_ARGUMENTS("states", states, NULL),
            EXT_METHOD("version", version, METH_NOARGS | METH_STATIC, NULL),
            EXT_METHOD("table", table, METH_VARARGS | METH_STATIC, NULL),
            EXT_METHOD("fill_from_seed", fill_from_seed, METH_VARARGS | METH_STATIC, NULL),
            {0},
        },
};

int ext_curand_register(PyObject *module) {
    return PyModule_AddType(module, &bank_type);
}
