/* The products that loops call. The others are in cupola._arrays.products. */
#include "array/call.h"
#include "array/parts.h"

#include <cupola/matrix.h>
#include <cupola/view.h>

/* Unlike those of an operator, numbers become arrays, and keep their precision as in NumPy. */
static int read_factors(array_call *call, PyObject *const *factors, const cupola_array **a,
                        const cupola_array **b) {
    call->inputs = factors;
    call->input_count = 2;
    *a = array_call_array(call, factors[0]);
    *b = *a ? array_call_array(call, factors[1]) : NULL;
    return *b ? 0 : -1;
}

static cupola_status multiply(array_call *call, const cupola_array *a, const cupola_array *b) {
    return cupola_array_apply(CUPOLA_OP_MULTIPLY, (cupola_operand[]){{a}, {b}}, &call->options,
                              &call->result);
}

EXT_FUNCTION(matmul) {
    static array_call_signature signature = {
        {"matmul", {"x1", "x2", "out", "stream", "allocator", "device"}, 2, 3}};
    array_call call;
    PyObject *given[6];
    const cupola_array *a, *b;
    if (array_call_parse(&call, &signature, args, nargs, kwnames, given) < 0 ||
        read_factors(&call, given, &a, &b) < 0)
        return call.unmatched ? ext_pass_on("matmul", NULL, args, nargs, kwnames)
                              : array_call_abandon(&call);
    return array_call_finish(&call, cupola_array_matmul(a, b, &call.options, &call.result));
}

static cupola_status dot_product(array_call *call, const cupola_array *a, const cupola_array *b) {
    if (cupola_array_ndim(a) == 0 || cupola_array_ndim(b) == 0)
        return multiply(call, a, b);
    if (cupola_array_ndim(b) <= 2)
        return cupola_array_matmul(a, b, &call->options, &call->result);
    return cupola_array_tensordot(a, b, 1, (int[]){-1}, (int[]){-2}, &call->options, &call->result);
}

static cupola_status outer_product(array_call *call, const cupola_array *a, const cupola_array *b) {
    cupola_array *column = NULL, *row = NULL;
    cupola_status status = cupola_array_reshape(a, 2, (int64_t[]){cupola_array_size(a), 1},
                                                CUPOLA_COPY_IF_NEEDED, NULL, &column);
    if (status == CUPOLA_OK && cupola_array_ndim(b) != 1)
        status = cupola_array_reshape(b, 1, (int64_t[]){-1}, CUPOLA_COPY_IF_NEEDED, NULL, &row);
    if (status == CUPOLA_OK)
        status = multiply(call, column, row ? row : b);
    cupola_array_release(column);
    cupola_array_release(row);
    return status;
}

typedef cupola_status product(array_call *call, const cupola_array *a, const cupola_array *b);

/* `self` is the first factor for a method, whose signature lacks that name, and otherwise NULL. */
static PyObject *compute(product *function, array_call_signature *signature, PyObject *self,
                         PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    array_call call;
    PyObject *given[3] = {self};
    const cupola_array *a, *b;
    if (!kwnames && nargs == signature->keywords.required) {
        array_call_begin(&call);
        given[0] = self ? self : args[0];
        given[1] = args[nargs - 1];
    } else if (array_call_parse(&call, signature, args, nargs, kwnames, given + (self != NULL)) <
               0) {
        return array_call_abandon(&call);
    }
    if (read_factors(&call, given, &a, &b) < 0)
        return array_call_abandon(&call);
    return array_call_finish(&call, function(&call, a, b));
}

EXT_FUNCTION(dot) {
    static array_call_signature signature = {{"dot", {"a", "b", "out"}, .required = 2}};
    return compute(dot_product, &signature, NULL, args, nargs, kwnames);
}

EXT_FUNCTION(outer) {
    static array_call_signature signature = {{"outer", {"a", "b", "out"}, .required = 2}};
    return compute(outer_product, &signature, NULL, args, nargs, kwnames);
}

EXT_FUNCTION(dot_method) {
    static array_call_signature signature = {{"dot", {"b", "out"}, .required = 1}};
    return compute(dot_product, &signature, self, args, nargs, kwnames);
}

static PyMethodDef methods[] = {
    EXT_KEYWORDS("dot", dot_method, "dot($self, b, out=None)\n--\n\nReturn cupola.dot(self, b)."),
    {NULL},
};

static PyMethodDef functions[] = {
    EXT_KEYWORDS("matmul", matmul,
                 "matmul(x1, x2, /, out=None, *, axes=None, dtype=None, casting=None, "
                 "order='K', subok=True, signature=None, stream=None, allocator=None)\n--\n\n"
                 "Return x1 @ x2. Leading axes broadcast."),
    EXT_KEYWORDS(
        "dot", dot,
        "dot(a, b, out=None)\n--\n\n"
        "Sum products over the last axis of a and the last but one of b, or its only one."),
    EXT_KEYWORDS("outer", outer,
                 "outer(a, b, out=None)\n--\n\n"
                 "Return the matrix of the products of each element of a with each of b."),
    {NULL},
};

const ext_array_part ext_array_products_part = {methods, functions};
