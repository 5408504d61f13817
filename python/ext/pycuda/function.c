/* The calls of a pycuda.driver.Function: direct, and prepared. */
#include "array/array.h"
#include "kernel/kernel_call.h"
#include "pycuda/handler.h"
#include "runtime/allocation.h"
#include "support/keywords.h"
#include "support/numbers.h"

#include <cupola/context.h>
#include <cupola/stream.h>

#include <time.h>

enum {
    BLOCK,
    GRID,
    STREAM,
    SHARED,
    TEXREFS,
    TIME_KERNEL,
    ATTRIBUTES,
    KEYWORD_COUNT = ATTRIBUTES + 4
};

/* The check for a handler walks the bases, so the commonest arguments go first. */
static inline bool is_handler(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return type != ext_gpuarray_class && type != &ext_allocation_type && PyType_IS_GC(type) &&
           ext_handler_check(object);
}

/* Returns how many of the arguments are handlers, or -1. */
static int read_arguments(ext_launch *launch, PyObject *const *args, PyObject *stream) {
    int handlers = 0;
    for (int i = 0; i < launch->count; i++) {
        bool handled = is_handler(args[i]);
        cupola_argument *argument = &launch->arguments[i];
        if ((handled ? ext_handler_begin(args[i], stream, &launch->call, i, argument)
                     : ext_call_argument(&launch->call, i, args[i], argument)) < 0)
            return -1;
        handlers += handled;
    }
    return handlers;
}

static int queue_and_time(ext_launch *launch, double *seconds) {
    struct timespec start, end;
    EXT_TRY(cupola_context_synchronize(NULL));
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (ext_launch_queue(launch) < 0)
        return -1;
    EXT_TRY(cupola_stream_synchronize(launch->options.stream));
    clock_gettime(CLOCK_MONOTONIC, &end);
    *seconds = (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    return 0;
}

/* A grid that holds floats gets a second chance, in Python. */
static int read_grid(PyObject *self, ext_launch *launch, PyObject *grid) {
    if (ext_read_extents(grid, "grid", 1, launch->options.grid) >= 0)
        return 0;
    if (!PyErr_ExceptionMatches(PyExc_TypeError) || !PyTuple_Check(grid))
        return -1;
    PyErr_Clear();
    PyObject *rounded = PyObject_CallMethod(self, "_round_grid_down", "(O)", grid);
    int count = rounded ? ext_read_extents(rounded, "grid", 1, launch->options.grid) : -1;
    Py_XDECREF(rounded);
    return count < 0 ? -1 : 0;
}

static int read_shape(PyObject *self, ext_launch *launch, PyObject *grid, PyObject *block) {
    if (ext_absent(block)) {
        ext_fail(CUPOLA_ERROR_VALUE, "kernel '%s' needs a block size, such as block=(256, 1, 1)",
                 launch->call.name);
        return -1;
    }
    if (!ext_absent(grid) && read_grid(self, launch, grid) < 0)
        return -1;
    return ext_read_extents(block, "block", 1, launch->options.block) < 0 ? -1 : 0;
}

static PyObject *run(PyObject *self, ext_launch *launch, PyObject *const *args, PyObject **given) {
    Py_ssize_t count = launch->count;
    int timed = given[TIME_KERNEL] ? PyObject_IsTrue(given[TIME_KERNEL]) : 0;
    if (timed < 0 || read_shape(self, launch, given[GRID], given[BLOCK]) < 0 ||
        ext_read_launch_attributes(given + ATTRIBUTES, &launch->options) < 0)
        return NULL;
    PyObject *stream = given[STREAM] ? given[STREAM] : Py_None;
    int handlers = read_arguments(launch, args, stream);
    double seconds = 0;
    if (handlers < 0 || (timed ? queue_and_time(launch, &seconds) : ext_launch_queue(launch)) < 0 ||
        (handlers && ext_handlers_finish(args, count, stream) < 0))
        return NULL;
    return timed ? PyFloat_FromDouble(seconds) : Py_NewRef(Py_None);
}

/* `texrefs` needs no action: a module's textures stay bound. */
__attribute__((noinline)) static PyObject *any_call(PyObject *self, PyObject *const *args,
                                                    size_t flags, PyObject *kwnames) {
    static ext_signature signature = {"Function",
                                      {"block", "grid", "stream", "shared", "texrefs",
                                       "time_kernel", "cooperative", "cluster", "programmatic",
                                       "priority"}};
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    PyObject *given[KEYWORD_COUNT];
    ext_launch launch;
    if (ext_kernel_ready((ext_kernel *)self) < 0 ||
        ext_parse(&signature, args + count, 0, kwnames, given) < 0 ||
        ext_launch_begin(&launch, (ext_kernel *)self, args, count, given[STREAM], given[SHARED],
                         true))
        return NULL;
    PyObject *result = run(self, &launch, args, given);
    ext_launch_end(&launch);
    return result;
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *kwnames) {
    PyObject *result =
        ext_call_plainly((ext_kernel *)self, args, PyVectorcall_NARGS(flags), kwnames, true);
    return result == Py_NotImplemented ? any_call(self, args, flags, kwnames) : result;
}

/* Gives a number the type that prepare() named. One that does not fit that type stays as it is,
 * for the launch to hold against the real parameter. */
static void apply_prepared_type(cupola_scalar *scalar, cupola_dtype dtype) {
    cupola_kind kind = cupola_dtype_kind(dtype);
    if (cupola_dtype_kind(scalar->dtype) > Py_MAX(kind, CUPOLA_KIND_SIGNED))
        return;
    cupola_scalar checked = *scalar;
    checked.weak = true;
    double element[2];
    if (cupola_scalar_store(&checked, dtype, element) == CUPOLA_OK)
        *scalar = cupola_scalar_load(dtype, element);
}

static int run_prepared(PyObject *self, ext_launch *launch, PyObject *prepared,
                        PyObject *const *shape, PyObject *const *args) {
    if (PyBytes_GET_SIZE(prepared) != launch->count) {
        PyErr_Format(PyExc_TypeError, "kernel '%s' was prepared for %zd arguments, but got %d",
                     launch->call.name, PyBytes_GET_SIZE(prepared), launch->count);
        return -1;
    }
    if (read_shape(self, launch, shape[0], shape[1]) < 0 || ext_launch_read(launch, args) < 0)
        return -1;
    const char *dtypes = PyBytes_AS_STRING(prepared);
    for (int i = 0; i < launch->count; i++)
        if (dtypes[i] && launch->arguments[i].type_class == CUPOLA_ARGUMENT_SCALAR)
            apply_prepared_type(&launch->arguments[i].value.scalar, dtypes[i]);
    return ext_launch_queue(launch);
}

static PyObject *need_prepared_types(ext_kernel *self, const char *function) {
    PyObject *prepared = ext_read_member(self, &self->prepared);
    /* Another thread may have bound an unpickled kernel, and not yet prepared it. */
    if (!prepared && ext_kernel_load(self) == 0 &&
        !(prepared = ext_read_member(self, &self->prepared)))
        ext_fail(CUPOLA_ERROR_STATE, "call prepare() on kernel '%s' before %s()", self->name,
                 function);
    return prepared;
}

__attribute__((noinline)) static PyObject *
any_prepared_call(ext_kernel *self, ext_signature *signature, Py_ssize_t leading,
                  PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    PyObject *prepared = need_prepared_types(self, signature->function), *shared = NULL;
    if (!prepared)
        return NULL;
    ext_launch launch;
    int result = -1;
    if (nargs < leading) {
        PyErr_Format(PyExc_TypeError, "%s() takes the grid, the block%s, then the arguments",
                     signature->function, leading == 3 ? ", the stream" : "");
    } else if ((!kwnames || ext_parse(signature, args + nargs, 0, kwnames, &shared) == 0) &&
               ext_launch_begin(&launch, self, args + leading, nargs - leading,
                                leading == 3 ? args[2] : NULL, shared, true) == 0) {
        result = run_prepared((PyObject *)self, &launch, prepared, args, args + leading);
        ext_launch_end(&launch);
    }
    Py_DECREF(prepared);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

/* The first `leading` arguments are the grid, the block and perhaps the stream. */
static inline PyObject *call_prepared(ext_kernel *self, ext_signature *signature,
                                      Py_ssize_t leading, PyObject *const *args, Py_ssize_t nargs,
                                      PyObject *kwnames) {
    PyObject *result = Py_NotImplemented;
    if (self->prepared_plainly && !kwnames && nargs >= leading)
        result = ext_launch_plainly(self, args[0], args[1], leading == 3 ? args[2] : NULL,
                                    args + leading, nargs - leading, true);
    return result == Py_NotImplemented
               ? any_prepared_call(self, signature, leading, args, nargs, kwnames)
               : result;
}

static PyObject *prepared_call(ext_kernel *self, PyObject *const *args, Py_ssize_t nargs,
                               PyObject *kwnames) {
    static ext_signature signature = {"prepared_call", {"shared_size"}};
    return call_prepared(self, &signature, 2, args, nargs, kwnames);
}

static PyObject *prepared_async_call(ext_kernel *self, PyObject *const *args, Py_ssize_t nargs,
                                     PyObject *kwnames) {
    static ext_signature signature = {"prepared_async_call", {"shared_size"}};
    return call_prepared(self, &signature, 3, args, nargs, kwnames);
}

/* Takes a list with a NumPy dtype for each number, and None for each other argument. */
static PyObject *prepare(ext_kernel *self, PyObject *args) {
    PyObject *types;
    if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &types) || ext_kernel_ready(self) < 0)
        return NULL;
    PyObject *prepared = PyBytes_FromStringAndSize(NULL, PyList_GET_SIZE(types));
    if (!prepared)
        return NULL;
    const cupola_signature *signature = self->signature;
    bool fits = signature && signature->parameter_count == PyList_GET_SIZE(types), converts = false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(types); i++) {
        PyObject *type = PyList_GET_ITEM(types, i);
        cupola_dtype dtype =
            PyArray_DescrCheck(type) ? ext_unswapped_dtype((PyArray_Descr *)type) : 0;
        /* The launch converts to the declared type anyway. */
        bool declared = fits && signature->parameters[i].type_class == CUPOLA_PARAMETER_SCALAR &&
                        signature->parameters[i].dtype == dtype;
        PyBytes_AS_STRING(prepared)[i] = (char)(declared ? CUPOLA_NO_DTYPE : dtype);
        converts |= dtype && !declared;
    }
    EXT_BEGIN_LOCKED(self);
    self->prepared_plainly = fits && !converts;
    Py_XSETREF(self->prepared, prepared);
    EXT_END_LOCKED();
    Py_RETURN_NONE;
}

static PyObject *create(PyTypeObject *type, PyObject *Py_UNUSED(args),
                        PyObject *Py_UNUSED(kwargs)) {
    return ext_kernel_new(type, call);
}

static PyTypeObject function_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Function",
    .tp_base = &ext_kernel_base_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = create,
    .tp_methods =
        (PyMethodDef[]){
            EXT_TUPLE("_prepare", prepare, NULL),
            EXT_KEYWORDS("prepared_call", prepared_call,
                         "prepared_call($self, grid, block, /, *args, shared_size=0)\n--\n\n"
                         "Launch with arguments of the types given to prepare()."),
            EXT_KEYWORDS("prepared_async_call", prepared_async_call,
                         "prepared_async_call($self, grid, block, stream, /, *args, shared_size=0)"
                         "\n--\n\nLike prepared_call(), on a stream."),
            {0},
        },
};

static PyObject *set_function_class(PyObject *Py_UNUSED(module), PyObject *type) {
    if (!PyType_Check(type) || ((PyTypeObject *)type)->tp_base != &function_type)
        return PyErr_Format(PyExc_TypeError, "%R must derive from Function", type);
    return ext_adopt_methods((PyTypeObject *)type, &function_type) < 0 ? NULL : Py_NewRef(Py_None);
}

int ext_function_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_ONE_ARGUMENT("set_function_class", set_function_class, NULL),
        {0},
    };
    return ext_add(module, &function_type, functions);
}
