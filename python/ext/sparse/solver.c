/* The iterative solvers, for cupola.sparse to wrap. Python's functions queue their work on the
 * current stream, which is the solver's. An exception that they raise wins over the status. */
#include "sparse/matrix.h"

#include "array/call.h"
#include "array/creation.h"
#include "array/parts.h"

#include <cupola/solver.h>

#include <string.h>

/* The solver's own vectors must not be written. */
static PyObject *lend(const cupola_array *array) {
    PyObject *lent =
        ext_array_wrap(ext_array_class, cupola_array_retain((cupola_array *)array), NULL);
    if (lent)
        ((ext_array *)lent)->read_only = true;
    return lent;
}

static cupola_status status_of_call(PyObject *returned) {
    Py_XDECREF(returned);
    return returned ? CUPOLA_OK : CUPOLA_ERROR_INTERRUPTED;
}

static cupola_status apply(void *function, const cupola_array *x, cupola_stream *stream,
                           cupola_array **y) {
    PyObject *image = PyObject_CallFunction(function, "N", lend(x));
    if (image == Py_None) {
        Py_CLEAR(image);
        PyErr_Format(PyExc_TypeError, "%R must return a vector, not None", (PyObject *)function);
    }
    if (image && !ext_array_check(image))
        Py_SETREF(image, ext_array_from_object(image, NULL, stream));
    *y = image ? cupola_array_retain(ext_array_get(image)) : NULL;
    Py_XDECREF(image);
    return *y ? CUPOLA_OK : CUPOLA_ERROR_INTERRUPTED;
}

/* It runs now and then even with no function, so that Python notices Ctrl-C. */
static cupola_status report(void *function, int64_t iteration, double residual,
                            const cupola_array *x) {
    if (PyErr_CheckSignals() < 0)
        return CUPOLA_ERROR_INTERRUPTED;
    if (function == Py_None)
        return CUPOLA_OK;
    return status_of_call(
        PyObject_CallFunction(function, "LdN", (long long)iteration, residual, lend(x)));
}

static cupola_status all_reduce(void *function, cupola_array *sums,
                                cupola_stream *Py_UNUSED(stream)) {
    PyObject *array = ext_array_wrap(ext_array_class, cupola_array_retain(sums), NULL);
    return status_of_call(PyObject_CallFunction(function, "N", array));
}

static int read_operator(array_call *call, PyObject *object, cupola_operator *map) {
    *map = (cupola_operator){.matrix = ext_sparse_get(object)};
    if (map->matrix)
        return 0;
    if (!PyCallable_Check(object))
        return (map->diagonal = array_call_array(call, object)) ? 0 : -1;
    map->apply = apply;
    map->state = object;
    return 0;
}

static PyObject *wrap(cupola_array *array) {
    return ext_array_wrap(ext_array_class, cupola_array_retain(array), NULL);
}

/* (x, last, residual, history, confirmations, why it failed or None) */
static PyObject *describe(const cupola_solution *solution, cupola_status status) {
    PyObject *failure =
        status == CUPOLA_OK ? Py_NewRef(Py_None) : ext_decode(cupola_error_message());
    npy_intp length = cupola_solution_iterations(solution) + 1;
    PyObject *history = PyArray_SimpleNew(1, &length, NPY_DOUBLE);
    if (history)
        memcpy(PyArray_DATA((PyArrayObject *)history), cupola_solution_history(solution),
               (size_t)length * sizeof(double));
    return Py_BuildValue("NNdNLN", wrap(cupola_solution_x(solution)),
                         wrap(cupola_solution_last(solution)), cupola_solution_residual(solution),
                         history, (long long)cupola_solution_confirmations(solution), failure);
}

typedef cupola_status (*solver)(const cupola_operator *a, const cupola_array *b,
                                double relative_tolerance, const cupola_solver_options *options,
                                cupola_solution **solution);

static PyObject *solve(solver method, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    enum { SIGNAL_INTERVAL = 256 };
    array_call call;
    cupola_solver_options options = {sizeof options, .callback = report};
    PyObject *given_a, *given_preconditioner, *callback, *summer;
    const cupola_array *b;
    double tolerance;
    cupola_operator a, preconditioner;
    if (array_call_unpack(&call, args, nargs, kwnames, "oaAddlobbbolol", &given_a, &b,
                          &options.guess, &tolerance, &options.absolute_tolerance,
                          &options.max_iterations, &given_preconditioner, &options.jacobi,
                          &options.skip_checks, &options.capture, &callback,
                          &options.callback_interval, &summer, &options.restart) < 0 ||
        read_operator(&call, given_a, &a) < 0)
        return array_call_abandon(&call);
    if (given_preconditioner != Py_None) {
        if (read_operator(&call, given_preconditioner, &preconditioner) < 0)
            return array_call_abandon(&call);
        options.preconditioner = &preconditioner;
    }
    options.callback_state = callback;
    if (callback == Py_None)
        options.callback_interval = SIGNAL_INTERVAL;
    options.all_reduce = summer == Py_None ? NULL : all_reduce;
    options.all_reduce_state = summer;

    cupola_solution *solution;
    cupola_status status = method(&a, b, tolerance, &options, &solution);
    PyObject *outcome = solution ? describe(solution, status) : ext_raise(status);
    cupola_solution_release(solution);
    array_call_abandon(&call);
    return outcome;
}

EXT_FUNCTION(solve_cg) {
    return solve(cupola_solve_cg, args, nargs, kwnames);
}

EXT_FUNCTION(solve_gmres) {
    return solve(cupola_solve_gmres, args, nargs, kwnames);
}

EXT_FUNCTION(solve_bicgstab) {
    return solve(cupola_solve_bicgstab, args, nargs, kwnames);
}

int ext_solver_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_KEYWORDS("solve_cg", solve_cg, NULL),
        EXT_KEYWORDS("solve_gmres", solve_gmres, NULL),
        EXT_KEYWORDS("solve_bicgstab", solve_bicgstab, NULL),
        {NULL},
    };
    return PyModule_AddFunctions(module, functions);
}
