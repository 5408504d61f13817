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

/* A call with the arguments (state, shape, flag, first parameter, second parameter or None). */
typedef struct parametric_call {
    array_call call;
    cupola_random *generator;
    ext_shape shape;
    bool flag;
    cupola_operand first, second;
} parametric_call;

static int unpack_parametric(parametric_call *draw, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    PyObject *state, *first, *second;
    if (array_call_unpack(&draw->call, args, nargs, kwnames, "osboo", &state, &draw->shape,
                          &draw->flag, &first, &second) < 0 ||
        !(draw->generator = generator_of(state)) ||
        array_call_operand(&draw->call, first, &draw->first) < 0)
        return -1;
    draw->second = (cupola_operand){0};
    return second == Py_None ? 0 : array_call_operand(&draw->call, second, &draw->second);
}

/* The flag asks for logarithms. */
EXT_FUNCTION(random_gamma) {
    parametric_call draw;
    array_call *call = &draw.call;
    if (unpack_parametric(&draw, args, nargs, kwnames) < 0)
        return array_call_abandon(call);
    return array_call_finish(call,
                             (draw.flag ? cupola_random_log_gamma : cupola_random_gamma)(
                                 draw.generator, &draw.first, call->options.dtype, draw.shape.count,
                                 draw.shape.values, &call->options, &call->result));
}

/* The flag chooses binomial counts over Poisson's. */
EXT_FUNCTION(random_counts) {
    parametric_call draw;
    array_call *call = &draw.call;
    if (unpack_parametric(&draw, args, nargs, kwnames) < 0)
        return array_call_abandon(call);
    return array_call_finish(
        call, draw.flag ? cupola_random_binomial(draw.generator, &draw.first, &draw.second,
                                                 draw.shape.count, draw.shape.values,
                                                 &call->options, &call->result)
                        : cupola_random_poisson(draw.generator, &draw.first, draw.shape.count,
                                                draw.shape.values, &call->options, &call->result));
}

/* The flag includes the upper bound. */
EXT_FUNCTION(random_integers_between) {
    parametric_call draw;
    array_call *call = &draw.call;
    if (unpack_parametric(&draw, args, nargs, kwnames) < 0)
        return array_call_abandon(call);
    return array_call_finish(
        call, cupola_random_integers_between(draw.generator, &draw.first, &draw.second, draw.flag,
                                             call->options.dtype, draw.shape.count,
                                             draw.shape.values, &call->options, &call->result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("random_reals", random_reals, NULL),
    EXT_KEYWORDS("random_integers", random_integers, NULL),
    EXT_KEYWORDS("random_gamma", random_gamma, NULL),
    EXT_KEYWORDS("random_counts", random_counts, NULL),
    EXT_KEYWORDS("random_integers_between", random_integers_between, NULL),
    {NULL},
};

const ext_array_part ext_array_random_part = {NULL, functions};
