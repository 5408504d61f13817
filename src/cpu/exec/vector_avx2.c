#include "cpu/program.h"

#ifdef __x86_64__
#define CPL_VECTOR_AVX2
#include "cpu/exec/vector_unit.h"
#endif

const cpl_cpu_vector_unit *cpl_vector_avx2(void) {
#ifdef __x86_64__
    static const cpl_cpu_vector_unit unit = VECTOR_UNIT;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))
        return &unit;
#endif
    return NULL;
}
