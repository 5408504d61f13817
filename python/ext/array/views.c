/* Methods and functions that give the same elements in another shape, layout or type. */
#include "array/views.h"

#include "array/creation.h"
#include "array/elementwise.h"
#include "array/host_data.h"
#include "array/parts.h"
#include "array/shapes.h"
#include "array/transfer.h"
#include "support/numbers.h"

#include <cupola/rearrange.h>
#include <cupola/view.h>

#define SELF ((ext_array *)self)

static const cupola_array *read_self(array_call *call, PyObject *self) {
    array_call_follow(call, self);
    return array_call_array(call, self);
}

static PyObject *transposed(PyObject *self, const ext_axes *axes) {
    cupola_array *array = ext_array_get(self), *view;
    if (!array)
        return NULL;
    EXT_TRY_OBJECT(cupola_array_transpose(array, axes->count, axes->list, &view));
    return ext_array_wrap_view(SELF, SELF->pycuda, view, NULL);
}

PyObject *ext_array_transposed(PyObject *self, void *Py_UNUSED(closure)) {
    ext_axes axes;
    ext_to_axes(NULL, &axes);
    return transposed(self, &axes);
}

EXT_FUNCTION(transpose) {
    static ext_signature signature = {"transpose", {"axes"}};
    PyObject *given = NULL, *packed = NULL;
    if (nargs > 1 && !kwnames) {
        if (!(given = packed = PyTuple_New(nargs)))
            return NULL;
        for (Py_ssize_t i = 0; i < nargs; i++)
            PyTuple_SET_ITEM(packed, i, Py_NewRef(args[i]));
    } else if (ext_parse(&signature, args, nargs, kwnames, &given) < 0) {
        return NULL;
    }
    ext_axes axes;
    int outcome = ext_to_axes(given, &axes);
    Py_XDECREF(packed);
    return outcome < 0 ? NULL : transposed(self, &axes);
}

/* Ends the call, which has read `order`. That and `copy` may be NULL. */
static PyObject *reshaped(array_call *call, PyObject *self, const ext_shape *shape,
                          PyObject *given_order, PyObject *copy) {
    bool copies;
    if (ext_to_flag(copy, &copies) < 0)
        return array_call_abandon(call);
    if (!ext_absent(given_order) && call->options.order == CUPOLA_ORDER_KEEP &&
        !call->order_of_source &&
        ext_warn("reshape has no order 'K', and reads in C order; use ravel('K') first") < 0)
        return array_call_abandon(call);
    cupola_copying copying = ext_absent(copy) ? CUPOLA_COPY_IF_NEEDED
                             : copies         ? CUPOLA_COPY_ALWAYS
                                              : CUPOLA_COPY_NEVER;
    const cupola_array *array = read_self(call, self);
    if (!array)
        return array_call_abandon(call);
    /* PyCUDA's programs hand the result to kernels that expect no gaps, in the order asked for. */
    cupola_order order = call->options.order == CUPOLA_ORDER_F ? CUPOLA_ORDER_F : CUPOLA_ORDER_C;
    if (SELF->pycuda && copying == CUPOLA_COPY_IF_NEEDED &&
        cupola_array_is_contiguous(array, CUPOLA_ORDER_KEEP) &&
        !cupola_array_is_contiguous(array, order))
        copying = CUPOLA_COPY_ALWAYS;
    return array_call_finish(call, cupola_array_reshape(array, shape->count, shape->values, copying,
                                                        &call->options, &call->result));
}

EXT_FUNCTION(reshape) {
    static array_call_signature signature = {{"reshape", {"order", "copy", "stream"}}};
    array_call call;
    PyObject *given[3];
    ext_shape shape;
    if (array_call_parse(&call, &signature, args + nargs, 0, kwnames, given) < 0 ||
        ext_arguments_to_shape(args, nargs, &shape) < 0)
        return array_call_abandon(&call);
    return reshaped(&call, self, &shape, given[0], given[1]);
}

static PyObject *as_vector(array_call_signature *signature, bool copies, PyObject *self,
                           PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    array_call call;
    PyObject *given[2];
    const cupola_array *array;
    if (array_call_parse(&call, signature, args, nargs, kwnames, given) < 0 ||
        !(array = read_self(&call, self)))
        return array_call_abandon(&call);
    cupola_array *sorted = NULL;
    if (call.options.order == CUPOLA_ORDER_KEEP) {
        call.options.order = CUPOLA_ORDER_C;
        if (!ext_absent(given[0])) {
            int axes[CUPOLA_MAX_DIMS];
            ext_axes_by_stride(array, axes);
            if (ext_check(cupola_array_transpose(array, cupola_array_ndim(array), axes, &sorted)) <
                0)
                return array_call_abandon(&call);
            array = sorted;
        }
    }
    int64_t size = cupola_array_size(array);
    copies |= !cupola_array_is_contiguous(array, call.options.order);
    cupola_status status =
        cupola_array_reshape(array, 1, &size, copies ? CUPOLA_COPY_ALWAYS : CUPOLA_COPY_NEVER,
                             &call.options, &call.result);
    cupola_array_release(sorted);
    return array_call_finish(&call, status);
}

EXT_FUNCTION(ravel) {
    static array_call_signature signature = {{"ravel", {"order", "stream"}, .keyword_only = 1}};
    return as_vector(&signature, false, self, args, nargs, kwnames);
}

EXT_FUNCTION(flatten) {
    static array_call_signature signature = {{"flatten", {"order", "stream"}, .keyword_only = 1}};
    return as_vector(&signature, true, self, args, nargs, kwnames);
}

EXT_FUNCTION(squeeze) {
    static ext_signature signature = {"squeeze", {"axis"}};
    PyObject *axis;
    ext_axes axes;
    cupola_array *array, *view;
    if (ext_parse(&signature, args, nargs, kwnames, &axis) < 0 || ext_to_axes(axis, &axes) < 0 ||
        !(array = ext_array_get(self)))
        return NULL;
    EXT_TRY_OBJECT(cupola_array_squeeze(array, axes.count, axes.list, &view));
    return ext_array_wrap_view(SELF, SELF->pycuda, view, NULL);
}

EXT_FUNCTION(view) {
    static array_call_signature signature = {{"view", {"dtype"}}};
    array_call call;
    PyObject *given, *result = NULL;
    cupola_array *array, *same_bytes;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, &given) == 0 &&
        array_call_keep_byte_order(&call) == 0 && (array = ext_array_get(self))) {
        cupola_dtype dtype = call.descr ? call.options.dtype : cupola_array_dtype(array);
        if (ext_check(cupola_array_reinterpret(array, dtype, &same_bytes)) == 0)
            result = ext_array_wrap_view(SELF, SELF->pycuda, same_bytes, call.descr);
        else
            ext_name_dtype(SELF->descr);
    }
    array_call_abandon(&call);
    return result;
}

static PyObject *field(PyObject *self, PyArray_Descr *descr, int64_t offset) {
    cupola_array *array = ext_array_get(self), *member;
    cupola_dtype dtype;
    if (!array || ext_dtype_from_descr(descr, &dtype) < 0)
        return NULL;
    EXT_TRY_OBJECT(cupola_array_field(array, dtype, offset, &member));
    return ext_array_wrap_view(SELF, SELF->pycuda, member, descr);
}

EXT_FUNCTION(getfield) {
    static array_call_signature signature = {{"getfield", {"dtype", "offset"}, .required = 1}};
    array_call call;
    PyObject *given[2], *result = NULL;
    int64_t offset = 0;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) == 0 &&
        array_call_keep_byte_order(&call) == 0 && ext_to_size(given[1], "offset", &offset) == 0)
        result = field(self, call.descr ? call.descr : SELF->descr, offset);
    array_call_abandon(&call);
    return result;
}

static PyObject *part_view(PyObject *self, cupola_dtype dtype, cupola_op op) {
    cupola_dtype part = dtype == CUPOLA_COMPLEX64 ? CUPOLA_FLOAT32 : CUPOLA_FLOAT64;
    return field(self, ext_descr_from_dtype(part),
                 op == CUPOLA_OP_REAL ? 0 : cupola_dtype_size(part));
}

/* A view, as in NumPy. PyCUDA's programs hand the part to kernels, so there it is a dense copy. */
static PyObject *complex_part(PyObject *self, cupola_op op) {
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return NULL;
    cupola_dtype dtype = cupola_array_dtype(array);
    bool is_complex = cupola_dtype_kind(dtype) == CUPOLA_KIND_COMPLEX;
    if (!is_complex && op == CUPOLA_OP_REAL)
        return Py_NewRef(self);
    if (!is_complex || SELF->pycuda) {
        array_call call;
        array_call_begin(&call);
        PyObject *part = ext_apply_following(&call, op, 1, &self);
        /* As in NumPy, since what is written to these zeros would be lost. */
        if (part && !SELF->pycuda)
            ((ext_array *)part)->read_only = true;
        return part;
    }
    return part_view(self, dtype, op);
}

PyObject *ext_array_real(PyObject *self, void *Py_UNUSED(closure)) {
    return complex_part(self, CUPOLA_OP_REAL);
}

PyObject *ext_array_imaginary(PyObject *self, void *Py_UNUSED(closure)) {
    return complex_part(self, CUPOLA_OP_IMAG);
}

static int set_part(PyObject *self, PyObject *value, cupola_op op) {
    const cupola_array *array = ext_array_get(self);
    if (!array)
        return -1;
    if (cupola_dtype_kind(cupola_array_dtype(array)) != CUPOLA_KIND_COMPLEX &&
        op == CUPOLA_OP_IMAG) {
        PyErr_Format(PyExc_TypeError, "an array of %S has no imaginary parts to set", SELF->descr);
        return -1;
    }
    cupola_dtype dtype = cupola_array_dtype(array);
    PyObject *part = cupola_dtype_kind(dtype) == CUPOLA_KIND_COMPLEX ? part_view(self, dtype, op)
                                                                     : Py_NewRef(self);
    int outcome = part ? ext_array_as_mapping.mp_ass_subscript(part, Py_Ellipsis, value) : -1;
    Py_XDECREF(part);
    return outcome;
}

int ext_array_set_real(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    return set_part(self, value, CUPOLA_OP_REAL);
}

int ext_array_set_imaginary(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    return set_part(self, value, CUPOLA_OP_IMAG);
}

EXT_FUNCTION(conjugate) {
    static array_call_signature signature = {{"conj", {"out", "stream"}, .keyword_only = 1}};
    array_call call;
    PyObject *given[2];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        !ext_array_get(self))
        return array_call_abandon(&call);
    if (PyDataType_ISCOMPLEX(SELF->descr))
        return ext_apply_following(&call, CUPOLA_OP_CONJ, 1, &self);
    if (call.out)
        return ext_apply_following(&call, CUPOLA_OP_COPY, 1, &self);
    array_call_abandon(&call);
    return Py_NewRef(self);
}

EXT_FUNCTION(copy) {
    static array_call_signature signature = {
        {"copy", {"order", "stream", "allocator"}, .keyword_only = 2}};
    array_call call;
    PyObject *given[3];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    if (ext_absent(given[0]) && !SELF->pycuda)
        call.options.order = CUPOLA_ORDER_C;
    return ext_apply_following(&call, CUPOLA_OP_COPY, 1, &self);
}

static int check_casting(PyArray_Descr *from, PyArray_Descr *to, PyObject *rule) {
    NPY_CASTING casting;
    if (ext_absent(rule) || !to)
        return 0;
    if (!PyArray_CastingConverter(rule, &casting))
        return -1;
    if (PyArray_CanCastTypeTo(from, to, casting))
        return 0;
    PyErr_Format(PyExc_TypeError, "cannot cast %S to %S under the rule %R", from, to, rule);
    return -1;
}

EXT_FUNCTION(astype) {
#define ASTYPE_RULES "order", "casting", "subok", "copy"
    static array_call_signature
        numpy = {{"astype", {"dtype", ASTYPE_RULES, "stream", "allocator"}, 1, 2}},
        pycuda = {{"astype", {"dtype", "stream", ASTYPE_RULES, "allocator"}, 1, 5}};
    bool stream_is_second = nargs == 2 && !PyUnicode_Check(args[1]), copying;
    array_call call;
    PyObject *given[7], **casting = given + 2 + stream_is_second, **copy = casting + 2;
    const cupola_array *array;
    if (array_call_parse(&call, stream_is_second ? &pycuda : &numpy, args, nargs, kwnames, given) <
            0 ||
        ext_to_flag(*copy, &copying) < 0 || !(array = array_call_borrow(&call, self)) ||
        check_casting(SELF->descr, call.descr, *casting) < 0 ||
        ext_check_real_parts(cupola_array_dtype(array), call.options.dtype) < 0)
        return array_call_abandon(&call);
    cupola_order order = call.options.order;
    if (*copy && !copying && call.descr && PyArray_EquivTypes(call.descr, SELF->descr) &&
        ((order == CUPOLA_ORDER_KEEP && !call.order_of_source) ||
         cupola_array_is_contiguous(array, order))) {
        array_call_abandon(&call);
        return Py_NewRef(self);
    }
    return ext_apply_following(&call, CUPOLA_OP_COPY, 1, &self);
}

EXT_FUNCTION(reshape_function) {
    static array_call_signature signature = {
        {"reshape", {"a", "shape", "order", "copy"}, 2, 1, {"x", "newshape"}}};
    array_call call;
    PyObject *given[4], *x;
    ext_shape shape;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        ext_to_shape(given[1], &shape) < 0 || !(x = ext_as_operand(given[0])))
        return array_call_abandon(&call);
    PyObject *result = reshaped(&call, x, &shape, given[2], given[3]);
    Py_DECREF(x);
    return result;
}

/* A function of an operand and one optional argument, which it passes on to a method. */
#define DEFINE_FUNCTION(name, method, parameter)                                 \
    EXT_FUNCTION(name##_function) {                                              \
        static ext_signature signature = {#name, {"a", parameter}, 1, 0, {"x"}}; \
        PyObject *given[2], *x;                                                  \
        if (ext_parse(&signature, args, nargs, kwnames, given) < 0 ||            \
            !(x = ext_as_operand(given[0])))                                     \
            return NULL;                                                         \
        PyObject *result = method(x, given + 1, given[1] != NULL, NULL);         \
        Py_DECREF(x);                                                            \
        return result;                                                           \
    }
DEFINE_FUNCTION(permute_dims, transpose, "axes")
DEFINE_FUNCTION(ravel, ravel, "order")
DEFINE_FUNCTION(squeeze, squeeze, "axis")

static PyMethodDef functions[] = {
    EXT_KEYWORDS("permute_dims", permute_dims_function,
                 "permute_dims(a, axes=None)\n--\n\n"
                 "Return a view with the axes in the given order, or reversed."),
    EXT_KEYWORDS("reshape", reshape_function,
                 "reshape(a, shape, order='C', *, copy=None)\n--\n\nReturn the elements in a "
                 "new shape, in which one length may be -1; a view if possible."),
    EXT_KEYWORDS("ravel", ravel_function,
                 "ravel(a, order='C')\n--\n\n"
                 "Return the elements as a vector with no gaps; a view if possible."),
    EXT_KEYWORDS("squeeze", squeeze_function,
                 "squeeze(a, axis=None)\n--\n\n"
                 "Return a view without these axes of length 1, or without all such."),
    {NULL},
};

#define CONJ_DOC "($self, out=None, *, stream=None)\n--\n\nReturn the complex conjugate."

static PyMethodDef methods[] = {
    EXT_KEYWORDS("transpose", transpose,
                 "transpose($self, *axes)\n--\n\nReturn a view with the axes in the given order, "
                 "or reversed."),
    EXT_KEYWORDS("reshape", reshape,
                 "reshape($self, *shape, order='C', copy=None, stream=None)\n--\n\n"
                 "Return the elements in a new shape, as a view where the layout allows."),
    EXT_KEYWORDS("ravel", ravel,
                 "ravel($self, order='C', *, stream=None)\n--\n\n"
                 "Return the elements as a vector with no gaps, a view where the layout allows."),
    EXT_KEYWORDS("flatten", flatten,
                 "flatten($self, order='C', *, stream=None)\n--\n\nReturn a copy of the elements "
                 "as a vector."),
    EXT_KEYWORDS("squeeze", squeeze,
                 "squeeze($self, axis=None)\n--\n\nReturn a view without axes of length 1."),
    EXT_KEYWORDS("view", view,
                 "view($self, dtype=None)\n--\n\nReturn a view of the same bytes as dtype."),
    EXT_KEYWORDS("getfield", getfield,
                 "getfield($self, dtype, offset=0)\n--\n\n"
                 "Return a view of the dtype that lies offset bytes into each element."),
    EXT_KEYWORDS("conj", conjugate, "conj" CONJ_DOC),
    EXT_KEYWORDS("conjugate", conjugate, "conjugate" CONJ_DOC),
    EXT_KEYWORDS("copy", copy,
                 "copy($self, order=None, *, stream=None, allocator=None)\n--\n\n"
                 "Return a copy, by default in C order. A GPUArray keeps its own order."),
    EXT_KEYWORDS("astype", astype,
                 "astype($self, dtype, order='K', casting='unsafe', subok=True, copy=True, *, "
                 "stream=None, allocator=None)\n--\n\n"
                 "Return the elements converted to dtype. A stream may also come second."),
    {NULL},
};

const ext_array_part ext_array_views_part = {methods, functions};
