"""What libraries built on PyCUDA rely on, beyond its documentation."""

import collections.abc
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from pycuda.elementwise import ElementwiseKernel, get_elwise_kernel, get_elwise_module
from pycuda.reduction import ReductionKernel

import cupola
import pycuda
from pycuda import compiler, driver, gpuarray, reduction, tools

G = gpuarray.to_gpu
FILL = "__global__ void fill(int *x) { x[threadIdx.x] = 7; }"


def dot_kernel():
    return ReductionKernel(np.int64, "0", "a + b", "x[i] * y[i] * k", "int *x, int *y, int k")


@pytest.mark.parametrize(("size", "seq_count"), [(1, 4), (2048, 4), (5000, 3)])
def test_each_block_of_a_stage_reduces_its_own_stretch(size, seq_count):
    kernel, x = dot_kernel(), np.arange(size, dtype="i4")
    assert kernel.block_size == 512
    assert list(kernel.stage1_arg_types) == ["P", "P", "i"]
    assert list(kernel.stage2_arg_types) == ["P", "P", "P", "i"]
    starts = range(0, size, 512 * seq_count)
    partial, total = gpuarray.empty(len(starts), "i8"), gpuarray.empty((), "i8")
    arguments = G(x).gpudata, G(x % 3).gpudata, 2
    block, options = (512, 1, 1), {"shared_size": 512 * 8}
    first = partial.gpudata, *arguments, seq_count, size
    kernel.stage1_func((len(starts), 1), block, None, *first, **options)
    assert partial.get().tolist() == np.add.reduceat(x * (x % 3) * 2, starts).tolist()
    second = total.gpudata, partial.gpudata, *arguments, 4, partial.size
    kernel.stage2_func((1, 1), block, None, *second, **options)
    assert total.get() == (x * (x % 3) * 2).sum()


def test_stages_reduce_structs_that_only_the_preamble_knows():
    dtype = tools.get_or_register_dtype("peak", np.dtype([("top", "f8"), ("at", "i8")]))
    preamble = "struct peak { double top; long at; }; struct sample { float v; };"
    choose = "a.top > b.top ? a : b"
    kernel = ReductionKernel(
        dtype, "peak{-1, 0}", choose, "peak{x[i].v, i}", "sample *x", preamble=preamble
    )
    x, out = np.random.default_rng(0).random(700, "f4"), gpuarray.empty((), dtype)
    kernel.stage1_func((1, 1), (512, 1, 1), None, out.gpudata, G(x).gpudata, 2, x.size)
    assert out.get().item() == (x.max(), x.argmax())


def test_stages_are_compiled_on_first_use_and_may_be_replaced():
    kernel = ReductionKernel("f4", "0", "a + b", "no such thing", "float *x")
    assert list(kernel.stage1_arg_types) == ["P"]
    with pytest.raises(driver.CompileError):
        _ = kernel.stage1_func
    kernel.stage1_func = print
    assert kernel.stage1_func is print


@pytest.mark.parametrize(("rows", "launches"), [(0, 1), (3, 1), (100, 2)])
def test_kernel_wrapper_sees_every_launch(rows, launches):
    grids = []

    def wrapper(stage):
        return lambda grid, *args, **kwargs: (grids.append(grid), stage(grid, *args, **kwargs))

    x = np.arange(rows * 50, dtype="i4").reshape(rows, 50)
    arguments = G(x), G(np.asfortranarray(x % 7)), 3
    kernel, out = dot_kernel(), gpuarray.empty(1, "i8")
    assert kernel(*arguments, kernel_wrapper=wrapper).get() == (x * (x % 7) * 3).sum()
    assert len(grids) == launches
    assert kernel(*arguments, kernel_wrapper=wrapper, out=out, stream=driver.Stream()) is out
    driver.Context.synchronize()
    assert out.get() == kernel(*arguments, kernel_wrapper=None).get()
    with pytest.raises(TypeError, match="range="):
        kernel(*arguments, kernel_wrapper=wrapper, range=slice(1))


def test_stages_of_another_block_size():
    stage, types = reduction.get_reduction_kernel_and_types(
        1, "float", 64, "0", "a + b", "x[i] / n", "const float *x"
    )
    out = gpuarray.empty(2, "f4")
    stage.prepared_call((2, 1), (64, 1, 1), out.gpudata, gpuarray.ones(128, "f4").gpudata, 1, 128)
    assert (types, out.get().tolist()) == (["P"], [0.5, 0.5])
    with pytest.raises(ValueError, match="power of two"):
        reduction.get_reduction_module("float", 100, "0", "a + b", "x[i]", "float *x")


@pytest.mark.parametrize("kind", [float, np.float32, np.float64])
def test_a_count_may_be_a_whole_float(kind):
    memory, copy = driver.mem_alloc(kind(32)), tools.DeviceMemoryPool().allocate(kind(32))
    driver.memset_d32(memory, 5, kind(8))
    driver.memset_d2d32(memory, kind(16), 9, kind(1), kind(2))
    driver.memcpy_dtod(copy, memory, kind(32))
    assert driver.from_device(copy, 8, "i4").tolist() == [9, 5, 5, 5] * 2
    for count in (2.5, "nan", "inf"):
        with pytest.raises(TypeError, match="//"):
            driver.memset_d32(memory, 0, kind(count))
    with pytest.raises(ValueError, match="negative"):
        driver.memset_d32(memory, 0, kind(-1))


def test_a_gpuarray_is_no_iterable_and_yet_loops():
    class Tagged:
        def __init_subclass__(cls, tag=None):
            cls.tag = tag

    class Child(gpuarray.GPUArray, Tagged, tag="child"):
        pass

    class Grandchild(Child):
        pass

    class Listed(Child):
        def __iter__(self):
            return iter("own")

    assert Child.tag == "child"
    for kind in (gpuarray.GPUArray, Child, Grandchild):
        g = kind(3, "i4")
        g.set(np.int32([4, 5, 6]))
        assert not isinstance(g, collections.abc.Iterable)
        assert [int(x) for x in g] == [int(x) for x in reversed(g)][::-1] == [4, 5, 6]
        assert len(list(g)) == 3
        with pytest.raises(TypeError, match="0-d"):
            iter(g[0])
    assert list(Listed(1, "i4")) == list("own")
    assert isinstance(cupola.zeros(1), collections.abc.Iterable)


def test_a_kernel_stops_at_the_shortest_array_that_it_indexes_by_i():
    difference = ElementwiseKernel("int *a, int *d", "d[i] = a[i + 1] - a[i] + n")
    a, room = np.arange(9, dtype="i4") ** 2, gpuarray.zeros(9, "i4")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        difference(G(a), room[:8])
        difference(G(a), room[:8])
    assert room.get().tolist() == [*(np.diff(a) + 9), 0]
    assert [w.category for w in caught] == [cupola.CupolaWarning]
    assert "8 elements of d" in str(caught[0].message)
    with pytest.warns(cupola.CupolaWarning, match="4 elements of y"):
        assert dot_kernel()(G(a), G(a[:4]), 1).get() == a[:4] @ a[:4]
    with pytest.raises(ValueError, match=r"d\[8\]"):
        difference(G(a), room[:8], range=slice(0, 9))


@pytest.mark.parametrize("quotient", ["g / g[::-1]", "6 / g", "g / 2"])
def test_division_of_integers_warns_once(run_python, quotient):
    run_python(f"""
        import warnings, numpy as np, cupola
        from pycuda import gpuarray
        g = np.int32([3, 4])
        expected = {quotient}
        g = gpuarray.to_gpu(g)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            g / 2.0, g // 2, g.astype("f4") / g, cupola.arange(3) / 2
            h = g.copy()
            h /= g
            assert not caught
            results = [{quotient} for _ in range(3)]
        assert len(caught) == 1 and "//" in str(caught[0].message)
        assert caught[0].filename == __file__
        assert results[0].dtype == "f8" and (results[0].get() == expected).all()
    """)


@pytest.mark.parametrize(
    "build",
    [
        lambda: compiler.SourceModule(FILL, keep=True),
        lambda: compiler.compile(FILL, keep=True),
        lambda: ElementwiseKernel("int *x", "x[i] = 7", "fill", True)(gpuarray.empty(1, "i4")),
        lambda: ReductionKernel("i4", "0", "a", name="fill", keep=True)(gpuarray.empty(0, "i4")),
    ],
)
def test_keep_names_its_folder_on_stdout(build, capsys):
    build()
    folder = Path(re.fullmatch(r"\*\*\* compiler output in (.*)\n", capsys.readouterr().out)[1])
    assert "fill" in (folder / "kernel.cu").read_text()
    assert len(list(folder.iterdir())) == 2
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    "asked", [{"arch": "sm_75"}, {"arch": "sm_35"}, {"options": ["-arch", "compute_75"]}]
)
def test_a_cubin_for_an_older_gpu_is_compiled_for_this_one(asked):
    image = compiler.compile(FILL, **asked)
    assert image == compiler.compile(FILL)
    x = gpuarray.zeros(2, "i4")
    driver.module_from_buffer(image).get_function("fill")(x, block=(2, 1, 1))
    assert x.get().tolist() == [7, 7]


def test_ptx_for_an_older_gpu_stays_as_asked():
    assert b".target sm_75" in compiler.compile(FILL, arch="sm_75", target="ptx")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_preprocess_source():
    source = "#if WIDTH > 2\nint wide = WIDTH; char file[] = __FILE__;\n#endif"
    text = compiler.preprocess_source(source, ["-DWIDTH=3"], "nvcc")
    assert text.strip().endswith('int wide = 3; char file[] = "kernel.cu";')
    with pytest.raises(driver.CompileError, match="on purpose"):
        compiler.preprocess_source("#error on purpose", [], "nvcc")


def test_preprocess_source_names_a_missing_nvcc():
    with pytest.raises(driver.CompileError, match="needs the CUDA toolkit's nvcc"):
        compiler.preprocess_source("", [], "/no/such/nvcc")


PREAMBLE = "#define renamed other\n__device__ float twice(float x) { return 2 * x; }"


@pytest.mark.parametrize("name", ["double", "renamed", "twice", "2 x²", ""])
def test_a_kernel_may_have_any_name(name):
    x, text = gpuarray.ones(4, "f4"), "x[i] = twice(x[i])"
    ElementwiseKernel("float *x", text, name, preamble=PREAMBLE)(x, range=slice(3))
    cupola.ElementwiseKernel("float *x", text, name=name, preamble=PREAMBLE)(x)
    function = get_elwise_kernel("float *x", text, name, preamble=PREAMBLE)
    function.prepared_call((1, 1), (32, 1, 1), x.gpudata, 1)
    assert x.get().tolist() == [8, 4, 4, 2]
    total = ReductionKernel("f4", "0", "a + b", "twice(in[i])", name=name, preamble=PREAMBLE)
    assert total(x).get() == total(x, kernel_wrapper=lambda stage: stage).get() == 36


@pytest.mark.parametrize("name", ["sin", "max"])
def test_a_kernel_may_be_named_after_the_built_in_that_it_calls(name):
    x = gpuarray.zeros(2, "f4")
    ElementwiseKernel("float *x, float a", "x[i] = max(sin(x[i]), a)", name)(x, 3)
    assert x.get().tolist() == [3, 3]


def test_a_large_array_runs_under_a_name_that_is_no_identifier():
    x = cupola.ones(1 << 20, "i1")
    cupola.ElementwiseKernel("signed char *x", "x[i] += 2", name="add two")(x)
    assert (x.get() == 3).all()


def test_a_usable_name_is_the_symbol_and_other_mistakes_still_show():
    module = get_elwise_module("float *x, int n", "x[i] = 0", "clear")
    assert module.module.kernel_names == ("clear",)
    with pytest.raises(driver.CompileError, match="missing"):
        ElementwiseKernel("float *x", "x[i] = missing", "double")(gpuarray.ones(1, "f4"))


def test_the_empty_distribution_has_the_version_of_the_module():
    text = (Path(__file__).parents[3] / "drop-in" / "pyproject.toml").read_text()
    assert re.search(r'^version = "(.*?)"', text, re.MULTILINE)[1] == pycuda.VERSION_TEXT
