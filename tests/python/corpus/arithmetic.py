"""Integer expressions, each a kernel of its own, against Python's integers."""

import functools

import numpy as np

import cupola
from corpus.model import CASES, Result, generator

TYPES = {
    "i8": "signed char",
    "u8": "unsigned char",
    "i16": "short",
    "u16": "unsigned short",
    "i32": "int",
    "u32": "unsigned",
    "i64": "long long",
    "u64": "unsigned long long",
}

HELPERS = r"""
#define PTX3(text) [&] { decltype(a) r; \
    asm(text : "=r"(r) : "r"(a), "r"(b), "r"(c)); return r; }()
__device__ __noinline__ unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }
__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ unsigned sum(unsigned a, unsigned b) { return a + b; }
__device__ unsigned mix(unsigned a, unsigned b) { return a ^ b; }
__device__ unsigned (*table[])(unsigned, unsigned) = {sum, mix};
struct Shape { __device__ virtual unsigned size(unsigned a) const { return a; } };
struct Square : Shape { __device__ unsigned size(unsigned a) const override { return a * a; } };
__device__ __noinline__ unsigned measure(const Shape *shape, unsigned a) { return shape->size(a); }
__device__ unsigned by_class(unsigned a, unsigned b) {
    Shape shape;
    Square square;
    return measure(b & 1 ? &square : &shape, a);
}
struct Triple { char tag; double weight; unsigned parts[3]; };
__device__ __noinline__ Triple rotate(Triple t) {
    return {t.tag, t.weight * 2, {t.parts[1], t.parts[2], t.parts[0]}};
}
__device__ unsigned choose(unsigned a, unsigned b, unsigned c) {
    switch (c % 9) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3: return a / (b | 1);
    case 4: return a % (b | 1);
    case 5: return a & b;
    case 6: return a | b;
    case 7: return a ^ b;
    default: return 7;
    }
}
__device__ unsigned collatz(unsigned long long n) {
    unsigned steps = 0;
    for (; n > 1; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}
"""


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def signed(value, bits):
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def parts(value, bits=8):
    return [value >> at & (1 << bits) - 1 for at in range(0, 32, bits)]


def packed(values, bits=8):
    return sum((value & (1 << bits) - 1) << bits * i for i, value in enumerate(values))


def pairs(a, b, bits=8):
    return zip(parts(a, bits), parts(b, bits), strict=True)


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(3 * n + 1 if n & 1 else n // 2)


def choose(a, b, c):
    return (a + b, a - b, a * b, a // (b | 1), a % (b | 1), a & b, a | b, a ^ b, 7)[c % 9]


def division(a, b, c):
    divisor = b if b not in (0, -1) else 3
    return quotient(a, divisor) + 5 * (a - quotient(a, divisor) * divisor)


def reverse(value, bits):
    return int(f"{value:0{bits}b}"[::-1], 2)


DIVISION = "[&](auto d) { return (U)(a / d) + 5 * (U)(a % d); }(b && b + 1LL ? b : (T)3)"
UNSIGNED_DIVISION = "a / (b ? b : 3) + 5 * (a % (b ? b : 3))"
EXPRESSIONS = {
    "ring": (TYPES, "(U)a * b + c - a", lambda a, b, c: a * b + c - a),
    "order": (TYPES, "a < b ? c : a == c ? 1 : b", lambda a, b, c: c if a < b else a == c or b),
    "shifts": (
        TYPES,
        "(a >> (c & 7)) ^ ((U)b << (c & 5)) ^ ~c",
        lambda a, b, c: a >> (c & 7) ^ b << (c & 5) ^ ~c,
    ),
    "division": (("i8", "i16", "i32", "i64"), DIVISION, division),
    "quotient": (("u8", "u16", "u32", "u64"), UNSIGNED_DIVISION, division),
    "by_constant": (TYPES, "a / 7", lambda a, b, c: quotient(a, 7)),
    "extremes": (
        ("i32", "u32", "i64", "u64"),
        "min(max(a, b), c)",
        lambda a, b, c: min(max(a, b), c),
    ),
    "high": (("i32",), "__mulhi(a, b)", lambda a, b, c: a * b >> 32),
    "high64": (("i64",), "__mul64hi(a, b)", lambda a, b, c: a * b >> 64),
    "wide": (
        ("u64",),
        "((unsigned __int128)a * b + c) % (c | 1)",
        lambda a, b, c: (a * b + c) % (c | 1),
    ),
    "mul24": (("i32",), "__mul24(a, b)", lambda a, b, c: signed(a, 24) * signed(b, 24)),
    "distance": (("i32",), "__sad(a, b, c)", lambda a, b, c: abs(a - b) + c),
    "average": (("i32",), "__rhadd(a, b)", lambda a, b, c: a + b + 1 >> 1),
    "count": (
        ("u64",),
        "__popcll(a) + 100 * __clzll(b) + 10000 * __ffsll(c)",
        lambda a, b, c: a.bit_count() + 100 * (64 - b.bit_length()) + 10000 * (c & -c).bit_length(),
    ),
    "reverse": (
        ("u32",),
        "__brev(a) + __clz(b)",
        lambda a, b, c: reverse(a, 32) + 32 - b.bit_length(),
    ),
    "funnel": (
        ("u32",),
        "__funnelshift_l(a, b, c) ^ __funnelshift_rc(a, b, c & 63)",
        lambda a, b, c: (b << 32 | a) << (c & 31) >> 32 ^ (b << 32 | a) >> min(c & 63, 32),
    ),
    "permute": (
        ("u32",),
        "__byte_perm(a, b, c)",
        lambda a, b, c: packed([(parts(a) + parts(b))[n & 7] for n in parts(c, 4)[:4]]),
    ),
    "dot": (
        ("i32",),
        "__dp4a(a, b, c)",
        lambda a, b, c: c + sum(signed(x, 8) * signed(y, 8) for x, y in pairs(a, b)),
    ),
    "bytes": (
        ("u32",),
        "__vaddus4(a, b) ^ __vabsdiffu4(a, c) ^ __vsadu4(b, c)",
        lambda a, b, c: (
            packed([min(x + y, 255) for x, y in pairs(a, b)])
            ^ packed([abs(x - y) for x, y in pairs(a, c)])
            ^ sum(abs(x - y) for x, y in pairs(b, c))
        ),
    ),
    "halves": (
        ("u32",),
        "__vmaxu2(a, b) ^ __vcmpltu2(a, c) ^ __vsub2(b, c)",
        lambda a, b, c: (
            packed([max(pair) for pair in pairs(a, b, 16)], 16)
            ^ packed([-(x < y) for x, y in pairs(a, c, 16)], 16)
            ^ packed([x - y for x, y in pairs(b, c, 16)], 16)
        ),
    ),
    "ptx_carry": (
        ("u32",),
        'PTX3("{ .reg .u32 t; add.cc.u32 t, %1, %2; madc.hi.cc.u32 t, %1, %2, %3; '
        'addc.u32 %0, t, 0; }")',
        lambda a, b, c: (t := (a * b >> 32) + c + (a + b >> 32)) + (t >> 32),
    ),
    "ptx_borrow": (
        ("u32",),
        'PTX3("{ .reg .u32 t; sub.cc.u32 t, %1, %2; subc.u32 %0, %3, 5; }")',
        lambda a, b, c: c - 5 - (a < b),
    ),
    "ptx_field": (
        ("i32",),
        'PTX3("{ .reg .b32 t; bfe.s32 t, %1, 5, 9; bfi.b32 %0, t, %2, 3, 20; }")',
        lambda a, b, c: b & ~(0xFFFFF << 3) | (signed(a >> 5, 9) & 0xFFFFF) << 3,
    ),
    "ptx_logic": (
        ("u32",),
        'PTX3("lop3.b32 %0, %1, %2, %3, 0xCA;")',
        lambda a, b, c: a & b | ~a & c,
    ),
    "ptx_saturate": (
        ("i32",),
        'PTX3("add.sat.s32 %0, %1, %2;")',
        lambda a, b, c: max(-(2**31), min(a + b, 2**31 - 1)),
    ),
    "ptx_long_shift": (
        ("i32",),
        'PTX3("{ .reg .b32 t, n; and.b32 n, %3, 63; shr.s32 t, %1, n; shl.b32 n, %2, n; '
        'xor.b32 %0, t, n; }")',
        lambda a, b, c: a >> (c & 63) ^ b << (c & 63),
    ),
    "ptx_label": (
        ("u32",),
        'PTX3("{ .reg .pred p, q; .reg .b32 t; mov.b32 t, %1; setp.lt.u32 p|q, %1, %2; '
        '@!q bra done; mov.b32 t, %3; done: mov.b32 %0, t; }")',
        lambda a, b, c: a if a < b else c,
    ),
    "gcd": (("u32",), "gcd(a, b)", lambda a, b, c: int(np.gcd(a, b))),
    "recursion": (
        ("i32",),
        "fibonacci(a & 7)",
        lambda a, b, c: (0, 1, 1, 2, 3, 5, 8, 13)[a & 7],
    ),
    "function_pointer": (("u32",), "table[c & 1](a, b)", lambda a, b, c: a ^ b if c & 1 else a + b),
    "virtual_call": (("u32",), "by_class(a, b)", lambda a, b, c: a * a if b & 1 else a),
    "struct_call": (
        ("u32",),
        "rotate({1, 2.0, {a, b, c}}).parts[a % 3]",
        lambda a, b, c: (b, c, a)[a % 3],
    ),
    "switch": (("u32",), "choose(a, b, c)", choose),
    "loop": (("u32",), "collatz(a & 1023)", lambda a, b, c: collatz(a & 1023)),
}


@functools.cache
def module():
    kernels = [
        f"""__global__ void {name}_{kind}({TYPES[kind]} *out, const {TYPES[kind]} *in) {{
            using T = {TYPES[kind]};
            using U = unsigned long long;
            const T *row = in + 3 * threadIdx.x;
            [[maybe_unused]] T a = row[0], b = row[1], c = row[2];
            out[threadIdx.x] = {expression};
        }}"""
        for name, (kinds, expression, _) in EXPRESSIONS.items()
        for kind in kinds
    ]
    return cupola.Module(HELPERS + "\n".join(kernels))


def run(name, kind):
    dtype = np.dtype(f"{kind[0]}{int(kind[1:]) // 8}")
    limits = np.iinfo(dtype)
    values = generator().integers(limits.min, limits.max, (250, 3), dtype, endpoint=True)
    edges = np.array([0, 1, limits.min, limits.max, limits.max + limits.min], dtype)
    values[:125] = np.stack(np.meshgrid(edges, edges, edges), -1).reshape(-1, 3)
    out = cupola.empty(len(values), dtype=dtype)
    module().kernel(f"{name}_{kind}")(out, cupola.asarray(values), block=len(values))
    expected = [EXPRESSIONS[name][2](*row) % 2**64 for row in values.tolist()]
    return Result(out.get(), np.array(expected, np.uint64).astype(dtype))


for name, (kinds, _, _) in EXPRESSIONS.items():
    for kind in kinds:
        CASES[f"{name}_{kind}"] = functools.partial(run, name, kind)
