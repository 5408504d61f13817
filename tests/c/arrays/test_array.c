/* The array API from C. The Python suite compares it with NumPy at length. */
#include "check.h"

#include <cupola/cupola.h>

enum { ROWS = 70, COLUMNS = 131, COUNT = ROWS * COLUMNS };

static const int64_t shape[] = {ROWS, COLUMNS};
static float host[COUNT], back[COUNT];

static cupola_array *matrix(void) {
    for (int i = 0; i < COUNT; i++)
        host[i] = (float)(i * 7 % 23) - 11;
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(CUPOLA_FLOAT32, 2, shape, host, NULL, NULL, &array));
    return array;
}

static double item(cupola_array *array) {
    cupola_scalar value;
    CHECK_OK(cupola_array_item(array, &value));
    cupola_array_release(array);
    return cupola_dtype_kind(value.dtype) == CUPOLA_KIND_FLOAT ? value.value.parts[0]
                                                               : (double)value.value.integer;
}

static cupola_array *square_plus_one(const cupola_array *a) {
    cupola_array *square, *sum;
    CHECK_OK(cupola_array_binary(CUPOLA_OP_MULTIPLY, a, a, &square));
    cupola_operand operands[] = {{square}, {NULL, cupola_scalar_int(1)}};
    CHECK_OK(cupola_array_apply(CUPOLA_OP_ADD, operands, NULL, &sum));
    cupola_array_release(square);
    return sum;
}

static void test_an_expression_is_one_launch(void) {
    CHECK_OK(cupola_fusion_set_enabled(true));
    cupola_array *a = matrix();
    for (int round = 0; round < 2; round++) {
        uint64_t before = cupola_launch_count();
        cupola_array *result = square_plus_one(a);
        CHECK(cupola_array_dtype(result) == CUPOLA_FLOAT32);
        CHECK_OK(cupola_array_download(result, back, NULL, NULL));
        CHECK(cupola_launch_count() - before == 1);
        for (int i = 0; i < COUNT; i++)
            CHECK(back[i] == host[i] * host[i] + 1);
        cupola_array_release(result);
    }
    cupola_array_release(a);
}

static void test_a_transposed_view_downloads_in_its_own_order(void) {
    cupola_array *a = matrix(), *transposed;
    CHECK_OK(cupola_array_transpose(a, 0, NULL, &transposed));
    CHECK_OK(cupola_array_download(transposed, back, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(back[i] == host[i % ROWS * COLUMNS + i / ROWS]);
    cupola_array_release(transposed);
    cupola_array_release(a);
}

static void test_an_overlapping_assignment_reads_first(void) {
    cupola_array *a = matrix(), *from, *to, *earlier = square_plus_one(a);
    CHECK_OK(cupola_array_index(a, 1, &(cupola_index){CUPOLA_INDEX_SLICE, 0, -1, 1}, &from));
    CHECK_OK(cupola_array_index(a, 1, &(cupola_index){CUPOLA_INDEX_SLICE, 1, INT64_MAX, 1}, &to));
    CHECK_OK(cupola_array_assign(to, from, NULL));
    CHECK_OK(cupola_array_download(a, back, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(back[i] == host[i < COLUMNS ? i : i - COLUMNS]);
    CHECK_OK(cupola_array_download(earlier, back, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(back[i] == host[i] * host[i] + 1);
    cupola_array *arrays[] = {a, from, to, earlier};
    for (int i = 0; i < 4; i++)
        cupola_array_release(arrays[i]);
}

static void test_reductions(void) {
    cupola_array *a = matrix(), *result;
    double sums[2][COLUMNS] = {0}, total = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        sums[0][i % COLUMNS] += host[i];
        sums[1][i / COLUMNS] += host[i];
        total += host[i];
        squares += host[i] * host[i];
    }
    for (int axis = 0; axis < 2; axis++) {
        CHECK_OK(cupola_array_reduce(CUPOLA_REDUCE_SUM, a, 1, &axis, false, NULL, &result));
        CHECK_OK(cupola_array_download(result, back, NULL, NULL));
        for (int i = 0; i < shape[1 - axis]; i++)
            CHECK(back[i] == sums[axis][i]);
        cupola_array_release(result);
    }
    /* Several times, since results that keep being read take a short cut to the host. */
    for (int round = 0; round < 4; round++) {
        CHECK_OK(cupola_array_reduce(CUPOLA_REDUCE_SUM, a, 0, NULL, false, NULL, &result));
        CHECK(item(result) == total);
        CHECK_OK(cupola_array_dot(a, a, NULL, &result));
        CHECK(item(result) == squares);
        CHECK_OK(cupola_array_reduce(CUPOLA_REDUCE_ARGMAX, a, 0, NULL, false, NULL, &result));
        CHECK(item(result) == 13);
        CHECK_OK(cupola_array_reduce(CUPOLA_REDUCE_MIN, a, 0, NULL, false, NULL, &result));
        CHECK_OK(cupola_array_fill(result, &(float){2.5F}, NULL));
        CHECK(item(result) == 2.5);
    }
    cupola_array_release(a);
}

static void test_snippets(void) {
    enum { LONG_ENOUGH_FOR_VECTORS = (1 << 20) + 3 };
    cupola_array *x, *y, *result;
    CHECK_OK(cupola_array_sequence(CUPOLA_INT32, cupola_scalar_int(0), cupola_scalar_int(1),
                                   LONG_ENOUGH_FOR_VECTORS, NULL, &x));
    CHECK_OK(cupola_array_zeros(CUPOLA_INT32, 1, cupola_array_shape(x), NULL, &y));
    cupola_snippet *scale, *total;
    cupola_snippet_options named = {sizeof named, .name = "scale & add"};
    CHECK_OK(
        cupola_snippet_elementwise("int a, int *x, int *y", "y[i] += a * x[i]", &named, &scale));
    CHECK_OK(cupola_snippet_reduction("const int *y", CUPOLA_INT64, NULL, "0", "a + b", "y[i]",
                                      NULL, &total));
    cupola_snippet_argument arguments[] = {{NULL, cupola_argument_int(3)}, {x}, {y}};
    CHECK_OK(cupola_snippet_run(scale, arguments, 3, NULL, NULL, NULL));
    CHECK_OK(cupola_snippet_run(scale, arguments, 3, &(cupola_range){4, 0, -2}, NULL, NULL));
    CHECK_OK(cupola_snippet_run(total, &arguments[2], 1, NULL, NULL, &result));
    double n = LONG_ENOUGH_FOR_VECTORS;
    CHECK(item(result) == 3 * (n * (n - 1) / 2 + 4 + 2));
    CHECK_FAILS(cupola_snippet_run(scale, arguments, 2, NULL, NULL, NULL), CUPOLA_ERROR_TYPE,
                "takes 3 arguments");
    CHECK_FAILS(cupola_snippet_run(scale, arguments, 3, &(cupola_range){-1, 2, 1}, NULL, NULL),
                CUPOLA_ERROR_VALUE, "x[-1]");
    cupola_snippet_release(scale);
    cupola_snippet_release(total);
    cupola_array_release(x);
    cupola_array_release(y);
}

static void test_bad_input(void) {
    cupola_array *a = matrix(), *b, *result;
    CHECK_OK(cupola_array_transpose(a, 0, NULL, &b));
    CHECK_FAILS(cupola_array_binary(CUPOLA_OP_ADD, a, b, &result), CUPOLA_ERROR_VALUE,
                "(70, 131) and (131, 70)");
    CHECK_FAILS(cupola_array_unary(CUPOLA_OP_BITWISE_INVERT, a, &result), CUPOLA_ERROR_TYPE,
                "float32");
    CHECK_FAILS(cupola_array_reduce(CUPOLA_REDUCE_SUM, a, 1, &(int){2}, false, NULL, &result),
                CUPOLA_ERROR_AXIS, "axis 2");
    CHECK_FAILS(cupola_array_empty(CUPOLA_FLOAT32, 2, (int64_t[]){INT64_MAX, 2}, NULL, &result),
                CUPOLA_ERROR_VALUE, "too big");
    CHECK_FAILS(cupola_array_from_buffer(cupola_array_buffer(a), 4, CUPOLA_FLOAT32, 2, shape, NULL,
                                         &result),
                CUPOLA_ERROR_VALUE, "do not fit");
    cupola_array_release(a);
    cupola_array_release(b);
}

int main(void) {
    test_an_expression_is_one_launch();
    test_a_transposed_view_downloads_in_its_own_order();
    test_an_overlapping_assignment_reads_first();
    test_reductions();
    test_snippets();
    test_bad_input();
    return 0;
}
