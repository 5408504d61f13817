/* Foreign pointers and DLPack: who owns what, and when deleters run. */
#include "array/dlpack.h"
#include "check.h"

#include <cupola/cupola.h>

static const float values[6] = {0, 1, 2, 3, 4, 5};
static int deletions;

static void count_deletion(void *owner) {
    ++*(int *)owner;
}

static void count_tensor_deletion(struct DLManagedTensorVersioned *tensor) {
    count_deletion(tensor->manager);
}

static void check_values(const cupola_array *array, const float *expected) {
    float seen[6];
    CHECK_OK(cupola_array_download(array, seen, NULL, NULL));
    for (int64_t i = 0; i < cupola_array_size(array); i++)
        CHECK(seen[i] == expected[i]);
}

static void test_pointer(uint64_t address) {
    cupola_array *array;
    deletions = 0;
    CHECK_FAILS(cupola_array_from_pointer(address, CUPOLA_FLOAT32, 1, (int64_t[]){1LL << 40}, NULL,
                                          0, count_deletion, &deletions, &array),
                CUPOLA_ERROR_VALUE, "past the end");
    CHECK_FAILS(cupola_array_from_pointer((uintptr_t)values, CUPOLA_FLOAT32, 1, (int64_t[]){6},
                                          NULL, 0, count_deletion, &deletions, &array),
                CUPOLA_ERROR_VALUE, "host pointer");
    CHECK_OK(cupola_array_from_pointer(address + 20, CUPOLA_FLOAT32, 1, (int64_t[]){3},
                                       (int64_t[]){-8}, 0, count_deletion, &deletions, &array));
    check_values(array, (float[]){5, 3, 1});
    CHECK(deletions == 0);
    cupola_array_release(array);
    CHECK(deletions == 1);
}

static void test_import(uint64_t address) {
    struct DLManagedTensorVersioned theirs = {.major = 2,
                                              .manager = &deletions,
                                              .deleter = count_tensor_deletion,
                                              .flags = CUPOLA_DLPACK_READ_ONLY,
                                              .tensor = {(void *)(uintptr_t)address, CPL_DL_CUDA, 0,
                                                         1, 3 /* handle */, 16, 1, (int64_t[]){2},
                                                         (int64_t[]){3}, sizeof(float)}};
    cupola_array *array;
    uint64_t flags;
    deletions = 0;
    CHECK_FAILS(cupola_array_from_dlpack(&theirs, 0, &flags, &array), CUPOLA_ERROR_UNSUPPORTED,
                "version 2");
    theirs.major = 1;
    CHECK_FAILS(cupola_array_from_dlpack(&theirs, 0, &flags, &array), CUPOLA_ERROR_UNSUPPORTED,
                "DLPack code 3");
    theirs.tensor.type_code = CPL_DL_FLOAT;
    theirs.tensor.bits = 32;
    CHECK_OK(cupola_array_from_dlpack(&theirs, 0, &flags, &array));
    check_values(array, (float[]){1, 4});
    CHECK(flags == CUPOLA_DLPACK_READ_ONLY && deletions == 0);
    cupola_array_release(array);
    CHECK(deletions == 1);
}

/* Releases `array`, which the tensors must then keep alive. */
static void test_export(cupola_array *array, uint64_t address) {
    struct DLManagedTensorVersioned *versioned;
    struct DLManagedTensor *legacy;
    CHECK_OK(cupola_array_to_dlpack(array, 0, NULL, &versioned));
    CHECK_OK(cupola_array_to_legacy_dlpack(array, NULL, &legacy));
    cupola_array_release(array);
    const cpl_dl_tensor *tensor = &versioned->tensor;
    CHECK((uintptr_t)tensor->data == address && tensor->ndim == 2 && tensor->bits == 32);
    CHECK(tensor->shape[1] == 3 && tensor->strides[0] == 3 && tensor->strides[1] == 1);
    cupola_dlpack_release(versioned);
    CHECK_OK(cupola_array_from_legacy_dlpack(legacy, 0, &array));
    check_values(array, values);
    cupola_array_release(array);
}

int main(void) {
    cupola_array *array;
    uint64_t address;
    CHECK_OK(
        cupola_array_from_host(CUPOLA_FLOAT32, 2, (int64_t[]){2, 3}, values, NULL, NULL, &array));
    CHECK_OK(cupola_array_share(array, NULL, &address));
    test_pointer(address);
    test_import(address);
    test_export(array, address);
    return 0;
}
