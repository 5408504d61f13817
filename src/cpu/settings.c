#include "cpu/settings.h"

#include "driver/capability.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cpl_cpu_settings cpl_cpu;

static _Thread_local struct {
    bool is_new;
    char text[EXPLANATION_BYTES];
} explanation;

void cpl_cpu_explain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(explanation.text, sizeof explanation.text, format, arguments);
    va_end(arguments);
    explanation.is_new = true;
}

const char *cpl_cpu_take_explanation(void) {
    bool is_new = explanation.is_new;
    explanation.is_new = false;
    return is_new ? explanation.text : NULL;
}

/* Leaves `value` alone if the variable is unset. */
static CUresult read_number(const char *name, size_t least, size_t most, size_t *value) {
    static const char suffixes[] = "KMGT";
    const char *text = getenv(name);
    if (!text || !*text)
        return CUDA_SUCCESS;
    char *end;
    size_t number = strtoull(text, &end, 10);
    const char *suffix = *end && end != text ? strchr(suffixes, *end) : NULL;
    unsigned shift = suffix ? 10 * (unsigned)(suffix - suffixes + 1) : 0;
    if (end[suffix != NULL] || number > most >> shift || number << shift < least)
        return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE,
                            "%s is '%s'; set it to a whole number from %zu to %zu", name, text,
                            least, most);
    *value = number << shift;
    return CUDA_SUCCESS;
}

static CUresult read_capability(unsigned *architecture) {
    const char *text = getenv("CUPOLA_CPU_CAPABILITY");
    if (!text || !*text || strcmp(text, "8.0") == 0)
        *architecture = CPL_CPU_ARCHITECTURE;
    else if (strcmp(text, "9.0") == 0)
        *architecture = CPL_HOPPER;
    else
        return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE,
                            "CUPOLA_CPU_CAPABILITY is '%s'; set it to 8.0 or 9.0", text);
    return CUDA_SUCCESS;
}

static size_t usable_cores(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < MAX_WORKERS ? (size_t)count : MAX_WORKERS;
}

CUresult cpl_cpu_read_settings(const cpl_cpu_vector_unit *portable,
                               const cpl_cpu_vector_unit *avx2) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
    size_t devices = 1, cores = usable_cores(), workers = cores, uses_avx2 = 1, seed = SIZE_MAX;
    size_t checker_memory = memory;
    CPL_CPU_TRY(read_number("CUPOLA_CPU_CHECK_MEMORY", 1 << 20, (size_t)1 << 44, &checker_memory));
    CPL_CPU_TRY(read_number("CUPOLA_CPU_MEMORY", 1, (size_t)1 << 44, &memory));
    CPL_CPU_TRY(read_number("CUPOLA_CPU_DEVICES", 1, MAX_DEVICES, &devices));
    CPL_CPU_TRY(read_number("CUPOLA_CPU_THREADS", 1, MAX_WORKERS, &workers));
    CPL_CPU_TRY(read_number("CUPOLA_CPU_AVX2", 0, 1, &uses_avx2));
    CPL_CPU_TRY(read_number("CUPOLA_CPU_DELAY", 0, UINT32_MAX, &seed));
    size_t shuffle_seed = SIZE_MAX;
    CPL_CPU_TRY(read_number("CUPOLA_CPU_SHUFFLE", 0, UINT32_MAX, &shuffle_seed));
    unsigned architecture;
    CPL_CPU_TRY(read_capability(&architecture));
    const char *check = getenv("CUPOLA_CHECK");
    bool checks = check && *check && strcmp(check, "0") != 0;
    cpl_cpu =
        (struct cpl_cpu_settings){.memory_bytes = memory,
                                  .checker_bytes = checker_memory,
                                  .devices = (unsigned)devices,
                                  .workers = (unsigned)workers,
                                  .multiprocessors = cores < 4 ? 4 : (unsigned)cores,
                                  .architecture = architecture,
                                  .max_shared = (architecture < CPL_HOPPER ? 163 : 227) * 1024,
                                  .checks = checks,
                                  .delays = seed != SIZE_MAX && !checks,
                                  .wants_delays = seed != SIZE_MAX,
                                  .delay_seed = seed,
                                  .shuffles = shuffle_seed != SIZE_MAX,
                                  .shuffle_seed = shuffle_seed,
                                  .vector = uses_avx2 && avx2 ? avx2 : portable};
    return CUDA_SUCCESS;
}
