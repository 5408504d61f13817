/* Two devices. The CPU device offers a second; with one GPU this is skipped. */
#include "kernels.h"

static cupola_context *primary_of(int device) {
    cupola_context *context = NULL;
    CHECK_OK(cupola_context_primary(device, &context));
    return context;
}

static void test_copies_need_no_peer_access(cupola_buffer *near, cupola_buffer *far) {
    CHECK_OK(cupola_copy_on_device(start_of(near), start_of(far), 8, NULL));
    CHECK(int_at(near, 1, NULL) == 2 && int_at(near, 2, NULL) == 1);
    cupola_box box = {sizeof box, {.device = {far, 4}, .pitch = 8}, {.device = {near, 8}}, 4, 2};
    CHECK_OK(cupola_copy_box(&box, NULL));
    CHECK(int_at(far, 2, NULL) == 2 && int_at(far, 3, NULL) == 1);
}

static void test_kernels_do(cupola_buffer *far) {
    cupola_context *owner = cupola_buffer_context(far);
    cupola_kernel *add = compile_kernel(add_source, "add");
    bool can;
    CHECK_FAILS(launch_add(add, far, 10, 1, NULL), CUPOLA_ERROR_VALUE, "enable peer access");
    CHECK_OK(cupola_device_can_access_peer(0, 1, &can));
    if (can) {
        CHECK_OK(cupola_context_enable_peer(NULL, owner));
        CHECK_OK(launch_add(add, far, 10, 1, NULL));
        CHECK_OK(cupola_context_synchronize(NULL));
        CHECK(int_at(far, 0, NULL) == 12);
        CHECK_OK(cupola_context_disable_peer(NULL, owner));
        CHECK_FAILS(launch_add(add, far, 10, 1, NULL), CUPOLA_ERROR_VALUE, "enable peer access");
    }
    cupola_kernel_release(add);
}

static void test_a_wrapped_address_finds_its_device(cupola_buffer *far) {
    uint64_t address;
    cupola_buffer *wrapped;
    CHECK_OK(cupola_buffer_address(far, &address));
    CHECK_OK(cupola_buffer_wrap(address, 16, 0, NULL, NULL, &wrapped));
    CHECK(cupola_buffer_context(wrapped) == cupola_buffer_context(far));
    cupola_buffer_release(wrapped);
}

int main(void) {
    int count;
    setenv("CUPOLA_CPU_DEVICES", "2", 1);
    CHECK_OK(cupola_device_count(&count));
    if (count < 2)
        return CHECK_SKIPPED;
    cupola_context *second = primary_of(1);
    cupola_buffer *near = filled_ints(4, 1);
    CHECK_OK(cupola_context_push(second));
    cupola_buffer *far = filled_ints(4, 2);
    CHECK_OK(cupola_context_pop());
    cupola_context_release(second);
    CHECK(cupola_context_device(cupola_buffer_context(far)) == 1);

    test_copies_need_no_peer_access(near, far);
    test_kernels_do(far);
    test_a_wrapped_address_finds_its_device(far);
    cupola_buffer_release(near);
    cupola_buffer_release(far);
    return 0;
}
