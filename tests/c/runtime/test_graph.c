/* Capturing and replaying graphs. */
#include "kernels.h"

static cupola_graph *end_capture(void) {
    cupola_graph *graph = NULL;
    CHECK_OK(cupola_graph_end(&graph));
    return graph;
}

static void test_work_runs_only_when_replayed(void) {
    cupola_buffer *x = filled_ints(100, 0);
    cupola_stream *stream = independent_stream();
    CHECK_OK(cupola_graph_begin());
    cupola_kernel *add = compile_kernel(add_source, "add");
    for (int amount = 1; amount <= 4; amount++)
        CHECK_OK(launch_add(add, x, amount, 100, NULL));
    cupola_kernel_release(add);
    cupola_graph *graph = end_capture();
    CHECK(int_at(x, 99, NULL) == 0 && cupola_graph_kernel_count(graph) == 4);
    CHECK_OK(cupola_graph_launch(graph, NULL));
    CHECK(int_at(x, 99, NULL) == 10);
    CHECK_OK(cupola_graph_launch(graph, stream));
    cupola_graph_release(graph);
    CHECK(int_at(x, 99, stream) == 20);
    cupola_stream_release(stream);
    cupola_buffer_release(x);
}

static void test_a_graph_keeps_its_memory(cupola_kernel *add) {
    cupola_buffer *result = filled_ints(4, 0), *freed = filled_ints(4, 0);
    int sent[4] = {1, 2, 3, 4};
    CHECK_OK(cupola_graph_begin());
    cupola_buffer *temporary = allocate_from(NULL, sizeof sent);
    CHECK_OK(cupola_copy_to_device(start_of(temporary), sent, sizeof sent, NULL));
    CHECK_OK(launch_add(add, temporary, 10, 4, NULL));
    CHECK_OK(cupola_copy_on_device(start_of(freed), start_of(temporary), sizeof sent, NULL));
    CHECK_OK(cupola_copy_on_device(start_of(result), start_of(freed), sizeof sent, NULL));
    cupola_buffer_release(temporary);
    cupola_graph *graph = end_capture();

    memset(sent, 0, sizeof sent);
    CHECK_OK(cupola_buffer_free(freed));
    cupola_buffer_release(freed);
    cupola_buffer *bystanders[] = {filled_ints(4, 77), filled_ints(4, 77)};
    CHECK_OK(cupola_graph_launch(graph, NULL));
    CHECK(int_at(result, 3, NULL) == 14);
    for (int i = 0; i < 2; i++) {
        CHECK(int_at(bystanders[i], 3, NULL) == 77);
        cupola_buffer_release(bystanders[i]);
    }
    cupola_buffer_release(result);
    CHECK(usage_of(NULL).active_blocks == 3);
    cupola_graph_release(graph);
    CHECK(usage_of(NULL).active_blocks == 0);
}

static void test_a_captured_loop_reuses_its_temporaries(void) {
    enum { STEPS = 20 };
    const int64_t shape[] = {1000};
    cupola_array *ones, *sum;
    cupola_buffer *memory = filled_ints(1000, 1);
    CHECK_OK(cupola_array_from_buffer(memory, 0, CUPOLA_INT32, 1, shape, NULL, &ones));
    CHECK_OK(cupola_array_binary(CUPOLA_OP_ADD, ones, ones, &sum));
    CHECK_OK(cupola_graph_begin());
    for (int step = 0; step < STEPS; step++) {
        cupola_array *previous = sum;
        CHECK_OK(cupola_array_binary(CUPOLA_OP_ADD, previous, ones, &sum));
        cupola_array_release(previous);
        CHECK_OK(cupola_flush());
    }
    cupola_graph *graph = end_capture();
    /* The two inputs, which must stay as they are, and two results in turn. */
    CHECK(cupola_graph_kernel_count(graph) == STEPS && usage_of(NULL).active_blocks == 4);
    for (int replay = 0; replay < 2; replay++) {
        CHECK_OK(cupola_graph_launch(graph, NULL));
        CHECK(int_at(cupola_array_buffer(sum), 999, NULL) == 2 + STEPS);
    }
    cupola_array_release(sum);
    cupola_array_release(ones);
    cupola_buffer_release(memory);
    cupola_graph_release(graph);
    CHECK(usage_of(NULL).active_blocks == 0);
}

static void test_refusals_leave_the_capture_whole(cupola_kernel *add) {
    cupola_buffer *x = filled_ints(1, 0), *doomed;
    cupola_stream *other = independent_stream();
    cupola_module *unused = compile_module(add_source);
    int value;
    CHECK_OK(cupola_buffer_allocate_direct(1 << 20, &doomed));
    CHECK_FAILS(cupola_graph_end(NULL), CUPOLA_ERROR_STATE, "capturing no graph");
    CHECK_OK(cupola_graph_begin());
    CHECK_OK(launch_add(add, x, 5, 1, NULL));
    CHECK_FAILS(cupola_graph_begin(), CUPOLA_ERROR_STATE, "already");
    CHECK_FAILS(cupola_copy_to_host(&value, start_of(x), 4, NULL), CUPOLA_ERROR_STATE,
                "on the host");
    CHECK_FAILS(cupola_stream_synchronize(NULL), CUPOLA_ERROR_STATE, "being captured");
    CHECK_FAILS(cupola_context_synchronize(NULL), CUPOLA_ERROR_STATE, "being captured");
    CHECK_FAILS(launch_add(add, x, 5, 1, other), CUPOLA_ERROR_STATE, "another stream");
    CHECK_FAILS(cupola_stream_set_current(other), CUPOLA_ERROR_STATE, "current stream");
    /* A garbage collector may do this at any time. */
    cupola_buffer_release(doomed);
    cupola_module_release(unused);
    cupola_stream_release(other);
    cupola_graph *graph = end_capture();
    CHECK_OK(cupola_graph_launch(graph, NULL));
    CHECK(int_at(x, 0, NULL) == 5);
    cupola_graph_release(graph);
    cupola_buffer_release(x);
}

static void test_a_discarded_capture_restores_the_stream(cupola_kernel *add) {
    cupola_stream *stream = independent_stream(), *afterwards;
    CHECK_OK(cupola_stream_set_current(stream));
    cupola_buffer *x = filled_ints(1, 0);
    CHECK_OK(cupola_graph_begin());
    CHECK_OK(launch_add(add, x, 5, 1, NULL));
    CHECK_OK(cupola_graph_end(NULL));
    CHECK_OK(cupola_stream_current(&afterwards));
    CHECK(afterwards == stream && int_at(x, 0, NULL) == 0);
    CHECK_OK(cupola_stream_set_current(NULL));
    cupola_stream_release(afterwards);
    cupola_stream_release(stream);
    cupola_buffer_release(x);
}

int main(void) {
    test_work_runs_only_when_replayed();
    cupola_kernel *add = compile_kernel(add_source, "add");
    test_a_graph_keeps_its_memory(add);
    test_a_captured_loop_reuses_its_temporaries();
    test_refusals_leave_the_capture_whole(add);
    test_a_discarded_capture_restores_the_stream(add);
    cupola_kernel_release(add);
    return 0;
}
