/* The draws of cupola.random. A generator's state is a NumPy array of three uint64. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/random.h>

static cupola_random *generator_of(PyObject *state) {
    PyArrayObject *words = (PyArrayObject *)state;
    if (PyArray_Check(state) && PyArray_ISCARRAY(words) && PyArray_TYPE(words) == NPY_UINT64 &&
        PyArray_NBYTES(words) == sizeof(cupola_random))
        return PyArray_DATA(words);
    PyErr_SetString(PyExc_TypeError, "a generator's state is an array of three uint64");
    return NULL;
}

EXT_FUNCTION(random_reals) {
    array_call call;
    PyObject *state;
    cupola_random *generator;
    ext_shape shape;
    bool normal;
    double first, second;
    if (array_call_unpack(&call, args, nargs, kwnames, "osbdd", &state, &shape, &normal, &first,
                          &second) < 0 ||
        !(generator = generator_of(state)))
        return array_call_abandon(&call);
    return array_call_finish(&call, (normal ? cupola_random_normal : cupola_random_uniform)(
                                        generator, first, second, call.options.dtype, shape.count,
                                        shape.values, &call.options, &call.result));
}

EXT_FUNCTION(random_integers) {
    array_call call;
    PyObject *state;
    cupola_random *generator;
    ext_shape shape;
    cupola_scalar low, high;
    if (array_call_unpack(&call, args, nargs, kwnames, "osnn", &state, &shape, &low, &high) < 0 ||
        !(generator = generator_of(state)))
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_random_integers(generator, low, high, call.options.dtype,
                                                           shape.count, shape.values, &call.options,
                                                           &call.result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("random_reals", random_reals, NULL),
    EXT_KEYWORDS("random_integers", random_integers, NULL),
    {NULL},
};

const ext_array_part ext_array_random_part = {NULL, functions};
