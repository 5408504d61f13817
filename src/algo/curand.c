/* Banks of cuRAND's generators, which kernels/algo/curand.cuh starts, draws from and skips. */
#include <cupola/curand.h>

#include "array/array.h"
#include "base/memory.h"
#include "base/table.h"
#include "runtime/module/launch.h"

#include <cupola/elementwise.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_THREADS = 128, MAX_SOURCE_BYTES = 256 };

static const struct engine {
    const char *state;
    int state_bytes;
    int sobol_bits; /* 0 for a pseudorandom engine */
    bool scrambled;
    cupola_curand_stride longest_stride;
} engines[] = {
    {"curandStateXORWOW", 48, 0, false, CUPOLA_CURAND_SEQUENCES},
    {"curandStateMRG32k3a", 48, 0, false, CUPOLA_CURAND_SUBSEQUENCES},
    {"curandStateSobol32", 140, 32, false},
    {"curandStateScrambledSobol32", 140, 32, true},
    {"curandStateSobol64", 536, 64, false},
    {"curandStateScrambledSobol64", 536, 64, true},
};

struct cupola_curand {
    const struct engine *engine;
    cupola_array *states;
    cpl_mutex mutex;
    cpl_table kernels; /* by task */
};

/* The kernel's Job. */
typedef struct curand_job {
    uint64_t states, data, scrambles;
    int64_t generators;
    uint64_t count;
    double a, b;
} curand_job;

static void release_kernel(void *kernel) {
    cupola_kernel_release(kernel);
}

/* `task` is the macros that tell algo/curand.cuh what to do. */
static cupola_status get_kernel(cupola_curand *bank, const char *task, cupola_kernel **kernel) {
    cpl_lock(&bank->mutex);
    cupola_status status = CUPOLA_OK;
    *kernel = cpl_table_get(&bank->kernels, task, strlen(task));
    if (!*kernel) {
        char source[2 * MAX_SOURCE_BYTES];
        snprintf(source, sizeof source,
                 "#define STATE %s\n#define STATE_BYTES %d\n%s#include \"algo/curand.cuh\"\n",
                 bank->engine->state, bank->engine->state_bytes, task);
        status = cpl_module_build(source, "cupola_curand", kernel);
        if (status == CUPOLA_OK &&
            (status = cpl_table_put(&bank->kernels, task, strlen(task), *kernel)) != CUPOLA_OK)
            cupola_kernel_release(*kernel);
    }
    cpl_unlock(&bank->mutex);
    return status;
}

/* `data` and `scrambles` are contiguous, or NULL. */
static cupola_status launch(cupola_curand *bank, const char *task, curand_job work,
                            const cupola_array *data, const cupola_array *scrambles,
                            cupola_stream *stream) {
    cupola_kernel *kernel;
    CPL_TRY(get_kernel(bank, task, &kernel));
    CPL_TRY(cpl_array_address(bank->states, stream, &work.states));
    if (data)
        CPL_TRY(cpl_array_address(data, stream, &work.data));
    if (scrambles)
        CPL_TRY(cpl_array_address(scrambles, stream, &work.scrambles));
    work.generators = bank->states->size;
    const unsigned grid[3] = {(unsigned)((work.generators - 1) / BLOCK_THREADS + 1), 1, 1};
    return cpl_launch(kernel, grid, (const unsigned[3]){BLOCK_THREADS, 1, 1}, 0, stream, &work,
                      sizeof work);
}

/* A contiguous copy, or the array itself, with at least `needed` unsigned integers of `bits`. */
static cupola_status require_integers(const cupola_array *array, const char *what, int bits,
                                      int64_t needed, cupola_stream *stream,
                                      cupola_array **result) {
    if (!array || !cpl_dtype_is_integer(array->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "the %s must be an array of integers, not %s", what,
                        array ? cupola_dtype_name(array->dtype) : "nothing");
    if (array->size < needed)
        return cpl_fail(CUPOLA_ERROR_VALUE, "%lld %s are needed, but there are %lld",
                        (long long)needed, what, (long long)array->size);
    return cpl_array_require(array, bits == 32 ? CUPOLA_UINT32 : CUPOLA_UINT64, CUPOLA_ORDER_C,
                             stream, result);
}

static cupola_status start(cupola_curand *bank, const cpl_operation *operation,
                           const cupola_array *seeds, const cupola_array *scrambles,
                           uint64_t offset) {
    const struct engine *engine = bank->engine;
    int bits = engine->sobol_bits, each = bits ? bits : 1;
    if (bits && (8 * cupola_dtype_size(seeds->dtype) != bits || seeds->size % bits != 0))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "each of these generators needs %d direction numbers of type uint%d, but "
                        "there are %lld of type %s",
                        bits, bits, (long long)seeds->size, cupola_dtype_name(seeds->dtype));
    int64_t count = seeds->size / each;
    cupola_array *numbers = NULL, *constants = NULL;
    cupola_status status = require_integers(seeds, bits ? "direction numbers" : "seeds", bits, each,
                                            operation->stream, &numbers);
    if (status == CUPOLA_OK && engine->scrambled)
        status = require_integers(scrambles, "scramble constants", bits, count, operation->stream,
                                  &constants);
    if (status == CUPOLA_OK)
        status = cupola_array_zeros(cupola_dtype_opaque(engine->state_bytes), 1, &count,
                                    &operation->options, &bank->states);
    if (status == CUPOLA_OK)
        status = launch(bank, "#define START\n", (curand_job){.count = offset}, numbers, constants,
                        operation->stream);
    cupola_array_release(numbers);
    cupola_array_release(constants);
    return status;
}

static cupola_status begin(cpl_operation *operation, cupola_stream *stream, const cupola_array *a,
                           const cupola_array *b) {
    cupola_array_options options = {sizeof options, .stream = stream};
    return cpl_operation_begin(operation, &options, 2, (const cupola_array *[]){a, b});
}

cupola_status cupola_curand_create(cupola_curand_engine engine, const cupola_array *seeds,
                                   const cupola_array *scrambles, uint64_t offset,
                                   cupola_stream *stream, cupola_curand **bank) {
    if ((size_t)engine >= CPL_COUNT(engines) || !seeds || !bank)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the engine is unknown, or an argument is NULL");
    int version;
    CPL_TRY(cupola_curand_version(&version));
    cpl_operation operation;
    CPL_TRY(begin(&operation, stream, seeds, scrambles));
    cupola_curand *made = cpl_malloc(sizeof *made);
    if (!made)
        return cpl_operation_end(&operation, CUPOLA_ERROR_OUT_OF_MEMORY);
    *made = (cupola_curand){.engine = &engines[engine], .mutex = CPL_MUTEX_INIT};
    cupola_status status = start(made, &operation, seeds, scrambles, offset);
    if (status == CUPOLA_OK)
        *bank = made;
    else
        cupola_curand_release(made);
    return cpl_operation_end(&operation, status);
}

void cupola_curand_release(cupola_curand *bank) {
    if (!bank)
        return;
    cpl_table_clear(&bank->kernels, release_kernel);
    cupola_array_release(bank->states);
    free(bank);
}

cupola_array *cupola_curand_states(const cupola_curand *bank) {
    return bank->states;
}

static cupola_status describe_draw(cupola_curand_distribution distribution, double a, double b,
                                   cupola_dtype dtype, char *task) {
    static const char *const draws[] = {"uniform", "normal", "log_normal", "poisson",
                                        "poisson_in_place"};
    static const char *const elements[] = {
        [CUPOLA_INT32] = "int",       [CUPOLA_INT64] = "long long",
        [CUPOLA_UINT32] = "unsigned", [CUPOLA_UINT64] = "unsigned long long",
        [CUPOLA_FLOAT32] = "float",   [CUPOLA_FLOAT64] = "double"};
    if ((size_t)distribution >= CPL_COUNT(draws))
        return cpl_fail(CUPOLA_ERROR_VALUE, "%d is no distribution", distribution);
    bool is_normal =
        distribution == CUPOLA_CURAND_NORMAL || distribution == CUPOLA_CURAND_LOG_NORMAL;
    if ((size_t)dtype >= CPL_COUNT(elements) || !elements[dtype] ||
        (is_normal && cpl_dtype_is_integer(dtype)))
        return cpl_fail(CUPOLA_ERROR_TYPE, "%s values cannot be %s; use float32 or float64%s",
                        draws[distribution], cupola_dtype_name(dtype),
                        is_normal ? "" : ", or integers of 32 or 64 bits");
    if (is_normal && b < 0)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the standard deviation is negative: %g", b);
    if (distribution == CUPOLA_CURAND_POISSON && !(a >= 0 && isfinite(a)))
        return cpl_fail(CUPOLA_ERROR_VALUE, "a Poisson mean is finite and not negative, unlike %g",
                        a);
    snprintf(task, MAX_SOURCE_BYTES, "#define DRAW %s\n#define ELEMENT %s\n", draws[distribution],
             elements[dtype]);
    return CUPOLA_OK;
}

cupola_status cupola_curand_fill(cupola_curand *bank, cupola_curand_distribution distribution,
                                 double a, double b, cupola_array *array, cupola_stream *stream) {
    if (!bank || !array)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the generators or the array are NULL");
    char task[MAX_SOURCE_BYTES];
    CPL_TRY(describe_draw(distribution, a, b, array->dtype, task));
    if (array->size == 0)
        return CUPOLA_OK;
    cpl_operation operation;
    CPL_TRY(begin(&operation, stream, bank->states, array));
    bool is_fortran = cupola_array_is_contiguous(array, CUPOLA_ORDER_F);
    cupola_array *dense = NULL;
    cupola_status status =
        cpl_array_require(array, array->dtype, is_fortran ? CUPOLA_ORDER_F : CUPOLA_ORDER_C,
                          operation.stream, &dense);
    if (status == CUPOLA_OK)
        status = launch(bank, task, (curand_job){.count = (uint64_t)array->size, .a = a, .b = b},
                        dense, NULL, operation.stream);
    if (status == CUPOLA_OK && dense != array)
        status = cupola_array_assign(array, dense, operation.stream);
    cupola_array_release(dense);
    return cpl_operation_end(&operation, status);
}

cupola_status cupola_curand_skip(cupola_curand *bank, cupola_curand_stride stride, uint64_t count,
                                 const cupola_array *counts, cupola_stream *stream) {
    static const char *const tasks[] = {"#define SKIP skipahead\n",
                                        "#define SKIP skipahead_sequence\n",
                                        "#define SKIP skipahead_subsequence\n"};
    if (!bank || (unsigned)stride > bank->engine->longest_stride)
        return cpl_fail(CUPOLA_ERROR_VALUE, "these generators cannot skip by that stride");
    cpl_operation operation;
    CPL_TRY(begin(&operation, stream, bank->states, counts));
    cupola_array *dense = NULL;
    cupola_status status = counts ? require_integers(counts, "counts to skip", 64,
                                                     bank->states->size, operation.stream, &dense)
                                  : CUPOLA_OK;
    if (status == CUPOLA_OK)
        status = launch(bank, tasks[stride], (curand_job){.count = count}, dense, NULL,
                        operation.stream);
    cupola_array_release(dense);
    return cpl_operation_end(&operation, status);
}
