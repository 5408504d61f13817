/* einsum, which loops call. Only the search for a path is in cupola._routines.einsum. */
#include "array/call.h"
#include "array/parts.h"
#include "array/shapes.h"
#include "array/transfer.h"
#include "support/numbers.h"

#include <cupola/einsum.h>

enum {
    MAX_OPERANDS = CUPOLA_EINSUM_MAX_OPERANDS,
    /* The library finds the best order of this many by itself. */
    FEW_OPERANDS = 3,
    LETTERS = 52,
    /* A sublist as text: a letter for each axis, an ellipsis, and a comma or an arrow. */
    SUBLIST_BYTES = CUPOLA_MAX_DIMS + sizeof "...->",
};

typedef struct request {
    const char *subscripts;
    int count, pair_count;
    PyObject *objects[MAX_OPERANDS];
    const cupola_array *arrays[MAX_OPERANDS];
    int path[2 * MAX_OPERANDS];
    char written[(MAX_OPERANDS + 1) * SUBLIST_BYTES]; /* the subscripts of sublists */
} request;

static int refuse(PyObject *type, const char *message) {
    PyErr_SetString(type, message);
    return -1;
}

/* Advances `*end`. */
static int write_label(PyObject *label, bool *has_ellipsis, char **end) {
    if (label == Py_Ellipsis) {
        if (*has_ellipsis)
            return refuse(PyExc_ValueError, "a sublist of einsum has at most one ellipsis");
        *has_ellipsis = true;
        *end = stpcpy(*end, "...");
        return 0;
    }
    if (PyBool_Check(label) || !PyIndex_Check(label))
        return refuse(PyExc_TypeError, "a sublist of einsum holds only integers and an ellipsis");
    Py_ssize_t number = PyNumber_AsSsize_t(label, NULL);
    if (number == -1 && PyErr_Occurred())
        return -1;
    if (number < 0 || number >= LETTERS)
        return refuse(PyExc_ValueError, "the labels in a sublist of einsum are from 0 to 51");
    *(*end)++ = (char)(number < LETTERS / 2 ? 'A' + number : 'a' + number - LETTERS / 2);
    return 0;
}

static int write_sublist(PyObject *sublist, const char *separator, char **end) {
    PyObject *labels = PySequence_Tuple(sublist);
    if (!labels)
        return -1;
    bool has_ellipsis = false;
    int outcome = 0;
    *end = stpcpy(*end, separator);
    if (PyTuple_GET_SIZE(labels) > CUPOLA_MAX_DIMS + 1)
        outcome = refuse(PyExc_ValueError, "a sublist of einsum is longer than any array's shape");
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(labels) && outcome == 0; i++)
        outcome = write_label(PyTuple_GET_ITEM(labels, i), &has_ellipsis, end);
    Py_DECREF(labels);
    return outcome;
}

static int read_text(PyObject *text, const char **subscripts) {
    Py_ssize_t length = 0;
    if (PyBytes_Check(text)) {
        *subscripts = PyBytes_AS_STRING(text);
        length = PyBytes_GET_SIZE(text);
    } else if (!(*subscripts = PyUnicode_AsUTF8AndSize(text, &length))) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < length; i++)
        if ((signed char)(*subscripts)[i] <= 0)
            return refuse(PyExc_ValueError, "the labels of einsum are the letters a-z and A-Z");
    return 0;
}

/* Either subscripts and then the operands, or each operand followed by its sublist. */
static int read_arguments(request *asked, PyObject *const *args, Py_ssize_t nargs) {
    bool has_text = nargs > 0 && (PyUnicode_Check(args[0]) || PyBytes_Check(args[0]));
    Py_ssize_t count = has_text ? nargs - 1 : nargs / 2;
    if (count < 1 || count > MAX_OPERANDS) {
        PyErr_Format(PyExc_ValueError,
                     "einsum takes subscripts and 1 to %d operands, or that many operands with a "
                     "sublist after each",
                     MAX_OPERANDS);
        return -1;
    }
    asked->count = (int)count;
    for (Py_ssize_t i = 0; i < count; i++)
        asked->objects[i] = args[has_text ? i + 1 : 2 * i];
    if (has_text)
        return read_text(args[0], &asked->subscripts);
    char *end = asked->written;
    for (Py_ssize_t i = 0; i < count; i++)
        if (write_sublist(args[2 * i + 1], i ? "," : "", &end) < 0)
            return -1;
    if (nargs % 2 && write_sublist(args[nargs - 1], "->", &end) < 0)
        return -1;
    *end = '\0';
    asked->subscripts = asked->written;
    return 0;
}

/* Unlike an upload, this is deferred, so the number becomes an argument of the kernel. */
static const cupola_array *number_as_array(array_call *call, cupola_scalar number) {
    const cupola_array_options options = {sizeof options, call->options.stream,
                                          .dtype = number.dtype};
    cupola_array *array;
    if ((call->source && call->source->array &&
         array_call_move_beside(call, call->source->array) < 0) ||
        ext_check(cupola_array_apply(CUPOLA_OP_COPY, &(cupola_operand){NULL, number}, &options,
                                     &array)) < 0)
        return NULL;
    return array_call_keep(call, ext_array_wrap(ext_array_class, array, NULL)) < 0 ? NULL : array;
}

/* The arrays come first, since they decide where the numbers go. */
static int read_operands(array_call *call, request *asked) {
    cupola_operand operands[MAX_OPERANDS];
    call->inputs = asked->objects;
    call->input_count = asked->count;
    for (int i = 0; i < asked->count; i++)
        if (array_call_operand(call, asked->objects[i], &operands[i]) < 0)
            return -1;
    bool in_f_order = true;
    for (int i = 0; i < asked->count; i++) {
        asked->arrays[i] =
            operands[i].array ? operands[i].array : number_as_array(call, operands[i].scalar);
        if (!asked->arrays[i])
            return -1;
        if (call->order_of_source)
            in_f_order &= cupola_array_is_contiguous(asked->arrays[i], CUPOLA_ORDER_F);
    }
    if (call->order_of_source)
        call->options.order = in_f_order ? CUPOLA_ORDER_F : CUPOLA_ORDER_C;
    return 0;
}

static PyObject *shapes_of(const request *asked) {
    PyObject *shapes = PyTuple_New(asked->count);
    for (int i = 0; shapes && i < asked->count; i++) {
        const cupola_array *array = asked->arrays[i];
        PyObject *shape = ext_integer_tuple(cupola_array_ndim(array), cupola_array_shape(array));
        if (shape)
            PyTuple_SET_ITEM(shapes, i, shape);
        else
            Py_CLEAR(shapes);
    }
    return shapes;
}

static int read_path(request *asked, PyObject *optimize) {
    static PyObject *find_pairs;
    asked->pair_count = 0;
    if (ext_absent(optimize) || PyBool_Check(optimize)) {
        if (asked->count <= FEW_OPERANDS)
            return 0;
        optimize = Py_None;
    }
    if (!ext_import(&find_pairs, "cupola._routines.einsum", "find_pairs"))
        return -1;
    PyObject *pairs =
        PyObject_CallFunction(find_pairs, "sNO", asked->subscripts, shapes_of(asked), optimize);
    if (!pairs)
        return -1;
    asked->pair_count = (int)Py_MIN(PyBytes_GET_SIZE(pairs) / 2, MAX_OPERANDS);
    for (int i = 0; i < 2 * asked->pair_count; i++)
        asked->path[i] = (unsigned char)PyBytes_AS_STRING(pairs)[i];
    Py_DECREF(pairs);
    return 0;
}

static int check_cast(PyArray_Descr *from, PyArray_Descr *to, NPY_CASTING rule, const char *what) {
    if (from == to || PyArray_CanCastTypeTo(from, to, rule))
        return ext_check_real_parts(ext_numeric_dtype(from), ext_numeric_dtype(to));
    PyErr_Format(PyExc_TypeError,
                 "einsum cannot cast %s from %S to %S under its rule for casting; convert it "
                 "first, or pass casting='unsafe'",
                 what, from, to);
    return -1;
}

/* NumPy adds into `out`, so the rule must allow that cast in both directions. Structs are left for
 * the library to refuse. */
static int check_casts(array_call *call, const request *asked, PyObject *casting) {
    const cupola_array *out = call->options.out;
    NPY_CASTING rule = NPY_SAFE_CASTING;
    if (!casting && !out && !call->descr)
        return 0;
    if (casting && !PyArray_CastingConverter(casting, &rule))
        return -1;
    PyArray_Descr *given[MAX_OPERANDS + 1];
    int count = asked->count + (out != NULL), outcome = 0;
    for (int i = 0; i < count; i++)
        if (!(given[i] = ext_descr_from_dtype(
                  cupola_array_dtype(i < asked->count ? asked->arrays[i] : out))))
            return 0;
    PyArray_Descr *common = call->descr ? (PyArray_Descr *)Py_NewRef(call->descr)
                                        : PyArray_ResultType(0, NULL, count, given);
    if (!common)
        return -1;
    for (int i = 0; i < count && outcome == 0; i++)
        outcome = check_cast(given[i], common, rule, i < asked->count ? "an operand" : "out");
    if (out && outcome == 0)
        outcome = check_cast(common, given[asked->count], rule, "the result");
    Py_DECREF(common);
    call->options.any_cast = true;
    return outcome;
}

EXT_FUNCTION(einsum) {
    static array_call_signature signature = {
        {"einsum", {"optimize", "casting", "out", "dtype", "order", "stream", "allocator"}}};
    array_call call;
    PyObject *given[7];
    request asked;
    if (array_call_parse(&call, &signature, args + nargs, 0, kwnames, given) < 0 ||
        read_arguments(&asked, args, nargs) < 0 || read_operands(&call, &asked) < 0 ||
        check_casts(&call, &asked, given[1]) < 0 || read_path(&asked, given[0]) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_einsum(asked.subscripts, asked.count, asked.arrays,
                                                        asked.pair_count, asked.path, &call.options,
                                                        &call.result));
}

static PyMethodDef functions[] = {
    EXT_KEYWORDS("einsum", einsum,
                 "einsum(*operands, out=None, dtype=None, order='K', casting='safe', "
                 "optimize=False, stream=None, allocator=None)\n--\n\n"
                 "Sum products in Einstein's notation, as in einsum('nij,nj->ni', a, x).\n\n"
                 "Labels that the result lacks are summed over. The operands are multiplied in a "
                 "good order,\nunless optimize gives a path. One operand with nothing summed gives "
                 "a view."),
    {NULL},
};

const ext_array_part ext_array_einsum_part = {NULL, functions};
