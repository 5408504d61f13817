/* Modules, the linker, and the checks of a launch. */
#include "kernels.h"

#include "driver/driver.h"

static const char source[] =
    "__constant__ int factor;\n"
    "__device__ int calls;\n"
    "extern \"C\" __global__ void mix(double *out, signed char c, float4 v, float f, bool b,\n"
    "                                 unsigned u) {\n"
    "    out[0] = c; out[1] = v.x; out[2] = f; out[3] = b; out[4] = u;\n"
    "}\n"
    "extern \"C\" __global__ void last_shared(int *out, int n) {\n"
    "    extern __shared__ int cells[];\n"
    "    if (threadIdx.x == 1) cells[n - 1] = n;\n"
    "    __syncthreads();\n"
    "    if (threadIdx.x == 0) *out = cells[n - 1];\n"
    "}\n"
    "template <class T, int N> __global__ void scale(T *x) { *x *= N * factor; calls++; }\n";

static int warnings;

static void count_warning(const char *message) {
    warnings += strstr(message, "uint64") && strstr(message, "double");
}

static cupola_argument typed(cupola_dtype dtype, int64_t bits) {
    return (cupola_argument){CUPOLA_ARGUMENT_SCALAR,
                             .value.scalar = cupola_scalar_load(dtype, &bits)};
}

enum { MIX_ARGUMENTS = 6 };

/* Launches `mix` with one argument replaced, and reads what it got. */
static cupola_status mix_with(cupola_kernel *mix, int index, cupola_argument replacement,
                              double got[5]) {
    static const float vector[4] = {1, 2, 3, 4};
    cupola_buffer *out = allocate_from(NULL, 5 * sizeof(double));
    cupola_argument arguments[MIX_ARGUMENTS] = {
        cupola_argument_buffer(out), cupola_argument_int(-3), cupola_argument_bytes(vector, 16),
        cupola_argument_float(0.5),  cupola_argument_int(1),  cupola_argument_int(7)};
    arguments[index] = replacement;
    cupola_status status = launch_threads(mix, 1, NULL, arguments, MIX_ARGUMENTS);
    if (status == CUPOLA_OK)
        CHECK_OK(cupola_copy_to_host(got, start_of(out), 5 * sizeof(double), NULL));
    cupola_buffer_release(out);
    return status;
}

static void test_numbers_convert_when_they_fit(cupola_kernel *mix) {
    double got[5] = {0};
    CHECK_OK(mix_with(mix, 3, cupola_argument_int(9), got));
    CHECK(got[0] == -3 && got[1] == 1 && got[2] == 9 && got[3] == 1 && got[4] == 7);
    CHECK_OK(mix_with(mix, 5, typed(CUPOLA_INT32, -1), got));
    CHECK(got[4] == UINT32_MAX && got[2] == 0.5);
    CHECK_OK(mix_with(mix, 1, typed(CUPOLA_INT64, 100), got));
    CHECK(got[0] == 100);

    CHECK_FAILS(mix_with(mix, 1, cupola_argument_int(128), got), CUPOLA_ERROR_OVERFLOW,
                "argument 2 of kernel 'mix' (signed char c)");
    CHECK_FAILS(mix_with(mix, 5, typed(CUPOLA_INT64, -1), got), CUPOLA_ERROR_OVERFLOW, "uint32");
    CHECK_FAILS(mix_with(mix, 5, cupola_argument_float(2), got), CUPOLA_ERROR_TYPE, "type float");
    CHECK_FAILS(mix_with(mix, 3, cupola_argument_float(1e300), got), CUPOLA_ERROR_OVERFLOW,
                "too large for float32");
    CHECK_FAILS(mix_with(mix, 4, cupola_argument_int(2), got), CUPOLA_ERROR_OVERFLOW, "0 or 1");
    CHECK_FAILS(mix_with(mix, 2, cupola_argument_bytes(got, 12), got), CUPOLA_ERROR_TYPE,
                "got 12 bytes, but it takes 16");
    CHECK_FAILS(mix_with(mix, 0, cupola_argument_float(1), got), CUPOLA_ERROR_TYPE,
                "pass an array");
    CHECK_FAILS(mix_with(mix, 3, cupola_argument_buffer(NULL), got), CUPOLA_ERROR_TYPE,
                "a pointer");
    CHECK_FAILS(launch_threads(mix, 1, NULL, ARGUMENTS(cupola_argument_int(1))), CUPOLA_ERROR_TYPE,
                "takes 6 arguments, but got 1");
}

static void test_elements_must_match_the_pointee(cupola_kernel *mix) {
    double got[5] = {0};
    cupola_buffer *out = allocate_from(NULL, sizeof got);
    cupola_argument array = cupola_argument_buffer(out), one = cupola_argument_int(1);
    cupola_argument arguments[] = {array, one, cupola_argument_bytes(got, 16), one, one, one};
    arguments[0].dtype = CUPOLA_COMPLEX128;
    CHECK_OK(launch_threads(mix, 1, NULL, arguments, MIX_ARGUMENTS));
    arguments[0].dtype = CUPOLA_UINT64;
    CHECK_FAILS(launch_threads(mix, 1, NULL, arguments, MIX_ARGUMENTS), CUPOLA_ERROR_TYPE,
                "array of uint64, but the kernel reads float64");
    cupola_launch_options lenient = {sizeof lenient, {1}, {1}, .lenient = true};
    for (int i = 0; i < 2; i++)
        CHECK_OK(cupola_kernel_launch(mix, &lenient, arguments, MIX_ARGUMENTS));
    CHECK(warnings == 1);
    cupola_buffer_release(out);
}

static bool refuse_warning(const char *message) {
    return !strstr(message, "float64") || !strstr(message, "float2");
}

static void test_an_array_keeps_its_offset_and_dtype(void) {
    cupola_module *module = compile_module("__global__ void one(double *x) { *x = 1; }\n"
                                           "__global__ void two(float2 *x) { x->y = 2; }\n");
    cupola_kernel *one = kernel_of(module, "one"), *two = kernel_of(module, "two");
    double values[2] = {0};
    cupola_array *whole, *second, *integers;
    CHECK_OK(cupola_array_from_host(CUPOLA_FLOAT64, 1, (int64_t[]){2}, values, NULL, NULL, &whole));
    cupola_buffer *buffer = cupola_array_buffer(whole);
    CHECK_OK(cupola_array_from_buffer(buffer, 8, CUPOLA_FLOAT64, 0, NULL, NULL, &second));
    CHECK_OK(cupola_array_from_buffer(buffer, 0, CUPOLA_INT64, 0, NULL, NULL, &integers));
    CHECK_OK(launch_threads(one, 1, NULL, ARGUMENTS(cupola_argument_array(second))));
    CHECK_FAILS(launch_threads(one, 1, NULL, ARGUMENTS(cupola_argument_array(integers))),
                CUPOLA_ERROR_TYPE, "int64");
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .confirm = refuse_warning}));
    CHECK_FAILS(launch_threads(two, 1, NULL, ARGUMENTS(cupola_argument_array(whole))),
                CUPOLA_ERROR_TYPE, "float2");
    CHECK_OK(cupola_array_download(whole, values, NULL, NULL));
    CHECK(values[0] == 0 && values[1] == 1);
    cupola_array_release(integers);
    cupola_array_release(second);
    cupola_array_release(whole);
    cupola_kernel_release(one);
    cupola_kernel_release(two);
    cupola_module_release(module);
}

static void test_limits_are_named(cupola_module *module) {
    cupola_kernel *kernel = kernel_of(module, "last_shared");
    cupola_buffer *out = filled_ints(1, 0);
    cupola_argument arguments[] = {cupola_argument_buffer(out), cupola_argument_int(15000)};
    const struct {
        cupola_launch_options options;
        const char *words;
    } refused[] = {
        {{sizeof(cupola_launch_options), {1, 65536}, {1}}, "1 to 65535"},
        {{sizeof(cupola_launch_options), {0}, {1}}, "is 0 along x"},
        {{sizeof(cupola_launch_options), {1}, {1, 1, 65}}, "1 to 64"},
        {{sizeof(cupola_launch_options), {1}, {64, 32}}, "limit is 1024"},
        {{sizeof(cupola_launch_options), {1}, {2}, 1 << 20}, "dynamic shared memory"},
    };
    uint64_t launches = cupola_launch_count();
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        CHECK_FAILS(cupola_kernel_launch(kernel, &refused[i].options, arguments, 2),
                    CUPOLA_ERROR_VALUE, refused[i].words);
    cupola_launch_options large = {sizeof large, {1}, {2}, 60000};
    CHECK_OK(cupola_kernel_launch(kernel, &large, arguments, 2));
    CHECK(int_at(out, 0, NULL) == 15000 && cupola_launch_count() == launches + 1);
    cupola_buffer_release(out);
    cupola_kernel_release(kernel);
}

static void test_an_instance_shares_the_variables(cupola_module *module) {
    cupola_buffer *factor, *calls, *x = filled_ints(1, 2);
    cupola_kernel *scale = kernel_of(module, "scale<int, 4>"), *missing;
    CHECK_OK(cupola_module_variable(module, "factor", &factor));
    CHECK_OK(cupola_module_variable(module, "calls", &calls));
    for (uint32_t value = 2; value <= 3; value++) {
        CHECK_OK(cupola_memset(start_of(factor), value, 4, 1, NULL));
        CHECK_OK(launch_threads(scale, 1, NULL, ARGUMENTS(cupola_argument_buffer(x))));
    }
    CHECK(int_at(x, 0, NULL) == 2 * 8 * 12 && int_at(calls, 0, NULL) == 2);
    CHECK_FAILS(cupola_module_kernel(module, "absent", &missing), CUPOLA_ERROR_NOT_FOUND, "mix");
    cupola_buffer_release(factor);
    CHECK_FAILS(cupola_module_variable(module, "absent", &factor), CUPOLA_ERROR_NOT_FOUND,
                "no variable 'absent'");
    cupola_buffer_release(calls);
    cupola_buffer_release(x);
    cupola_kernel_release(scale);
}

static void test_a_loaded_image_checks_sizes(void) {
    cupola_module *compiled = compile_module(add_source), *loaded;
    const cupola_binary *binary = cupola_module_binary(compiled);
    CHECK_OK(cupola_module_load_image(cupola_binary_image(binary), cupola_binary_size(binary), NULL,
                                      &loaded));
    cupola_kernel *add = kernel_of(loaded, "add");
    cupola_buffer *x = filled_ints(1, 1);
    cupola_argument array = cupola_argument_buffer(x), one = typed(CUPOLA_INT32, 1);
    CHECK_OK(launch_threads(add, 1, NULL, ARGUMENTS(array, one, one)));
    CHECK(int_at(x, 0, NULL) == 2);
    CHECK_FAILS(launch_threads(add, 1, NULL, ARGUMENTS(array, one)), CUPOLA_ERROR_TYPE, "takes 3");
    cupola_buffer_release(x);
    cupola_kernel_release(add);
    cupola_module_release(loaded);
    cupola_module_release(compiled);
    CHECK_FAILS(cupola_module_load_file("/no/such.ptx", &loaded), CUPOLA_ERROR_IO, "/no/such.ptx");
}

static cupola_status link_sources(const char *const *sources, int count, cupola_module **module) {
    cupola_linker *linker;
    CHECK_OK(cupola_linker_create(NULL, &linker));
    for (int i = 0; i < count; i++)
        CHECK_OK(cupola_linker_add_source(linker, sources[i], NULL));
    cupola_status status = cupola_linker_finish(linker, module);
    cupola_linker_release(linker);
    return status;
}

static void test_linking(void) {
    const char *sources[] = {"__device__ int triple(int);\n"
                             "__global__ void apply(int *x, int y) { *x = triple(y); }",
                             "__device__ int triple(int y) { return 3 * y; }"};
    cupola_module *module = NULL;
    CHECK_FAILS(link_sources(sources, 1, &module), CUPOLA_ERROR_COMPILE, "triple");
    CHECK_OK(link_sources(sources, 2, &module));
    cupola_kernel *apply = kernel_of(module, "apply");
    cupola_buffer *x = filled_ints(1, 0);
    CHECK_OK(launch_threads(apply, 1, NULL,
                            ARGUMENTS(cupola_argument_buffer(x), cupola_argument_int(5))));
    CHECK(int_at(x, 0, NULL) == 15);
    cupola_buffer_release(x);
    cupola_kernel_release(apply);
    cupola_module_release(module);
}

/* Last, since on a GPU it ends the context. compute-sanitizer would count its fault as an error. */
static void test_checking_names_the_kernel_that_faults(void) {
    cupola_kernel *add = compile_kernel(add_source, "add");
    cupola_set_checking(true);
    CHECK_FAILS(launch_add(add, NULL, 1, 1, NULL), CUPOLA_ERROR_LAUNCH, "add");
    CHECK(runs_on_cpu() || strstr(cupola_error_message(), "context is lost"));
    cupola_kernel_release(add);
}

int main(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .warn = count_warning}));
    cupola_module *module = compile_module(source);
    cupola_kernel *mix = kernel_of(module, "mix");
    test_numbers_convert_when_they_fit(mix);
    test_elements_must_match_the_pointee(mix);
    test_limits_are_named(module);
    test_an_instance_shares_the_variables(module);
    cupola_module_release(module);
    cupola_kernel_release(mix);
    test_a_loaded_image_checks_sizes();
    test_linking();
    test_an_array_keeps_its_offset_and_dtype();
    if (!cpl_sanitizer_is_in_process())
        test_checking_names_the_kernel_that_faults();
    return 0;
}
