"""Source means what it means under nvcc: layouts, predefined macros and the types of overloads.

Each table's values are nvcc's. They are checked against the nvcc on PATH where there is one, and
against Cupola with nvcc out of its reach.
"""

import itertools
import platform
import re
import shutil
import subprocess

import pycuda.driver as drv
import pytest

import cupola
from pycuda import compiler

NVCC = shutil.which("nvcc")
NO_NVCC = "/no/such/nvcc"
needs_nvcc = pytest.mark.skipif(not NVCC, reason="needs nvcc")

pytestmark = pytest.mark.filterwarnings("error")


def as_source(preamble, expressions):
    lines = (f"__device__ long long value{i} = {text};\n" for i, text in enumerate(expressions))
    return f"{preamble}\n{''.join(lines)}"


def read_values(ptx, expressions):
    found = dict(re.findall(r"64 value(\d+)(?: = (-?\d+))?;", ptx))
    return {text: int(found[str(i)] or 0) for i, text in enumerate(expressions)}


def by_cupola(preamble, expressions, nvcc=NO_NVCC, **options):
    source = as_source(preamble, expressions)
    ptx = compiler.compile(source, nvcc=nvcc, target="ptx", no_extern_c=True, **options)
    return read_values(ptx.decode(), expressions)


def by_nvcc(preamble, expressions, folder):
    (folder / "table.cu").write_text(as_source(preamble, expressions))
    subprocess.run([NVCC, "-w", "--ptx", "table.cu"], cwd=folder, check=True)
    return read_values((folder / "table.ptx").read_text(), expressions)


MACROS = """
#define LATER(n) ALIGN(n)
#if defined(__CUDACC__)
#define ALIGN(n) __align__(n)
#elif defined(_MSC_VER)
#define ALIGN(n) __declspec(align(n))
#else
#define ALIGN(n)
#endif
#define ALIGN16 ALIGN(16)
#define ALIAS __align__
#define PACKED __attribute__((__packed__))
#define ATTRIBUTE(x) __attribute__((x))
#define JOIN(a, b) a##b
#define DEFINE(name, n) \\
    typedef struct { float a, b, c; } \\
    __align__(n) name
#define PACK(declaration) declaration __attribute__((packed))
#define BEGIN(name) struct name
#define END } __align__(16)
#define END_AS(name) __align__(16) name
"""

# Each defines S, with this size and alignment.
LAYOUTS = {
    "typedef struct {float a,b,c;} __align__(16) S;": (16, 16),
    "struct S {float a,b,c;} __align__(16);": (16, 16),
    "struct S {float a,b,c;} __builtin_align__(16);": (16, 16),
    "struct S {float a,b,c;} __attribute__((aligned(16)));": (16, 16),
    "struct S {float a,b,c;} __attribute((__aligned__(1 << 5)));": (32, 32),
    "struct S {float a,b,c;} __attribute__((aligned));": (16, 16),
    "typedef struct {float a,b,c;} __attribute__((unused)) __align__(8) S;": (16, 8),
    "struct S {float a,b,c;} /* } */\n__align__(\n16 // bytes\n);": (16, 16),
    "typedef struct tag {float ALIGN(4) a; char b;} ALIGN(16) S;": (16, 16),
    "typedef struct {float a,b,c;} ALIGN16 S;": (16, 16),
    "typedef struct {float a,b,c;} LATER(16) S;": (16, 16),
    "typedef struct {float a,b,c;} ALIAS(16) S;": (16, 16),
    "typedef struct JOIN(t, ag) {float a,b,c;} ALIGN(16) S;": (16, 16),
    "DEFINE(S, 16);": (16, 16),
    "union S {char a[5]; int b;} __align__(16);": (16, 16),
    "class S final {public: int f() { return 1; } char a;} __align__(8);": (8, 8),
    "struct B {int a;}; struct S : public B {char b;} __align__(16);": (16, 16),
    "struct B {struct I;}; struct B::I {char a;} __align__(4); typedef B::I S;": (4, 4),
    "template <class T> struct B {T a[3];} __align__(4 * sizeof(T)); typedef B<int> S;": (16, 16),
    "template <int> struct B; template <> struct B<1> {char a;} ALIGN(2); typedef B<1> S;": (2, 2),
    "struct S {struct {char a;} __align__(8) x; char y;} __align__(32);": (32, 32),
    "struct S {\n#if 1\nchar a;\n#else\nint a;\n#endif\n} __align__(16);": (16, 16),
    "struct S {char a; int b;} __attribute__((packed));": (5, 1),
    "typedef struct {char a; double b;} PACKED S;": (9, 1),
    "struct S {char a; int b;} ATTRIBUTE(packed);": (5, 1),
    "struct S {char a; int b;} __attribute__((packed, aligned(2)));": (6, 2),
    "struct S {char a; int b:30; char c:4; int d:9;} PACKED;": (7, 1),
    "enum S {A, B} PACKED;": (1, 1),
    # These attributes belong to something else, and must stay where they are.
    "typedef struct {float a,b,c;} S __align__(16);": (12, 16),
    "typedef __align__(16) struct {float a,b,c;} S;": (12, 16),
    "struct S {char a;}; __device__ struct S f() { return {}; } ALIGN16 __device__ S s;": (1, 1),
    "template <class T> __device__ void f() {} ALIGN16 __device__ int i; typedef int S;": (4, 4),
    "#if 0\nstruct T { END;\n#endif\ntypedef int S;": (4, 4),
    # The compilers agree on these.
    "struct __align__(16) S {float a,b,c;};": (16, 16),
    "struct alignas(16) S {float a,b,c;};": (16, 16),
    "struct PACKED S {char a; float4 b;};": (17, 1),
    "struct S {char a; int b PACKED;};": (5, 1),
    "struct S {char a; int b __align__(16);};": (32, 16),
    "struct S {char a; char b[3] __align__(8);};": (16, 8),
    "struct S {char a; char __align__(8) b, c;};": (24, 8),
    "struct S {char a; __align__(4) char b, c;};": (12, 4),
    "struct S {char a, b __align__(4), c;};": (8, 4),
    "struct S {char a; __align__(8) struct {char c;} b;};": (16, 8),
    "struct S {char a; struct B {char c;} b __align__(8); B d;};": (16, 8),
    "struct __align__(4) B {char c;}; typedef B S __align__(8);": (4, 8),
    "typedef int I __align__(2); struct S {char a; I b;};": (6, 2),
    "#pragma pack(1)\nstruct S {char a; int b;};\n#pragma pack()": (5, 1),
    "#pragma pack(push, 2)\nstruct S {char a; int b;};\n#pragma pack(pop)": (6, 2),
    '_Pragma("pack(1)") struct S {char a; int b:5; int c:30;}; _Pragma("pack()")': (6, 1),
    "struct S {char a; int b:3; long c:40; char d; int :0; char e;};": (16, 8),
    "struct B {__device__ B() {} int a; char b;}; struct S : B {char c;};": (8, 4),
    "struct B {}; struct S : B {int a;};": (4, 4),
    "enum S {A = -1, B = 0xffffffffu};": (8, 8),
    "typedef __int128 S;": (16, 16),
    "typedef wchar_t S;": (4, 4),
    "typedef double3 S;": (24, 8),
    "typedef short4 S;": (8, 8),
    "#include <stdint.h>\ntypedef int_fast16_t S;": (8, 8),
    "typedef uint_fast32_t S;": (8, 8),
}
# NVRTC cannot be made to give these.
REFUSED_LAYOUTS = {
    "struct [[gnu::aligned(16)]] S {float a,b,c;};": (16, 16),
    "struct [[gnu::packed]] S {char a; int b;};": (5, 1),
    "struct B {}; struct S {[[no_unique_address]] B b; int a;};": (4, 4),
    "typedef int S __attribute__((vector_size(16)));": (16, 16),
    "PACK(struct S {char a; int b;});": (5, 1),
    "typedef BEGIN(tag) {float a,b,c;} __align__(16) S;": (16, 16),
    "typedef struct {float a,b,c; END S;": (16, 16),
    "typedef struct {float a,b,c;} END_AS(S);": (16, 16),
    "typedef struct {float a,b,c;}\n#if 1\n__align__(16)\n#endif\nS;": (16, 16),
    "#if 1\nstruct S {\n#else\nunion S {\n#endif\nfloat a,b,c;} __align__(16);": (16, 16),
    "struct S {int a; double b[];};": (8, 8),
}
LOWERED_LAYOUTS = {
    "struct __align__(2) S {int a; char b;};": (8, 4),
    "struct S {float4 a; char b;} ALIGN(8);": (32, 16),
    "struct S {char a; int b __attribute__((aligned(2)));};": (8, 4),
}
# GCC does not pack a member that has a constructor.
PACKED_BY_GCC = {"struct B {__device__ B() {} int a;}; struct PACKED S {char a; B b;};": (8, 4)}


def layouts(evaluate, snippets, *arguments, **options):
    spaces = (f"namespace n{i} {{\n{text}\n}}\n" for i, text in enumerate(snippets))
    sizes = [f"sizeof(n{i}::S) * 100 + alignof(n{i}::S)" for i in range(len(snippets))]
    preamble = f"#include <stdint.h>\n{MACROS}{''.join(spaces)}"
    found = evaluate(preamble, sizes, *arguments, **options).values()
    return {text: divmod(value, 100) for text, value in zip(snippets, found, strict=True)}


@needs_nvcc
def test_the_layouts_are_nvccs(tmp_path):
    table = LAYOUTS | REFUSED_LAYOUTS | LOWERED_LAYOUTS | PACKED_BY_GCC
    assert layouts(by_nvcc, table, tmp_path) == table


def test_layouts():
    assert layouts(by_cupola, LAYOUTS) == LAYOUTS
    # One odd attribute changes how the whole source is compiled.
    for snippet, layout in LAYOUTS.items():
        assert layouts(by_cupola, [snippet]) == {snippet: layout}


@pytest.mark.parametrize("snippet", REFUSED_LAYOUTS)
def test_a_layout_that_needs_nvcc_is_refused_without_it(snippet):
    with pytest.raises(drv.CompileError, match=r"nvcc, which was not found\. Install"):
        layouts(by_cupola, [snippet], options=["-w"])


@pytest.mark.parametrize("snippet", LOWERED_LAYOUTS)
def test_a_lowered_alignment_warns_without_nvcc(snippet):
    with pytest.warns(UserWarning, match="lowers the alignment"):
        layouts(by_cupola, [snippet])


@needs_nvcc
@pytest.mark.parametrize("table", [REFUSED_LAYOUTS, LOWERED_LAYOUTS, PACKED_BY_GCC])
def test_nvcc_takes_the_layouts_that_need_it(table):
    assert layouts(by_cupola, table, nvcc=NVCC, options=["-w"]) == table


def test_attributes_in_headers_and_flags(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/align.h").write_text("#define ALIGN(n) __align__(n)\n")
    (tmp_path / "lib/types.h").write_text(
        '#pragma once\n#include "align.h"\ntypedef struct {char a;} ALIGN(16) A;\n'
    )
    preamble = """
        #include "lib/types.h"
        #include "lib/types.h"
        struct B {char a;} ALIGN(
            32);
        struct C {char a;} WIDE;
        #include <cuda_fp16.h>"""
    expected = {"sizeof(A)": 16, "sizeof(B)": 32, "sizeof(C)": 64, "__LINE__": 11}
    options = {"include_dirs": [tmp_path], "options": ["-DWIDE=__align__(64)"]}
    assert by_cupola(preamble, expected, **options) == expected


def test_headers_that_share_a_name_are_not_left_wrong(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "all.h").write_text('#include "types.h"\n')
        (tmp_path / folder / "types.h").write_text(f"struct {folder} {{char x;}} __align__(16);\n")
    with pytest.raises(drv.CompileError, match="nvcc"):
        by_cupola('#include "a/all.h"\n#include "b/all.h"', [], include_dirs=[tmp_path])


def test_a_kernel_reads_an_array_of_aligned_structs():
    module = cupola.Module("""
        typedef struct { float a, b, c; } __align__(16) S;
        __global__ void k(float *out, const float *in) { *out = ((const S *)in)[1].a; }
    """)
    out = cupola.zeros(1, "f4")
    module.k(out, cupola.arange(8, dtype="f4"), threads=1, block=1)
    assert float(out[0]) == 4


PREDEFINED = {
    "__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__": 1,
    "__FLOAT_WORD_ORDER__ == 1234": 1,
    "__BYTE_ORDER == __BIG_ENDIAN": 0,
    "BYTE_ORDER == BIG_ENDIAN": 0,
    "__linux__ && __unix__ && linux && __ELF__": 1,
    f"__{platform.machine()}__": 1,
    "__SIZEOF_POINTER__ == 8": 1,
    "__SIZEOF_LONG__ == 8 && __SIZEOF_INT__ == 4 && __SIZEOF_INT128__ == 16": 1,
    "__WORDSIZE == 64 && __LP64__ && _LP64": 1,
    "__CHAR_BIT__ == 8 && __INT_MAX__ == 2147483647": 1,
    "UINTPTR_MAX > 0xffffffff && __SIZE_MAX__ == SIZE_MAX": 1,
    "__FLT_MANT_DIG__ == 24 && __DBL_MAX_EXP__ == 1024": 1,
    "defined(__FLT_EVAL_METHOD__) && __STDC_IEC_559__": 1,
    "defined(__NVCC__) && defined(__CUDACC__)": 1,
    "__GNUC__ >= 4": 1,
    "defined(_WIN32) || defined(__APPLE__) || defined(__BIG_ENDIAN__)": 0,
}


def conditions(evaluate, tests, *arguments, preamble="", **options):
    for i, test in enumerate(tests):
        preamble += f"\n#if {test}\n#define TEST{i} 1\n#else\n#define TEST{i} 0\n#endif"
    names = [f"TEST{i}" for i in range(len(tests))]
    found = evaluate(f"#include <stdint.h>\n{preamble}", names, *arguments, **options)
    return dict(zip(tests, found.values(), strict=True))


@pytest.mark.parametrize("test", PREDEFINED)
def test_predefined_macros(test):
    assert conditions(by_cupola, [test]) == {test: PREDEFINED[test]}


@needs_nvcc
def test_predefined_macros_have_nvccs_values(tmp_path, request):
    assert conditions(by_nvcc, PREDEFINED, tmp_path) == PREDEFINED
    header = (request.config.rootpath / "kernels/include/cupola-host.h").read_text()
    values = [
        f"(long long)sizeof({name})"
        if name.endswith("_TYPE__")
        else f"{name} == {name} ? {name} : 0"
        for name in re.findall(r"#define (\w+) ", header)
        if not re.match(r"__GNU|__(FLT|DBL)_MAX__|__aarch64|__x86|__amd|__SSE", name)
    ]
    values = [f"(long long)({text})" for text in values]
    preamble = "#include <stdint.h>\n#include <float.h>"
    assert by_cupola(preamble, values) == by_nvcc(preamble, values, tmp_path)


@pytest.mark.parametrize(
    "header", ["cuda_fp16.h", "cuComplex.h", "curand_kernel.h", "cooperative_groups.h", "complex"]
)
def test_cudas_headers_bear_nvccs_macros_and_functions(header):
    preamble = f"#include <{header}>\n__device__ double f(float x) {{ return pow(x, isnan(x)); }}"
    assert conditions(by_cupola, ["__GNUC__"], preamble=preamble) == {"__GNUC__": 1}


@needs_nvcc
def test_nvcc_takes_source_that_saves_macros():
    preamble = '#define N 1\n#pragma push_macro("N")\n#undef N\n#pragma pop_macro("N")'
    assert conditions(by_cupola, ["N"], preamble=preamble, nvcc=NVCC) == {"N": 1}


def test_source_that_suits_only_nvrtcs_macros_still_compiles():
    preamble = "#ifdef __linux__\n#include <sys/mman.h>\n#endif"
    with pytest.warns(UserWarning, match="without nvcc's predefined macros"):
        assert by_cupola(preamble, ["1"]) == {"1": 1}


TYPES = ["float", "double", "int", "long", "unsigned", "short", "bool", "long long"]
UNARY = """abs fabs acos asinh atan cbrt ceil cos cospi erf erfinv exp exp2 exp10 expm1 floor ilogb
    lgamma llrint log log1p logb lround nearbyint rint round rsqrt sin sqrt tanh tgamma trunc
    isfinite isinf isnan isnormal signbit fpclassify j0"""
BINARY = """atan2 copysign fdim fmax fmin fmod hypot rhypot nextafter pow remainder min max ldexp
    scalbn scalbln jn isgreater isunordered"""
CALLS = [
    *((name, (a,)) for name in UNARY.split() for a in TYPES),
    *((name, pair) for name in BINARY.split() for pair in itertools.product(TYPES[:6], repeat=2)),
    *(("fma", triple) for triple in itertools.product(TYPES[:3], repeat=3)),
    *(("remquo", (a, b, "int *")) for a, b in itertools.product(TYPES[:3], repeat=2)),
    *(("frexp", (a, "int *")) for a in TYPES),
]
INVALID, OTHER = -1, len(TYPES)


def result_types(evaluate, calls, *arguments):
    """The index in TYPES of what each call gives."""
    lines = [f"template <class T> struct Index {{ enum {{ value = {OTHER} }}; }};"]
    for name, value in (*zip(TYPES, itertools.count()), ("void", INVALID)):
        lines.append(f"template <> struct Index<{name}> {{ enum {{ value = {value} }}; }};")
    for name in dict(calls):
        lines.append(f"template <class... T> Index<decltype({name}(T()...))> of_{name}(int);")
        lines.append(f"template <class... T> Index<void> of_{name}(...);")
    indices = [f"decltype(of_{name}<{', '.join(types)}>(0))::value" for name, types in calls]
    found = evaluate("\n".join(lines), indices, *arguments).values()
    return dict(zip(calls, found, strict=True))


@needs_nvcc
def test_overloads_give_nvccs_types(tmp_path):
    expected = result_types(by_nvcc, CALLS, tmp_path)
    valid = {call: index for call, index in expected.items() if index != INVALID}
    assert len(valid) > 800

    def with_cmath(preamble, expressions):
        return by_cupola(f"#include <cmath>\n{preamble}", expressions)

    assert result_types(with_cmath, list(valid)) == valid
    # A call that is invalid in the lean prelude is compiled again with the whole one.
    for name in ("pow", "fmod", "fma", "isnan", "sqrt", "min"):
        lean = result_types(by_cupola, [call for call in valid if call[0] == name])
        assert all(index in (INVALID, valid[call]) for call, index in lean.items())


@pytest.mark.parametrize(
    "call",
    ["pow(1.f, 2)", "std::pow(1.f, 2)", "fmod(1.f, 2)", "atan2(1, 2.f)", "fma(1.f, 2.f, 3)"],
)
def test_an_integer_among_floats_computes_in_double(call):
    assert by_cupola("", [f"sizeof({call})"]) == {f"sizeof({call})": 8}


def test_values_of_mixed_and_classifying_calls():
    module = cupola.Module("""
        __global__ void k(double *out, float x, int big) {
            out[0] = pow(x, 2);
            out[1] = fmod(x * 0 + 33554436.0f, big);
            out[2] = signbit(-x) + isinf(-x / 0.0) + isnan(x) + sizeof(isnan(x));
            out[3] = fpclassify(x * 1e-44f) == FP_SUBNORMAL && isnormal(x) && !isnormal(0);
        }""")
    out = cupola.zeros(4)
    module.k(out, 4097.0, 2**24 + 1, threads=1, block=1)
    assert out.get().tolist() == pytest.approx([4097**2, 2, 3, 1], rel=1e-14)


def test_source_may_use_the_names_of_maths_functions():
    module = cupola.Module("""
        namespace lib { __global__ void pow(double *out) { int isnan = 3; *out = isnan; } }
    """)
    out = cupola.zeros(1)
    module.kernel("lib::pow")(out, threads=1, block=1)
    assert float(out[0]) == 3
    with pytest.raises(drv.CompileError) as caught:
        by_cupola("", ['sizeof(pow("a", 1))'])
    assert "__cupola_pow" not in caught.value.stderr
