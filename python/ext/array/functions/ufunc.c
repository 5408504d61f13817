/* The functions of include/cupola/op_table.h. Most are objects of the type cupola.ufunc, whose
 * methods are written in cupola._arrays.ufunc_methods. */
#include "array/elementwise.h"
#include "array/parts.h"

#include <structmember.h>

#define NAMES_1 "x"
#define NAMES_2 "x1", "x2"
#define NAMES_3 "x1", "x2", "x3"
#define TEXT_1 "x"
#define TEXT_2 "x1, x2"
#define TEXT_3 "x1, x2, x3"
#define PARAMETERS(name, count, ...) \
    {{#name, {__VA_ARGS__, "out", "stream", "allocator"}, count, 2}}
#define SIGNATURE(operands, keywords) \
    "(" operands ", out=None, *, " keywords "stream=None, allocator=None)"
#define UFUNC_KEYWORDS \
    "where=True, dtype=None, casting='same_kind', order='K', subok=True, signature=None, "
#define SUMMARY(summary) "Return " summary ", element by element."

/* U(op, name, count, rule, aliases, summary) for each UFUNC row, and P for each PLAIN one. */
#define ROWS(U, P) CUPOLA_OP_TABLE(UFUNC_ROW, U) CUPOLA_OP_TABLE(PLAIN_ROW, P)
#define UFUNC_ROW(F, constant, name, count, rule, header, python, ...) \
    IF_UFUNC_##python(F(CUPOLA_OP_##constant, name, count, #rule, __VA_ARGS__))
#define PLAIN_ROW(F, constant, name, count, rule, header, python, ...) \
    IF_PLAIN_##python(F(CUPOLA_OP_##constant, name, count, #rule, __VA_ARGS__))
#define IF_UFUNC_UFUNC(...) __VA_ARGS__
#define IF_UFUNC_PLAIN(...)
#define IF_UFUNC_NONE(...)
#define IF_PLAIN_UFUNC(...)
#define IF_PLAIN_PLAIN(...) __VA_ARGS__
#define IF_PLAIN_NONE(...)
#define SKIP(...)

typedef struct ufunc_row {
    cupola_op op;
    int count;
    const char *name, *signature, *doc;
} ufunc_row;

typedef struct ufunc_object {
    PyObject_HEAD
    vectorcallfunc call;
    ufunc_row row;
    PyObject *weak_references;
    array_call_signature parameters;
} ufunc_object;

static PyObject *call_ufunc(PyObject *object, PyObject *const *args, size_t nargsf,
                            PyObject *kwnames) {
    ufunc_object *self = (ufunc_object *)object;
    return ext_call_elementwise(self->row.op, true, &self->parameters, args,
                                PyVectorcall_NARGS(nargsf), kwnames);
}

/* Calls the Python function of that name, with the ufunc as its first argument. */
static PyObject *call_method(PyObject **cache, const char *name, PyObject *self,
                             PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    PyObject *function = ext_import(cache, "cupola._arrays.ufunc_methods", name);
    PyObject *method = function ? PyMethod_New(function, self) : NULL;
    PyObject *result = method ? PyObject_Vectorcall(method, args, (size_t)nargs, kwnames) : NULL;
    Py_XDECREF(method);
    return result;
}

#define DEFINE_METHOD(name)                                               \
    EXT_FUNCTION(method_##name) {                                         \
        static PyObject *function;                                        \
        return call_method(&function, #name, self, args, nargs, kwnames); \
    }
DEFINE_METHOD(at)
DEFINE_METHOD(reduce)
DEFINE_METHOD(accumulate)
DEFINE_METHOD(reduceat)
DEFINE_METHOD(outer)

static PyObject *pickle_by_name(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyUnicode_FromString(((ufunc_object *)self)->row.name);
}

static PyMethodDef methods[] = {
    EXT_KEYWORDS("at", method_at,
                 "at($self, a, indices, b=None, /, *, stream=None)\n--\n\n"
                 "Apply it in place to a[indices] and b, as often as each element is chosen."),
    EXT_KEYWORDS("reduce", method_reduce,
                 "reduce($self, array, axis=0, dtype=None, out=None, keepdims=False, initial=..., "
                 "where=True, *, stream=None, allocator=None)\n--\n\n"
                 "Return the result of applying it to all elements along the axes."),
    EXT_KEYWORDS("accumulate", method_accumulate,
                 "accumulate($self, array, axis=0, dtype=None, out=None, *, stream=None, "
                 "allocator=None)\n--\n\nReturn its running results along an axis."),
    EXT_KEYWORDS("reduceat", method_reduceat,
                 "reduceat($self, array, indices, axis=0, dtype=None, out=None, *, stream=None, "
                 "allocator=None)\n--\n\n"
                 "Return the reductions of the slices from each index to the next."),
    EXT_KEYWORDS("outer", method_outer,
                 "outer($self, A, B, /, **options)\n--\n\n"
                 "Return its results for all pairs of an element of A and one of B."),
    EXT_NO_ARGUMENTS("__reduce__", pickle_by_name, NULL),
    {NULL},
};

static PyObject *get_identity(PyObject *self, void *Py_UNUSED(closure)) {
    switch (((ufunc_object *)self)->row.op) {
    case CUPOLA_OP_ADD:
    case CUPOLA_OP_BITWISE_OR:
    case CUPOLA_OP_BITWISE_XOR:
    case CUPOLA_OP_HYPOT:
        return PyLong_FromLong(0);
    case CUPOLA_OP_MULTIPLY:
        return PyLong_FromLong(1);
    case CUPOLA_OP_BITWISE_AND:
        return PyLong_FromLong(-1);
    case CUPOLA_OP_LOGICAL_AND:
        Py_RETURN_TRUE;
    case CUPOLA_OP_LOGICAL_OR:
    case CUPOLA_OP_LOGICAL_XOR:
        Py_RETURN_FALSE;
    case CUPOLA_OP_LOGADDEXP:
        return PyFloat_FromDouble(-INFINITY);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *get_nout(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    return PyLong_FromLong(1);
}

static PyObject *get_nargs(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(((ufunc_object *)self)->row.count + 1);
}

static PyObject *get_module(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    return PyUnicode_FromString("cupola");
}

static PyGetSetDef attributes[] = {
    {"identity", get_identity, NULL, "The result of reducing no elements, or None."},
    {"nout", get_nout, NULL, "The number of results."},
    {"nargs", get_nargs, NULL, "The number of operands and results."},
    {"__module__", get_module},
    {NULL},
};

#define MEMBER(name, type, member, doc) \
    {name, type, offsetof(ufunc_object, row.member), READONLY, doc}
static PyMemberDef members[] = {
    MEMBER("nin", T_INT, count, "The number of operands."),
    MEMBER("_op", T_INT, op, NULL),
    MEMBER("__name__", T_STRING, name, NULL),
    MEMBER("__qualname__", T_STRING, name, NULL),
    MEMBER("__doc__", T_STRING, doc, NULL),
    MEMBER("__text_signature__", T_STRING, signature, NULL),
    {NULL},
};

static PyObject *represent(PyObject *self) {
    return PyUnicode_FromFormat("<cupola.ufunc '%s'>", ((ufunc_object *)self)->row.name);
}

/* It binds to nothing. Having __get__ makes inspect and help() treat it as a built-in function. */
static PyObject *unbound(PyObject *self, PyObject *Py_UNUSED(instance), PyObject *Py_UNUSED(type)) {
    return Py_NewRef(self);
}

static void deallocate(PyObject *self) {
    PyObject_ClearWeakRefs(self);
    Py_TYPE(self)->tp_free(self);
}

static PyTypeObject ufunc_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "cupola.ufunc",
    .tp_doc = "An elementwise function with NumPy's methods at, reduce, accumulate, reduceat and "
              "outer.",
    .tp_basicsize = sizeof(ufunc_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(ufunc_object, call),
    .tp_weaklistoffset = offsetof(ufunc_object, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_dealloc = deallocate,
    .tp_repr = represent,
    .tp_descr_get = unbound,
    .tp_methods = methods,
    .tp_members = members,
    .tp_getset = attributes,
};

static int add_ufunc(const ufunc_row *row) {
    static const array_call_signature of_count[] = {
        PARAMETERS(, 1, NAMES_1), PARAMETERS(, 2, NAMES_2), PARAMETERS(, 3, NAMES_3)};
    ufunc_object *self = (ufunc_object *)ufunc_type.tp_alloc(&ufunc_type, 0);
    if (!self)
        return -1;
    self->call = call_ufunc;
    self->row = *row;
    self->parameters = of_count[row->count - 1];
    self->parameters.keywords.function = row->name;
    int outcome = PyModule_AddObjectRef(ext_arrays_module, row->name, (PyObject *)self);
    Py_DECREF(self);
    return outcome;
}

#define DEFINE_FUNCTION(op, name, count, ...)                                          \
    EXT_FUNCTION(plain_##name) {                                                       \
        static array_call_signature parameters = PARAMETERS(name, count, __VA_ARGS__); \
        return ext_call_elementwise(op, false, &parameters, args, nargs, kwnames);     \
    }
#define DEFINE_PLAIN(op, name, count, ...) DEFINE_FUNCTION(op, name, count, NAMES_##count)
ROWS(SKIP, DEFINE_PLAIN)
DEFINE_FUNCTION(CUPOLA_OP_WHERE, where, 3, "condition", "x1", "x2")

static PyObject *elementwise_table(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
#define ROW_FORMAT(...) "(siss)"
#define ROW_VALUES(op, name, count, rule, aliases, summary) , #name, count, rule, aliases
    return Py_BuildValue("[" ROWS(ROW_FORMAT, ROW_FORMAT) "]" ROWS(ROW_VALUES, ROW_VALUES));
}

#define PLAIN_ENTRY(op, name, count, rule, aliases, summary) \
    EXT_KEYWORDS(#name, plain_##name,                        \
                 #name SIGNATURE(TEXT_##count, "") "\n--\n\n" SUMMARY(summary)),
static PyMethodDef functions[] = {
    {"elementwise_table", elementwise_table, METH_NOARGS,
     "Return the name, number of operands, typing rule and aliases of each function."},
    EXT_KEYWORDS("where", plain_where,
                 "where" SIGNATURE("condition, x1=None, x2=None, /",
                                   "") "\n--\n\n"
                                       "Return x1 where condition is true, and x2 elsewhere.\n\n"
                                       "With only a condition, return nonzero(condition)."),
    ROWS(SKIP, PLAIN_ENTRY){NULL},
};

int ext_ufunc_register(PyObject *Py_UNUSED(module)) {
#define UFUNC_ENTRY(op, name, count, rule, aliases, summary) \
    {op, count, #name, SIGNATURE(TEXT_##count ", /", UFUNC_KEYWORDS), SUMMARY(summary)},
    static const ufunc_row rows[] = {ROWS(UFUNC_ENTRY, SKIP)};
    if (ext_add(ext_arrays_module, &ufunc_type, functions) < 0)
        return -1;
    for (size_t i = 0; i < EXT_COUNT(rows); i++)
        if (add_ufunc(&rows[i]) < 0)
            return -1;
    return 0;
}
