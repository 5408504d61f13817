/* Shorthand for the runtime's tests. Any failure ends the test. */
#ifndef CUPOLA_TESTS_KERNELS_H
#define CUPOLA_TESTS_KERNELS_H

#include "check.h"

#include <cupola/cupola.h>

/* The arguments of a launch, and their count. */
#define ARGUMENTS(...)                \
    (cupola_argument[]){__VA_ARGS__}, \
        (int)(sizeof((cupola_argument[]){__VA_ARGS__}) / sizeof(cupola_argument))

static const char add_source[] = "extern \"C\" __global__ void add(int *x, int amount, int n) {\n"
                                 "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                                 "    if (i < n) x[i] += amount;\n"
                                 "}\n";

static inline cupola_pointer start_of(cupola_buffer *buffer) {
    return (cupola_pointer){buffer, 0};
}

static inline cupola_module *compile_module(const char *source) {
    cupola_module *module = NULL;
    CHECK_OK(cupola_module_compile(source, NULL, &module));
    return module;
}

static inline cupola_kernel *kernel_of(cupola_module *module, const char *name) {
    cupola_kernel *kernel = NULL;
    CHECK_OK(cupola_module_kernel(module, name, &kernel));
    return kernel;
}

static inline cupola_kernel *compile_kernel(const char *source, const char *name) {
    cupola_module *module = compile_module(source);
    cupola_kernel *kernel = kernel_of(module, name);
    cupola_module_release(module);
    return kernel;
}

static inline cupola_status launch_threads(cupola_kernel *kernel, int threads,
                                           cupola_stream *stream, const cupola_argument *arguments,
                                           int count) {
    cupola_launch_options options = {sizeof options, {1}, {threads}, .stream = stream};
    return cupola_kernel_launch(kernel, &options, arguments, count);
}

/* Runs the kernel of `add_source` on `count` ints. */
static inline cupola_status launch_add(cupola_kernel *add, cupola_buffer *buffer, int amount,
                                       int count, cupola_stream *stream) {
    cupola_launch_options options = {sizeof options, {(count + 63) / 64}, {64}, .stream = stream};
    return cupola_kernel_launch(add, &options,
                                ARGUMENTS(cupola_argument_buffer(buffer),
                                          cupola_argument_int(amount), cupola_argument_int(count)));
}

static inline cupola_buffer *allocate_from(cupola_pool *pool, uint64_t bytes) {
    cupola_buffer *buffer = NULL;
    CHECK_OK(cupola_buffer_allocate(pool, bytes, &buffer));
    return buffer;
}

static inline cupola_buffer *filled_ints(int count, int value) {
    cupola_buffer *buffer = allocate_from(NULL, count * sizeof(int));
    CHECK_OK(cupola_memset(start_of(buffer), (uint32_t)value, sizeof(int), count, NULL));
    return buffer;
}

static inline int int_at(cupola_buffer *buffer, int index, cupola_stream *stream) {
    int value = 0;
    CHECK_OK(cupola_copy_to_host(&value, (cupola_pointer){buffer, index * sizeof value},
                                 sizeof value, stream));
    return value;
}

static inline cupola_stream *independent_stream(void) {
    cupola_stream *stream = NULL;
    cupola_stream_options options = {sizeof options, .non_blocking = true};
    CHECK_OK(cupola_stream_create(&options, &stream));
    return stream;
}

/* Of the default pool if `pool` is NULL. */
static inline cupola_pool_usage usage_of(cupola_pool *pool) {
    cupola_pool_usage usage = {sizeof usage};
    cupola_pool *chosen = cupola_pool_retain(pool);
    if (!chosen)
        CHECK_OK(cupola_pool_default(&chosen));
    CHECK_OK(cupola_pool_describe(chosen, &usage));
    cupola_pool_release(chosen);
    return usage;
}

static inline bool runs_on_cpu(void) {
    cupola_device_info info = {sizeof info};
    CHECK_OK(cupola_device_describe(0, &info));
    return info.is_cpu;
}

/* A seeded generator whose results are the same everywhere. */
static inline unsigned random_below(uint64_t *state, unsigned bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*state >> 33) % bound;
}

#endif
