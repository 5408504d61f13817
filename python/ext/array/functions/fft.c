/* The transforms of cupola.fft. They are written here because small ones are bound by the host. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"

#include <cupola/fft.h>

enum { INPUT, LENGTHS, AXES, NORM, OUT, PARAMETERS = OUT + 2 };
/* How many axes a function takes if it is not told. */
typedef enum fft_family { ALL_AXES, ONE_AXIS, TWO_AXES } fft_family;

static const char *const norms[] = {[CUPOLA_FFT_NORM_BACKWARD] = "backward",
                                    [CUPOLA_FFT_NORM_ORTHO] = "ortho",
                                    [CUPOLA_FFT_NORM_FORWARD] = "forward"};

static int read_norm(PyObject *given, cupola_fft_norm *norm) {
    for (*norm = 0; *norm < EXT_COUNT(norms); ++*norm)
        if (ext_absent(given) ||
            (PyUnicode_Check(given) && PyUnicode_CompareWithASCIIString(given, norms[*norm]) == 0))
            return 0;
    PyErr_Format(PyExc_ValueError,
                 "Invalid norm value %R; should be \"backward\", \"ortho\" or \"forward\"", given);
    return -1;
}

static int read_one_axis(PyObject *const *given, ext_axes *axes, ext_shape *lengths) {
    axes->count = lengths->count = 1;
    axes->list = given[AXES] ? axes->storage : NULL;
    if (given[AXES]) {
        Py_ssize_t axis = PyNumber_AsSsize_t(given[AXES], NULL);
        axes->storage[0] = (int)Py_MAX(INT_MIN, Py_MIN(axis, INT_MAX));
    }
    if (!PyErr_Occurred() && !ext_absent(given[LENGTHS]) &&
        (lengths->values[0] = PyNumber_AsSsize_t(given[LENGTHS], PyExc_ValueError)) == -1 &&
        !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError,
                        "Invalid number of FFT data points (-1); give a length of at least 1");
    return PyErr_Occurred() ? -1 : 0;
}

static int read_axes(fft_family family, PyObject *const *given, int ndim, ext_axes *axes,
                     ext_shape *lengths) {
    if (family == ONE_AXIS)
        return read_one_axis(given, axes, lengths);
    bool has_lengths = !ext_absent(given[LENGTHS]);
    if (ext_to_axes(given[AXES], axes) < 0 ||
        (has_lengths && ext_to_shape(given[LENGTHS], lengths) < 0))
        return -1;
    if (!axes->list)
        axes->count = family == TWO_AXES && !given[AXES] ? 2 : has_lengths ? lengths->count : ndim;
    if (!has_lengths || lengths->count == axes->count)
        return 0;
    PyErr_Format(PyExc_ValueError, "Shape and axes have different lengths: %d and %d",
                 lengths->count, axes->count);
    return -1;
}

/* For the CPU device, once the library has accepted the arguments. */
static PyObject *transform_on_host(const char *name, PyObject *const *args, Py_ssize_t nargs,
                                   PyObject *kwnames) {
    static PyObject *find;
    if (!ext_import(&find, "cupola._routines.on_host", "transform"))
        return NULL;
    PyObject *function = PyObject_CallFunction(find, "s", name);
    PyObject *result =
        function ? PyObject_Vectorcall(function, args, (size_t)nargs, kwnames) : NULL;
    Py_XDECREF(function);
    return result;
}

static PyObject *run(cupola_transform transform, fft_family family, array_call_signature *signature,
                     PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    array_call call;
    PyObject *given[PARAMETERS];
    const cupola_array *array;
    cupola_fft_norm norm;
    ext_axes axes;
    ext_shape lengths;
    if (array_call_parse(&call, signature, args, nargs, kwnames, given) < 0 ||
        read_norm(given[NORM], &norm) < 0 || !(array = array_call_array(&call, given[INPUT])) ||
        read_axes(family, given, cupola_array_ndim(array), &axes, &lengths) < 0)
        return array_call_abandon(&call);
    cupola_status status = cupola_array_fft(transform, array, axes.count, axes.list,
                                            ext_absent(given[LENGTHS]) ? NULL : lengths.values,
                                            norm, &call.options, &call.result);
    if (status != CUPOLA_ERROR_NEEDS_GPU)
        return array_call_finish(&call, status);
    array_call_abandon(&call);
    return transform_on_host(signature->keywords.function, args, nargs, kwnames);
}

#define NAMES_ONE_AXIS "n", "axis"
#define NAMES_TWO_AXES "s", "axes"
#define NAMES_ALL_AXES "s", "axes"
#define TEXT_ONE_AXIS "n=None, axis=-1"
#define TEXT_TWO_AXES "s=None, axes=(-2, -1)"
#define TEXT_ALL_AXES "s=None, axes=None"
#define WHERE_ONE_AXIS "along one axis, over n points"
#define WHERE_TWO_AXES "along two axes, over the shape s"
#define WHERE_ALL_AXES "along these axes or all, over the shape s"

/* X(name, transform, family, result) */
#define FAMILY(X, name, transform, result) \
    X(name, transform, ONE_AXIS, result)   \
    X(name##2, transform, TWO_AXES, result) X(name##n, transform, ALL_AXES, result)
#define TRANSFORMS(X)                                                                    \
    FAMILY(X, fft, FFT, "the Fourier transform")                                         \
    FAMILY(X, ifft, IFFT, "the inverse Fourier transform")                               \
    FAMILY(X, rfft, RFFT, "the non-negative frequencies of real numbers")                \
    FAMILY(X, irfft, IRFFT, "the real numbers that have these non-negative frequencies") \
    X(hfft, HFFT, ONE_AXIS, "the real spectrum of half a Hermitian signal")              \
    X(ihfft, IHFFT, ONE_AXIS, "half the Hermitian signal that has this real spectrum")

#define DEFINE_TRANSFORM(name, transform, family, result)                                   \
    EXT_FUNCTION(name) {                                                                    \
        static array_call_signature signature = {                                           \
            {#name, {"a", NAMES_##family, "norm", "out", "stream"}, 1, 1}};                 \
        return run(CUPOLA_TRANSFORM_##transform, family, &signature, args, nargs, kwnames); \
    }
TRANSFORMS(DEFINE_TRANSFORM)

static PyObject *plan_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int count;
    return ext_check(cupola_fft_plan_count(&count)) < 0 ? NULL : PyLong_FromLong(count);
}

static PyObject *clear_plans(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ext_check(cupola_fft_clear_plans()) < 0 ? NULL : Py_NewRef(Py_None);
}

#define TRANSFORM_ENTRY(name, transform, family, result)                        \
    EXT_KEYWORDS(                                                               \
        #name, name,                                                            \
        #name "(a, " TEXT_##family ", norm=None, out=None, *, stream=None)"     \
                                   "\n--\n\nReturn " result ", " WHERE_##family \
        ".\n\n"                                                                 \
        "The input is cut, or padded with zeros, to fit. `norm` says "          \
        "which direction is\nscaled: \"backward\", \"forward\", or both with \"ortho\"."),
static PyMethodDef functions[] = {
    {"plan_count", plan_count, METH_NOARGS,
     "plan_count()\n--\n\nReturn how many of cuFFT's plans the current context keeps."},
    {"clear_plans", clear_plans, METH_NOARGS,
     "clear_plans()\n--\n\nDestroy the current context's plans, except those that graphs need."},
    TRANSFORMS(TRANSFORM_ENTRY){NULL},
};

const ext_array_part ext_array_fft_part = {NULL, functions};
