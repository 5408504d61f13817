/* einsum through the C API, with what only C can ask for. */
#include "check.h"

#include <cupola/cupola.h>

/* Releases `array`. */
static bool holds(cupola_array *array, const int32_t expected[2]) {
    int32_t values[2];
    CHECK(cupola_array_dtype(array) == CUPOLA_INT32 && cupola_array_size(array) == 2);
    CHECK_OK(cupola_array_download(array, values, NULL, NULL));
    cupola_array_release(array);
    return values[0] == expected[0] && values[1] == expected[1];
}

static void test_any_part_of_a_path(const cupola_array *const *operands) {
    for (int pair_count = 0; pair_count <= 3; pair_count++) {
        cupola_array *result;
        CHECK_OK(cupola_array_einsum("ij,jk,kl,ll->i", 4, operands, pair_count,
                                     (const int[]){3, 0, 0, 2, 1, 0}, NULL, &result));
        CHECK(holds(result, (int32_t[]){253, 553}));
    }
}

static void test_a_diagonal_is_a_view(const cupola_array *matrix) {
    cupola_array *result;
    CHECK_OK(cupola_array_einsum("ii->i", 1, &matrix, 0, NULL, NULL, &result));
    CHECK(cupola_array_buffer(result) == cupola_array_buffer(matrix));
    CHECK(holds(result, (int32_t[]){1, 4}));
}

static void test_bad_arguments(const cupola_array *const *operands) {
    const cupola_array *missing[] = {operands[0], NULL};
    cupola_array *result;
    CHECK_FAILS(cupola_array_einsum(NULL, 1, operands, 0, NULL, NULL, &result), CUPOLA_ERROR_VALUE,
                "NULL");
    CHECK_FAILS(cupola_array_einsum("ij,jk", 2, missing, 0, NULL, NULL, &result),
                CUPOLA_ERROR_VALUE, "NULL");
    CHECK_FAILS(cupola_array_einsum("", 0, operands, 0, NULL, NULL, &result), CUPOLA_ERROR_VALUE,
                "operands");
    CHECK_FAILS(cupola_array_einsum("ij,jk", 2, operands, 2, (int[]){0, 1, 0, 1}, NULL, &result),
                CUPOLA_ERROR_VALUE, "0 to 1 pairs");
    CHECK_FAILS(cupola_array_einsum("ij,jk,kl", 3, operands, 2, (int[]){0, 2, 0, 2}, NULL, &result),
                CUPOLA_ERROR_VALUE, "no pair of the 2");
}

int main(void) {
    cupola_array *matrix;
    CHECK_OK(cupola_array_from_host(CUPOLA_INT32, 2, (int64_t[]){2, 2}, (int32_t[]){1, 2, 3, 4},
                                    NULL, NULL, &matrix));
    const cupola_array *operands[] = {matrix, matrix, matrix, matrix};
    test_any_part_of_a_path(operands);
    test_a_diagonal_is_a_view(matrix);
    test_bad_arguments(operands);
    cupola_array_release(matrix);
    return 0;
}
