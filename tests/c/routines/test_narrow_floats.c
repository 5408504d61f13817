/* bfloat16 and float8 through the C API. */
#include "check.h"

#include "array/dlpack.h"

#include <cupola/cupola.h>

#include <math.h>

static uint16_t stored(double value, cupola_dtype dtype) {
    cupola_scalar scalar = cupola_scalar_float(value);
    uint16_t bits = 0;
    CHECK_OK(cupola_scalar_store(&scalar, dtype, &bits));
    return bits;
}

static void test_every_number_returns(cupola_dtype dtype, int expected_nans) {
    int nans = 0;
    for (int bits = 0; bits < 1 << 8 * cupola_dtype_size(dtype); bits++) {
        double value = cupola_scalar_load(dtype, &bits).value.parts[0];
        nans += isnan(value) != 0;
        CHECK(isnan(value) || stored(value, dtype) == bits);
    }
    CHECK(nans == expected_nans);
}

static void test_rounding(void) {
    CHECK(stored(1 + 0x1p-8, CUPOLA_BFLOAT16) == 0x3f80);
    CHECK(stored(1 + 0x1p-8 + 0x1p-40, CUPOLA_BFLOAT16) == 0x3f81);
    CHECK(stored(464, CUPOLA_FLOAT8_E4M3FN) == 0x7e);
    CHECK(stored(-465, CUPOLA_FLOAT8_E4M3FN) == 0xff);
    CHECK(stored(1e300, CUPOLA_FLOAT8_E5M2) == 0x7c);
    CHECK(stored(65519, CUPOLA_FLOAT16) == 0x7bff);
    CHECK(stored(65520, CUPOLA_FLOAT16) == 0x7c00);
}

static void test_cast_and_export(cupola_dtype dtype, int dlpack_code) {
    cupola_array *wide, *narrow;
    CHECK_OK(cupola_array_from_host(CUPOLA_FLOAT32, 0, NULL, &(float){1.501F}, NULL, NULL, &wide));
    const cupola_array_options options = {sizeof options, .dtype = dtype};
    CHECK_OK(cupola_array_apply(CUPOLA_OP_COPY, &(cupola_operand){wide}, &options, &narrow));
    cupola_scalar item;
    CHECK_OK(cupola_array_item(narrow, &item));
    CHECK(item.dtype == dtype && item.value.parts[0] == 1.5);
    struct DLManagedTensorVersioned *tensor;
    CHECK_OK(cupola_array_to_dlpack(narrow, 0, NULL, &tensor));
    CHECK(tensor->tensor.type_code == dlpack_code);
    cupola_dlpack_release(tensor);
    cupola_array_release(narrow);
    cupola_array_release(wide);
}

int main(void) {
    test_every_number_returns(CUPOLA_FLOAT16, 2046);
    test_every_number_returns(CUPOLA_BFLOAT16, 254);
    test_every_number_returns(CUPOLA_FLOAT8_E4M3FN, 2);
    test_every_number_returns(CUPOLA_FLOAT8_E5M2, 6);
    test_rounding();
    CHECK(cupola_dtype_promote(CUPOLA_BFLOAT16, CUPOLA_FLOAT16) == CUPOLA_FLOAT32);
    CHECK(cupola_dtype_promote(CUPOLA_BFLOAT16, CUPOLA_INT8) == CUPOLA_BFLOAT16);
    test_cast_and_export(CUPOLA_BFLOAT16, 4);
    test_cast_and_export(CUPOLA_FLOAT8_E4M3FN, 10);
    test_cast_and_export(CUPOLA_FLOAT8_E5M2, 12);
    return 0;
}
