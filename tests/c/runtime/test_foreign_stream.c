/* Streams that other code owns: it destroys and captures them between our calls. */
#include "kernels.h"

#include "driver/driver.h"

#include <unistd.h>

#define CALL(name, ...) CHECK(cpl_driver.name(__VA_ARGS__) == CUDA_SUCCESS)

enum { LENGTH = 1000 };

static cpl_driver_table real;
static int context_waits;

static CUresult count_context_wait(void) {
    context_waits++;
    return real.cuCtxSynchronize();
}

static CUstream their_stream(unsigned flags) {
    CUstream handle;
    CALL(cuStreamCreateWithPriority, &handle, flags, 0);
    return handle;
}

static cupola_stream *wrap(CUstream handle) {
    cupola_stream *stream = NULL;
    CHECK_OK(cupola_stream_wrap(handle, &stream));
    return stream;
}

static cupola_array *ones(void) {
    cupola_array *array = NULL;
    cupola_buffer *memory = filled_ints(LENGTH, 1);
    CHECK_OK(
        cupola_array_from_buffer(memory, 0, CUPOLA_INT32, 1, (int64_t[]){LENGTH}, NULL, &array));
    cupola_buffer_release(memory);
    CHECK_OK(cupola_context_synchronize(NULL));
    return array;
}

static cupola_array *sum_of(const cupola_array *a, const cupola_array *b) {
    cupola_array *sum = NULL;
    CHECK_OK(cupola_array_binary(CUPOLA_OP_ADD, a, b, &sum));
    return sum;
}

static int last_of(const cupola_array *array, cupola_stream *stream) {
    return int_at(cupola_array_buffer(array), LENGTH - 1, stream);
}

static void test_hand_overs_outlive_the_handle_and_wait_for_events(void) {
    cupola_array *x = ones();
    CUstream handle = their_stream(CU_STREAM_NON_BLOCKING),
             side = their_stream(CU_STREAM_NON_BLOCKING);
    cupola_stream *producer = wrap(handle);
    CHECK_OK(cupola_stream_set_current(producer));
    cupola_array *sum = sum_of(x, x);
    CALL(cuStreamDestroy, handle);
    CHECK_OK(cupola_stream_set_current(NULL));
    context_waits = 0;
    for (int turn = 0; turn < 3; turn++) {
        cupola_stream *consumer = wrap(side);
        uint64_t address;
        CHECK_OK(cupola_array_share(sum, consumer, &address));
        CHECK(last_of(sum, consumer) == 2);
        cupola_stream_release(consumer);
    }
    CHECK(context_waits == 0);
    cupola_stream_release(producer);
    CALL(cuStreamDestroy, side);
    cupola_array_release(sum);
    cupola_array_release(x);
}

static void test_work_joins_their_capture(unsigned flags) {
    enum { STEPS = 20 };
    cupola_array *x = ones();
    cupola_buffer *doomed;
    CHECK_OK(cupola_buffer_allocate_direct(1 << 20, &doomed));
    CUstream handle = their_stream(flags);
    cupola_stream *stream = wrap(handle);
    CALL(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(cupola_stream_set_current(stream));
    cupola_array *sum = sum_of(x, x);
    for (int step = 0; step < STEPS; step++) {
        cupola_array *previous = sum;
        sum = sum_of(previous, x);
        cupola_array_release(previous);
    }
    int value;
    CHECK_FAILS(cupola_copy_to_host(&value, start_of(doomed), 4, NULL), CUPOLA_ERROR_STATE,
                "being captured");
    cupola_buffer_release(doomed);
    CUgraph graph;
    CUgraphExec instance;
    CALL(cuStreamEndCapture, handle, &graph);
    CALL(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CALL(cuGraphDestroy, graph);
    CHECK_OK(cupola_context_synchronize(NULL));
    CHECK_OK(cupola_stream_set_current(NULL));
    cupola_stream_release(stream);
    cupola_array_release(x);

    /* The input, and two results in turn. */
    CHECK(usage_of(NULL).active_blocks == 3);
    CALL(cuGraphLaunch, instance, handle);
    CALL(cuStreamSynchronize, handle);
    CHECK(last_of(sum, NULL) == 2 + STEPS);
    cupola_array_release(sum);
    CALL(cuGraphExecDestroy, instance);
    /* The driver tells of the graph's end from a thread of its own. */
    for (int tries = 0; tries < 10000 && usage_of(NULL).active_blocks > 0; tries++) {
        usleep(1000);
        CHECK_OK(cupola_context_synchronize(NULL));
    }
    CHECK(usage_of(NULL).active_blocks == 0);
    CALL(cuStreamDestroy, handle);
}

static void count_deletion(void *count) {
    ++*(int *)count;
}

static void test_the_owner_goes_with_the_last_reference(void) {
    int deletions = 0;
    CUstream handle = their_stream(CU_STREAM_NON_BLOCKING);
    cupola_stream *stream;
    CHECK_OK(cupola_stream_wrap_owned(handle, count_deletion, &deletions, &stream));
    CHECK_OK(cupola_stream_set_current(stream));
    cupola_stream_release(stream);
    CHECK(deletions == 0);
    CHECK_OK(cupola_stream_set_current(NULL));
    CHECK(deletions == 1);
    CALL(cuStreamDestroy, handle);
}

int main(void) {
    CHECK_OK(cupola_init());
    real = cpl_driver;
    cpl_driver.cuCtxSynchronize = count_context_wait;
    test_hand_overs_outlive_the_handle_and_wait_for_events();
    test_work_joins_their_capture(CU_STREAM_NON_BLOCKING);
    test_work_joins_their_capture(CU_STREAM_DEFAULT);
    test_the_owner_goes_with_the_last_reference();
    return 0;
}
