/* The algorithms through the C API, with what only C can ask for. */
#include "check.h"

#include <cupola/cupola.h>

#define INTS(...) (const int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t)

static cupola_array *upload(const int32_t *values, int64_t count) {
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(CUPOLA_INT32, 1, &count, values, NULL, NULL, &array));
    return array;
}

/* Releases `array`. */
static bool holds(cupola_array *array, const int32_t *expected, int64_t count) {
    int32_t values[16];
    CHECK(cupola_array_dtype(array) == CUPOLA_INT32 && cupola_array_size(array) == count);
    CHECK_OK(cupola_array_download(array, values, NULL, NULL));
    cupola_array_release(array);
    return memcmp(values, expected, (size_t)count * sizeof *values) == 0;
}

static void test_running_extremes(const cupola_array *digits) {
    cupola_array *result;
    CHECK_OK(cupola_array_accumulate(CUPOLA_REDUCE_MAX, digits, 0, false, NULL, &result));
    CHECK(holds(result, INTS(3, 3, 4, 4, 5)));
    CHECK_OK(cupola_array_accumulate(CUPOLA_REDUCE_MIN, digits, -1, false, NULL, &result));
    CHECK(holds(result, INTS(3, 1, 1, 1, 1)));
    CHECK_FAILS(cupola_array_accumulate(CUPOLA_REDUCE_MAX, digits, 0, true, NULL, &result),
                CUPOLA_ERROR_VALUE, "initial");
    CHECK_FAILS(cupola_array_accumulate(CUPOLA_REDUCE_MEAN, digits, 0, false, NULL, &result),
                CUPOLA_ERROR_VALUE, "only sum");
}

static void test_own_scan(const cupola_array *digits) {
    const cupola_scan_options options = {sizeof options, .exclusive = true, .neutral = "1"};
    cupola_scan *scan;
    cupola_array *result;
    CHECK_OK(cupola_scan_create(CUPOLA_INT32, "a * b", &options, &scan));
    CHECK_OK(cupola_scan_run(scan, digits, NULL, &result));
    cupola_scan_release(scan);
    CHECK(holds(result, INTS(1, 3, 3, 12, 12)));
}

static void test_bounds(const cupola_array *digits) {
    cupola_array *indices = upload(INTS(-1, 5)), *result;
    CHECK_FAILS(cupola_array_take(digits, indices, CUPOLA_BOUNDS_RAISE, NULL, &result),
                CUPOLA_ERROR_INDEX, "index 5");
    CHECK_OK(cupola_context_synchronize(NULL));
    CHECK_OK(cupola_array_take(digits, indices, CUPOLA_BOUNDS_RAISE_LATER, NULL, &result));
    CHECK_FAILS(cupola_context_synchronize(NULL), CUPOLA_ERROR_INDEX, "index 5");
    CHECK(holds(result, INTS(5, 0)));
    CHECK_FAILS(cupola_array_take(digits, NULL, CUPOLA_BOUNDS_WRAP, NULL, &result),
                CUPOLA_ERROR_VALUE, "NULL");
    cupola_array_release(indices);
}

/* Gives memory that is not aligned for the elements, and counts its calls. */
static cupola_status allocate_askew(void *calls, uint64_t bytes, cupola_buffer **buffer,
                                    int64_t *offset) {
    ++*(int *)calls;
    *offset = 1;
    return cupola_buffer_allocate(NULL, bytes + 1, buffer);
}

static void test_options(const cupola_array *digits) {
    int calls = 0;
    cupola_array_options options = {sizeof options, .dtype = CUPOLA_INT32};
    cupola_array *result;
    CHECK_OK(cupola_array_argsort(digits, 0, true, &options, &result));
    CHECK(holds(result, INTS(4, 2, 0, 1, 3)));

    options.allocate = allocate_askew;
    options.allocate_state = &calls;
    CHECK_OK(cupola_array_sort(digits, 0, false, &options, &result));
    CHECK(calls == 1 && cupola_array_offset(result) == 1);
    CHECK(holds(result, INTS(1, 1, 3, 4, 5)));

    options = (cupola_array_options){sizeof options, .out = upload(INTS(3, 1, 4, 1, 5))};
    CHECK_OK(cupola_array_sort(options.out, 0, true, &options, NULL));
    CHECK(holds(options.out, INTS(5, 4, 3, 1, 1)));
}

static void test_generator_is_a_value(void) {
    cupola_random random = {.seed = 42}, saved = random;
    cupola_array *first, *again;
    const cupola_scalar low = cupola_scalar_int(-1000), high = cupola_scalar_int(1000);
    int64_t count = 8;
    int32_t values[8];
    CHECK_OK(cupola_random_integers(&random, low, high, CUPOLA_INT32, 1, &count, NULL, &first));
    CHECK_OK(cupola_random_integers(&saved, low, high, CUPOLA_INT32, 1, &count, NULL, &again));
    CHECK_OK(cupola_array_download(first, values, NULL, NULL));
    CHECK(random.position == 8 && values[0] != values[1] && holds(again, values, count));
    cupola_array_release(first);
}

int main(void) {
    cupola_array *digits = upload(INTS(3, 1, 4, 1, 5));
    test_running_extremes(digits);
    test_own_scan(digits);
    test_bounds(digits);
    test_options(digits);
    test_generator_is_a_value();
    cupola_array_release(digits);
    return 0;
}
