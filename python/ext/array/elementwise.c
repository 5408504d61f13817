/* The elementwise functions of both faces. */
#include "array/elementwise.h"

#include "array/elements.h"
#include "array/parts.h"
#include "runtime/allocation.h"
#include "support/numbers.h"

enum { MAX_OPERANDS = 3 };

static const struct {
    const char *name;
    int count;
    const char *rule;
} ops[] = {
#define OP_ROW(_, constant, name, count, rule, ...) {#name, count, #rule},
    CUPOLA_OP_TABLE(OP_ROW, )
#undef OP_ROW
};

static bool has_rule(cupola_op op, const char *rule) {
    return strcmp(ops[op].rule, rule) == 0;
}

/* A Python int beyond 64 bits arrives as a float, which must not turn integers into floats. */
static int check_huge_int(cupola_op op, int count, cupola_operand *operands, int huge,
                          PyObject *number) {
    for (int i = op == CUPOLA_OP_WHERE; i < count; i++)
        if (i != huge && cupola_dtype_kind(ext_operand_dtype(&operands[i])) >= CUPOLA_KIND_FLOAT)
            return 0;
    if (has_rule(op, "COMPARISON") || has_rule(op, "LOGIC"))
        operands[huge].scalar.value.parts[0] *= INFINITY; /* so that no integer rounds to it */
    else if (count > 1 && !has_rule(op, "DOUBLE"))
        PyErr_Format(PyExc_OverflowError, "%S does not fit any integer dtype; make it a float",
                     number);
    return PyErr_Occurred() ? -1 : 0;
}

/* NumPy has no such loop, and the largest would wrap to negative ones. */
static int check_ldexp_exponent(const cupola_operand *exponent) {
    if (exponent->array ? cupola_array_dtype(exponent->array) != CUPOLA_UINT64
                        : exponent->scalar.dtype != CUPOLA_UINT64 || exponent->scalar.weak)
        return 0;
    PyErr_SetString(PyExc_TypeError, "ldexp takes no uint64 exponent; convert it to int64");
    return -1;
}

PyObject *ext_apply(array_call *call, cupola_op op, int count, PyObject *const *operands) {
    cupola_operand converted[MAX_OPERANDS];
    call->inputs = operands;
    call->input_count = count;
    for (int i = 0; i < count; i++)
        if (array_call_operand(call, operands[i], &converted[i]) < 0)
            return array_call_abandon(call);
    for (int i = 0; i < count; i++)
        if (PyLong_CheckExact(operands[i]) && converted[i].scalar.dtype == CUPOLA_FLOAT64 &&
            check_huge_int(op, count, converted, i, operands[i]) < 0)
            return array_call_abandon(call);
    if (op == CUPOLA_OP_LDEXP && count == 2 && check_ldexp_exponent(&converted[1]) < 0)
        return array_call_abandon(call);
    /* PyCUDA converts to the destination's type, whatever that loses. */
    call->options.any_cast = call->pycuda;
    /* Our own pools can wait with the memory, so that their results fuse too. */
    if (call->options.allocate && (call->options.pool = ext_pool_of_allocator(call->allocator)))
        call->options.allocate = NULL;
    cupola_status status =
        cupola_array_apply(op, converted, &call->options, call->out ? NULL : &call->result);
    return array_call_finish(call, status);
}

PyObject *ext_apply_following(array_call *call, cupola_op op, int count,
                              PyObject *const *operands) {
    bool wants_pycuda = call->pycuda;
    call->pycuda = false;
    for (int i = 0; i < count && !call->pycuda; i++) {
        PyObject *operand = operands[i];
        if (!Py_IS_TYPE(operand, ext_gpuarray_class) && ext_array_check(operand) &&
            ((ext_array *)operand)->pycuda && !call->allocator) {
            call->model = (ext_array *)operand;
            call->pycuda = true;
        }
        array_call_follow(call, operand);
    }
    call->pycuda |= wants_pycuda;
    return ext_apply(call, op, count, operands);
}

static inline bool read_plain_operand(const PyTypeObject *face, PyObject *object,
                                      cupola_operand *operand) {
    if (Py_TYPE(object) != face) {
        operand->array = NULL;
        return ext_read_plain_scalar(object, &operand->scalar);
    }
    const ext_array *self = (ext_array *)object;
    operand->array = self->array;
    return self->array && !self->overwritten && !self->allocator &&
           ext_descr_from_dtype(cupola_array_dtype(self->array));
}

bool ext_apply_plainly(PyTypeObject *face, cupola_op op, int count, PyObject *const *operands,
                       PyObject *out, cupola_dtype dtype, PyObject **result) {
    cupola_operand converted[MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        if (!read_plain_operand(face, operands[i], &converted[i]))
            return false;
    if (op == CUPOLA_OP_LDEXP || (out && ((ext_array *)out)->read_only))
        return false;
    for (int i = 0; i < count; i++)
        if (converted[i].array)
            ((ext_array *)operands[i])->borrowers++;
    cupola_array_options options = {sizeof options, .out = out ? ((ext_array *)out)->array : NULL,
                                    .dtype = dtype, .any_cast = face != ext_array_class};
    cupola_array *made = NULL;
    cupola_status status = cupola_array_apply(op, converted, &options, out ? NULL : &made);
    if (status == CUPOLA_OK && out)
        ext_elements_overwritten(out, options.out, NULL);
    *result = status != CUPOLA_OK ? ext_raise(status)
              : out               ? Py_NewRef(out)
                                  : ext_array_wrap(face, made, NULL);
    for (int i = 0; i < count; i++)
        if (converted[i].array)
            ext_array_end_loan((ext_array *)operands[i]);
    return true;
}

static PyObject *call_as_ufunc(const char *name, PyObject *const *args, Py_ssize_t nargs,
                               PyObject *kwnames) {
    static PyObject *with_keywords;
    PyErr_Clear();
    if (!ext_import(&with_keywords, "cupola._arrays.casting", "with_keywords"))
        return NULL;
    PyObject *function = PyObject_CallFunction(with_keywords, "s", name);
    PyObject *result =
        function ? PyObject_Vectorcall(function, args, (size_t)nargs, kwnames) : NULL;
    Py_XDECREF(function);
    return result;
}

PyObject *ext_call_elementwise(cupola_op op, bool is_ufunc, array_call_signature *signature,
                               PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    int count = signature->keywords.required;
    array_call call;
    if (nargs == count && !kwnames) {
        PyObject *result;
        if (ext_apply_plainly(ext_array_class, op, count, args, NULL, CUPOLA_NO_DTYPE, &result))
            return result;
        array_call_begin(&call);
        return ext_apply(&call, op, count, args);
    }
    PyObject *given[MAX_OPERANDS + 3];
    if (array_call_parse(&call, signature, args, nargs, kwnames, given) == 0)
        return ext_apply(&call, op, count, given);
    if (call.unmatched && is_ufunc)
        return call_as_ufunc(signature->keywords.function, args, nargs, kwnames);
    if (call.unmatched && op == CUPOLA_OP_WHERE && nargs < count && !kwnames)
        return ext_pass_on("where", NULL, args, nargs, NULL);
    return array_call_abandon(&call);
}

/* apply(name, *operands, **options) serves Python code, with any operation of the library. */
EXT_FUNCTION(apply) {
    array_call call;
    if (array_call_unpack(&call, args + nargs, 0, kwnames, "") < 0)
        return array_call_abandon(&call);
    for (size_t op = 0; op < EXT_COUNT(ops); op++)
        if (nargs == ops[op].count + 1 && PyUnicode_Check(args[0]) &&
            PyUnicode_CompareWithASCIIString(args[0], ops[op].name) == 0)
            return ext_apply(&call, (cupola_op)op, ops[op].count, args + 1);
    PyErr_SetString(PyExc_TypeError, "no operation has that name and number of operands");
    return array_call_abandon(&call);
}

static PyMethodDef functions[] = {EXT_KEYWORDS("apply", apply, NULL), {NULL}};

static PyObject *call_pycuda(cupola_op op, array_call_signature *signature, PyObject *const *args,
                             Py_ssize_t nargs, PyObject *kwnames) {
    array_call call;
    PyObject *given[EXT_MAX_PARAMETERS];
    if (array_call_parse(&call, signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    int count = signature->keywords.required;
    /* The parameter that cumath calls stream_or_out. */
    PyObject *either = signature->readers[count] ? NULL : given[count];
    if (!ext_absent(either) &&
        (ext_array_check(either) ? array_call_read_out : array_call_read_stream)(&call, either) < 0)
        return array_call_abandon(&call);
    call.pycuda = true;
    return ext_apply_following(&call, op, count, given);
}

#define CUMATH_PARAMETERS "array", "stream_or_out", "out", "stream", "allocator"
#define CUMATH(X, constant, name) \
    X(constant, name, 1, "array, stream_or_out=None, *, out=None", CUMATH_PARAMETERS)

/* X(constant, name, operands, the signature up to `stream`, parameters...) */
#define PYCUDA_FUNCTIONS(X)                                                                       \
    CUMATH(X, FABS, fabs)                                                                         \
    CUMATH(X, CEIL, ceil)                                                                         \
    CUMATH(X, FLOOR, floor)                                                                       \
    CUMATH(X, EXP, exp)                                                                           \
    CUMATH(X, LOG, log)                                                                           \
    CUMATH(X, LOG10, log10)                                                                       \
    CUMATH(X, SQRT, sqrt)                                                                         \
    CUMATH(X, SIN, sin)                                                                           \
    CUMATH(X, COS, cos)                                                                           \
    CUMATH(X, TAN, tan)                                                                           \
    CUMATH(X, ASIN, asin)                                                                         \
    CUMATH(X, ACOS, acos)                                                                         \
    CUMATH(X, ATAN, atan)                                                                         \
    CUMATH(X, SINH, sinh)                                                                         \
    CUMATH(X, COSH, cosh)                                                                         \
    CUMATH(X, TANH, tanh)                                                                         \
    X(FMOD, fmod, 2, "arg, mod", "arg", "mod", "stream", "allocator")                             \
    X(MAXIMUM, maximum, 2, "a, b, out=None", "a", "b", "out", "stream", "allocator")              \
    X(MINIMUM, minimum, 2, "a, b, out=None", "a", "b", "out", "stream", "allocator")              \
    X(WHERE, where, 3, "criterion, then_, else_, out=None", "criterion", "then_", "else_", "out", \
      "stream", "allocator")                                                                      \
    X(LOGICAL_AND, logical_and, 2, "x1, x2, /, out=None", "x1", "x2", "out", "stream",            \
      "allocator")                                                                                \
    X(LOGICAL_OR, logical_or, 2, "x1, x2, /, out=None", "x1", "x2", "out", "stream", "allocator") \
    X(LOGICAL_NOT, logical_not, 1, "x, /, out=None", "x", "out", "stream", "allocator")

#define DEFINE_PYCUDA_FUNCTION(constant, name, count, text, ...)                    \
    EXT_FUNCTION(pycuda_##name) {                                                   \
        static array_call_signature signature = {{#name, {__VA_ARGS__}, count}};    \
        return call_pycuda(CUPOLA_OP_##constant, &signature, args, nargs, kwnames); \
    }
PYCUDA_FUNCTIONS(DEFINE_PYCUDA_FUNCTION)

#define PYCUDA_ENTRY(constant, name, count, text, ...)                   \
    EXT_KEYWORDS(#name, pycuda_##name,                                   \
                 #name "(" text ", stream=None, allocator=None)\n--\n\n" \
                       "Return cupola." #name " of the operands as a GPUArray."),
static PyMethodDef pycuda_functions[] = {PYCUDA_FUNCTIONS(PYCUDA_ENTRY){NULL}};

const ext_array_part ext_array_elementwise_part = {NULL, functions, pycuda_functions};
