/* One array operation from Python: its options, what keeps its inputs alive, and its result.
 *
 *     static array_call_signature signature = {{"flip", {"x", "stream"}, .required = 1}};
 *     array_call call;
 *     PyObject *given[2];
 *     const cupola_array *x;
 *     if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
 *         !(x = array_call_array(&call, given[0])))
 *         return array_call_abandon(&call);
 *     return array_call_finish(&call, cupola_array_...(x, &call.options, &call.result));
 */
#ifndef EXT_ARRAY_CALL_H
#define EXT_ARRAY_CALL_H

#include "array/array.h"
#include "support/keywords.h"

#include <cupola/elementwise.h>

typedef struct array_call {
    cupola_array_options options;
    ext_array *lenders[4]; /* whose arrays the call uses; any more are among the temporaries */
    cupola_array *result;
    /* Borrowed, and NULL where there is none. */
    PyObject *out;
    ext_array *source;       /* the first input: a result in its buffer is a view of it */
    ext_array *model;        /* an instance of a subclass of GPUArray, which makes the result */
    PyObject *const *inputs; /* host data among these is uploaded to where the others are */
    Py_ssize_t input_count;
    /* Owned. */
    PyObject *allocator;
    PyArray_Descr *descr;   /* of the result, if that is opaque */
    PyArray_Descr *swapped; /* the dtype as it was given, if `descr` has another byte order */
    PyObject *temporaries;
    PyObject *allocation; /* what the allocator returned last */
    const cupola_buffer *allocated;
    int lender_count;
    bool pycuda;          /* the result is a GPUArray */
    bool order_of_source; /* NumPy's order "A" */
    bool unmatched;       /* the arguments do not fit the signature, and the call owns nothing */
    bool names_device, pushed_context;
} array_call;

/* Parameters named stream, out, dtype, order, allocator and device become the call's options. One
 * named `like` is an array that the result follows. */
typedef struct array_call_signature {
    ext_signature keywords;
    /* Filled on first use. */
    EXT_SHARED(bool) ready;
    int (*readers[EXT_MAX_PARAMETERS])(array_call *call, PyObject *value);
} array_call_signature;

static inline void array_call_begin(array_call *call) {
    call->options = (cupola_array_options){sizeof call->options};
    EXT_CLEAR_FROM(call, result);
}

/* Begins the call, and fills `given` as ext_parse does. */
int array_call_parse(array_call *call, array_call_signature *signature, PyObject *const *args,
                     Py_ssize_t nargs, PyObject *kwnames, PyObject **given);

/* Begins a call of the private functions that Python code wraps. It takes every option by keyword,
 * and one positional argument for each letter of `format`:
 *     a  const cupola_array **    A  the same, NULL for None    w  cupola_array **, to be written
 *                                                                 at places that the device picks
 *     i  int *                    l  int64_t *                  b  bool *
 *     d  double *                 n  cupola_scalar *            o  PyObject **
 *     x  ext_axes *               s  ext_shape *                                              */
int array_call_unpack(array_call *call, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                      const char *format, ...);

int array_call_read_stream(array_call *call, PyObject *value);
int array_call_read_out(array_call *call, PyObject *value);
int array_call_read_dtype(array_call *call, PyObject *value);
/* For calls that describe existing bytes, which cannot be converted: takes the dtype as it was
 * given, so a number in the other byte order is refused. */
int array_call_keep_byte_order(array_call *call);
int array_call_read_order(array_call *call, PyObject *value);
int array_call_read_allocator(array_call *call, PyObject *value);

/* If `object` is a GPUArray, the result is one too, and by default from the same allocator. */
static inline void array_call_follow(array_call *call, PyObject *object) {
    ext_array *array = (ext_array *)object;
    if (!ext_array_check(object) || !array->pycuda || call->pycuda)
        return;
    call->pycuda = true;
    if (!call->allocator && array->allocator)
        array_call_read_allocator(call, array->allocator);
}

/* Makes new arrays beside `array` until the call ends, if that is in another context. */
int array_call_move_beside(array_call *call, const cupola_array *array);

cupola_array *array_call_retain(array_call *call, PyObject *object, cupola_array *array);

/* The array of `object`, which passed ext_array_check and outlives the call. It stays valid until
 * the call ends, whatever is assigned to the object. NULL with an exception. */
static inline cupola_array *array_call_borrow(array_call *call, PyObject *object) {
    cupola_array *array = ext_array_get(object);
    if (!array)
        return NULL;
    if (call->lender_count == EXT_COUNT(call->lenders))
        return array_call_retain(call, object, array);
    call->lenders[call->lender_count++] = (ext_array *)object;
    ((ext_array *)object)->borrowers++;
    return array;
}

/* An input, valid until the call ends. Host data is uploaded. NULL with an exception. */
const cupola_array *array_call_array(array_call *call, PyObject *object);
/* The same, but numbers stay on the host. */
int array_call_operand(array_call *call, PyObject *object, cupola_operand *operand);
/* Takes over `object`, which may be NULL after a failure, and keeps it until the call ends. */
int array_call_keep(array_call *call, PyObject *object);

static inline cupola_dtype ext_operand_dtype(const cupola_operand *operand) {
    return operand->array ? cupola_array_dtype(operand->array) : operand->scalar.dtype;
}

/* Each of these ends the call. The first returns its result, or raises for `status`. */
PyObject *array_call_finish(array_call *call, cupola_status status);
/* For operations that have no result. */
PyObject *array_call_finish_none(array_call *call, cupola_status status);
/* Returns NULL. */
PyObject *array_call_abandon(array_call *call);

#endif
