/* Fails each driver call and each host allocation of a program in turn. Every failure must give a
 * message, leak nothing, and leave earlier memory and the previous context usable. */
#include "faults.h"
#include "programs/authoring.h"

typedef struct objects {
    cupola_stream *stream;
    cupola_event *event;
    cupola_pool *pool;
    cupola_buffer *pooled, *direct, *pinned;
    cupola_module *module;
    cupola_kernel *add;
    cupola_cuda_array *array;
    cupola_texture *texture;
    cupola_graph *graph;
} objects;

static cupola_status make_objects(cupola_binary *binary, objects *made) {
    cupola_cuda_array_layout layout = {sizeof layout, 4, 4, 0, CUPOLA_FLOAT32};
    CPL_TRY(cupola_stream_create(&(cupola_stream_options){sizeof(cupola_stream_options), true},
                                 &made->stream));
    CPL_TRY(cupola_event_create(0, &made->event));
    CPL_TRY(cupola_pool_create(NULL, &made->pool));
    CPL_TRY(cupola_buffer_allocate(made->pool, 64, &made->pooled));
    CPL_TRY(cupola_memset(start_of(made->pooled), 0, 4, 16, NULL));
    cupola_buffer_release(made->pooled);
    made->pooled = NULL;
    CPL_TRY(cupola_buffer_allocate(made->pool, 64, &made->pooled));
    CPL_TRY(cupola_buffer_allocate_direct(64, &made->direct));
    CPL_TRY(cupola_buffer_allocate_pinned(64, 0, &made->pinned));
    CPL_TRY(cupola_module_load(binary, NULL, &made->module));
    CPL_TRY(cupola_module_kernel(made->module, "add", &made->add));
    CPL_TRY(cupola_cuda_array_create(&layout, &made->array));
    return cupola_texture_create(
        &(cupola_texture_options){sizeof(cupola_texture_options), made->array}, &made->texture);
}

static cupola_status compute(objects *made) {
    int numbers[16] = {5};
    CPL_TRY(cupola_copy_to_device(start_of(made->pooled), numbers, 64, made->stream));
    CPL_TRY(launch_add(made->add, made->pooled, 1, 16, made->stream));
    CPL_TRY(cupola_event_record(made->event, made->stream));
    CPL_TRY(cupola_stream_wait_event(NULL, made->event));

    CPL_TRY(cupola_graph_begin());
    CPL_TRY(end_capture(launch_add(made->add, made->pooled, 10, 16, NULL), &made->graph));
    CPL_TRY(cupola_graph_launch(made->graph, NULL));

    CPL_TRY(cupola_copy_on_device(start_of(made->direct), start_of(made->pooled), 64, NULL));
    int *result = cupola_buffer_host(made->pinned);
    CPL_TRY(cupola_copy_to_host_async(result, start_of(made->direct), 64, NULL));
    CPL_TRY(cupola_context_synchronize(NULL));
    CHECK(result[0] == 16 && result[15] == 11);
    return CUPOLA_OK;
}

static cupola_status run_program(cupola_binary *binary, bool in_new_context) {
    cupola_context *context = NULL;
    objects made = {0};
    if (in_new_context)
        CPL_TRY(cupola_context_create(0, 0, &context));
    cupola_status status = make_objects(binary, &made);
    if (status == CUPOLA_OK)
        status = compute(&made);
    holdings held = {0};
    if (status == CUPOLA_OK)
        status = use_authoring(&held, made.module);
    /* The callbacks that were queued have then run. */
    long left = countdown;
    countdown = 0;
    CHECK_OK(cupola_context_synchronize(NULL));
    countdown = left;
    release_all(&held);
    if (context)
        CHECK_OK(cupola_context_pop());
    cupola_context_release(context);
    cupola_stream_release(made.stream);
    cupola_event_release(made.event);
    cupola_pool_release(made.pool);
    cupola_buffer_release(made.pooled);
    cupola_buffer_release(made.direct);
    cupola_buffer_release(made.pinned);
    cupola_module_release(made.module);
    cupola_kernel_release(made.add);
    cupola_cuda_array_release(made.array);
    cupola_texture_release(made.texture);
    cupola_graph_release(made.graph);
    return status;
}

/* Returns how many faults it injected. */
static long fail_each_in_turn(cupola_binary *binary, cupola_buffer *earlier) {
    /* A context takes a GPU a third of a second, so only the CPU device gets one for each run. */
    bool in_new_context = runs_on_cpu();
    for (long nth = 1;; nth++) {
        long objects_before = driver_objects;
        cpl_error_set("%s", "");
        countdown = nth;
        cupola_status status = run_program(binary, in_new_context);
        bool injected = end_countdown();
        CHECK(status == CUPOLA_OK || (injected && *cupola_error_message()));
        CHECK(live_callbacks == 0);
        CHECK(!in_new_context || driver_objects == objects_before);

        cupola_context *current;
        CHECK_OK(cupola_context_peek(&current));
        CHECK(current == cupola_buffer_context(earlier) && !cupola_graph_is_capturing());
        CHECK(int_at(earlier, 0, NULL) == 42);
        cupola_context_release(current);
        if (!injected)
            return nth - 1;
    }
}

int main(void) {
    setenv("CUPOLA_CPU_CAPABILITY", "9.0", 1);
    prepare_faults();
    cupola_buffer *earlier = filled_ints(1, 42);
    cupola_module *module = compile_authoring();

    failing_driver = true;
    long driver_faults = fail_each_in_turn(cupola_module_binary(module), earlier);
    failing_driver = false;
    failing_allocator = true;
    long allocator_faults = fail_each_in_turn(cupola_module_binary(module), earlier);
    printf("injected %ld driver faults and %ld allocator faults\n", driver_faults,
           allocator_faults);
    CHECK(driver_faults > 30 && allocator_faults > 15);
    cupola_module_release(module);
    cupola_buffer_release(earlier);
    return 0;
}
