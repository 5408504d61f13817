/* Releases in random orders from random threads, and many threads at work at once. */
#include "kernels.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 16, RELEASING_THREADS = 4, MAX_STEPS = 20 };

/* One release, or the detach. */
typedef struct step {
    void (*run)(void *object);
    void *object;
} step;

static step steps[MAX_STEPS];
static int step_count;
static atomic_int next_step;

#define DEFINE_RELEASE(noun)                   \
    static void release_##noun(void *object) { \
        cupola_##noun##_release(object);       \
    }
DEFINE_RELEASE(context)
DEFINE_RELEASE(stream)
DEFINE_RELEASE(event)
DEFINE_RELEASE(pool)
DEFINE_RELEASE(buffer)
DEFINE_RELEASE(module)
DEFINE_RELEASE(kernel)
DEFINE_RELEASE(cuda_array)
DEFINE_RELEASE(texture)
DEFINE_RELEASE(graph)

static void detach_and_release(void *context) {
    CHECK_OK(cupola_context_detach(context));
    cupola_context_release(context);
}

static void *plan(void (*run)(void *), void *object) {
    CHECK(step_count < MAX_STEPS);
    steps[step_count++] = (step){run, object};
    return object;
}

static void populate_context(cupola_binary *binary, bool detach) {
    cupola_context *context;
    cupola_event *event;
    cupola_pool *pool;
    cupola_buffer *pinned, *managed, *direct;
    cupola_module *module;
    cupola_cuda_array *array;
    cupola_texture *texture;
    cupola_graph *graph;
    CHECK_OK(cupola_context_create(0, 0, &context));
    CHECK_OK(cupola_event_create(0, &event));
    CHECK_OK(cupola_pool_create(NULL, &pool));
    CHECK_OK(cupola_buffer_allocate_pinned(64, 0, &pinned));
    CHECK_OK(cupola_buffer_allocate_managed(64, 0, &managed));
    CHECK_OK(cupola_buffer_allocate_direct(64, &direct));
    CHECK_OK(cupola_module_load(binary, NULL, &module));
    CHECK_OK(cupola_cuda_array_create(
        &(cupola_cuda_array_layout){sizeof(cupola_cuda_array_layout), 4, 4, 0, CUPOLA_UINT8},
        &array));
    CHECK_OK(cupola_texture_create(&(cupola_texture_options){sizeof(cupola_texture_options), array},
                                   &texture));
    cupola_stream *stream = plan(release_stream, independent_stream());
    cupola_kernel *add = plan(release_kernel, kernel_of(module, "add"));
    cupola_buffer *pooled = plan(release_buffer, allocate_from(pool, 64));
    cupola_buffer *plain = plan(release_buffer, filled_ints(16, 0));
    CHECK_OK(cupola_memset(start_of(pooled), 0, 4, 16, stream));
    CHECK_OK(launch_add(add, pooled, 1, 16, stream));
    CHECK_OK(cupola_graph_begin());
    CHECK_OK(launch_add(add, plain, 1, 16, NULL));
    CHECK_OK(cupola_graph_end(&graph));
    CHECK_OK(cupola_graph_launch(graph, NULL));
    CHECK_OK(cupola_context_pop());

    plan(detach ? detach_and_release : release_context, context);
    plan(release_event, event);
    plan(release_pool, pool);
    plan(release_buffer, pinned);
    plan(release_buffer, managed);
    plan(release_buffer, direct);
    plan(release_module, module);
    plan(release_cuda_array, array);
    plan(release_texture, texture);
    plan(release_graph, graph);
}

static void *take_steps(void *unused) {
    for (int index; (index = next_step++) < step_count;)
        steps[index].run(steps[index].object);
    return unused;
}

static void run_threads(int count, void *(*body)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, body, argument) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static uint64_t available_memory(void) {
    uint64_t available = 0, total;
    CHECK_OK(cupola_context_memory(NULL, &available, &total));
    return available;
}

static void test_any_order_of_release(cupola_binary *binary) {
    /* A context takes a GPU a third of a second. */
    int orders = runs_on_cpu() ? 1000 : 6;
    uint64_t seed = 3, before = available_memory();
    for (int order = 0; order < orders; order++) {
        step_count = next_step = 0;
        populate_context(binary, order % 2);
        for (int i = step_count - 1; i > 0; i--) {
            unsigned j = random_below(&seed, (unsigned)i + 1);
            step moved = steps[i];
            steps[i] = steps[j];
            steps[j] = moved;
        }
        run_threads(1 + order % RELEASING_THREADS, take_steps, NULL);
    }
    /* Other processes share a GPU's memory. */
    CHECK(!runs_on_cpu() || available_memory() == before);
}

/* Leaves its stream current, for the end of the thread to release. */
static void *compile_launch_and_free(void *counter) {
    int id = atomic_fetch_add((atomic_int *)counter, 1);
    cupola_stream *stream = id % 4 ? independent_stream() : NULL;
    CHECK_OK(cupola_stream_set_current(stream));
    cupola_stream_release(stream);
    cupola_kernel *add = compile_kernel(add_source, "add");
    for (int turn = 0; turn < 100; turn++) {
        int count = 64 << (turn % 3);
        uint64_t address;
        cupola_buffer *buffer = filled_ints(count, id);
        CHECK_OK(launch_add(add, buffer, 100 * turn, count, NULL));
        if (turn % 10 == 0)
            CHECK_OK(cupola_buffer_address(buffer, &address));
        /* Every other buffer goes while its work may still be queued. */
        CHECK(turn % 2 || int_at(buffer, count - 1, NULL) == id + 100 * turn);
        cupola_buffer_release(buffer);
    }
    cupola_kernel_release(add);
    return NULL;
}

int main(void) {
    cupola_module *module = compile_module(add_source);
    test_any_order_of_release(cupola_module_binary(module));
    atomic_int counter = 0;
    run_threads(THREADS, compile_launch_and_free, &counter);
    CHECK(usage_of(NULL).active_blocks == 0);
    cupola_module_release(module);
    return 0;
}
