/* Linking, converting and reading binaries from C. */
#include "check.h"
#include "kernels.h"

#include <cupola/linker.h>

static const char caller[] =
    "__device__ int plus(int, int);\n"
    "extern \"C\" __global__ void add(int *x, int amount, int n) {\n"
    "    __shared__ int held[64];\n"
    "    held[threadIdx.x] = amount;\n"
    "    __syncthreads();\n"
    "    if (threadIdx.x < n) x[threadIdx.x] = plus(x[threadIdx.x], held[n - 1]);\n"
    "}\n";
static const char callee[] = "__device__ int plus(int a, int b) { return a + b; }\n";

/* nvJitLink leaks some of its own memory when it assembles PTX. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libnvJitLink";
}

static cupola_binary *link_for_hopper(cupola_format format) {
    cupola_compile_options options = {sizeof options, .architecture = 90, .format = format,
                                      .relocatable = true};
    cupola_binary *parts[2] = {0}, *linked = NULL;
    CHECK_OK(cupola_compile(caller, &options, &parts[0]));
    CHECK_OK(cupola_compile(callee, &options, &parts[1]));
    CHECK(cupola_binary_format(parts[0]) == format && cupola_binary_kernel_count(parts[0]) == 1);
    CHECK_FAILS(cupola_binary_link(parts, 1, &linked), CUPOLA_ERROR_COMPILE, "plus");
    CHECK_OK(cupola_binary_link(parts, 2, &linked));
    cupola_binary_release(parts[0]);
    cupola_binary_release(parts[1]);
    return linked;
}

static void test_linking_with_no_device(cupola_format format) {
    cupola_binary *linked = link_for_hopper(format), *ptx = NULL, *cubin = NULL;
    CHECK(cupola_binary_format(linked) == CUPOLA_FORMAT_CUBIN);
    CHECK(strcmp(cupola_binary_architecture(linked), "sm_90") == 0);
    CHECK(strcmp(cupola_binary_kernel(linked, 0)->parameters[1].name, "amount") == 0);

    char *text = NULL;
    CHECK_OK(cupola_binary_convert(linked, CUPOLA_FORMAT_PTX, NULL, &ptx));
    CHECK_OK(cupola_binary_listing(ptx, "add", &text));
    CHECK((strstr(text, "call") == NULL) == (format == CUPOLA_FORMAT_LTO_IR));
    free(text);

    cupola_resources used = {sizeof used};
    CHECK_OK(cupola_binary_resources(linked, "add", &used));
    CHECK(used.registers > 0 && used.shared_bytes == 256 && used.spill_store_bytes == -1);
    CHECK_OK(cupola_binary_convert(ptx, CUPOLA_FORMAT_CUBIN, "sm_80", &cubin));
    CHECK(strcmp(cupola_binary_architecture(cubin), "sm_80") == 0);
    CHECK_OK(cupola_binary_resources(cubin, "add", &used));
    CHECK(used.shared_bytes == 256 && used.spill_store_bytes == 0);

    CHECK_FAILS(cupola_binary_resources(ptx, "add", &used), CUPOLA_ERROR_VALUE, "only a cubin");
    CHECK_FAILS(cupola_binary_listing(ptx, "absent", &text), CUPOLA_ERROR_NOT_FOUND, "add");
    CHECK_FAILS(cupola_binary_convert(ptx, CUPOLA_FORMAT_PTX, "90", &cubin), CUPOLA_ERROR_VALUE,
                "sm_90");
    cupola_binary_release(cubin);
    cupola_binary_release(ptx);
    cupola_binary_release(linked);
}

static void test_plain_code_calls_optimised_code(void) {
    cupola_compile_options options = {sizeof options, .architecture = 90, .relocatable = true};
    cupola_binary *parts[2], *linked;
    CHECK_OK(cupola_compile(caller, &options, &parts[0]));
    options.format = CUPOLA_FORMAT_LTO_IR;
    CHECK_OK(cupola_compile(callee, &options, &parts[1]));
    CHECK_OK(cupola_binary_link(parts, 2, &linked));
    CHECK(cupola_binary_kernel_count(linked) == 1);
    cupola_binary_release(linked);
    cupola_binary_release(parts[0]);
    cupola_binary_release(parts[1]);
}

/* A fatbin does not list its kernels, so those of the link are told from the device runtime's,
 * such as memcpy_3d_device, by their names alone. */
static void test_a_fatbin_keeps_its_kernels(void) {
    cupola_compile_options options = {sizeof options, .architecture = 90, .relocatable = true,
                                      .format = CUPOLA_FORMAT_FATBIN};
    cupola_binary *fatbin = NULL, *linked = NULL;
    const cupola_signature *kernel;
    cupola_status status =
        cupola_compile("__global__ void heat_3d_device(int *x) { *x = 1; }", &options, &fatbin);
    if (status == CUPOLA_ERROR_MISSING_LIBRARY) /* nvcc */
        return;
    CHECK_OK(status);
    CHECK_OK(cupola_binary_link(&fatbin, 1, &linked));
    CHECK_OK(cupola_binary_find_kernel(linked, "heat_3d_device", &kernel));
    cupola_binary_release(linked);
    cupola_binary_release(fatbin);
}

static void test_optimised_code_runs(void) {
    cupola_compile_options options = {sizeof options, .flags = (const char *[]){"-dlto", NULL}};
    cupola_linker *linker = NULL;
    cupola_module *module = NULL;
    CHECK_OK(cupola_linker_create(NULL, &linker));
    CHECK_OK(cupola_linker_add_source(linker, caller, &options));
    CHECK_OK(cupola_linker_add_source(linker, callee, &options));
    CHECK_OK(cupola_linker_finish(linker, &module));
    cupola_linker_release(linker);

    cupola_kernel *add = kernel_of(module, "add");
    cupola_buffer *values = filled_ints(4, 3);
    CHECK_OK(launch_add(add, values, 2, 4, NULL));
    CHECK(int_at(values, 3, NULL) == 5);
    cupola_buffer_release(values);
    cupola_kernel_release(add);
    cupola_module_release(module);
}

int main(void) {
    test_linking_with_no_device(CUPOLA_FORMAT_CUBIN);
    test_linking_with_no_device(CUPOLA_FORMAT_LTO_IR);
    test_plain_code_calls_optimised_code();
    test_a_fatbin_keeps_its_kernels();
    test_optimised_code_runs();
    return EXIT_SUCCESS;
}
