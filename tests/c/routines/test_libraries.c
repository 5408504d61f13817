/* Transforms and linear algebra through the C API, with what only C can ask for. */
#include "check.h"

#include <cupola/cupola.h>

#include <math.h>

static cupola_array *matrix_of(const double *values, int64_t order) {
    cupola_array *array;
    CHECK_OK(cupola_array_from_host(CUPOLA_FLOAT64, 2, (int64_t[]){order, order}, values, NULL,
                                    NULL, &array));
    return array;
}

/* Releases `array`. */
static bool holds(cupola_array *array, const double *expected, int count) {
    double values[8];
    CHECK(cupola_array_size(array) * cupola_dtype_size(cupola_array_dtype(array)) == 8L * count);
    CHECK_OK(cupola_array_download(array, values, NULL, NULL));
    cupola_array_release(array);
    bool are_near = true;
    for (int i = 0; i < count; i++)
        are_near &= fabs(values[i] - expected[i]) < 1e-12;
    return are_near;
}

/* False on the CPU device, where the call must say what it lacks. */
static bool ran(cupola_status status, const char *library) {
    CHECK(status == CUPOLA_OK ||
          (status == CUPOLA_ERROR_NEEDS_GPU && strstr(cupola_error_message(), library)));
    return status == CUPOLA_OK;
}

static void test_tiny_matrices_run_on_any_device(void) {
    cupola_array *a = matrix_of((double[]){2, 1, 1, 2}, 2), *result;
    CHECK_OK(cupola_array_det(a, NULL, &result));
    CHECK(holds(result, (double[]){3}, 1));
    CHECK_OK(cupola_array_eigh(a, false, NULL, &result, NULL));
    CHECK(holds(result, (double[]){1, 3}, 2));
    CHECK_OK(cupola_array_svd(a, false, NULL, NULL, &result, NULL));
    CHECK(holds(result, (double[]){3, 1}, 2));
    CHECK_OK(cupola_array_slogdet(a, NULL, NULL, &result));
    CHECK(holds(result, (double[]){log(3)}, 1));

    const cupola_array_options in_place = {sizeof in_place, .out = a};
    CHECK_FAILS(cupola_array_qr(a, false, &in_place, NULL, &result), CUPOLA_ERROR_VALUE, "`out`");
    CHECK_OK(cupola_array_inv(a, &in_place, NULL));
    CHECK(holds(a, (double[]){2. / 3, -1. / 3, -1. / 3, 2. / 3}, 4));
}

static void test_bad_matrices(void) {
    cupola_array *a = matrix_of((double[]){1, 2, 2, 4}, 2), *result;
    CHECK_FAILS(cupola_array_solve(a, a, NULL, &result), CUPOLA_ERROR_LINALG, "Singular");
    CHECK(!result);
    CHECK_FAILS(cupola_array_cholesky(a, true, NULL, &result), CUPOLA_ERROR_LINALG, "definite");
    CHECK_FAILS(cupola_array_solve(a, NULL, NULL, &result), CUPOLA_ERROR_VALUE, "NULL");
    cupola_array_release(a);
}

static void test_larger_ones_need_a_gpu(void) {
    cupola_array *a, *result;
    CHECK_OK(cupola_array_eye(CUPOLA_FLOAT64, 100, 100, 0, NULL, &a));
    if (ran(cupola_array_det(a, NULL, &result), "det needs cuSOLVER"))
        CHECK(holds(result, (double[]){1}, 1));
    cupola_array_release(a);
}

static void test_transforms(void) {
    cupola_array *a = matrix_of((double[]){1, 2, 3, 5}, 2), *result;
    const cupola_array_options by_columns = {sizeof by_columns, .order = CUPOLA_ORDER_F};
    if (ran(cupola_array_fft(CUPOLA_TRANSFORM_IHFFT, a, 2, NULL, NULL, CUPOLA_FFT_NORM_FORWARD,
                             &by_columns, &result),
            "ihfft needs cuFFT")) {
        CHECK(cupola_array_is_contiguous(result, CUPOLA_ORDER_F));
        CHECK(holds(result, (double[]){11, 0, -3, 0, -5, 0, 1, 0}, 8));
    }
    CHECK_FAILS(cupola_array_fft(CUPOLA_TRANSFORM_FFT, a, 1, &(int){2}, NULL, 0, NULL, &result),
                CUPOLA_ERROR_AXIS, "axis");
    CHECK_FAILS(
        cupola_array_fft(CUPOLA_TRANSFORM_FFT, a, 1, NULL, &(int64_t){INT64_MAX}, 0, NULL, &result),
        CUPOLA_ERROR_VALUE, "too big");
    int count = -1, version[3];
    CHECK_OK(cupola_fft_clear_plans());
    CHECK_OK(cupola_fft_plan_count(&count));
    CHECK(count == 0);
    CHECK_FAILS(cupola_library_version("FFTW", version), CUPOLA_ERROR_NOT_FOUND, "cuFFT");
    cupola_array_release(a);
}

int main(void) {
    test_tiny_matrices_run_on_any_device();
    test_bad_matrices();
    test_larger_ones_need_a_gpu();
    test_transforms();
    return 0;
}
