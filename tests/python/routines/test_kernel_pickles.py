"""Pickling and copying modules and kernels."""

import ast
import copy
import gc
import multiprocessing
import pickle
import pickletools
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cupola
from pycuda import compiler, driver, elementwise, gpuarray, reduction, scan, tools

SOURCE = """
__device__ int calls = 0;
extern "C" __global__ void twice(int *x) { x[threadIdx.x] *= 2; atomicAdd(&calls, 1); }
"""
TEMPLATE = "template <int N> __global__ void times(int *x) { x[threadIdx.x] *= N + EXTRA; }"
CALLER = """extern "C" __device__ int doubled(int);
extern "C" __global__ void twice(int *x) { x[threadIdx.x] = doubled(x[threadIdx.x]); }"""
CALLEE = 'extern "C" __device__ int doubled(int x) { return 2 * x; }'
# Any GPU can compile this.
PTX = """.version 7.0
.target sm_52
.address_size 64
.visible .entry twice(.param .u64 x) {
    .reg .b32 %r<3>; .reg .b64 %d<3>;
    ld.param.u64 %d0, [x]; mov.u32 %r0, %tid.x; mul.wide.u32 %d1, %r0, 4; add.s64 %d2, %d0, %d1;
    ld.u32 %r1, [%d2]; add.s32 %r2, %r1, %r1; st.u32 [%d2], %r2;
    ret;
}
"""


def linked():
    module = compiler.DynamicModule(no_extern_c=True)
    return module.add_source(CALLER).add_source(CALLEE).add_stdlib("cudadevrt").link()


def launch(kernel, x):
    kernel(x, block=(x.size, 1, 1))


def launch_module(module, x):
    launch(module.twice if isinstance(module, cupola.Module) else module.get_function("twice"), x)


def call(kernel, x):
    return kernel(x)


def call_prepared(function, x):
    function.prepared_call((1, 1), (x.size, 1, 1), x)


DOUBLED, SUM, SUMS = [2, 4, 6], 6, [1, 3, 6]
# How to make it, how to run it on [1, 2, 3], and what that gives.
CASES = {
    "Module": (lambda: cupola.Module(SOURCE), launch_module, DOUBLED),
    "Module of PTX": (lambda: cupola.Module.from_image(PTX), launch_module, DOUBLED),
    "Kernel": (lambda: cupola.Module(SOURCE).twice, launch, DOUBLED),
    "template": (
        lambda: cupola.Module(TEMPLATE, defines={"EXTRA": 1}).kernel("times<1>"),
        launch,
        DOUBLED,
    ),
    "ElementwiseKernel": (
        lambda: cupola.ElementwiseKernel("int *x", "x[i] *= N", flags=["-DN=2"]),
        call,
        DOUBLED,
    ),
    "ReductionKernel": (
        lambda: cupola.ReductionKernel("const int *x", "i4", "x[i]", "a + b", 0),
        call,
        SUM,
    ),
    "ScanKernel": (lambda: cupola.ScanKernel("i4", "a + b"), call, SUMS),
    "SourceModule": (lambda: compiler.SourceModule(SOURCE), launch_module, DOUBLED),
    "DynamicSourceModule": (lambda: compiler.DynamicSourceModule(SOURCE), launch_module, DOUBLED),
    "DynamicModule": (linked, launch_module, DOUBLED),
    "driver.Module": (lambda: driver.module_from_buffer(PTX.encode()), launch_module, DOUBLED),
    "Function": (
        lambda: compiler.SourceModule(SOURCE).get_function("twice").prepare("P"),
        call_prepared,
        DOUBLED,
    ),
    "pycuda ElementwiseKernel": (
        lambda: elementwise.ElementwiseKernel([tools.VectorArg("i4", "x")], "x[i] *= 2"),
        call,
        DOUBLED,
    ),
    "pycuda ReductionKernel": (lambda: reduction.ReductionKernel("i4", 0, "a + b"), call, SUM),
    "InclusiveScanKernel": (lambda: scan.InclusiveScanKernel("i4", "a + b"), call, SUMS),
    "ExclusiveScanKernel": (lambda: scan.ExclusiveScanKernel("i4", "a + b", 0), call, [0, 1, 3]),
}
# Each line has a case, and its pickle from some release. Lines are only ever added.
ROWS = Path(__file__).with_name("kernel_pickles.tsv").read_text().splitlines()
STORED = [(row.split("\t")[0], ast.literal_eval(row.split("\t")[1])) for row in ROWS]


def outcome(run, made):
    x = gpuarray.to_gpu(np.int32([1, 2, 3]))
    result = run(made, x)
    return (x if result is None else result).get().tolist()


def unpickled(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


def calls_of(module):
    return module.variable("calls", np.int32).item()


@pytest.mark.parametrize("case", CASES)
def test_every_kind_is_pickled_and_copied(case):
    make, run, expected = CASES[case]
    made = make()
    made.note = ["mine"]
    unused = pickle.dumps(made)
    assert outcome(run, made) == expected
    assert pickle.dumps(made) == unused
    twice = unpickled(unpickled(made))
    for twin in (twice, unpickled(made, 0), copy.copy(made), copy.deepcopy(made)):
        assert type(twin) is type(made) and twin is not made and twin.note == ["mine"]
        assert outcome(run, twin) == expected


@pytest.mark.parametrize(("case", "stored"), STORED, ids=[case for case, _ in STORED])
def test_a_stored_pickle_runs(case, stored):
    _, run, expected = CASES[case]
    assert outcome(run, pickle.loads(stored)) == expected


@pytest.mark.parametrize("case", CASES)
def test_a_pickle_names_no_private_module(case):
    assert case in dict(STORED)
    operations = pickletools.genops(pickle.dumps(CASES[case][0](), 2))
    paths = [text.split()[0] for operation, text, _ in operations if operation.name == "GLOBAL"]
    ours = [path for path in paths if path.startswith(("cupola", "pycuda"))]
    assert ours and not [path for path in ours if "._" in path]


def test_loading_starts_no_device(run_python):
    source = f"""
        import pickle
        from cupola import _core

        for _, stored in {STORED!r}:
            pickle.dumps(pickle.loads(stored))
        assert _core.peek_context() is None
    """
    run_python(source)


def test_a_spawned_worker_runs_them():
    jobs = [(CASES[case][1], CASES[case][0]()) for case in ("Kernel", "Function")]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.starmap_async(outcome, jobs).get(120) == [DOUBLED, DOUBLED]


def test_cloudpickle_takes_a_local_subclass_in_a_closure():
    cloudpickle = pytest.importorskip("cloudpickle")

    class Scale(cupola.ElementwiseKernel):
        def __init__(self, factor):
            super().__init__("int *x", "x[i] *= N", flags=[f"-DN={factor}"])
            self.factor = factor

    kernel = Scale(2)
    twin = pickle.loads(cloudpickle.dumps(lambda: kernel))()
    assert (type(twin).__name__, twin.factor, outcome(call, twin)) == ("Scale", 2, DOUBLED)


def test_variables_start_afresh_and_are_shared_within_a_pickle():
    module = cupola.Module(SOURCE)
    outcome(launch_module, module)
    for twin, kernel in (unpickled((module, module.twice)), copy.deepcopy((module, module.twice))):
        assert calls_of(twin) == 0
        outcome(launch, kernel)
        assert calls_of(twin) == 3
    outcome(launch, copy.copy(module.twice))
    assert calls_of(module) == calls_of(copy.copy(module)) == 6


def test_threads_load_one_module_between_them():
    module = unpickled(cupola.Module(SOURCE))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [launch_module] * 4, [module] * 4)) == [DOUBLED] * 4
    assert calls_of(module) == 12


@pytest.mark.parametrize("fate", ["kept", "changed", "removed"])
def test_files_and_headers_travel(tmp_path, monkeypatch, fate):
    folder = tmp_path / "code"
    (folder / "more").mkdir(parents=True)
    (folder / "times.cu").write_text(f'#include "first.cuh"\n{TEMPLATE}')
    (folder / "first.cuh").write_text('#pragma once\n#include "second.cuh"')
    (folder / "more/second.cuh").write_text('#include "../first.cuh"\n#define EXTRA 1')
    (folder / "twice.ptx").write_text(PTX)
    monkeypatch.chdir(folder)
    made = (
        cupola.Module.from_file("times.cu", options=iter(["-I", "more"])),
        cupola.Module.from_file("twice.ptx"),
        driver.module_from_file("twice.ptx"),
        compiler.DynamicModule().add_file("twice.ptx", driver.jit_input_type.PTX).link(),
    )
    monkeypatch.chdir(tmp_path)
    if fate == "changed":
        (folder / "more/second.cuh").write_text("#define EXTRA 5")
    elif fate == "removed":
        shutil.rmtree(folder)
    template, *images = unpickled(made)
    assert outcome(launch, template.kernel("times<1>")) == DOUBLED
    assert [outcome(launch_module, image) for image in images] == [DOUBLED] * 3


def test_an_image_for_this_device_is_pickled():
    module = cupola.Module.from_image(compiler.compile(SOURCE))
    assert outcome(launch_module, unpickled(module)) == DOUBLED


def test_a_generated_module_keeps_its_kernel_s_name():
    arguments = [tools.VectorArg("i4", "x"), tools.ScalarArg("u8", "n")]
    module = elementwise.get_elwise_module(arguments, "x[i] *= 2", "two times")
    twin, x = unpickled(module), gpuarray.to_gpu(np.int32([1, 2, 3]))
    twin.get_function("two times")(x, np.uint64(3), block=(3, 1, 1))
    assert type(twin) is compiler.SourceModule and x.get().tolist() == DOUBLED


def test_a_function_keeps_its_settings():
    function = compiler.SourceModule(SOURCE).get_function("twice")
    function.set_attribute(driver.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024)
    function.set_cache_config(driver.func_cache.PREFER_L1)
    function.set_block_shape(3, 1, 1)
    function.param_set(driver.mem_alloc(12))
    twin, x = unpickled(function), gpuarray.to_gpu(np.int32([1, 2, 3]))
    assert twin.max_dynamic_shared_size_bytes == 1024
    twin.param_set(x)
    twin.launch()
    assert x.get().tolist() == DOUBLED
    with pytest.raises(cupola.LogicError, match="call prepare"):
        call_prepared(unpickled(function), x)


def test_a_module_needs_no_collection_to_go():
    gc.disable()
    try:
        module = cupola.Module(SOURCE)
        kernel, gone = module.twice, weakref.ref(module)
        del module
        assert gone() is None and outcome(launch, unpickled(kernel)) == DOUBLED
    finally:
        gc.enable()


def test_what_cannot_be_pickled_or_loaded_says_why():
    with pytest.raises(TypeError, match=r"before link\(\)"):
        pickle.dumps(compiler.DynamicModule())
    with pytest.raises(TypeError, match="holds no code"):
        pickle.dumps(driver.Module())
    with pytest.raises(cupola.LogicError, match="is empty"):
        cupola.Kernel()(block=1)
    with pytest.raises(ValueError, match="needs a newer Cupola"):
        cupola.Module.__new__(cupola.Module).__setstate__((2,))
