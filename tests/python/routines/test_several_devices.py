"""Kernels on every device, and copies between devices."""

import textwrap

import numpy as np
import pytest

import cupola
from pycuda import compiler, driver

SOURCE = """
__device__ int calls = 0;
extern "C" __global__ void twice(int *x) { x[threadIdx.x] *= 2; atomicAdd(&calls, 1); }
extern "C" __global__ void add(int *x, const int *y) { x[threadIdx.x] += y[threadIdx.x]; }
extern "C" __global__ void count() { calls++; }
template <int N> __global__ void times(int *x) { x[threadIdx.x] *= N; calls = N; }
"""
PRELUDE = f"""
import pickle, numpy as np, pytest, cupola
first, second = cupola.devices()[:2]
SOURCE = {SOURCE!r}
"""


@pytest.fixture
def on_two_devices(run_python, on_gpu):
    if on_gpu and len(cupola.devices()) < 2:
        pytest.skip("needs two devices")
    return lambda source, **env: run_python(
        PRELUDE + textwrap.dedent(source), env={"CUPOLA_CPU_DEVICES": 2, **env}
    )


def test_a_module_serves_another_context_and_outlives_its_own():
    outside = cupola.arange(3, dtype=np.int32)
    context = driver.Device(cupola.current_device().index).make_context()
    try:
        module = cupola.Module(SOURCE)
        function = compiler.SourceModule(SOURCE).get_function("twice")
        inside = cupola.arange(3, dtype=np.int32)
        for x in (inside, outside, outside):
            module.twice(x, block=3)
        assert inside.tolist() == [0, 2, 4] and module.variable("calls", "i4").item() == 3
        with pytest.raises(cupola.InvalidValueError, match="another context"):
            function(outside, block=(3, 1, 1))
        with pytest.raises(cupola.InvalidValueError, match="another context"):
            module.add(inside, outside, block=3)
        twice = module.twice
    finally:
        context.detach()
    twice(outside, threads=3, block=3)
    module.count(block=1)
    calls = module.variable("calls", "i4", device=cupola.current_device())
    assert outside.tolist() == [0, 8, 16] and calls.item() == 10


def test_kernels_follow_their_arrays(on_two_devices):
    on_two_devices("""
        class Foreign:
            def __init__(self, array):
                self.__cuda_array_interface__ = array.__cuda_array_interface__

        def calls(module):
            return [module.variable("calls", "i4", device=d).item() for d in (first, second)]

        made = cupola.Module(SOURCE)
        linked = cupola.Module(SOURCE, relocatable=True)
        for module in (made, pickle.loads(pickle.dumps(made)), linked):
            near, far = (cupola.ones(3, "i4", device=device) for device in (first, second))
            module.twice(far, grid=1, block=3)
            module.twice(Foreign(far), block=3)
            module.twice(cupola.from_dlpack(far.__dlpack__()), grid=1, block=3)
            module.count(block=1)
            assert far.tolist() == [8] * 3 and calls(module) == [1, 9]
            with second:
                stream = cupola.Stream()
                module.count(block=1)
                module.twice(near, grid=1, block=3)
                with pytest.warns(cupola.CupolaWarning, match="device="):
                    assert module.variable("calls", "i4").device == first
            module.count(block=1, stream=stream)
            assert calls(module) == [5, 10]
            module.kernel("times<5>")(far, block=3)
            assert far.tolist() == [40] * 3 and calls(module) == [5, 5]
            for pair in ((near, far), (far, near)):
                with pytest.raises(ValueError, match="on device 0 and an argument on device 1"):
                    module.add(*pair, grid=1, block=3)
            with pytest.raises(ValueError, match="its stream on device 1"):
                module.twice(near, grid=1, block=3, stream=stream)
            assert cupola.current_device() == first

        add = cupola.ElementwiseKernel("int *x, const int *y", "x[i] += y[i]")
        total = cupola.ReductionKernel("const int *x", "i4", "x[i]", "a + b", 0)
        running = cupola.ScanKernel("i4", "a + b")
        for device in (first, second):
            x = cupola.ones(3, "i4", device=device)
            add(x, x)
            assert total(x).device == running(x).device == device
            assert (total(x).item(), running(x).tolist()) == (6, [2, 4, 6])
        with pytest.raises(ValueError, match="device 1.*device 0"):
            add(near, far)
    """)


def test_host_operands_and_like_follow_an_array_on_another_device(on_two_devices):
    on_two_devices("""
        H = np.float64([[3, 1, 2], [6, 5, -4], [1, 0, 9]])
        cases = (
            "concatenate([h, v]); concatenate([h, v, 1.0], None); stack([h, v]); hstack([h, v]);"
            "vstack([v, h]); kron(H, m); cross(h, v); inner(h, v); vdot(h, v); isclose(v, h);"
            "matmul(H, m, axes=[(0, 1)] * 3); broadcast_arrays(h, v)[0]; meshgrid(v, h)[1];"
            "linspace(h, v, 3); logspace(0, 1, 3, base=v); polyval(v, h);"
            "linalg.multi_dot([H, H, m]); linalg.tensorsolve(H, v); compress(v > 2, h);"
            "choose([0, 1, 0], [h, v]); select([h > 2], [v]); digitize(h, v[1:]); full(3, v);"
            "gradient(h, v); trapezoid(h, v); average(H, 0, v); cov(H, aweights=v);"
            "insert(h, 1, v); identity(2, like=v); tri(2, like=v); asanyarray(h, like=v);"
            "require(h, like=v); fromfunction(np.add, (2, 2), like=v)"
        )
        far = cupola.asarray(H, device=second)
        for case in map(str.strip, cases.split(";")):
            wanted = eval(f"np.{case}", {"np": np, "H": H, "h": H[2], "m": H, "v": H[0]})
            names = {"np": np, "cupola": cupola, "H": H, "h": H[2], "m": far, "v": far[0]}
            for library in ["cupola", "np"][: 1 + ("like=" in case)]:
                got = eval(f"{library}.{case}", names)
                assert got.device == second and np.allclose(got.get(), wanted), case
        assert cupola.array_equal(far, H) and cupola.current_device() == first
    """)


def test_any_layout_and_dtype_is_copied(on_two_devices):
    on_two_devices("""
        host = np.arange(24).reshape(2, 3, 4)
        records = np.array([(1, 2.5), (3, 4.5), (5, 6.5)], "i1, f8")
        views = [lambda a: a, lambda a: a.T, lambda a: a[::-1, :, ::2], lambda a: a[1, 1:]]
        views += [lambda a: a[1, 2, 3, ...], lambda a: a[:0]]
        cases = [(host.astype(dtype), view) for dtype in "?eD" for view in views]
        for whole, view in [*cases, (records, views[0]), (records, lambda a: a[::-2])]:
            expected, moved = view(whole), view(cupola.asarray(whole)).to_device(second)
            assert (moved.dtype, moved.shape) == (expected.dtype, expected.shape)
            assert moved.tolist() == expected.tolist()
            assert moved.device == second or not moved.size
            assert moved.flags.f_contiguous == expected.copy("K").flags.f_contiguous

        x = cupola.asarray(host)
        with cupola.profile() as profile:
            moved = cupola.asarray(x + 1, "f4", "F", device=second)
        assert "peer to peer" in profile.table()
        assert "device to host" not in profile.table()
        assert moved.dtype == "f4" and moved.flags.f_contiguous and (moved.get() == host + 1).all()
        assert cupola.broadcast_to(x[0, 0], (2, 4)).to_device(1).tolist() == [[0, 1, 2, 3]] * 2
        assert x.to_device(first) is x and cupola.current_device() == first
        with pytest.raises(ValueError, match="copy=False"):
            cupola.asarray(x, device=second, copy=False)
        with pytest.raises(cupola.LogicError, match="captured"), cupola.capture():
            x.to_device(second)
    """)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_copy_is_ordered_on_both_devices(on_two_devices, seed):
    source = """
        streams = []
        for device in (first, second):
            with device:
                streams.append([cupola.Stream(non_blocking=True) for _ in range(2)])
        (writer, sender), (receiver, other) = streams
        results = []
        for k, stream in enumerate([None, sender, receiver] * 4):
            # The result gets memory that an earlier owner is still to write.
            with second, other:
                stale = cupola.full(4096, -1)
                cupola.fusion.flush()
                del stale
            with writer:
                x = cupola.arange(4096) + k
            moved = (x[::-1] if k % 2 else x).to_device(second, stream=stream)
            with receiver if stream is receiver else other if k > 5 else second:
                results.append(moved * 2)
            with sender if stream is sender else first:
                x[...] = -2
            del x, moved
            with writer:
                reused = [cupola.full(4096, -3) for _ in range(3)]
            cupola.fusion.flush()
            if k % 4 == 3:
                first.synchronize()
        second.synchronize()
        for k, result in enumerate(results):
            assert (result.get() == 2 * (np.arange(4096) + k)[:: -1 if k % 2 else 1]).all(), k
    """
    on_two_devices(source, CUPOLA_CPU_DELAY=seed)


@pytest.mark.cpu
def test_the_host_does_not_wait_for_a_copy(on_two_devices):
    source = """
        x, watched = cupola.arange(8), cupola.pinned_empty(8, np.int64)
        watched[:] = -1
        x.get_async(ary=watched)
        moved = x.to_device(second)
        assert (watched == -1).all()
        assert moved.tolist() == watched.tolist() == list(range(8))
    """
    on_two_devices(source, CUPOLA_CPU_DELAY=1, CUPOLA_CHECK=None)
