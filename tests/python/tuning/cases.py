"""The kernels that the tests of cupola.tune search over."""

import cupola

# MODE 0 is right, 1 writes nothing, 2 is off in one element, 3 does not compile and 4 faults.
SOURCE = """
#ifndef MODE
#define MODE 0
#endif
static_assert(MODE != 3, "no such mode");
__constant__ float offset;

__global__ void add(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && MODE != 1)
        y[i + (MODE == 4 ? 1ll << 40 : 0)] += x[i] + offset + (MODE == 2 && i == 5);
}

__global__ void compact(int *out, int *count) { out[atomicAdd(count, 1)] = 1; }

template <class T, int N, bool NEGATE> __global__ void fill(T *y) { *y = NEGATE ? -N : N; }
"""
N = 100


def tune_add(y, x, **options):
    defaults = {"threads": x.size, "cache": False, "progress": False}
    return cupola.tune(SOURCE, "add", (y, x, x.size), **{**defaults, **options})


def statuses(tuned):
    return {tuple(trial.choices.values()): trial.status for trial in tuned.trials}
