/* Order statistics through the C API. */
#include "check.h"

#include <cupola/cupola.h>

#include <math.h>

enum { LENGTH = 20 };

/* Releases `array`. */
static double only_element(cupola_array *array) {
    double value;
    CHECK(cupola_array_dtype(array) == CUPOLA_FLOAT64 && cupola_array_size(array) == 1);
    CHECK_OK(cupola_array_download(array, &value, NULL, NULL));
    cupola_array_release(array);
    return value;
}

static void test_quantiles(const cupola_array *array) {
    cupola_array *result;
    CHECK_OK(cupola_array_median(array, 0, NULL, false, NULL, &result));
    CHECK(isnan(only_element(result)));
    CHECK_OK(cupola_array_nanmedian(array, 1, (int[]){-1}, true, NULL, &result));
    CHECK(cupola_array_ndim(result) == 1 && only_element(result) == 10);

    cupola_operand q = {NULL, cupola_scalar_float(0.25)};
    CHECK_OK(
        cupola_array_nanquantile(array, &q, CUPOLA_QUANTILE_LINEAR, 0, NULL, false, NULL, &result));
    CHECK(only_element(result) == 5.5);
    CHECK_FAILS(
        cupola_array_quantile(array, &q, (cupola_quantile_method)-1, 0, NULL, false, NULL, &result),
        CUPOLA_ERROR_VALUE, "method");
    CHECK_FAILS(
        cupola_array_quantile(array, NULL, CUPOLA_QUANTILE_LOWER, 0, NULL, false, NULL, &result),
        CUPOLA_ERROR_VALUE, "NULL");
    q.scalar = cupola_scalar_float(NAN);
    CHECK_FAILS(
        cupola_array_quantile(array, &q, CUPOLA_QUANTILE_LOWER, 0, NULL, false, NULL, &result),
        CUPOLA_ERROR_VALUE, "range");
}

static void test_partition_in_place(cupola_array *array) {
    const cupola_array_options options = {sizeof options, .out = array};
    double values[LENGTH];
    CHECK_OK(cupola_array_partition(array, 2, (int64_t[]){-1, 4}, 0, &options, NULL));
    CHECK_OK(cupola_array_download(array, values, NULL, NULL));
    CHECK(values[4] == 5 && isnan(values[LENGTH - 1]));
    for (int i = 0; i < LENGTH - 1; i++)
        CHECK((values[i] < 5) == (i < 4));
    CHECK_FAILS(cupola_array_argpartition(array, 1, NULL, 0, NULL, NULL), CUPOLA_ERROR_VALUE,
                "NULL");
}

int main(void) {
    /* A NaN, and 1 to 19 out of order. */
    double values[LENGTH] = {NAN};
    for (int i = 1; i < LENGTH; i++)
        values[i] = i * 7 % LENGTH;
    cupola_array *array;
    CHECK_OK(
        cupola_array_from_host(CUPOLA_FLOAT64, 1, &(int64_t){LENGTH}, values, NULL, NULL, &array));
    test_quantiles(array);
    test_partition_in_place(array);
    cupola_array_release(array);
    return 0;
}
