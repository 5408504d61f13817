"""What other libraries are told about our arrays, and what we ask of theirs."""

import gc
import importlib.util
import sys
import types
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_handover_streams import TheirStream

import cupola
from pycuda import gpuarray

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)


def address(array):
    return array.__cuda_array_interface__["data"][0]


def read_on_a_side_stream(array):
    """As a consumer of the array interface does: it waits for the named stream, and no other."""
    interface = array.__cuda_array_interface__
    if interface["stream"] is not None:
        cupola.Stream.wrap(interface["stream"]).synchronize()
    with cupola.Stream(non_blocking=True):
        return cupola.from_pointer(interface["data"][0], array.shape, array.dtype).get()


def test_a_named_stream_stays_valid_after_its_block():
    array = cupola.asarray(VALUES)
    with cupola.Stream():
        handle = array.__cuda_array_interface__["stream"]
    gc.collect()
    cupola.Stream.wrap(handle).synchronize()
    with cupola.Stream.wrap(handle):
        assert_array_equal((array + 1).get(), VALUES + 1)


def test_named_streams_do_not_pile_up():
    array, handles = cupola.asarray(VALUES), set()
    for _ in range(100):
        with cupola.Stream(priority=-1):
            handles.add(array.__cuda_array_interface__["stream"])
        cupola.synchronize()
    assert len(handles) == 1


def test_an_array_keeps_the_owner_of_a_stream_that_it_named():
    array, owner = cupola.asarray(VALUES), TheirStream()
    alive = weakref.ref(owner)
    with cupola.Stream.wrap(owner):
        assert array.__cuda_array_interface__["stream"] == owner.ptr
    del owner
    gc.collect()
    assert alive() is not None
    del array
    assert alive() is None


@pytest.mark.parametrize("upload", [gpuarray.to_gpu, cupola.asarray])
def test_the_interface_covers_queued_work(upload):
    for turn in range(1, 9):
        array = upload(np.zeros(16, np.float32))
        array += turn
        assert_array_equal(read_on_a_side_stream(array), turn)


def test_an_idle_gpuarray_names_no_stream():
    array = gpuarray.to_gpu(VALUES)
    cupola.synchronize()
    assert array.__cuda_array_interface__["stream"] is None


def test_a_reversed_view_is_copied_for_pytorch_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    module = {"__name__": "torch.utils.dlpack"}
    exec("def ask(x, **options): return x.__dlpack__(max_version=(1, 0), **options)", module)
    view = cupola.asarray(VALUES)[::-1, ::-2]
    for capsule in (module["ask"](view), view.__dlpack__()):
        taken = cupola.from_dlpack(capsule)
        assert min(taken.strides) > 0
        assert_array_equal(taken.get(), VALUES[::-1, ::-2])
    with pytest.raises(BufferError, match="reversed"):
        module["ask"](view, copy=False)
    assert address(cupola.from_dlpack(view.__dlpack__(max_version=(1, 0)))) == address(view)
    assert address(cupola.from_dlpack(module["ask"](view[::-1, ::-1]))) == address(view[::-1, ::-1])


def test_the_native_caller_is_known():
    ask = np.frompyfunc(cupola._core.is_called_by, 1, 1)
    assert ask(["_multiarray_umath", "libtorch"]).tolist() == [True, False]
    assert not cupola._core.is_called_by("_multiarray_umath")


class PinnedBuffer:
    """A producer of pinned host memory, which has no streams."""

    def __init__(self):
        self.host = cupola.pinned_empty(4, np.float32)
        self.host[:] = 1

    def __dlpack_device__(self):
        return 3, 0

    def __dlpack__(self, stream=None, **options):
        assert stream is None
        return self.host.__dlpack__()


class PinnedTensor(PinnedBuffer):
    def __array__(self, dtype=None, copy=None):
        return self.host


def test_a_pinned_tensor_is_uploaded_unless_sharing_is_asked_for():
    tensor, buffer = PinnedTensor(), PinnedBuffer()
    uploaded, shared = cupola.asarray(tensor), cupola.from_dlpack(tensor, copy=False)
    viewed = cupola.asarray(buffer)
    tensor.host[:] = buffer.host[:] = 2
    assert (uploaded.sum().item(), shared.sum().item(), viewed.sum().item()) == (4, 8, 8)


@pytest.mark.cpu
def test_arrays_of_another_device_are_handed_over(run_python):
    source = """
        import numpy as np
        import cupola

        class Interface:
            def __init__(self, array):
                self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

        with cupola.Device(1):
            side, a = cupola.Stream(non_blocking=True), cupola.arange(4)
        routes = [
            lambda x: cupola.from_dlpack(x.__dlpack__()),
            lambda x: cupola.from_dlpack(x.__dlpack__(max_version=(1, 0), copy=True)),
            lambda x: cupola.from_dlpack(x.__dlpack__(stream=side.handle)),
            lambda x: cupola.asarray(Interface(x)),
        ]
        with cupola.Device(0), cupola.Stream():
            assert a.__cuda_array_interface__["stream"] == 1
            assert np.from_dlpack(a + 1).tolist() == [1, 2, 3, 4]
            for route in routes:
                doubled = route(a + 1) * 2
                assert doubled.device.index == 1
                assert doubled.tolist() == [2, 4, 6, 8]
            assert cupola.current_device().index == 0
    """
    run_python(source, env={"CUPOLA_CPU_DEVICES": 2})


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("peer", "case"),
    [
        ("cupy", "dropped_stream"),
        ("cupy", "busy_gpuarray"),
        ("torch", "reversed_view_is_shared"),
        ("numpy", "first_product_in_our_capture"),
        ("cupy", "cupy_capture"),
        ("numba", "named_stream"),
        ("torch", "reversed_view"),
        ("torch", "pinned_tensor"),
        ("torch", "hand_overs_wait_for_events"),
        ("torch", "torch_capture"),
        ("torch", "per_thread_import"),
    ],
)
def test_hand_overs_with_a_peer(run_command, peer, case):
    if not importlib.util.find_spec(peer):
        pytest.skip(f"needs {peer}")
    done = run_command(sys.executable, Path(__file__).parents[1] / "programs/hand_overs.py", case)
    assert done.stdout == "done\n", done.stderr
