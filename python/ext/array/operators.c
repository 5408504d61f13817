/* Python's operators, and NumPy's ufuncs that stand for them. */
#include "array/elementwise.h"
#include "array/parts.h"
#include "support/numbers.h"

#include <cupola/matrix.h>

/* Other types get the chance to handle an operator themselves. */
static bool is_operand(PyObject *object) {
    cupola_scalar unused;
    if (ext_array_check(object) || ext_read_plain_scalar(object, &unused) || PyLong_Check(object) ||
        PyFloat_Check(object) || PyComplex_Check(object))
        return true;
    if (PyArray_Check(object))
        return PyArray_ISNUMBER((PyArrayObject *)object) || ext_is_ml_number(object);
    return PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool) ||
           ext_is_ml_number(object);
}

static bool is_gpuarray(PyObject *object) {
    return ext_array_check(object) && ((ext_array *)object)->pycuda;
}

static bool is_sequence(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
}

/* As in NumPy, but not in PyCUDA, a sequence stands for the array of its items. */
static bool are_operands(PyObject *left, PyObject *right) {
    return (is_operand(left) || (is_sequence(left) && !is_gpuarray(right))) &&
           (is_operand(right) || (is_sequence(right) && !is_gpuarray(left)));
}

/* A 0-d array stands for NumPy's scalar, so `[0] * count` repeats the list. */
static bool repeats(PyObject *sequence, PyObject *count) {
    const ext_array *self = (ext_array *)count;
    return (PyList_Check(sequence) || PyTuple_Check(sequence)) && ext_array_check(count) &&
           self->array && cupola_array_ndim(self->array) == 0 && PyDataType_ISINTEGER(self->descr);
}

/* 1 for `items += x`, which is left to the list. -1 with an exception. */
static int extends(PyObject *items) {
    static PyObject *is_extending;
    if (!PyList_Check(items))
        return 0;
    if (!ext_import(&is_extending, "cupola._arrays.conversion", "is_extending"))
        return -1;
    PyObject *answer = PyObject_CallNoArgs(is_extending);
    int outcome = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    return outcome;
}

/* PyCUDA's comparisons give 0 and 1 in the dtype of their operands. */
static cupola_dtype comparison_dtype(PyObject *left, PyObject *right) {
    PyObject *model = is_gpuarray(left) ? left : is_gpuarray(right) ? right : NULL;
    PyArray_Descr *descr = model ? ((ext_array *)model)->descr : NULL;
    return descr ? ext_numeric_dtype(descr) : CUPOLA_NO_DTYPE;
}

typedef enum operator_form { PLAIN, IN_PLACE, COMPARISON } operator_form;

__attribute__((noinline)) static PyObject *any_binary(cupola_op op, PyObject *left, PyObject *right,
                                                      operator_form form) {
    if (!are_operands(left, right) ||
        (op == CUPOLA_OP_MULTIPLY && (repeats(left, right) || repeats(right, left))))
        Py_RETURN_NOTIMPLEMENTED;
    int is_lists = op == CUPOLA_OP_ADD ? extends(left) : 0;
    if (is_lists)
        return is_lists < 0 ? NULL : Py_NewRef(Py_NotImplemented);
    array_call call;
    array_call_begin(&call);
    if (form == IN_PLACE && array_call_read_out(&call, left) < 0)
        return array_call_abandon(&call);
    if (form == COMPARISON)
        call.options.dtype = comparison_dtype(left, right);
    PyObject *operands[] = {left, right};
    if (form == IN_PLACE && !is_gpuarray(left))
        return ext_apply(&call, op, 2, operands);
    return ext_apply_following(&call, op, 2, operands);
}

static bool is_face(const PyTypeObject *type) {
    return type == ext_array_class || type == ext_gpuarray_class;
}

static PyObject *binary(cupola_op op, PyObject *left, PyObject *right, operator_form form) {
    PyTypeObject *face = Py_TYPE(form == IN_PLACE || is_face(Py_TYPE(left)) ? left : right);
    PyObject *operands[] = {left, right}, *result;
    if (is_face(face) && ext_apply_plainly(face, op, 2, operands, form == IN_PLACE ? left : NULL,
                                           form == COMPARISON && face != ext_array_class
                                               ? comparison_dtype(left, right)
                                               : CUPOLA_NO_DTYPE,
                                           &result))
        return result;
    return any_binary(op, left, right, form);
}

static PyObject *unary(cupola_op op, PyObject *self) {
    PyObject *result;
    if (is_face(Py_TYPE(self)) &&
        ext_apply_plainly(Py_TYPE(self), op, 1, &self, NULL, CUPOLA_NO_DTYPE, &result))
        return result;
    array_call call;
    array_call_begin(&call);
    return ext_apply_following(&call, op, 1, &self);
}

/* X(constant, slot) */
#define BINARY_OPERATORS(X)       \
    X(ADD, add)                   \
    X(SUBTRACT, subtract)         \
    X(MULTIPLY, multiply)         \
    X(DIVIDE, true_divide)        \
    X(FLOOR_DIVIDE, floor_divide) \
    X(REMAINDER, remainder)       \
    X(BITWISE_AND, and)           \
    X(BITWISE_OR, or)             \
    X(BITWISE_XOR, xor)           \
    X(BITWISE_LEFT_SHIFT, lshift) \
    X(BITWISE_RIGHT_SHIFT, rshift)

#define UNARY_OPERATORS(X) \
    X(NEGATIVE, negative)  \
    X(POSITIVE, positive)  \
    X(ABS, absolute)       \
    X(BITWISE_INVERT, invert)

#define DEFINE_BINARY(constant, slot)                                   \
    static PyObject *operator_##slot(PyObject *left, PyObject *right) { \
        return binary(CUPOLA_OP_##constant, left, right, PLAIN);        \
    }                                                                   \
    static PyObject *in_place_##slot(PyObject *left, PyObject *right) { \
        return binary(CUPOLA_OP_##constant, left, right, IN_PLACE);     \
    }
BINARY_OPERATORS(DEFINE_BINARY)

#define DEFINE_UNARY(constant, slot)                   \
    static PyObject *operator_##slot(PyObject *self) { \
        return unary(CUPOLA_OP_##constant, self);      \
    }
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? binary(CUPOLA_OP_POW, left, right, PLAIN)
                              : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *left, PyObject *right, PyObject *Py_UNUSED(modulus)) {
    return binary(CUPOLA_OP_POW, left, right, IN_PLACE);
}

static PyObject *divmod(PyObject *left, PyObject *right) {
    PyObject *quotient = operator_floor_divide(left, right);
    if (!quotient || quotient == Py_NotImplemented)
        return quotient;
    return Py_BuildValue("NN", quotient, operator_remainder(left, right));
}

static PyObject *matrix_product(PyObject *left, PyObject *right, bool in_place) {
    if (!are_operands(left, right))
        Py_RETURN_NOTIMPLEMENTED;
    array_call call;
    array_call_begin(&call);
    array_call_follow(&call, left);
    array_call_follow(&call, right);
    call.inputs = &right;
    call.input_count = 1;
    const cupola_array *a, *b;
    if ((in_place && array_call_read_out(&call, left) < 0) ||
        !(a = array_call_array(&call, left)) || !(b = array_call_array(&call, right)))
        return array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_matmul(a, b, &call.options, &call.result));
}

static PyObject *matmul(PyObject *left, PyObject *right) {
    return matrix_product(left, right, false);
}

static PyObject *matmul_in_place(PyObject *left, PyObject *right) {
    return matrix_product(left, right, true);
}

#define BINARY_SLOTS(constant, slot) \
    .nb_##slot = operator_##slot, .nb_inplace_##slot = in_place_##slot,
#define UNARY_SLOT(constant, slot) .nb_##slot = operator_##slot,
PyNumberMethods ext_array_as_number = {.nb_power = power,
                                       .nb_inplace_power = power_in_place,
                                       .nb_divmod = divmod,
                                       .nb_matrix_multiply = matmul,
                                       .nb_inplace_matrix_multiply = matmul_in_place,
                                       .nb_bool = ext_array_to_bool,
                                       .nb_int = ext_array_to_int,
                                       .nb_float = ext_array_to_float,
                                       .nb_index = ext_array_to_index,
                                       BINARY_OPERATORS(BINARY_SLOTS) UNARY_OPERATORS(UNARY_SLOT)};

PyObject *ext_array_compare(PyObject *left, PyObject *right, int comparison) {
    static const cupola_op ops[] = {
        [Py_LT] = CUPOLA_OP_LESS,    [Py_LE] = CUPOLA_OP_LESS_EQUAL,
        [Py_EQ] = CUPOLA_OP_EQUAL,   [Py_NE] = CUPOLA_OP_NOT_EQUAL,
        [Py_GT] = CUPOLA_OP_GREATER, [Py_GE] = CUPOLA_OP_GREATER_EQUAL,
    };
    static PyObject *as_comparand;
    if (is_operand(right) || right == Py_None)
        return binary(ops[comparison], left, right, COMPARISON);
    /* Falling back on identity would give a plain False where NumPy compares the elements. */
    if (!ext_import(&as_comparand, "cupola._arrays.conversion", "as_comparand"))
        return NULL;
    PyObject *other = PyObject_CallOneArg(as_comparand, right);
    PyObject *result = other ? binary(ops[comparison], left, other, COMPARISON) : NULL;
    Py_XDECREF(other);
    return result;
}

/* `numpy.float32(2) * a` arrives as a ufunc, and is common enough to deserve a short path. */
static int find_operator(PyObject *ufunc, cupola_op *op, operator_form *form) {
    static struct {
        const char *name;
        cupola_op op;
        operator_form form;
        PyObject *ufunc;
    } known[] = {
        {"multiply", CUPOLA_OP_MULTIPLY, PLAIN},
        {"add", CUPOLA_OP_ADD, PLAIN},
        {"subtract", CUPOLA_OP_SUBTRACT, PLAIN},
        {"true_divide", CUPOLA_OP_DIVIDE, PLAIN},
        {"power", CUPOLA_OP_POW, PLAIN},
        {"floor_divide", CUPOLA_OP_FLOOR_DIVIDE, PLAIN},
        {"remainder", CUPOLA_OP_REMAINDER, PLAIN},
        {"bitwise_and", CUPOLA_OP_BITWISE_AND, PLAIN},
        {"bitwise_or", CUPOLA_OP_BITWISE_OR, PLAIN},
        {"bitwise_xor", CUPOLA_OP_BITWISE_XOR, PLAIN},
        {"left_shift", CUPOLA_OP_BITWISE_LEFT_SHIFT, PLAIN},
        {"right_shift", CUPOLA_OP_BITWISE_RIGHT_SHIFT, PLAIN},
        {"less", CUPOLA_OP_LESS, COMPARISON},
        {"less_equal", CUPOLA_OP_LESS_EQUAL, COMPARISON},
        {"greater", CUPOLA_OP_GREATER, COMPARISON},
        {"greater_equal", CUPOLA_OP_GREATER_EQUAL, COMPARISON},
        {"equal", CUPOLA_OP_EQUAL, COMPARISON},
        {"not_equal", CUPOLA_OP_NOT_EQUAL, COMPARISON},
    };
    for (size_t i = 0; i < EXT_COUNT(known); i++) {
        if (!ext_import(&known[i].ufunc, "numpy", known[i].name))
            return -1;
        *op = known[i].op;
        *form = known[i].form;
        if (known[i].ufunc == ufunc)
            return 1;
    }
    return 0;
}

/* Whether the operands need no change of class afterwards, and have no say of their own. */
static bool are_plain(PyObject *const *operands, Py_ssize_t count) {
    cupola_scalar unused;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!Py_IS_TYPE(operands[i], ext_array_class) &&
            !ext_read_plain_scalar(operands[i], &unused))
            return false;
    return true;
}

EXT_FUNCTION(array_ufunc) {
    static PyObject *call_ufunc, *counterparts;
    cupola_op op;
    operator_form form;
    bool is_call = nargs > 2 && !kwnames && PyUnicode_Check(args[1]) &&
                   PyUnicode_CompareWithASCIIString(args[1], "__call__") == 0;
    if (is_call && nargs == 4 && is_operand(args[2]) && is_operand(args[3])) {
        int found = find_operator(args[0], &op, &form);
        if (found)
            return found < 0 ? NULL : binary(op, args[2], args[3], form);
    }
    if (is_call && are_plain(args + 2, nargs - 2)) {
        if (!ext_import(&counterparts, "cupola._arrays.numpy_protocols", "COUNTERPARTS"))
            return NULL;
        PyObject *function = PyDict_GetItem(counterparts, args[0]);
        if (function)
            return PyObject_Vectorcall(function, args + 2, (size_t)nargs - 2, NULL);
    }
    if (!ext_import(&call_ufunc, "cupola._arrays.numpy_protocols", "call_ufunc"))
        return NULL;
    return PyObject_Vectorcall(call_ufunc, args, (size_t)nargs, kwnames);
}

static PyMethodDef methods[] = {
    EXT_KEYWORDS("__array_ufunc__", array_ufunc, "Run a NumPy ufunc on the device."),
    {NULL},
};

const ext_array_part ext_array_operators_part = {methods};
