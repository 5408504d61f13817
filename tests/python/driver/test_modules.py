"""cupola.Module and cupola.Kernel."""

import gc

import numpy as np
import pytest

import cupola

SOURCE = """
__constant__ float weights[4];
__global__ void weigh(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] *= weights[i % 4];
}
__global__ void log(unsigned *out) {
    unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    for (int i = 0; i < 6; i++)
        out[i] = all[i];
}
template <class T, int N> __global__ void fill(T *x) { x[threadIdx.x] = N; }
"""
CONSTANT = "__global__ void constant(int *out) { *out = VALUE; }"


@pytest.fixture(scope="module")
def module():
    return cupola.Module(SOURCE)


def result_of(kernel, dtype=np.int32, count=1, **options):
    out = cupola.asarray(np.zeros(count, dtype))
    kernel(out, **(options or {"block": count}))
    return out.get().tolist()


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"block": 3}, [1, 1, 1, 3, 1, 1]),
        ({"grid": (2, 3), "block": (1, 1, 4)}, [2, 3, 1, 1, 1, 4]),
        ({"threads": 257}, [2, 1, 1, 256, 1, 1]),
        ({"threads": (33, 8)}, [2, 1, 1, 32, 8, 1]),
        ({"threads": (4, 5, 6), "block": (2, 2, 2)}, [2, 3, 3, 2, 2, 2]),
        ({"threads": 0}, [0] * 6),
        ({"grid": (1, 0), "block": 1}, [0] * 6),
    ],
)
def test_launch_shapes(module, options, shape):
    assert result_of(module.kernel("log"), np.uint32, 6, **options) == shape


@pytest.mark.parametrize("options", [{"grid": 1}, {"grid": 1, "threads": 1}])
def test_an_unclear_launch_shape_is_refused(module, options):
    with pytest.raises(TypeError, match="either grid= and block=, or threads="):
        result_of(module.kernel("log"), np.uint32, 6, **options)


def test_a_variable_is_an_array_that_keeps_its_module():
    module = cupola.Module(SOURCE)
    weights, weigh = module.variable("weights", np.float32, (2, 2)), module.weigh
    with pytest.raises(ValueError, match="16 bytes"):
        module.variable("weights", np.float32, 5)
    del module
    gc.collect()
    weights[...] = np.float32([[1, 2], [3, 4]])
    x = cupola.asarray(np.ones(6, np.float32))
    weigh(x, x.size, threads=x.size)
    assert x.get().tolist() == [1, 2, 3, 4, 1, 2]


def test_kernels_describe_themselves(module):
    assert module.weigh is module.kernel("weigh")
    assert "weigh" in module.kernel_names and "weigh" in dir(module)
    assert repr(module.weigh) == "<cupola.Kernel weigh(float *x, int n)>"
    assert module.weigh.registers > 0 and module.weigh.shared_bytes == 0
    assert module.weigh.occupancy(module.weigh.max_block_threads) <= module.weigh.occupancy((8, 4))
    with pytest.raises(AttributeError, match=r"(?s)weight.*weigh"):
        _ = module.weight


def test_templates_are_instantiated(module):
    assert result_of(module.kernel("fill<double, 4>"), np.float64, 2) == [4, 4]
    eager = cupola.Module(SOURCE, instances=["fill<int, 7>"])
    assert result_of(eager.kernel("fill<int, 7>")) == [7]


def test_macros_options_and_files(tmp_path):
    (tmp_path / "value.h").write_text("#define VALUE 3")
    (tmp_path / "constant.cu").write_text('#include "value.h"\n' + CONSTANT)
    ptx = cupola._core.compile(CONSTANT, flags=["-DVALUE=4"], format="ptx")[0]
    (tmp_path / "constant.ptx").write_bytes(ptx)
    modules = [
        cupola.Module(CONSTANT, defines={"VALUE": True}),
        cupola.Module(CONSTANT, options=["-DVALUE=2"]),
        cupola.Module.from_file(tmp_path / "constant.cu"),
        cupola.Module.from_file(tmp_path / "constant.ptx"),
        cupola.Module.from_image(ptx),
    ]
    assert [result_of(module.constant)[0] for module in modules] == [1, 2, 3, 4, 4]


def test_compile_errors_and_warnings_give_the_users_lines():
    with pytest.raises(cupola.CompileError, match=r"mine.cu\(2\)") as caught:
        cupola.Module("\n" + CONSTANT, file_name="mine.cu")
    assert "VALUE" in caught.value.stderr
    assert "unused" in cupola.Module("__global__ void k() { int unused; }").log


@pytest.mark.parametrize(
    ("source", "options", "error"),
    [(None, {}, TypeError), ("a\0b", {}, ValueError), ("", {"include_dirs": "/usr"}, TypeError)],
)
def test_bad_source_and_options_are_refused(source, options, error):
    with pytest.raises(error):
        cupola.Module(source, **options)
