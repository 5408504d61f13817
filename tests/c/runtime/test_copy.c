/* Copies and fills, and the kinds of memory that they work on. */
#include "kernels.h"

#include "runtime/memory/buffer.h"
#include "runtime/memory/staging.h"

static unsigned char *random_bytes(size_t count, uint64_t seed) {
    unsigned char *bytes = malloc(count);
    CHECK(bytes != NULL);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (unsigned char)random_below(&seed, 256);
    return bytes;
}

static void test_ranges_are_checked(void) {
    cupola_buffer *buffer = filled_ints(4, 0);
    char host[32] = {0};
    CHECK_FAILS(cupola_copy_to_device(start_of(buffer), host, 17, NULL), CUPOLA_ERROR_VALUE,
                "past the end of the destination, which has 16");
    CHECK_FAILS(cupola_copy_to_host(host, (cupola_pointer){buffer, UINT64_MAX}, 2, NULL),
                CUPOLA_ERROR_VALUE, "past the end of the source");
    CHECK_FAILS(cupola_memset(start_of(buffer), 0, 4, UINT64_MAX / 4 + 2, NULL), CUPOLA_ERROR_VALUE,
                "past the end");
    CHECK_FAILS(cupola_memset(start_of(buffer), 256, 1, 1, NULL), CUPOLA_ERROR_OVERFLOW, "8 bits");
    CHECK_OK(cupola_copy_to_host(NULL, (cupola_pointer){buffer, 16}, 0, NULL));
    cupola_buffer_release(buffer);
}

static void test_staged_transfers_at_odd_places(void) {
    const size_t sizes[] = {1, (2 << 20) + 1, (17 << 20) + 13}, room = 18 << 20;
    unsigned char *sent = random_bytes(room, 1), *received = malloc(room);
    cupola_buffer *buffer = allocate_from(NULL, room);
    cupola_stream *stream = independent_stream();
    CHECK_OK(cpl_buffer_use(buffer, stream));
    for (size_t i = 0; i < CPL_COUNT(sizes); i++) {
        memset(received, 0, room);
        CHECK_OK(cpl_staging_run(
            &(cpl_transfer){true, sent + i, buffer->address + 3, sizes[i], stream}));
        CHECK_OK(cpl_staging_run(
            &(cpl_transfer){false, received + 7, buffer->address + 3, sizes[i], stream}));
        CHECK(memcmp(received + 7, sent + i, sizes[i]) == 0);
        CHECK(received[6] == 0 && received[7 + sizes[i]] == 0);
    }
    CHECK_OK(cupola_copy_to_device(start_of(buffer), sent, room, NULL));
    CHECK_OK(cupola_copy_to_host(received, start_of(buffer), room, NULL));
    CHECK(memcmp(received, sent, room) == 0);
    cupola_stream_release(stream);
    cupola_buffer_release(buffer);
    free(sent);
    free(received);
}

static void test_pitched_fills(void) {
    cupola_buffer *buffer;
    uint64_t pitch;
    CHECK_OK(cupola_buffer_allocate_pitched(10, 3, 4, &pitch, &buffer));
    CHECK(pitch >= 10 && cupola_buffer_size(buffer) == 3 * pitch);
    CHECK_OK(cupola_memset(start_of(buffer), 0, 1, 3 * pitch, NULL));
    CHECK_OK(cupola_memset_rows(start_of(buffer), pitch, 0x0102, 2, 3, 2, NULL));
    int row = (int)(pitch / sizeof(int));
    CHECK(int_at(buffer, row, NULL) == 0x01020102 && int_at(buffer, row + 1, NULL) == 0x0102);
    CHECK(int_at(buffer, 2 * row, NULL) == 0);
    CHECK_FAILS(cupola_memset_rows(start_of(buffer), pitch, 0, 4, 1, 4, NULL), CUPOLA_ERROR_VALUE,
                "past the end");
    cupola_buffer_release(buffer);
}

static void test_a_box_through_an_array_and_device_memory(void) {
    int cube[4][5][6], part[2][3][4];
    for (int i = 0; i < 4 * 5 * 6; i++)
        cube[i / 30][i / 6 % 5][i % 6] = i;
    cupola_cuda_array_layout layout = {sizeof layout, 6, 5, 4, CUPOLA_INT32};
    cupola_cuda_array *array;
    cupola_buffer *buffer = allocate_from(NULL, sizeof part);
    CHECK_OK(cupola_cuda_array_create(&layout, &array));
    cupola_box fill = {sizeof fill, {array}, {.host = cube, .host_bytes = sizeof cube}, 24, 5, 4};
    cupola_box cut = {
        sizeof cut, {.device = {buffer}}, {array, .x_bytes = 4, .y = 2, .z = 1}, 16, 3, 2};
    CHECK_OK(cupola_copy_box(&fill, NULL));
    CHECK_OK(cupola_copy_box(&cut, NULL));
    CHECK_OK(cupola_copy_to_host(part, start_of(buffer), sizeof part, NULL));
    CHECK(part[0][0][0] == cube[1][2][1] && part[1][2][3] == cube[2][4][4]);

    int column[3];
    cupola_box pick = {sizeof pick, {.host = column}, {.device = {buffer, 4}, .pitch = 16}, 4, 3};
    CHECK_OK(cupola_copy_box(&pick, NULL));
    CHECK(column[0] == part[0][0][1] && column[2] == part[0][2][1]);

    fill.from.host_bytes--;
    CHECK_FAILS(cupola_copy_box(&fill, NULL), CUPOLA_ERROR_VALUE, "spans 480 bytes");
    cut.from.z = 3;
    CHECK_FAILS(cupola_copy_box(&cut, NULL), CUPOLA_ERROR_VALUE, "past the source array");
    CHECK_OK(cupola_cuda_array_free(array));
    CHECK_FAILS(cupola_copy_box(&cut, NULL), CUPOLA_ERROR_STATE, "was freed");
    cupola_cuda_array_release(array);
    cupola_buffer_release(buffer);
}

static void test_kernels_reach_host_memory(void) {
    cupola_kernel *add = compile_kernel(add_source, "add");
    cupola_pool_options options = {sizeof options, .pinned = true};
    cupola_pool *pool;
    cupola_buffer *buffers[4];
    void *own = aligned_alloc(4096, 4096);
    CHECK_OK(cupola_pool_create(&options, &pool));
    CHECK_OK(cupola_buffer_allocate(pool, 4096, &buffers[0]));
    CHECK_OK(cupola_buffer_allocate_pinned(4096, CUPOLA_PINNED_PORTABLE, &buffers[1]));
    CHECK_OK(cupola_buffer_allocate_managed(4096, 0, &buffers[2]));
    CHECK_OK(cupola_buffer_register(own, 4096, 0, free, own, &buffers[3]));
    for (int i = 0; i < 4; i++) {
        int *host = cupola_buffer_host(buffers[i]);
        *host = i;
        CHECK_OK(launch_add(add, buffers[i], 10, 1, NULL));
        CHECK_OK(cupola_context_synchronize(NULL));
        cupola_address_info info = {sizeof info};
        CHECK_OK(cupola_address_describe((uintptr_t)host, &info));
        CHECK(*host == 10 + i && info.kind == cupola_buffer_kind(buffers[i]));
        cupola_buffer_release(buffers[i]);
    }
    CHECK(usage_of(pool).held_blocks == 1);
    cupola_pool_release(pool);
    cupola_kernel_release(add);
}

static void release_owner(void *buffer) {
    cupola_buffer_release(buffer);
}

static void test_foreign_memory_is_checked(void) {
    cupola_buffer *owner, *wrapped;
    uint64_t address;
    CHECK_OK(cupola_buffer_allocate_direct(1024, &owner));
    CHECK_OK(cupola_buffer_address(owner, &address));
    CHECK_FAILS(cupola_buffer_wrap(address + 512, 1 << 22, 0, NULL, NULL, &wrapped),
                CUPOLA_ERROR_VALUE, "past the end of the allocation");
    CHECK_FAILS(cupola_buffer_wrap((uintptr_t)&address, 8, 0, NULL, NULL, &wrapped),
                CUPOLA_ERROR_VALUE, "host pointer");
    CHECK_OK(cupola_buffer_wrap(address + 512, 512, 0, release_owner, cupola_buffer_retain(owner),
                                &wrapped));
    CHECK_OK(cupola_memset(start_of(wrapped), 5, 4, 128, NULL));
    CHECK(wrapped->eager && owner->references == 2);
    cupola_buffer_release(wrapped);
    CHECK(owner->references == 1 && int_at(owner, 128, NULL) == 5);
    cupola_buffer_release(owner);
}

static void test_events_order_streams_and_keep_time(void) {
    cupola_stream *first = independent_stream(), *second = independent_stream();
    cupola_buffer *buffer = allocate_from(NULL, 1 << 20);
    cupola_event *start, *end;
    float milliseconds = -1;
    bool done = false;
    CHECK_OK(cupola_event_create(0, &start));
    CHECK_OK(cupola_event_create(0, &end));
    CHECK_OK(cupola_event_record(start, first));
    CHECK_FAILS(cupola_event_elapsed(start, end, &milliseconds), CUPOLA_ERROR_DRIVER,
                "record both");
    CHECK_OK(cupola_memset(start_of(buffer), 8, 4, 1 << 18, first));
    CHECK_OK(cupola_event_record(end, first));
    CHECK_OK(cupola_stream_wait_stream(second, first));
    CHECK(int_at(buffer, (1 << 18) - 1, second) == 8);
    CHECK_OK(cupola_event_query(end, &done));
    CHECK_OK(cupola_event_elapsed(start, end, &milliseconds));
    CHECK(done && milliseconds >= 0);
    cupola_event_release(start);
    cupola_event_release(end);
    cupola_stream_release(first);
    cupola_stream_release(second);
    cupola_buffer_release(buffer);
}

int main(void) {
    test_ranges_are_checked();
    test_staged_transfers_at_odd_places();
    test_pitched_fills();
    test_a_box_through_an_array_and_device_memory();
    test_kernels_reach_host_memory();
    test_foreign_memory_is_checked();
    test_events_order_streams_and_keep_time();
    return 0;
}
