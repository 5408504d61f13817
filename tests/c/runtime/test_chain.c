/* Launch chains give what plain launches give, through whichever graphs they choose. */
#include "faults.h"
#include "holdings.h"

#include "runtime/graph/chain.h"

/* The steps do not commute, and each size of parameter and of block leaves its own mark. */
static const char source[] = "struct small { unsigned *x, amount; };\n"
                             "struct large { unsigned *x, unused[1021], amount; };\n"
                             "extern \"C\" __global__ void scale(small p) {\n"
                             "    if (threadIdx.x == 0) *p.x = *p.x * 3 + p.amount + blockDim.x;\n"
                             "}\n"
                             "extern \"C\" __global__ void twist(large p) {\n"
                             "    if (threadIdx.x + blockIdx.x == 0)\n"
                             "        *p.x = (*p.x ^ p.amount) * 5 + gridDim.x;\n"
                             "}\n";

typedef struct small_parameters {
    uint64_t x;
    unsigned amount, padding;
} small_parameters;

typedef struct large_parameters {
    uint64_t x;
    unsigned unused[1021], amount;
} large_parameters;

static cupola_context *context;
static cupola_kernel *scale, *twist;
static cupola_buffer *result;
static unsigned expected;
static uint64_t seed = 1;
static int graph_launches, patches;

static cpl_launch_record records[CPL_MAX_CHAIN];
static small_parameters smalls[CPL_MAX_CHAIN];
static large_parameters larges[CPL_MAX_CHAIN];

static CUresult count_launch(CUgraphExec exec, CUstream stream) {
    graph_launches++;
    return wrap_cuGraphLaunch(exec, stream);
}

static CUresult count_patch(CUgraphExec exec, CUgraphNode node,
                            const CUDA_KERNEL_NODE_PARAMS *launch) {
    patches++;
    return wrap_cuGraphExecKernelNodeSetParams(exec, node, launch);
}

/* The setting is read once for each context. */
static void open_context(const char *setting) {
    setenv("CUPOLA_GRAPHS", setting, 1);
    CHECK_OK(cupola_context_create(0, 0, &context));
    CHECK_OK(cpl_module_build(source, "scale", &scale));
    CHECK_OK(cpl_module_build(source, "twist", &twist));
    result = filled_ints(1, 0);
    CHECK_OK(cupola_context_synchronize(NULL));
    expected = 0;
    graph_launches = patches = 0;
}

static void close_context(void) {
    CHECK_OK(cupola_context_synchronize(NULL));
    CHECK((unsigned)int_at(result, 0, NULL) == expected);
    cupola_buffer_release(result);
    cupola_kernel_release(scale);
    cupola_kernel_release(twist);
    detach_and_release(context);
}

/* The bits of `pattern` choose the kernels. */
static void fill_records(int count, uint64_t pattern) {
    uint64_t x;
    CHECK_OK(cupola_buffer_address(result, &x));
    for (int i = 0; i < count; i++) {
        unsigned amount = random_below(&seed, 3), extent = 1 + random_below(&seed, 2);
        smalls[i] = (small_parameters){x, amount};
        larges[i].x = x;
        larges[i].amount = amount;
        records[i] =
            pattern >> i & 1
                ? (cpl_launch_record){twist, {extent, 1, 1}, {1, 1, 1}, &larges[i], sizeof *larges}
                : (cpl_launch_record){scale, {1, 1, 1}, {extent, 1, 1}, &smalls[i], sizeof *smalls};
    }
}

static cupola_status launch(cupola_stream *stream, int count, int *launched) {
    uint64_t before = cupola_launch_count();
    cupola_status status = cpl_launch_chain(stream, records, count, launched);
    CHECK((status == CUPOLA_OK) == (*launched == count));
    CHECK(cupola_launch_count() == before + (uint64_t)*launched);
    for (int i = 0; i < *launched; i++)
        expected = records[i].kernel == twist
                       ? (expected ^ larges[i].amount) * 5 + records[i].grid[0]
                       : expected * 3 + smalls[i].amount + records[i].block[0];
    return status;
}

static void run_on(cupola_stream *stream, int count, uint64_t pattern) {
    int launched;
    fill_records(count, pattern);
    CHECK_OK(launch(stream, count, &launched));
}

static void run(int count, uint64_t pattern) {
    run_on(context->legacy_stream, count, pattern);
}

static void test_random_runs(const char *setting, bool uses_graphs) {
    open_context(setting);
    long objects = driver_objects;
    for (int i = 0; i < 150; i++) {
        int count = 1 + (int)random_below(&seed, CPL_MAX_CHAIN);
        uint64_t pattern = seed;
        for (unsigned times = 1 + random_below(&seed, 4); times > 0; times--)
            run(count, pattern);
    }
    CHECK((graph_launches > 0) == uses_graphs && driver_objects - objects <= 2 * 32);
    close_context();
}

static void test_a_loop_earns_a_graph_and_patches_what_changes(void) {
    open_context("");
    run(20, 0x5a5a5);
    run(20, 0x5a5a5);
    CHECK(graph_launches == 0);
    for (int i = 0; i < 100; i++)
        run(20, 0x5a5a5);
    graph_launches = patches = 0;
    int launched;
    smalls[1].amount += 10;
    larges[0].amount += 10;
    CHECK_OK(launch(context->legacy_stream, 20, &launched));
    CHECK(graph_launches == 1 && patches == 2);
    close_context();
}

static void test_streams_and_observers(void) {
    open_context("1");
    cupola_stream *stream = independent_stream();
    for (int i = 0; i < 4; i++) {
        run_on(i % 2 ? stream : context->legacy_stream, 8, 0x33);
        CHECK_OK(cupola_context_synchronize(NULL));
    }
    CHECK(graph_launches == 4);
    cupola_stream_release(stream);

    cupola_graph *graph;
    CHECK_OK(cupola_graph_begin());
    CHECK_OK(cpl_stream_resolve(context, NULL, &stream));
    run_on(stream, 8, 0x33);
    CHECK_OK(cupola_graph_end(&graph));
    CHECK(graph_launches == 4 && cupola_graph_kernel_count(graph) == 8);
    CHECK_OK(cupola_graph_launch(graph, NULL));
    cupola_graph_release(graph);

    graph_launches = 0;
    CHECK_OK(cupola_profile_start());
    run(8, 0x33);
    CHECK_OK(cupola_profile_stop());
    CHECK(graph_launches == 0);
    close_context();
}

static void test_released_streams_leave_no_graphs_behind(void) {
    open_context("1");
    long objects = 0;
    for (int i = 0; i < 10; i++) {
        cupola_stream *stream = independent_stream();
        run_on(stream, 8, 0x33);
        cupola_stream_release(stream);
        CHECK_OK(cupola_context_synchronize(NULL));
        objects = i == 0 ? driver_objects : objects;
    }
    CHECK(graph_launches == 10 && driver_objects == objects);
    close_context();
}

static void test_a_graph_keeps_its_kernels(void) {
    open_context("1");
    run(4, 0xf);
    cupola_kernel_release(twist);
    twist = NULL;
    run(4, 0);
    CHECK(graph_launches == 2);
    close_context();
}

static void test_each_failure(bool *failing) {
    for (long place = 1, left = 0; left == 0; place++) {
        open_context("1");
        run(2, 0);
        fill_records(7, 0x15);
        countdown = place;
        *failing = true;
        int launched;
        cupola_status status = launch(context->legacy_stream, 7, &launched);
        *failing = false;
        left = countdown;
        CHECK(status == CUPOLA_OK || left == 0);
        run(7, 0x15);
        close_context();
    }
}

static void test_a_fault_counts_the_steps_before_it(void) {
    open_context("1");
    fill_records(8, 0);
    smalls[5].x = 0;
    int launched;
    CHECK(launch(context->legacy_stream, 8, &launched) != CUPOLA_OK);
    CHECK(launched == 5 && graph_launches == 1);
    close_context();
}

int main(void) {
    prepare_faults();
    cpl_driver.cuGraphLaunch = count_launch;
    cpl_driver.cuGraphExecKernelNodeSetParams = count_patch;
    test_random_runs("0", false);
    test_random_runs("1", true);
    test_random_runs("", true);
    test_a_loop_earns_a_graph_and_patches_what_changes();
    test_streams_and_observers();
    test_released_streams_leave_no_graphs_behind();
    test_a_graph_keeps_its_kernels();
    /* A GPU takes too long over this many contexts, and reports a fault only at a wait. */
    if (runs_on_cpu()) {
        test_each_failure(&failing_driver);
        test_each_failure(&failing_allocator);
        if (!getenv("CUPOLA_CPU_DELAY"))
            test_a_fault_counts_the_steps_before_it();
    }
    return 0;
}
