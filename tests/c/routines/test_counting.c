/* Scatters that combine, reductions with any operation, counting and interpolation, from C. */
#include "check.h"

#include <cupola/cupola.h>

#define NUMBERS(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / 8

static cupola_array *vector(const int64_t *values, int64_t count) {
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(CUPOLA_INT64, 1, &count, values, NULL, NULL, &array));
    return array;
}

/* Releases `array`. */
static void expect(cupola_array *array, const int64_t *expected, int64_t count) {
    int64_t found[8];
    CHECK(cupola_array_dtype(array) == CUPOLA_INT64);
    CHECK(cupola_array_size(array) == count);
    CHECK_OK(cupola_array_download(array, found, NULL, NULL));
    for (int64_t i = 0; i < count; i++)
        CHECK(found[i] == expected[i]);
    cupola_array_release(array);
}

static void test_at(const cupola_array *digits) {
    cupola_array *table = vector(NUMBERS(0, 0, 0));
    const cupola_operand one = {NULL, cupola_scalar_int(1)};
    CHECK_OK(
        cupola_array_apply_at(CUPOLA_OP_ADD, table, 0, 1, &digits, &one, CUPOLA_BOUNDS_WRAP, NULL));
    CHECK_OK(cupola_array_apply_at(CUPOLA_OP_NEGATIVE, table, 0, 1, &digits, NULL,
                                   CUPOLA_BOUNDS_CLIP, NULL));
    CHECK_FAILS(
        cupola_array_apply_at(CUPOLA_OP_ADD, table, 0, 1, &digits, NULL, CUPOLA_BOUNDS_WRAP, NULL),
        CUPOLA_ERROR_VALUE, "add takes 2");
    CHECK_FAILS(
        cupola_array_apply_at(CUPOLA_OP_ADD, table, 0, 1, &digits, &one, CUPOLA_BOUNDS_RAISE, NULL),
        CUPOLA_ERROR_INDEX, "out of bounds");
    expect(table, NUMBERS(1, 5, -1));
}

static void test_folds(const cupola_array *digits, const cupola_array *evens) {
    cupola_array *result;
    const cupola_scalar eight = cupola_scalar_int(8);
    CHECK_OK(cupola_array_reduce_with(CUPOLA_OP_BITWISE_OR, digits, 0, NULL, false, &eight, NULL,
                                      NULL, &result));
    expect(result, NUMBERS(15));
    CHECK_OK(cupola_array_accumulate_with(CUPOLA_OP_SUBTRACT, digits, 0, NULL, &result));
    expect(result, NUMBERS(3, 2, -2, -3, -8));
    CHECK_OK(cupola_array_reduce_segments(CUPOLA_OP_ADD, digits, evens, 0, NULL, &result));
    expect(result, NUMBERS(4, 5, 5));
    CHECK_FAILS(cupola_array_accumulate_with((cupola_op)-1, digits, 0, NULL, &result),
                CUPOLA_ERROR_VALUE, "no cupola_op");
}

static void test_bins(const cupola_array *digits, const cupola_array *evens) {
    cupola_array *result;
    CHECK_OK(cupola_array_bincount(digits, NULL, 7, NULL, &result));
    expect(result, NUMBERS(0, 2, 0, 1, 1, 1, 0));
    CHECK_OK(cupola_array_histogram(1, &digits, &evens, digits, NULL, &result));
    expect(result, NUMBERS(2, 7));
    CHECK_FAILS(cupola_array_histogram(0, &digits, &evens, NULL, NULL, &result), CUPOLA_ERROR_VALUE,
                "axes");
    const cupola_array_options whole = {sizeof whole, .dtype = CUPOLA_INT64};
    CHECK_OK(cupola_array_interp(digits, evens, evens, NULL, NULL, &whole, &result));
    expect(result, NUMBERS(3, 1, 4, 1, 4));
}

int main(void) {
    cupola_array *digits = vector(NUMBERS(3, 1, 4, 1, 5)), *evens = vector(NUMBERS(0, 2, 4));
    test_at(digits);
    test_folds(digits, evens);
    test_bins(digits, evens);
    cupola_array_release(digits);
    cupola_array_release(evens);
    return 0;
}
