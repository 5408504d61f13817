"""pycuda.driver's modules and functions."""

import collections
import sys

import numpy as np
import pycuda.driver as drv
import pytest

from pycuda import compiler, gpuarray

SOURCE = """
__constant__ int offsets[2];
__global__ void scale(float *x, float factor) {
    x[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
__global__ void shape(unsigned *out) {
    unsigned shared;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
    unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, shared};
    for (int i = 0; i < 7; i++)
        out[i] = all[i];
}
__global__ void shift(int *x) { x[threadIdx.x] += offsets[threadIdx.x]; }
"""
FOUR = {"block": (4, 1, 1)}


@pytest.fixture(scope="module")
def module():
    return compiler.SourceModule(SOURCE)


@pytest.fixture
def scale(module):
    return module.get_function("scale")


def assert_scales(function):
    x = np.ones(4, np.float32)
    function(drv.InOut(x), np.float32(3), **FOUR)
    assert x.tolist() == [3] * 4


def test_the_grid_block_and_shared_memory_arrive(module):
    out = np.zeros(7, np.uint32)
    shape = module.get_function("shape")
    shape(drv.Out(out), block=np.array([2, 3, 4]), grid=[np.int16(5), 2], shared=np.int8(64))
    assert out.tolist() == [5, 2, 1, 2, 3, 4, 64]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "block size"),
        ({"block": (2048, 1, 1)}, drv.LogicError, "1024"),
        ({"block": (1, 0, 1)}, drv.LogicError, "at least 1"),
        ({"block": (1, 1, 1, 1)}, ValueError, "three"),
        ({**FOUR, "grid": (1, 70000)}, drv.LogicError, "65535"),
        ({"block": (8 / 4, 1)}, TypeError, "//"),
        ({**FOUR, "grid": ("2", 1)}, TypeError, "integers"),
        ({**FOUR, "shared": -1}, ValueError, "negative"),
        ({**FOUR, "blocks": 1}, TypeError, "blocks"),
    ],
)
def test_a_bad_launch_names_the_cause(scale, options, error, message):
    with pytest.raises(error, match=message):
        scale(drv.mem_alloc(16), 1, **options)


def test_a_grid_of_floats_is_rounded_down_with_a_warning(scale):
    x = np.ones(4, np.float32)
    scale(drv.InOut(x), 2, block=(1, 1, 1), grid=(np.ceil(3.5), 1))
    with pytest.warns(UserWarning, match=r"rounded down to \(2, 1\)"):
        scale(drv.InOut(x), 2, block=(1, 1, 1), grid=(5 / 2, 1))
    assert x.tolist() == [4, 4, 2, 2]


def test_source_may_be_an_object_that_prints_as_source():
    assert_scales(compiler.SourceModule(collections.UserString(SOURCE)).get_function("scale"))


def test_handlers_work_on_a_stream_and_can_be_reused(scale):
    x, stream = drv.pagelocked_empty(4, np.float32), drv.Stream()
    x[:] = 1
    handler = drv.InOut(x)
    for _ in range(2):
        scale(handler, 2, stream=stream, **FOUR)
        stream.synchronize()
    assert x.tolist() == [4] * 4
    with pytest.raises(TypeError, match="on the device already"):
        scale(drv.In(gpuarray.to_gpu(x)), 2, **FOUR)


def test_a_handler_of_ones_own(scale):
    class Summed(drv.ArgumentHandler):
        def pre_call(self, stream):
            drv.memcpy_htod(self.get_device_alloc(), self.array)

        def post_call(self, stream):
            self.total = drv.from_device_like(self.dev_alloc, self.array).sum()

    handler = Summed(np.ones(4, np.float32))
    seconds = scale(handler, 2, time_kernel=True, texrefs=[], **FOUR)
    assert handler.total == 8 and seconds > 0


def test_a_subclass_of_in_out_can_choose_its_memory(scale):
    class Kept(drv.InOut):
        def get_device_alloc(self):
            return memory

        def pre_call(self, stream):
            super().pre_call(stream=stream)

    memory, host = drv.mem_alloc(16), np.ones(4, np.float32)
    scale(Kept(host), 2, **FOUR)
    assert host.tolist() == drv.from_device_like(memory, host).tolist() == [2] * 4
    assert issubclass(Kept, drv.In) and issubclass(Kept, drv.Out)


@pytest.mark.parametrize("types", ["Pf", "@P f", ["P", np.float32], [np.intp, "d"], [None, "i"]])
def test_prepared_calls(scale, types):
    x, stream = gpuarray.to_gpu(np.ones(8, np.float32)), drv.Stream()
    assert scale.prepare(types) is scale
    scale.prepared_call((2, 1), (4, 1, 1), x.gpudata, 2)
    scale.prepared_async_call((1, 1), (4, 1, 1), stream, x, 3, shared_size=16)
    scale.prepared_async_call((1, 1), (2, 1, 1), None, x.ptr, 0.5)
    assert scale.prepared_timed_call((1, 1), (1, 1, 1), x.gpudata, np.int8(5))() > 0
    assert x.get().tolist() == [15, 3, 6, 6, 2, 2, 2, 2]


def test_prepared_calls_are_checked(scale):
    memory = drv.mem_alloc(16)
    with pytest.raises(drv.LogicError, match="prepare"):
        scale.prepared_call((1, 1), (4, 1, 1), memory, 1)
    with pytest.raises(ValueError, match="'z'"):
        scale.prepare("Pz")
    with pytest.raises(TypeError, match="prepared for 2 arguments, but got 1"):
        scale.prepare("Pf").prepared_call((1, 1), (4, 1, 1), memory)
    with pytest.raises(TypeError, match="takes 2 arguments, but got 1"):
        scale.prepare("P").prepared_call((1, 1), (4, 1, 1), memory)
    with pytest.raises(TypeError, match="grid"):
        scale.prepared_call((1, 1))


def test_a_call_runs_no_python(scale):
    x, events = gpuarray.to_gpu(np.ones(4, np.float32)), []
    factor, host = np.float32(2), np.ones(4, np.float32)
    scale.prepare("Pf")
    sys.setprofile(lambda frame, event, argument: events.append(event))
    scale(x, factor, block=(4, 1, 1), grid=(1, 1))
    scale.prepared_call((1, 1), (4, 1, 1), x.gpudata, 2.0)
    scale(drv.InOut(host), 2, block=(4, 1, 1))
    sys.setprofile(None)
    assert "call" not in events
    assert (x.get().tolist(), host.tolist()) == ([4] * 4, [2] * 4)


def test_the_stateful_way_to_launch(scale):
    x = gpuarray.to_gpu(np.ones(4, np.float32))
    scale.param_set(x, 2)
    with pytest.raises(drv.LogicError, match="set_block_shape"):
        scale.launch()
    scale.set_block_shape(2, 1, 1)
    scale.set_shared_size(8)
    scale.launch_grid(2, 1)
    scale.launch()
    assert x.get().tolist() == [4, 4, 2, 2]


def test_function_attributes(scale):
    attribute = drv.function_attribute
    assert scale.num_regs == scale.get_attribute(attribute.NUM_REGS) > 0
    assert (scale.shared_size_bytes, scale.max_threads_per_block) == (0, 1024)
    scale.set_attribute(attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, 60_000)
    assert scale.max_dynamic_shared_size_bytes == 60_000
    scale.set_cache_config(drv.func_cache.PREFER_SHARED)
    assert_scales(scale)


def test_globals(module):
    address, size = module.get_global("offsets")
    drv.memcpy_htod(address, np.int32([10, 20]))
    x = np.ones(2, np.int32)
    module.get_function("shift")(drv.InOut(x), block=(2, 1, 1))
    assert (size, x.tolist()) == (8, [11, 21])
    for find in (module.get_global, module.get_function, module.get_texref):
        with pytest.raises(drv.LogicError, match="absent"):
            find("absent")


@pytest.fixture(scope="module")
def ptx():
    return compiler.compile(SOURCE, target="ptx")


def test_loading_ptx(ptx, tmp_path):
    messages = []
    (tmp_path / "scale.ptx").write_bytes(ptx)
    options = [(drv.jit_option.MAX_REGISTERS, 32)]
    for module in (
        drv.module_from_file(tmp_path / "scale.ptx"),
        drv.module_from_buffer(ptx.decode()),
        drv.module_from_buffer(ptx, options, lambda *message: messages.append(message)),
    ):
        assert_scales(module.get_function("scale"))
    assert [succeeded for succeeded, _, _ in messages] == [True]


def test_bad_images_are_reported(ptx, tmp_path):
    messages = []
    broken = ptx.replace(b"mul.f32", b"mull.f32")
    with pytest.raises(drv.Error):
        module = drv.module_from_buffer(broken, message_handler=lambda *m: messages.append(m))
        assert_scales(module.get_function("scale"))
    assert len(messages) == 1
    with pytest.raises(drv.RuntimeError, match="missing.ptx"):
        drv.module_from_file(tmp_path / "missing.ptx")
    with pytest.raises(TypeError, match="pair"):
        drv.module_from_buffer(ptx, [1])


def test_linking(tmp_path):
    caller = """extern __device__ float times(float, float);
        __global__ void scale(float *x, float f) { x[threadIdx.x] = times(x[threadIdx.x], f); }"""
    callee = "__device__ float times(float a, float b) { return a * b; }"
    first, second = (
        compiler.compile(source, options=["-rdc=true"], target="ptx") for source in (caller, callee)
    )
    (tmp_path / "callee.ptx").write_bytes(second)
    outcomes = []
    linker = drv.Linker(lambda succeeded, *_: outcomes.append(succeeded), log_verbose=True)
    linker.add_data(first, drv.jit_input_type.PTX, "caller")
    linker.add_file(tmp_path / "callee.ptx", drv.jit_input_type.PTX)
    assert_scales(linker.link_module().get_function("scale"))
    assert outcomes == [True]


def test_each_launch_has_its_own_shape(module):
    """A function remembers the last grid and block that it read."""
    function, out = module.get_function("shape").prepare("P"), gpuarray.zeros(7, np.uint32)
    same, changing = (2, 3), [1, 1]
    for grid, block in [(same, same), (same, 4), (5, 4), ((1, 0), 4), (5, (1, 2, 3))] + [
        (changing, same)
    ] * 2:
        changing[1] += 1
        if grid == (1, 0):
            with pytest.raises(ValueError, match="at least 1"):
                function(out, grid=grid, block=block)
            continue
        wanted = [n for extents in (grid, block) for n in (*np.ravel(extents), 1, 1)[:3]]
        function(out.fill(0), grid=grid, block=block)
        assert out.get()[:6].tolist() == wanted
        function.prepared_call(grid, block, out.fill(0).gpudata)
        assert out.get()[:6].tolist() == wanted
