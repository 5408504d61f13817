#include "sparse/matrix.h"

#include "array/call.h"
#include "array/parts.h"
#include "support/numbers.h"

typedef struct sparse_object {
    PyObject_HEAD
    cupola_sparse *matrix;
} sparse_object;

static const cupola_sparse *unwrap(PyObject *self) {
    return ((sparse_object *)self)->matrix;
}

/* Takes over `matrix`, or raises for `status`. */
static PyObject *wrap(PyTypeObject *type, cupola_status status, cupola_sparse *matrix) {
    if (ext_check(status) < 0)
        return NULL;
    sparse_object *made = (sparse_object *)type->tp_alloc(type, 0);
    if (made)
        made->matrix = matrix;
    else
        cupola_sparse_release(matrix);
    return (PyObject *)made;
}

/* _build(is_csr, rows, columns, row_starts_or_indices, column_indices, values, dtype=) */
EXT_FUNCTION(build) {
    array_call call;
    bool is_csr;
    int64_t shape[2];
    const cupola_array *rows, *columns, *values;
    if (array_call_unpack(&call, args, nargs, kwnames, "bllaaa", &is_csr, &shape[0], &shape[1],
                          &rows, &columns, &values) < 0)
        return array_call_abandon(&call);
    cupola_sparse *made = NULL;
    cupola_status status = (is_csr ? cupola_sparse_from_csr : cupola_sparse_from_coo)(
        shape, rows, columns, values, &call.options, &made);
    PyObject *wrapped = wrap((PyTypeObject *)self, status, made);
    array_call_abandon(&call);
    return wrapped;
}

static PyObject *scale(PyObject *self, PyObject *number) {
    cupola_scalar factor;
    int found = ext_to_scalar(number, &factor);
    if (found <= 0)
        return found ? NULL
                     : PyErr_Format(PyExc_TypeError,
                                    "a sparse matrix cannot be scaled by a %s; use a float or a "
                                    "complex number",
                                    Py_TYPE(number)->tp_name);
    cupola_sparse *made = NULL;
    cupola_status status = cupola_sparse_scale(unwrap(self), factor, NULL, &made);
    return wrap(Py_TYPE(self), status, made);
}

static PyObject *add(PyObject *self, PyObject *other) {
    cupola_sparse *made = NULL;
    cupola_status status = cupola_sparse_add(unwrap(self), ext_sparse_get(other), NULL, &made);
    return wrap(Py_TYPE(self), status, made);
}

static PyObject *subtract(PyObject *self, PyObject *other) {
    cupola_sparse *made = NULL;
    cupola_status status = cupola_sparse_subtract(unwrap(self), ext_sparse_get(other), NULL, &made);
    return wrap(Py_TYPE(self), status, made);
}

static PyObject *conjugate(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    cupola_sparse *made = NULL;
    cupola_status status = cupola_sparse_conjugate(unwrap(self), NULL, &made);
    return wrap(Py_TYPE(self), status, made);
}

static PyObject *transpose(PyObject *self, PyObject *conjugates) {
    cupola_sparse *made = NULL;
    cupola_status status =
        cupola_sparse_transpose(unwrap(self), conjugates == Py_True, NULL, &made);
    return wrap(Py_TYPE(self), status, made);
}

static void dealloc(PyObject *self) {
    cupola_sparse_release(((sparse_object *)self)->matrix);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *finish_product(array_call *call, PyObject *self, PyObject *operand) {
    if (!ext_array_check(operand) &&
        (ext_sparse_get(operand) || PyObject_HasAttrString(operand, "tocoo"))) {
        PyErr_SetString(PyExc_TypeError, "unsupported operand for a sparse product: another sparse "
                                         "matrix; use A @ (B @ x), or multiply them in SciPy");
        return array_call_abandon(call);
    }
    array_call_follow(call, operand);
    const cupola_array *x = array_call_array(call, operand);
    if (!x)
        return array_call_abandon(call);
    cupola_status status = cupola_sparse_multiply(unwrap(self), x, &call->options, &call->result);
    return array_call_finish(call, status);
}

EXT_FUNCTION(dot) {
    static array_call_signature signature = {{"dot", {"x", "out", "stream"}, .required = 1}};
    array_call call;
    PyObject *given[3];
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0)
        return array_call_abandon(&call);
    return finish_product(&call, self, given[0]);
}

static PyObject *matmul(PyObject *left, PyObject *right) {
    if (!ext_sparse_get(left))
        Py_RETURN_NOTIMPLEMENTED;
    array_call call;
    array_call_begin(&call);
    return finish_product(&call, left, right);
}

static PyObject *diagonal(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    array_call call;
    array_call_begin(&call);
    return array_call_finish(&call, cupola_sparse_diagonal(unwrap(self), NULL, &call.result));
}

static PyObject *to_csr(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    cupola_array *starts, *columns, *values;
    EXT_TRY_OBJECT(cupola_sparse_to_csr(unwrap(self), NULL, &starts, &columns, &values));
    return Py_BuildValue("NNN", ext_array_wrap(ext_array_class, starts, NULL),
                         ext_array_wrap(ext_array_class, columns, NULL),
                         ext_array_wrap(ext_array_class, values, NULL));
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    const int64_t *shape = cupola_sparse_shape(unwrap(self));
    return Py_BuildValue("LL", (long long)shape[0], (long long)shape[1]);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(ext_descr_from_dtype(cupola_sparse_dtype(unwrap(self))));
}

static PyObject *get_nnz(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(cupola_sparse_count(unwrap(self)));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(cupola_sparse_bytes(unwrap(self)));
}

static PyObject *get_layout(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(cupola_sparse_layout(unwrap(self)));
}

static PyObject *get_is_symmetric(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(cupola_sparse_is_symmetric(unwrap(self)));
}

static PyObject *get_is_hermitian(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(cupola_sparse_is_hermitian(unwrap(self)));
}

static PyTypeObject sparse_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "cupola._core.SparseBase",
    .tp_basicsize = sizeof(sparse_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_dealloc = dealloc,
    .tp_as_number = &(PyNumberMethods){.nb_matrix_multiply = matmul},
    .tp_methods =
        (PyMethodDef[]){
            EXT_METHOD("_build", build, METH_FASTCALL | METH_KEYWORDS | METH_CLASS, NULL),
            EXT_METHOD("_scale", scale, METH_O, NULL),
            EXT_METHOD("_add", add, METH_O, NULL),
            EXT_METHOD("_subtract", subtract, METH_O, NULL),
            EXT_NO_ARGUMENTS("_conjugate", conjugate, NULL),
            EXT_METHOD("_transpose", transpose, METH_O, NULL),
            EXT_KEYWORDS("dot", dot,
                         "dot($self, x, out=None, stream=None)\n--\n\n"
                         "Return the product with a vector, or with the columns of a 2-D array."),
            EXT_NO_ARGUMENTS("diagonal", diagonal,
                             "diagonal($self)\n--\n\nReturn the main diagonal."),
            EXT_NO_ARGUMENTS("to_csr", to_csr,
                             "to_csr($self)\n--\n\n"
                             "Return indptr, indices and data as sorted device arrays."),
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"shape", get_shape, NULL, "The numbers of rows and of columns."},
            {"dtype", get_dtype, NULL, "float32, float64, complex64 or complex128."},
            {"nnz", get_nnz, NULL, "The number of stored entries."},
            {"nbytes", get_nbytes, NULL, "The device memory that the matrix holds."},
            {"layout", get_layout, NULL, "The name of the way in which it is stored."},
            {"is_symmetric", get_is_symmetric, NULL,
             "Whether it equals its transpose, up to the rounding of an assembly."},
            {"is_hermitian", get_is_hermitian, NULL, "Whether it equals its conjugate transpose."},
            {0},
        },
};

const cupola_sparse *ext_sparse_get(PyObject *object) {
    return PyObject_TypeCheck(object, &sparse_type) ? unwrap(object) : NULL;
}

int ext_sparse_register(PyObject *module) {
    return ext_add(module, &sparse_type, NULL);
}
