"""Elementwise, reduction and scan kernels made from snippets, in both faces."""

import numpy as np
import pytest
from pycuda.elementwise import ElementwiseKernel
from pycuda.gpuarray import to_gpu
from pycuda.reduction import ReductionKernel

import cupola
from array_cases import assert_same
from pycuda import driver, elementwise, gpuarray, reduction, scan, tools

V = np.arange(12, dtype=np.float32)
A = V.reshape(3, 4)

axpy = ElementwiseKernel("float a, const float *x, float *y", "y[i] += a * x[i]")


def test_index_i_is_one_element_in_every_layout():
    y = to_gpu(np.asfortranarray(A))
    axpy(2, to_gpu(A), y)
    assert_same(y, 3 * A)
    wide = gpuarray.zeros((3, 8), "f4")
    axpy(np.True_, to_gpu(A), wide[:, ::-2])
    assert_same(wide[:, ::-2], A)
    assert_same(wide[:, ::2], 0 * A)


@pytest.mark.parametrize(
    ("keyword", "indices"),
    [
        ("slice", slice(-3, None)),
        ("slice", slice(None, None, -5)),
        ("slice", slice(4, 100, 3)),
        ("slice", slice(5, 2)),
        ("range", slice(2, 9, 2)),
        ("range", slice(7)),
    ],
)
def test_ranges(keyword, indices):
    y, wanted = gpuarray.zeros(12, "f4"), np.zeros(12, "f4")
    axpy(0.5, to_gpu(V), y, stream=driver.Stream(), **{keyword: indices})
    wanted[indices] = V[indices] / 2
    assert_same(y, wanted)
    total = reduction.get_sum_kernel(None, V.dtype)(to_gpu(V), **{keyword: indices})
    assert_same(total, V[indices].sum())


def test_wrong_arguments_are_named():
    x = to_gpu(V)
    with pytest.raises(TypeError, match="3.*2|2.*3"):
        axpy(x, x)
    with pytest.raises(TypeError, match="range= or slice="):
        axpy(1, x, x, range=slice(1), slice=slice(1))
    shift = ReductionKernel(np.uint64, "0", "a+b", "1 << x[i]", "int* x")
    with pytest.warns(cupola.CupolaWarning, match=r"(?s)(?=.*\bx\b)(?=.*\bint\b)(?=.*uint64)"):
        shift(to_gpu(np.uint64([3, 3])))
    with pytest.raises(TypeError, match="float64"):
        cupola.ElementwiseKernel("float *x", "x[i] = 0")(cupola.zeros(3))
    with pytest.raises(driver.CompileError, match="undeclared_name"):
        ElementwiseKernel("float *x", "x[i] = undeclared_name")(x)


def test_vector_complex_and_half_arguments():
    kernel = ElementwiseKernel(
        "pycuda::complex<float> *z, float4 v, __half *h",
        "z[i] = twice(z[i]) + pycuda::complex<float>(v.x, v.w); h[i] = (int)n",
        preamble="template <class T> __device__ T twice(T x) { return x + x; }",
    )
    z, h = to_gpu(V.astype("c8")), gpuarray.empty(12, "f2")
    kernel(z, gpuarray.vec.make_float4(1, 2, 3, 4), h)
    assert_same(z, (2 * V + 1 + 4j).astype("c8"))
    assert_same(h, np.full(12, 12, "f2"))


def test_a_texture_in_the_preamble():
    kernel = ElementwiseKernel(
        "float *y", "y[i] = tex1Dfetch(table, 11 - (int)i)", preamble="texture<float, 1> table;"
    )
    table, y = to_gpu(V), gpuarray.empty(12, "f4")
    assert table.bind_to_texref_ext(kernel.get_texref("table")) == 0
    kernel(y)
    assert_same(y, V[::-1])


def test_prepared_functions():
    x, z = to_gpu(V), gpuarray.empty(12, "f8")
    elementwise.get_copy_kernel(z.dtype, x.dtype).prepared_call(
        x._grid, x._block, z.gpudata, x.gpudata, x.mem_size
    )
    assert_same(z, V.astype("f8"))

    summands = ((True, z.dtype, z.dtype), (False, x.dtype, x.dtype))
    function, (factor,) = elementwise.get_linear_combination_kernel(summands, z.dtype)
    five = to_gpu(np.array(5.0))
    five.bind_to_texref_ext(factor, allow_double_hack=True)
    function.prepared_call(x._grid, x._block, z.gpudata, 2, x.gpudata, z.gpudata, x.mem_size)
    assert_same(z, 7 * V.astype("f8"))

    _, ranged, arguments = axpy.generate_stride_kernel_and_types(True)
    assert [argument.name for argument in arguments] == ["a", "x", "y", "start", "stop", "step"]
    ranged.prepared_call(x._grid, x._block, -1, x.gpudata, x.gpudata, 11, 1, -1)
    assert x.get().tolist() == [0, 1] + [0] * 10


SPAN = np.dtype([("low", "f4"), ("high", "f4")])
SPAN_SOURCE = """
struct span { float low, high; };
__device__ span join(span a, span b) { return {fminf(a.low, b.low), fmaxf(a.high, b.high)}; }
"""


def test_struct_reductions():
    tools.get_or_register_dtype("span", SPAN)
    pieces = ("span{1e9f, -1e9f}", "join(a, b)", "span{x[i], x[i]}")
    old = ReductionKernel(SPAN, *pieces, "const float *x", preamble=SPAN_SOURCE)
    out = gpuarray.empty(3, SPAN)
    for row, place in zip(to_gpu(A), out, strict=True):
        assert old(row, out=place) is place
    assert out.get().tolist() == [(0, 3), (4, 7), (8, 11)]

    new = cupola.ReductionKernel(
        "const float *x", SPAN, *pieces[::-1], type_name="span", preamble=SPAN_SOURCE
    )
    assert new(cupola.asarray(V)).get().tolist() == (0, 11)


def test_ready_made_reductions():
    x, subset = to_gpu(np.int64([5, -7, 2])), to_gpu(np.int32([2, 1]))
    assert_same(reduction.get_minmax_kernel("max", x.dtype)(-abs(x)), np.int64(-2))
    assert_same(reduction.get_dot_kernel(None, x.dtype, x.dtype)(x, x), np.int64(78))
    in_subset = reduction.get_subset_sum_kernel(np.float32, subset.dtype, x.dtype)
    assert_same(in_subset(subset, x), np.float32(-5))


def test_a_pooled_reduction_leaves_the_driver_alone():
    pool, stream, x = tools.DeviceMemoryPool(), driver.Stream(), to_gpu(V)
    kernel = reduction.get_sum_kernel(None, V.dtype)
    for _ in range(5):
        assert kernel(x, stream=stream, allocator=pool.allocate).get() == 66
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)


def test_scans():
    values = np.int32([3, 0, 4, 0, 0, 5])
    x = to_gpu(values)
    sums = scan.ExclusiveScanKernel(np.int32, "a + b", 0)(x, "new")
    assert type(sums) is gpuarray.GPUArray
    assert_same(sums, np.int32([0, 3, 3, 7, 7, 7]))
    assert scan.InclusiveScanKernel(np.int32, "b ? b : a")(x) is x
    assert_same(x, np.int32([3, 3, 4, 4, 4, 5]))
    assert_same(cupola.ScanKernel("i4", "b ? b : a")(values[::-1]), np.int32([5, 5, 5, 4, 4, 3]))
    with pytest.raises(ValueError, match="neutral"):
        scan.ExclusiveScanKernel(np.int32, "a + b")


def test_a_broadcast_can_be_read_but_not_written():
    copy = cupola.ElementwiseKernel("float *y, float *x", "y[i] = x[i]")
    repeated, plain = cupola.broadcast_to(cupola.ones(1, "f4"), (4,)), cupola.zeros(4, "f4")
    with pytest.raises(ValueError, match=r"writes y\[i\], but that array repeats"):
        copy(repeated, plain)
    copy(plain, repeated)
    assert plain.tolist() == [1] * 4


def test_a_mistake_is_reported_once_at_its_own_line():
    with pytest.raises(cupola.CompileError, match=r"operation\(2\)") as caught:
        cupola.ElementwiseKernel("float *x", "x[i] = 1;\nx[i] += y")(cupola.ones(1, "f4"))
    assert "1 error detected" in str(caught.value)


def test_snippets_on_large_arrays_mean_the_same_with_vectors():
    """Past 2^20 elements a second kernel may run, on values that it holds in registers."""
    host = np.random.default_rng(5).integers(-9, 9, (1 << 20) + 3).astype(np.float32)
    for operation, wanted in [
        (
            "if (x[i] > 0) y[i] = x[i] + i % 2",
            np.where(host > 0, host + np.arange(host.size) % 2, 1),
        ),
        ("twice(y[i], x[i])", 2 * host),  # a write that reading the text cannot see
    ]:
        kernel = cupola.ElementwiseKernel(
            "float *y, float *x",
            operation,
            preamble="__device__ void twice(float &to, float from) { to = 2 * from; }",
        )
        x, y = cupola.asarray(host), cupola.ones(host.size, "f4")
        kernel(y, x)
        np.testing.assert_array_equal(y.get(), wanted)
        np.testing.assert_array_equal(x.get(), host)
