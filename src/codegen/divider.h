#ifndef CPL_CODEGEN_DIVIDER_H
#define CPL_CODEGEN_DIVIDER_H

#include <stdint.h>

/* The host's side of Divider in kernels/cupola/types.cuh: Granlund and Montgomery's division by
 * multiplication. */
typedef struct cpl_divider {
    int64_t divisor;
    uint32_t magic, shift;
} cpl_divider;

static inline cpl_divider cpl_divider_for(int64_t divisor) {
    cpl_divider divider = {divisor > 0 ? divisor : 1, 1, 0};
    if (divisor > 1 && divisor <= INT32_MAX) {
        uint64_t d = (uint64_t)divisor;
        divider.shift = 64 - (uint32_t)__builtin_clzll(d - 1);
        divider.magic = (uint32_t)(((((uint64_t)1 << divider.shift) - d) << 32) / d + 1);
    }
    return divider;
}

#endif
