/* Fails each host allocation of compiles, links, conversions and listings, also on the threads that
 * compile in the background. A call must then say that memory ran out, or give the very result that
 * it gives otherwise, and the cache must never keep a spoilt one. The arguments are those of
 * test_array_faults. */
#include "faults.h"
#include "programs/program.h"

#include "base/file.h"
#include "base/sha256.h"
#include "compile/builtin/background.h"

static const char caller[] =
    "__device__ int plus(int, int);\n"
    "__constant__ int offset;\n"
    "template <class T> __global__ void fill(T *x, T value) { *x = value; }\n"
    "extern \"C\" __global__ void add(int *x, int amount) {\n"
    "    *x = plus(*x, amount + offset);\n"
    "}\n";
static const char callee[] = "__device__ int plus(int a, int b) { return a + b; }\n";

/* Of all that the program under test has been told. */
static cpl_sha256 told;

static void note(const cupola_binary *binary) {
    cpl_sha256_add(&told, cupola_binary_image(binary), cupola_binary_size(binary));
    cpl_sha256_add_string(&told, cupola_binary_architecture(binary));
    for (int k = 0; k < cupola_binary_kernel_count(binary); k++) {
        const cupola_signature *kernel = cupola_binary_kernel(binary, k);
        cpl_sha256_add_string(&told, kernel->name);
        for (int i = 0; i < kernel->parameter_count; i++) {
            cpl_sha256_add_string(&told, kernel->parameters[i].name);
            cpl_sha256_add_string(&told, kernel->parameters[i].type);
        }
    }
    for (int v = 0; v < cupola_binary_variable_count(binary); v++)
        cpl_sha256_add_string(&told, cupola_binary_variable(binary, v)->name);
}

#define MAKE_NOTED(name, call) \
    MAKE(binary, name, call);  \
    note(name)

static cupola_status list(const cupola_binary *binary) {
    char *text;
    CPL_TRY(cupola_binary_listing(binary, "add", &text));
    cpl_sha256_add_string(&told, text);
    free(text);
    return CUPOLA_OK;
}

static cupola_status link_and_convert(holdings *held) {
    cupola_compile_options options = {sizeof options, .architecture = 90,
                                      .format = CUPOLA_FORMAT_LTO_IR};
    MAKE_NOTED(first, cupola_compile(caller, &options, &first));
    MAKE_NOTED(second, cupola_compile(callee, &options, &second));
    MAKE_NOTED(linked, cupola_binary_link((cupola_binary *[]){first, second}, 2, &linked));
    MAKE_NOTED(instance, cupola_binary_instantiate(linked, "fill<float>", &instance));
    MAKE_NOTED(ptx, cupola_binary_convert(linked, CUPOLA_FORMAT_PTX, NULL, &ptx));
    return list(ptx);
}

/* This runs ptxas where there is one, which no cache spares. */
static cupola_status assemble(holdings *held) {
    static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                              ".visible .entry add() { ret; }\n";
    MAKE_NOTED(read, cupola_binary_from_image(ptx, strlen(ptx), &read));
    MAKE_NOTED(cubin, cupola_binary_convert(read, CUPOLA_FORMAT_CUBIN, NULL, &cubin));
    cupola_resources used = {sizeof used};
    CPL_TRY(cupola_binary_resources(cubin, "add", &used));
    CHECK(used.registers > 0 && used.spill_store_bytes == 0);
    return CUPOLA_OK;
}

static cupola_status link_for_the_device(holdings *held) {
    MAKE(linker, linker, cupola_linker_create(NULL, &linker));
    CPL_TRY(cupola_linker_add_source(linker, caller, NULL));
    CPL_TRY(cupola_linker_add_source(linker, callee, NULL));
    MAKE(module, module, cupola_linker_finish(linker, &module));
    MAKE(kernel, add, cupola_module_kernel(module, "add", &add));
    note(cupola_module_binary(module));
    return CUPOLA_OK;
}

/* The advice is the result. */
static cupola_status be_refused(holdings *held) {
    (void)held;
    cupola_binary *binary;
    cupola_status status = cupola_compile(
        "__global__ void __cluster_dims__(2) k() {}",
        &(cupola_compile_options){sizeof(cupola_compile_options), .architecture = 80}, &binary);
    CHECK(status != CUPOLA_OK);
    if (status != CUPOLA_ERROR_COMPILE)
        return status;
    CHECK(strstr(cupola_error_message(), "needs compute capability 9.0") != NULL);
    return CUPOLA_OK;
}

typedef cupola_status compiling_program(holdings *held);

static cupola_status run(compiling_program *program, cpl_digest *result) {
    holdings held = {0};
    told = cpl_sha256_start();
    cupola_status status = program(&held);
    *result = cpl_sha256_finish(told);
    shuffle(&held, &sampling.seed);
    release_all(&held);
    return status;
}

static cpl_arena arena;
static const char *cache;

static void empty_the_cache(void) {
    if (cache)
        cpl_folder_remove(cache);
    CHECK_OK(cpl_folder_make_temporary(&arena, &cache));
    setenv("CUPOLA_CACHE_DIR", cache, 1);
}

static void fail_in_turn(compiling_program *program, bool is_cached, unsigned gap) {
    cpl_digest expected, found;
    CHECK_OK(run(program, &expected));
    long faults = 0;
    for (long nth = next_gap(gap);; nth += next_gap(gap), faults++) {
        if (!is_cached)
            empty_the_cache();
        countdown = nth;
        cupola_status status = run(program, &found);
        bool injected = end_countdown();
        if (status != CUPOLA_OK) {
            CHECK(injected && status == CUPOLA_ERROR_OUT_OF_MEMORY);
            CHECK_OK(run(program, &found));
        }
        CHECK(strcmp(found.hex, expected.hex) == 0);
        if (!injected)
            break;
    }
    printf("injected %ld faults\n", faults);
}

static void write_store(cpl_text *source, const void *nth) {
    countdown = *(const long *)nth;
    failing_allocator = countdown > 0;
    cpl_text_add(source, "extern \"C\" __global__ void store(int *x) { *x = 1234; }\n");
}

static atomic_int writes;

/* Only the first writer, which is a worker, has an allocation fail. */
static void write_failing_once(cpl_text *source, const void *nth) {
    write_store(source, writes == 0 ? nth : &(long){0});
    writes++;
}

static void test_whoever_waits_makes_up_for_a_worker(void) {
    long nth = 0;
    for (bool injected = true; injected;) {
        empty_the_cache();
        nth += next_gap(2);
        writes = 0;
        cpl_compile_task *task =
            cpl_compile_task_create(write_failing_once, &nth, sizeof nth, (cpl_target){80, true});
        cpl_compile_task_start(task);
        while (writes == 0)
            usleep(100);
        cupola_binary *binary;
        CHECK_OK(cpl_compile_task_wait(task, &binary));
        CHECK(strstr(cupola_binary_image(binary), "1234") != NULL);
        injected = countdown == 0;
        cpl_compile_task_destroy(task);
    }
    countdown = 0;
    CHECK(nth > 3);
}

int main(int count, char **arguments) {
#ifdef __SANITIZE_THREAD__
    return CHECK_SKIPPED; /* test_background and test_kernel_cache have the threads */
#endif
    read_sampling(count, arguments);
    prepare_faults();
    empty_the_cache();
    failing_allocator = true;
    fail_in_turn(link_and_convert, true, 5);
    fail_in_turn(link_for_the_device, true, 1);
    fail_in_turn(assemble, true, 1);
    fail_in_turn(link_and_convert, false, 60);
    fail_in_turn(be_refused, true, 1);
    failing_allocator = false;
    test_whoever_waits_makes_up_for_a_worker();
    cpl_folder_remove(cache);
    cpl_arena_free(&arena);
    return 0;
}
