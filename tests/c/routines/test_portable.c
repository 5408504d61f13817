/* Portable modules, and copies of arrays, between two contexts: of two devices if there are two. */
#include "kernels.h"
#include "runtime/context/context.h"

enum { COUNT = 1 << 16 };

static int host[COUNT];

static cupola_array *counting(void) {
    cupola_array *array = NULL;
    for (int i = 0; i < COUNT; i++)
        host[i] = i;
    CHECK_OK(cupola_array_from_host(CUPOLA_INT32, 1, (int64_t[]){COUNT}, host, NULL, NULL, &array));
    return array;
}

static void test_a_module_follows_its_arguments(cupola_context *other) {
    cupola_kernel *add = compile_kernel(add_source, "add"), *there;
    CHECK_OK(cupola_context_push(other));
    cupola_buffer *far = filled_ints(4, 1);
    CHECK_OK(cupola_context_pop());
    CHECK_FAILS(launch_add(add, far, 2, 4, NULL), CUPOLA_ERROR_VALUE, "another context");

    cupola_module_make_portable(cupola_kernel_module(add));
    CHECK_OK(launch_add(add, far, 2, 4, NULL));
    CHECK(int_at(far, 3, NULL) == 3);
    CHECK_OK(cupola_kernel_in_context(add, other, &there));
    CHECK(there != add && cupola_module_context(cupola_kernel_module(there)) == other);
    cupola_kernel_release(add);
    CHECK_OK(launch_add(there, far, 2, 4, NULL));
    CHECK(int_at(far, 3, NULL) == 5);
    cupola_kernel_release(there);
    cupola_buffer_release(far);
}

/* The CPU device runs the PTX of any model, so it can pose as another. */
static void test_only_another_model_needs_a_compile(cupola_context *other) {
    int capability = other->capability;
    for (int poses = 0; poses < 2 && other->is_cpu; poses++) {
        cupola_module *module = compile_module(add_source), *replica;
        cupola_module_make_portable(module);
        other->capability = poses ? 75 : capability;
        CHECK_OK(cupola_module_in_context(module, other, &replica));
        const cupola_binary *binary = cupola_module_binary(replica);
        CHECK((binary != cupola_module_binary(module)) == poses);
        CHECK(strstr(cupola_binary_image(binary), poses ? ".target sm_75" : ".target sm_80"));
        cupola_module_release(replica);
        cupola_module_release(module);
    }
    other->capability = capability;
}

static void test_a_copy_lies_between_the_work_on_its_source(cupola_context *other,
                                                            cupola_stream *stream) {
    cupola_kernel *add = compile_kernel(add_source, "add");
    cupola_array *source = counting(), *plain, *wide;
    CHECK_OK(launch_add(add, cupola_array_buffer(source), 7, COUNT, stream));
    cupola_array_options options = {sizeof options, stream};
    CHECK_OK(cupola_array_copy_to_context(source, other, &options, &plain));
    options.dtype = CUPOLA_INT64;
    CHECK_OK(cupola_array_copy_to_context(source, other, &options, &wide));
    CHECK_OK(launch_add(add, cupola_array_buffer(source), 100, COUNT, stream));
    options.out = plain;
    CHECK_FAILS(cupola_array_copy_to_context(source, other, &options, NULL), CUPOLA_ERROR_VALUE,
                "no output");
    cupola_array_release(source);
    cupola_array_release(counting());

    static int64_t wide_host[COUNT];
    CHECK(cupola_buffer_context(cupola_array_buffer(plain)) == other);
    CHECK_OK(cupola_array_download(plain, host, NULL, NULL));
    CHECK_OK(cupola_array_download(wide, wide_host, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(host[i] == i + 7 && wide_host[i] == i + 7);
    cupola_array_release(plain);
    cupola_array_release(wide);
    cupola_kernel_release(add);
}

int main(void) {
    int count;
    cupola_context *other;
    cupola_stream *stream;
    setenv("CUPOLA_CPU_DEVICES", "2", 0);
    CHECK_OK(cupola_device_count(&count));
    cupola_stream_options options = {sizeof options, .non_blocking = true};
    CHECK_OK(cupola_stream_create(&options, &stream));
    CHECK_OK(cupola_context_create(count - 1, 0, &other));
    CHECK_OK(cupola_context_pop());

    test_a_module_follows_its_arguments(other);
    test_only_another_model_needs_a_compile(other);
    test_a_copy_lies_between_the_work_on_its_source(other, NULL);
    test_a_copy_lies_between_the_work_on_its_source(other, stream);
    cupola_stream_release(stream);
    cupola_context_release(other);
    return 0;
}
