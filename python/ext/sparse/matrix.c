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

/* _build(is_csr, rows, columns, row_starts_or_indices, column_indices, values, dtype=) */
EXT_FUNCTION(build) {
    array_call call;
    bool is_csr;
    int64_t shape[2];
    const cupola_array *rows, *columns, *values;
    if (array_call_unpack(&call, args, nargs, kwnames, "bllaaa", &is_csr, &shape[0], &shape[1],
                          &rows, &columns, &values) < 0)
        return array_call_abandon(&call);
    PyTypeObject *type = (PyTypeObject *)self;
    sparse_object *made = (sparse_object *)type->tp_alloc(type, 0);
    if (made && ext_check((is_csr ? cupola_sparse_from_csr : cupola_sparse_from_coo)(
                    shape, rows, columns, values, &call.options, &made->matrix)) < 0)
        Py_CLEAR(made);
    array_call_abandon(&call);
    return (PyObject *)made;
}

static void dealloc(PyObject *self) {
    cupola_sparse_release(((sparse_object *)self)->matrix);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *finish_product(array_call *call, PyObject *self, PyObject *operand) {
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
    if (!ext_sparse_get(left) || ext_sparse_get(right))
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
            {"dtype", get_dtype, NULL, "float32 or float64."},
            {"nnz", get_nnz, NULL, "The number of stored entries."},
            {"nbytes", get_nbytes, NULL, "The device memory that the matrix holds."},
            {"layout", get_layout, NULL, "The name of the way in which it is stored."},
            {"is_symmetric", get_is_symmetric, NULL,
             "Whether it equals its transpose, up to the rounding of an assembly."},
            {0},
        },
};

const cupola_sparse *ext_sparse_get(PyObject *object) {
    return PyObject_TypeCheck(object, &sparse_type) ? unwrap(object) : NULL;
}

int ext_sparse_register(PyObject *module) {
    return ext_add(module, &sparse_type, NULL);
}
