/* Functions that make new arrays. */
#include "array/creation.h"

#include "array/host_data.h"
#include "array/parts.h"
#include "array/shapes.h"
#include "array/transfer.h"
#include "support/numbers.h"

#include <cupola/buffer.h>
#include <cupola/context.h>
#include <cupola/transfer.h>

void array_call_default_dtype(array_call *call) {
    if (call->descr)
        return;
    call->options.dtype = CUPOLA_FLOAT64;
    call->descr = (PyArray_Descr *)Py_NewRef(ext_descr_from_dtype(CUPOLA_FLOAT64));
}

typedef enum contents { UNSET, ZEROS, ONES } contents;

static PyObject *finish_with_ones(array_call *call, cupola_status status) {
    cupola_stream *stream = call->options.stream;
    PyObject *array = array_call_finish(call, status), *one = PyLong_FromLong(1);
    if (array && ext_assign(array, ext_array_get(array), one, stream) < 0)
        Py_CLEAR(array);
    Py_XDECREF(one);
    return array;
}

static PyObject *create(array_call *call, PyObject *lengths, contents fill) {
    ext_shape shape;
    if (ext_to_shape(lengths, &shape) < 0)
        return array_call_abandon(call);
    array_call_default_dtype(call);
    cupola_status status = (fill == ZEROS ? cupola_array_zeros : cupola_array_empty)(
        call->options.dtype, shape.count, shape.values, &call->options, &call->result);
    return fill == ONES ? finish_with_ones(call, status) : array_call_finish(call, status);
}

static PyObject *create_like(array_call *call, PyObject *object, contents fill) {
    /* The model's elements are never read, so its struct type need not agree with the result's. */
    PyArray_Descr *wanted = call->descr;
    call->descr = NULL;
    /* Nor does it matter what a masked array hides. */
    if (PyArray_Check(object) && !PyArray_CheckExact(object)) {
        object = PyArray_View((PyArrayObject *)object, NULL, &PyArray_Type);
        object = array_call_keep(call, object) < 0 ? NULL : object;
    }
    const cupola_array *model = object ? array_call_array(call, object) : NULL;
    if (wanted)
        Py_XSETREF(call->descr, wanted);
    if (!model || (!call->pycuda && !call->names_device && array_call_move_beside(call, model) < 0))
        return array_call_abandon(call);
    cupola_status status = cupola_array_empty_like(model, &call->options, &call->result);
    if (fill == ZEROS && status == CUPOLA_OK) {
        void *zero = PyMem_Calloc(1, (size_t)cupola_dtype_size(cupola_array_dtype(call->result)));
        status = zero ? cupola_array_fill(call->result, zero, call->options.stream)
                      : CUPOLA_ERROR_OUT_OF_MEMORY;
        PyMem_Free(zero);
    }
    return fill == ONES ? finish_with_ones(call, status) : array_call_finish(call, status);
}

#define DEFINE_CREATOR(function, name, make, fill, is_pycuda, keyword_count, alias, ...)          \
    EXT_FUNCTION(function) {                                                                      \
        static array_call_signature signature = {                                                 \
            {name, {__VA_ARGS__}, .required = 1, .keyword_only = (keyword_count), {alias}}};      \
        array_call call;                                                                          \
        PyObject *given[EXT_MAX_PARAMETERS];                                                      \
        if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)                 \
            return call.unmatched && !(is_pycuda) ? ext_pass_on(name, NULL, args, nargs, kwnames) \
                                                  : array_call_abandon(&call);                    \
        if (is_pycuda)                                                                            \
            array_call_follow(&call, given[0]);                                                   \
        call.pycuda = (is_pycuda);                                                                \
        return make(&call, given[0], fill);                                                       \
    }

#define DEFINE_CREATORS(name, fill)                                                                \
    DEFINE_CREATOR(name, #name, create, fill, false, 3, NULL, "shape", "dtype", "order", "device", \
                   "stream", "allocator")                                                          \
    DEFINE_CREATOR(name##_like, #name "_like", create_like, fill, false, 3, "x", "a", "dtype",     \
                   "order", "device", "stream", "allocator")                                       \
    DEFINE_CREATOR(pycuda_##name##_like, #name "_like", create_like, fill, true, 2, NULL,          \
                   "other_ary", "dtype", "order", "allocator", "stream")

DEFINE_CREATORS(empty, UNSET)
DEFINE_CREATORS(zeros, ZEROS)
DEFINE_CREATORS(ones, ONES)
DEFINE_CREATOR(pycuda_zeros, "zeros", create, ZEROS, true, 1, NULL, "shape", "dtype", "allocator",
               "order", "stream")
DEFINE_CREATOR(pycuda_ones, "ones", create, ONES, true, 1, NULL, "shape", "dtype", "allocator",
               "order", "stream")

EXT_FUNCTION(pycuda_empty) {
    static array_call_signature signature = {
        {"empty",
         {"shape", "dtype", "allocator", "base", "gpudata", "strides", "order"},
         .required = 1}};
    array_call call;
    PyObject *given[7];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    call.pycuda = true;
    if (ext_absent(given[3]) && ext_absent(given[4]) && ext_absent(given[5]))
        return create(&call, given[0], UNSET);
    PyObject *array = ext_array_base_type.tp_new(ext_gpuarray_class, NULL, NULL);
    if (array &&
        ext_array_construct((ext_array *)array, &call, given[0], given[3], given[4], given[5]) < 0)
        Py_CLEAR(array);
    array_call_abandon(&call);
    return array;
}

/* Ends the call with a device copy of `host`, in the call's dtype if it has one. */
static PyObject *upload(array_call *call, PyArrayObject *host, bool asynchronous) {
    if (ext_check_mask((PyObject *)host, false) < 0 ||
        (!call->descr && !(call->descr = ext_native_descr(PyArray_DESCR(host)))))
        return array_call_abandon(call);
    PyArray_Descr *descr = call->descr;
    if (descr != PyArray_DESCR(host) && !PyArray_EquivTypes(descr, PyArray_DESCR(host))) {
        host = (PyArrayObject *)PyArray_FromArray(host, (PyArray_Descr *)Py_NewRef(descr),
                                                  NPY_ARRAY_FORCECAST);
        if (array_call_keep(call, (PyObject *)host) < 0)
            return array_call_abandon(call);
    }
    Py_XSETREF(call->descr, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(host)));
    cupola_dtype dtype;
    if (ext_dtype_from_descr(call->descr, &dtype) < 0)
        return array_call_abandon(call);

    int ndim = PyArray_NDIM(host);
    const int64_t *shape = PyArray_DIMS(host), *strides = PyArray_STRIDES(host);
    cupola_status status;
    if (!asynchronous || !PyArray_ISONESEGMENT(host) || call->temporaries) {
        status = cupola_array_from_host(dtype, ndim, shape, PyArray_DATA(host), strides,
                                        &call->options, &call->result);
        return array_call_finish(call, status);
    }
    call->options.order = PyArray_IS_C_CONTIGUOUS(host) ? CUPOLA_ORDER_C : CUPOLA_ORDER_F;
    status = cupola_array_empty(dtype, ndim, shape, &call->options, &call->result);
    if (status == CUPOLA_OK)
        status = cupola_array_upload_async(call->result, PyArray_DATA(host), strides,
                                           call->options.stream);
    return array_call_finish(call, status);
}

typedef enum copying { COPY_IF_NEEDED, COPY_NEVER, COPY_ALWAYS } copying;

static PyObject *refuse_copy(array_call *call) {
    PyErr_SetString(PyExc_ValueError,
                    "copy=False was given, but the array cannot be had without one");
    return array_call_abandon(call);
}

/* The device that a call names is the current one. */
static bool is_on_other_device(const cupola_array *array) {
    const cupola_buffer *buffer = cupola_array_buffer(array);
    cupola_context *current;
    if (!buffer || cupola_context_current(&current) != CUPOLA_OK)
        return false;
    int device = cupola_context_device(current);
    cupola_context_release(current);
    return cupola_context_device(cupola_buffer_context(buffer)) != device;
}

static PyObject *adopt(array_call *call, PyObject *object, copying copy) {
    cupola_operand operand = {array_call_array(call, object)};
    if (!operand.array)
        return array_call_abandon(call);
    cupola_dtype dtype = call->options.dtype;
    /* Order "A" asks nothing of an array that exists. */
    cupola_order order = call->order_of_source ? CUPOLA_ORDER_KEEP : call->options.order;
    bool suits = (dtype == CUPOLA_NO_DTYPE || dtype == cupola_array_dtype(operand.array)) &&
                 (order == CUPOLA_ORDER_KEEP || cupola_array_is_contiguous(operand.array, order));
    bool moves = call->names_device && is_on_other_device(operand.array);
    if ((moves || !suits) && copy == COPY_NEVER)
        return refuse_copy(call);
    if (ext_check_real_parts(cupola_array_dtype(operand.array), dtype) < 0)
        return array_call_abandon(call);
    if (moves)
        return array_call_finish(
            call, cupola_array_copy_to_context(operand.array, NULL, &call->options, &call->result));
    if (!suits || copy == COPY_ALWAYS)
        return array_call_finish(
            call, cupola_array_apply(CUPOLA_OP_COPY, &operand, &call->options, &call->result));
    ext_array *source = (ext_array *)object;
    PyObject *result =
        source->pycuda == call->pycuda
            ? Py_NewRef(object)
            : ext_array_wrap_view(source, call->pycuda,
                                  cupola_array_retain((cupola_array *)operand.array), NULL);
    array_call_abandon(call);
    return result;
}

static PyObject *convert(array_call *call, PyObject *object, copying copy, bool asynchronous) {
    static PyObject *to_either_array;
    if (!PyArray_Check(object) && !ext_array_check(object)) {
        if (!ext_import(&to_either_array, "cupola._arrays.conversion", "to_either_array"))
            return array_call_abandon(call);
        object = PyObject_CallFunctionObjArgs(to_either_array, object, call->descr, NULL);
        if (array_call_keep(call, object) < 0)
            return array_call_abandon(call);
    }
    if (ext_array_check(object))
        return adopt(call, object, copy);
    return copy == COPY_NEVER ? refuse_copy(call)
                              : upload(call, (PyArrayObject *)object, asynchronous);
}

PyObject *ext_array_from_object(PyObject *object, PyArray_Descr *descr, cupola_stream *stream) {
    array_call call;
    array_call_begin(&call);
    call.options.stream = stream;
    if (descr && (array_call_read_dtype(&call, (PyObject *)descr) < 0 ||
                  array_call_keep_byte_order(&call) < 0))
        return array_call_abandon(&call);
    return convert(&call, object, COPY_IF_NEEDED, false);
}

EXT_FUNCTION(asarray) {
    static array_call_signature signature = {
        {"asarray",
         {"a", "dtype", "order", "device", "copy", "stream", "allocator"},
         .required = 1,
         .keyword_only = 4,
         .aliases = {"obj"}}};
    array_call call;
    PyObject *given[7];
    bool copy;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        ext_to_flag(given[4], &copy) < 0)
        return call.unmatched ? ext_pass_on("asarray", NULL, args, nargs, kwnames)
                              : array_call_abandon(&call);
    return convert(&call, given[0],
                   ext_absent(given[4]) ? COPY_IF_NEEDED
                   : copy               ? COPY_ALWAYS
                                        : COPY_NEVER,
                   false);
}

EXT_FUNCTION(copy_of) {
    static array_call_signature signature = {
        {"copy", {"a", "order", "subok"}, .required = 1, .aliases = {"x"}}};
    array_call call;
    PyObject *given[3];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    return convert(&call, given[0], COPY_ALWAYS, false);
}

PyObject *ext_as_operand(PyObject *object) {
    const ext_array *self = (ext_array *)object;
    if (Py_IS_TYPE(object, ext_array_class) && self->array && !self->overwritten)
        return Py_NewRef(object);
    return ext_check_mask(object, true) < 0 ? NULL : ext_array_from_object(object, NULL, NULL);
}

static PyObject *as_operand(PyObject *Py_UNUSED(module), PyObject *object) {
    return ext_as_operand(object);
}

static PyObject *to_gpu_as(bool asynchronous, PyObject *const *args, Py_ssize_t nargs,
                           PyObject *kwnames) {
    static array_call_signature signature = {
        {"to_gpu", {"ary", "allocator", "stream"}, .required = 1}};
    array_call call;
    PyObject *given[3];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    call.pycuda = true;
    return convert(&call, given[0], COPY_ALWAYS, asynchronous);
}

EXT_FUNCTION(to_gpu) {
    return to_gpu_as(false, args, nargs, kwnames);
}

EXT_FUNCTION(to_gpu_async) {
    return to_gpu_as(true, args, nargs, kwnames);
}

#define CREATOR_ENTRIES(name, elements)                                                          \
    EXT_KEYWORDS(#name, name,                                                                    \
                 #name "(shape, dtype=None, order='C', *, device=None, like=None, stream=None, " \
                       "allocator=None)\n--\n\nReturn an array of " elements                     \
                       ", float64 by default."),                                                 \
        EXT_KEYWORDS(#name "_like", name##_like,                                                 \
                     #name "_like(a, dtype=None, order='K', subok=True, shape=None, *, "         \
                           "device=None, stream=None, "                                          \
                           "allocator=None)\n--\n\nReturn an array of " elements                 \
                           " like a, or like it but for the shape.")

#define PYCUDA_LIKE_ENTRY(name, elements)                                            \
    EXT_KEYWORDS(#name "_like", pycuda_##name##_like,                                \
                 #name "_like(other_ary, dtype=None, order='K', *, allocator=None, " \
                       "stream=None)\n--\n\nReturn an array of " elements            \
                       " shaped like other_ary.")

static PyMethodDef functions[] = {
    CREATOR_ENTRIES(empty, "unset elements"),
    CREATOR_ENTRIES(zeros, "zeros"),
    CREATOR_ENTRIES(ones, "ones"),
    EXT_ONE_ARGUMENT("as_operand", as_operand, NULL),
    EXT_KEYWORDS("copy", copy_of, "copy(a, order='K', subok=False)\n--\n\nReturn a copy of a."),
    EXT_KEYWORDS("asarray", asarray,
                 "asarray(a, dtype=None, order='K', *, device=None, copy=None, like=None, "
                 "stream=None, allocator=None)\n--\n\n"
                 "Return a as a device array. Host data is uploaded, and device memory shared."),
    {NULL},
};

static PyMethodDef pycuda_functions[] = {
    EXT_KEYWORDS("empty", pycuda_empty,
                 "empty(shape, dtype=None, allocator=None, base=None, gpudata=None, strides=None, "
                 "order='C')\n--\n\nReturn an array of unset elements, as GPUArray() does."),
    EXT_KEYWORDS("zeros", pycuda_zeros,
                 "zeros(shape, dtype=None, allocator=None, order='C', *, stream=None)\n--\n\n"
                 "Return an array of zeros, float64 by default."),
    EXT_KEYWORDS("ones", pycuda_ones,
                 "ones(shape, dtype=None, allocator=None, order='C', *, stream=None)\n--\n\n"
                 "Return an array of ones, float64 by default."),
    PYCUDA_LIKE_ENTRY(empty, "unset elements"),
    PYCUDA_LIKE_ENTRY(zeros, "zeros"),
    PYCUDA_LIKE_ENTRY(ones, "ones"),
    EXT_KEYWORDS("to_gpu", to_gpu,
                 "to_gpu(ary, allocator=None, stream=None)\n--\n\nReturn a device copy of ary."),
    EXT_KEYWORDS("to_gpu_async", to_gpu_async,
                 "to_gpu_async(ary, allocator=None, stream=None)\n--\n\n"
                 "Return a device copy of ary, without waiting if its memory is page-locked."),
    {NULL},
};

const ext_array_part ext_array_creation_part = {NULL, functions, pycuda_functions};
