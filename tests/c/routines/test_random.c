/* Draws with parameters, through the C API. */
#include "check.h"

#include <cupola/cupola.h>

#include <math.h>

enum { COUNT = 1000 };
static const int64_t shape[] = {COUNT};

/* Releases `array`. */
static double mean_of(cupola_array *array) {
    static union {
        double real;
        int64_t integer;
    } values[COUNT];
    CHECK_OK(cupola_array_download(array, values, NULL, NULL));
    double total = 0;
    for (int i = 0; i < COUNT; i++)
        total +=
            cupola_array_dtype(array) == CUPOLA_INT64 ? (double)values[i].integer : values[i].real;
    cupola_array_release(array);
    return total / COUNT;
}

static void test_means(void) {
    cupola_random random = {.seed = 1};
    const cupola_operand one = {NULL, cupola_scalar_int(1)}, many = {NULL, cupola_scalar_int(40)};
    const cupola_operand quarter = {NULL, cupola_scalar_float(0.25)};
    cupola_array *counts, *result;
    CHECK_OK(cupola_random_gamma(&random, &many, CUPOLA_FLOAT64, 1, shape, NULL, &result));
    CHECK(fabs(mean_of(result) - 40) < 1);
    CHECK_OK(cupola_random_log_gamma(&random, &one, CUPOLA_FLOAT64, 1, shape, NULL, &result));
    CHECK(fabs(mean_of(result) + 0.577) < 0.2);
    CHECK_OK(cupola_random_poisson(&random, &many, 1, shape, NULL, &counts));
    const cupola_operand each = {counts};
    CHECK_OK(cupola_random_binomial(&random, &each, &quarter, 1, shape, NULL, &result));
    CHECK(fabs(mean_of(result) - 10) < 0.5);
    CHECK_OK(cupola_random_integers_between(&random, &one, &each, false, CUPOLA_INT64, 1, shape,
                                            NULL, &result));
    CHECK(fabs(mean_of(result) - 20) < 2);
    CHECK_FAILS(cupola_random_poisson(&random, &each, 1, (int64_t[]){3}, NULL, &result),
                CUPOLA_ERROR_VALUE, "broadcast");
    CHECK(fabs(mean_of(counts) - 40) < 1 && random.position == (uint64_t)5 * COUNT);
}

static void test_bad_parameters(void) {
    cupola_random random = {0};
    const cupola_operand two = {NULL, cupola_scalar_int(2)},
                         below = {NULL, cupola_scalar_float(-1)};
    cupola_array *result;
    CHECK_FAILS(cupola_random_poisson(&random, &below, 1, shape, NULL, &result), CUPOLA_ERROR_VALUE,
                "the mean");
    CHECK_FAILS(cupola_random_poisson(&random, NULL, 1, shape, NULL, &result), CUPOLA_ERROR_VALUE,
                "NULL");
    CHECK_FAILS(cupola_random_poisson(NULL, &two, 1, shape, NULL, &result), CUPOLA_ERROR_VALUE,
                "NULL");
    CHECK_FAILS(cupola_random_binomial(&random, &two, &two, 1, shape, NULL, &result),
                CUPOLA_ERROR_VALUE, "p must");
    CHECK_FAILS(cupola_random_binomial(&random, &below, &two, 1, shape, NULL, &result),
                CUPOLA_ERROR_TYPE, "integer");
    CHECK_FAILS(cupola_random_gamma(&random, &two, CUPOLA_INT32, 1, shape, NULL, &result),
                CUPOLA_ERROR_TYPE, "float");
    CHECK(random.position == 0);
}

int main(void) {
    test_means();
    test_bad_parameters();
    return 0;
}
