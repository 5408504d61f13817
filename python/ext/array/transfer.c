/* get, set and fill. */
#include "array/transfer.h"

#include "array/call.h"
#include "array/creation.h"
#include "array/parts.h"
#include "array/shapes.h"
#include "numbers.h"

#include <cupola/transfer.h>
#include <cupola/view.h>

static bool has_shape_of(PyArrayObject *host, const cupola_array *array) {
    return PyArray_NDIM(host) == cupola_array_ndim(array) &&
           PyArray_CompareLists(PyArray_DIMS(host), cupola_array_shape(array), PyArray_NDIM(host));
}

static bool has_dtype(PyArray_Descr *descr, PyArray_Descr *wanted) {
    return descr == wanted || PyArray_EquivTypes(descr, wanted);
}

static int assign_array(cupola_array *destination, PyArray_Descr *descr, PyObject *value,
                        cupola_stream *stream) {
    const cupola_array *source = ext_array_get(value);
    if (!source)
        return -1;
    PyArray_Descr *source_descr = ((ext_array *)value)->descr;
    if (cupola_array_dtype(source) > CUPOLA_COMPLEX128 && !has_dtype(source_descr, descr)) {
        PyErr_Format(PyExc_TypeError, "elements of %R cannot be assigned to %R", source_descr,
                     descr);
        return -1;
    }
    return ext_check(cupola_array_assign(destination, source, stream));
}

int ext_assign(cupola_array *destination, PyArray_Descr *descr, PyObject *value,
               cupola_stream *stream) {
    if (ext_array_check(value))
        return assign_array(destination, descr, value, stream);

    cupola_dtype dtype = cupola_array_dtype(destination);
    cupola_scalar scalar;
    int found = dtype <= CUPOLA_COMPLEX128 ? ext_to_scalar(value, &scalar) : 0;
    if (found < 0)
        return -1;
    if (found) {
        double element[2];
        EXT_TRY(cupola_scalar_store(&scalar, dtype, element));
        return ext_check(cupola_array_fill(destination, element, stream));
    }

    PyArrayObject *host = (PyArrayObject *)value;
    if (PyArray_Check(value) && has_dtype(PyArray_DESCR(host), descr)) {
        if (has_shape_of(host, destination))
            return ext_check(cupola_array_upload(destination, PyArray_DATA(host),
                                                 PyArray_STRIDES(host), stream));
        if (PyArray_NDIM(host) == 0)
            return ext_check(cupola_array_fill(destination, PyArray_DATA(host), stream));
    }
    array_call call;
    array_call_begin(&call);
    if (array_call_move_beside(&call, destination) < 0)
        return -1;
    PyObject *source = ext_array_from_object(value, descr, stream);
    int outcome = source ? assign_array(destination, descr, source, stream) : -1;
    Py_XDECREF(source);
    array_call_abandon(&call);
    return outcome;
}

EXT_FUNCTION(fill) {
    static array_call_signature signature = {{"fill", {"value", "stream"}, .required = 1}};
    array_call call;
    PyObject *given[2];
    cupola_array *array;
    bool failed = array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
                  !(array = ext_array_get_writable(self, "the array")) ||
                  ext_assign(array, ((ext_array *)self)->descr, given[0], call.options.stream) < 0;
    array_call_abandon(&call);
    return failed ? NULL : Py_NewRef(self);
}

static int refuse_host(ext_array *self, PyObject *other, const char *attribute) {
    PyObject *mine = PyObject_GetAttrString((PyObject *)self, attribute);
    PyObject *theirs = mine ? PyObject_GetAttrString(other, attribute) : NULL;
    if (theirs)
        PyErr_Format(PyExc_ValueError, "the array has %s %S, but the other has %s %S", attribute,
                     mine, attribute, theirs);
    Py_XDECREF(mine);
    Py_XDECREF(theirs);
    return -1;
}

/* `self` with the shape of `host`. Where the two differ, as PyCUDA allows, elements pair up in the
 * order in which they lie in memory. */
static int view_for_host(ext_array *self, PyArrayObject *host, cupola_array **view) {
    cupola_array *array = self->array;
    if (!has_dtype(PyArray_DESCR(host), self->descr))
        return refuse_host(self, (PyObject *)host, "dtype");
    if (has_shape_of(host, array)) {
        *view = cupola_array_retain(array);
        return 0;
    }
    int64_t size = cupola_array_size(array);
    if (!self->pycuda || PyArray_SIZE(host) != size)
        return refuse_host(self, (PyObject *)host, "shape");
    cupola_array_options options = {sizeof options, .order = ext_memory_order(array)};
    cupola_array *flat;
    EXT_TRY(cupola_array_reshape(array, 1, &size, CUPOLA_COPY_NEVER, &options, &flat));
    options.order = PyArray_ISFORTRAN(host) ? CUPOLA_ORDER_F : CUPOLA_ORDER_C;
    cupola_status status = cupola_array_reshape(flat, PyArray_NDIM(host), PyArray_DIMS(host),
                                                CUPOLA_COPY_NEVER, &options, view);
    cupola_array_release(flat);
    return ext_check(status);
}

static int set_from(PyObject *self, PyObject *source, cupola_stream *stream, bool asynchronous) {
    cupola_array *array = ext_array_get_writable(self, "the array"), *view;
    if (!array)
        return -1;
    if (ext_array_check(source))
        return assign_array(array, ((ext_array *)self)->descr, source, stream);
    PyArrayObject *host = (PyArrayObject *)PyArray_FROM_O(source);
    int outcome = host ? view_for_host((ext_array *)self, host, &view) : -1;
    if (outcome == 0) {
        outcome = ext_check((asynchronous ? cupola_array_upload_async : cupola_array_upload)(
            view, PyArray_DATA(host), PyArray_STRIDES(host), stream));
        cupola_array_release(view);
    }
    Py_XDECREF(host);
    return outcome;
}

/* A host array with no gaps whose axes lie in the same order as those of `self`. */
static PyObject *new_host_array(ext_array *self, bool pinned) {
    static PyObject *pinned_like;
    if (pinned)
        return ext_import(&pinned_like, "cupola._arrays.conversion", "pinned_like")
                   ? PyObject_CallOneArg(pinned_like, (PyObject *)self)
                   : NULL;
    int ndim = cupola_array_ndim(self->array);
    const int64_t *shape = cupola_array_shape(self->array);
    const int64_t *steps = cupola_array_strides(self->array);
    bool c_order = cupola_array_is_contiguous(self->array, CUPOLA_ORDER_C);
    for (int axis = 0; axis < ndim; axis++)
        c_order |= steps[axis] == 0 && shape[axis] > 1;
    npy_intp strides[CUPOLA_MAX_DIMS];
    for (int axis = 0; !c_order && axis < ndim; axis++) {
        strides[axis] = PyDataType_ELSIZE(self->descr);
        for (int other = 0; other < ndim; other++) {
            int64_t excess = llabs(steps[axis]) - llabs(steps[other]);
            if (excess > 0 || (excess == 0 && other > axis))
                strides[axis] *= shape[other];
        }
    }
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(self->descr), ndim, shape,
                                c_order ? NULL : strides, NULL, 0, NULL);
}

static PyObject *get_into(PyObject *object, PyObject *target, bool pinned, cupola_stream *stream,
                          bool asynchronous) {
    ext_array *self = (ext_array *)object;
    cupola_array *array = ext_array_get(object), *view;
    if (!array)
        return NULL;
    if (ext_absent(target)) {
        target = new_host_array(self, pinned);
        if (!target)
            return NULL;
        view = cupola_array_retain(array);
    } else if (!PyArray_Check(target)) {
        return PyErr_Format(PyExc_TypeError, "get() fills a NumPy array, not %s",
                            Py_TYPE(target)->tp_name);
    } else if (PyArray_FailUnlessWriteable((PyArrayObject *)target, "the host array") < 0 ||
               view_for_host(self, (PyArrayObject *)target, &view) < 0) {
        return NULL;
    } else {
        Py_INCREF(target);
    }
    PyArrayObject *host = (PyArrayObject *)target;
    if (ext_check((asynchronous ? cupola_array_download_async : cupola_array_download)(
            view, PyArray_DATA(host), PyArray_STRIDES(host), stream)) < 0)
        Py_CLEAR(target);
    cupola_array_release(view);
    return target;
}

/* These calls own nothing that would need ending. "async" is the name before Python 3.7. */

EXT_FUNCTION(get) {
    static array_call_signature pycuda = {
        {"get", {"ary", "pagelocked", "async_", "stream", "async"}}};
    static ext_signature cupola = {"get", {"out", "stream"}, .keyword_only = 1};
    if (nargs == 0 && !kwnames)
        return get_into(self, NULL, false, NULL, false);
    array_call call;
    PyObject *given[5];
    if (!((ext_array *)self)->pycuda) {
        array_call_begin(&call);
        if (ext_parse(&cupola, args, nargs, kwnames, given) < 0 ||
            (!ext_absent(given[1]) && array_call_read_stream(&call, given[1]) < 0))
            return NULL;
        return get_into(self, given[0], false, call.options.stream, false);
    }
    bool pinned, asynchronous;
    if (array_call_parse(&call, &pycuda, args, nargs, kwnames, given) < 0 ||
        ext_to_flag(given[1], &pinned) < 0 ||
        ext_to_flag(given[4] ? given[4] : given[2], &asynchronous) < 0)
        return NULL;
    return get_into(self, given[0], pinned, call.options.stream, asynchronous);
}

EXT_FUNCTION(get_async) {
    static array_call_signature signature = {{"get_async", {"stream", "ary"}}};
    array_call call;
    PyObject *given[2];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return NULL;
    return get_into(self, given[1], true, call.options.stream, true);
}

EXT_FUNCTION(set) {
    static array_call_signature signature = {
        {"set", {"ary", "async_", "stream", "async"}, .required = 1}};
    array_call call;
    PyObject *given[4];
    bool asynchronous;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        ext_to_flag(given[3] ? given[3] : given[1], &asynchronous) < 0 ||
        set_from(self, given[0], call.options.stream, asynchronous) < 0)
        return NULL;
    Py_RETURN_NONE;
}

EXT_FUNCTION(set_async) {
    static array_call_signature signature = {{"set_async", {"ary", "stream"}, .required = 1}};
    array_call call;
    PyObject *given[2];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        set_from(self, given[0], call.options.stream, true) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    EXT_KEYWORDS("get", get,
                 "get(out=None, *, stream=None)\n\n"
                 "Wait for the elements, and return them as a NumPy array.\n\n"
                 "A GPUArray takes (ary=None, pagelocked=False, async_=False, stream=None)."),
    EXT_KEYWORDS("get_async", get_async,
                 "get_async($self, stream=None, ary=None)\n--\n\n"
                 "Queue a copy into ary, or into a new page-locked array, and return that."),
    EXT_KEYWORDS("set", set,
                 "set($self, ary, async_=False, stream=None)\n--\n\n"
                 "Copy the elements of a NumPy array of the same shape and dtype."),
    EXT_KEYWORDS("set_async", set_async,
                 "set_async($self, ary, stream=None)\n--\n\n"
                 "Like set, without waiting if the memory of ary is page-locked."),
    EXT_KEYWORDS("fill", fill,
                 "fill($self, value, stream=None)\n--\n\n"
                 "Set every element to value, and return the array."),
    {NULL},
};

const ext_array_part ext_array_transfer_part = {methods};
