"""Kernels with one bug each. `python planted_bugs.py [name ...]` prints the reports as JSON.

"// bug" marks the line that must be reported, and "// other" the second place of a race or a
deadlock, which may be met in either order.
"""

import json
import sys
from dataclasses import dataclass

import numpy as np
import pycuda.driver as drv

import cupola


@dataclass
class Bug:
    """`body` runs on two blocks of 64 threads, and `a` points to 100 ints, all 1."""

    body: str
    words: tuple[str, ...]
    needs_checker: bool = False
    before: str = ""

    @property
    def source(self):
        return (
            f"#include <assert.h>\n{self.before}\n__global__ void faulty(int *a, int *b) {{\n"
            f"[[maybe_unused]] int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n"
            f"{self.body}\n}}\n"
        )

    def places(self, mark):
        lines = enumerate(self.source.splitlines(), 1)
        return [f"kernel.cu:{number}: {line.strip()}" for number, line in lines if mark in line]


def checked(body, *words):
    return Bug(body, words, needs_checker=True)


SHARED = "__shared__ int s[64];\n"
BUGS = {
    "write_past_end": Bug(
        "if (i <= 100)\n a[i] = 0; // bug",
        (
            "out-of-bounds write of 4",
            "0 bytes past the end of the 400-byte",
            "(36, 0, 0) of block (1,",
        ),
    ),
    "read_before_start": Bug(
        "if (i < 100)\n b[i] = a[i - 2]; // bug", ("out-of-bounds read", "8 bytes before the start")
    ),
    "far_past_end": Bug("a[i == 5 ? 9000 : 0] = 1; // bug", ("35600 bytes past the end",)),
    "vector_overhang": Bug(
        "if (i == 0)\n *(int4 *)b = *(int4 *)(a + 96 + 4 * a[0]); // bug", ("read of 16 bytes",)
    ),
    "atomic_past_end": Bug("atomicAdd(&a[i % 101], 1); // bug", ("out-of-bounds atomic",)),
    "null_pointer": Bug("unset[t] = 1; // bug", ("null pointer",), before="__device__ int *unset;"),
    "misaligned": Bug("if (i == 0)\n *(double *)(a + 1) = 2; // bug", ("misaligned write of 8",)),
    "in_inlined_function": Bug(
        "b[t] = peek(a, i);",
        ("out-of-bounds read",),
        before="__device__ int peek(int *p, int i) {\n return __ldg(p + i); // bug\n}",
    ),
    "in_called_function": Bug(
        "poke(a, i); // other",
        ("called from",),
        before="__device__ __noinline__ void poke(int *p, int i) {\n p[i] = 2; // bug\n}",
    ),
    "shared_past_end": Bug(
        SHARED + "s[t + 1] = t; // bug\n __syncthreads();\n b[t] = s[t | 1];",
        ("0 bytes past the end of the 256-byte shared array s",),
    ),
    "dynamic_shared_missing": Bug(
        "extern __shared__ int d[];\n d[t] = t; // bug\n __syncthreads();\n b[t] = d[63 - t];",
        ("0-byte shared array d",),
    ),
    "local_past_end": Bug(
        "int own[8] = {};\n own[t & 7] = t;\n b[t] = own[a[0] * 300]; // bug", ("local memory",)
    ),
    "constant_past_end": Bug(
        "b[t] = table[t]; // bug", ("16-byte variable table",), before="__constant__ int table[4];"
    ),
    "use_after_free": Bug("b[t] = a[t]; // bug", ("use-after-free read", "freed 400-byte")),
    "heap_past_end": Bug(
        "volatile int *p = (int *)malloc(16);\n p[3 + a[0]] = 1; // bug",
        ("16-byte block from malloc",),
    ),
    "heap_use_after_free": Bug(
        "volatile int *p = (int *)malloc(16 * a[0]);\n b[t] = p != 0;\n p[0] = 1;\n"
        " free((void *)p);\n b[t] = p[0]; // bug",
        ("use-after-free read",),
    ),
    "double_free": Bug(
        "void *volatile p = malloc(16);\n free(p);\n free(p); // bug", ("invalid free", "freed")
    ),
    "assertion": Bug("assert(i != 70); // bug", ("`i != 70` failed", "(6, 0, 0) of block (1,")),
    "endless_recursion": Bug(
        "b[t] = down(a[0]);",
        ("stack overflow",),
        before="__device__ int down(int n) {\n return n ? down(n + 1) / 3 + n : 0; // bug\n}",
    ),
    "wild_function_pointer": Bug("((void (*)())b)(); // bug", ("invalid function pointer",)),
    "outside_own_mask": Bug(
        "b[t] = __shfl_sync(0xffff, t, 0); // bug", ("lane 16 is not in its own member mask",)
    ),
    "deadlock_of_barriers": Bug(
        'if (t < 32)\n asm volatile("bar.sync 1, 64;"); // bug\n'
        ' else\n asm volatile("bar.sync 2, 64;"); // other',
        ("barrier deadlock",),
    ),
    "deadlock_in_warp": Bug(
        "if (t >= 32 || t < 16)\n __syncthreads(); // bug\n else\n __syncwarp(); // other",
        ("barrier deadlock",),
    ),
    "read_after_write": checked(
        SHARED + "s[t] = 0;\n __syncthreads();\n s[t] = t; // other\n b[t] = s[t / 2]; // bug",
        "shared-memory race",
    ),
    "write_after_read": checked(
        SHARED + "s[t] = t;\n __syncthreads();\n b[t] = s[63 - t]; // other\n s[t] = a[0]; // bug\n"
        " __syncthreads();\n b[t] += s[0];",
        "shared-memory race",
    ),
    "write_after_write": checked(
        SHARED + "s[t % 32] = t; // bug\n __syncthreads();\n b[t] = s[a[0]];",
        "(32, 0, 0)",
        "write by thread (0, 0, 0)",
    ),
    "missing_syncwarp": checked(
        SHARED + "s[t] = a[t]; // other\n b[t] = s[t ^ 1]; // bug", "shared-memory race"
    ),
    "read_during_atomics": checked(
        SHARED + "s[t] = 0;\n __syncthreads();\n atomicAdd(&s[a[t]], 1); // other\n"
        " b[t] = s[t]; // bug",
        "shared-memory race",
    ),
    "uninitialised_shared": checked(
        SHARED + "if (t < 60)\n s[t] = t;\n __syncthreads();\n b[t] = s[63 - t]; // bug",
        "uninitialised read",
        "offset 252",
    ),
    "uninitialised_global": checked("a[t] = b[t]; // bug", "uninitialised read"),
    "uninitialised_counter": checked("atomicAdd(b, 1); // bug", "uninitialised atomic"),
    "uninitialised_copy": checked("b[t] = a[t]; // bug", "uninitialised read", "offset 200"),
    "unordered_streams": checked(
        "if (i < 100)\n b[i] = a[i]; // bug // other", "unordered", "no event or wait orders stream"
    ),
}


def run(name):
    kernel = cupola.Module(BUGS[name].source).faulty
    a, b = drv.to_device(np.ones(100, np.int32)), drv.mem_alloc(400)
    addresses = int(a), int(b)
    if name == "use_after_free":
        a.free()
    if name == "uninitialised_copy":
        drv.memcpy_dtod(int(a) + 200, b, 200)
    for stream in [cupola.Stream() for _ in range(1 + (name == "unordered_streams"))]:
        kernel(*addresses, grid=2, block=64, stream=stream)
    cupola.synchronize()


def report_of(name):
    try:
        run(name)
    except cupola.Error as error:
        return str(error)
    return None


if __name__ == "__main__":
    json.dump({name: report_of(name) for name in sys.argv[1:] or BUGS}, sys.stdout, indent=1)
