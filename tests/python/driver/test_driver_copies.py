import array

import numpy as np
import pycuda.autoinit
import pycuda.driver as drv
import pytest
from hypothesis import given
from hypothesis import strategies as st

CUBE = np.arange(4 * 5 * 6, dtype=np.int32).reshape(4, 5, 6)


@pytest.mark.parametrize("source", [b"abcd", bytearray(b"abcd"), array.array("b", b"abcd")])
def test_any_buffer_is_copied(source):
    result = bytearray(4)
    drv.memcpy_dtoh(result, drv.to_device(source))
    assert result == b"abcd"


def test_a_contiguous_array_is_copied_as_it_lies():
    fortran = np.asfortranarray(CUBE)
    memory = drv.to_device(fortran)
    np.testing.assert_array_equal(drv.from_device(memory, CUBE.size, np.int32), CUBE.ravel("F"))
    np.testing.assert_array_equal(drv.from_device_like(memory, fortran), CUBE)


def test_an_array_with_gaps_is_copied_in_c_order():
    result = np.zeros_like(CUBE)
    drv.memcpy_dtoh(result[::2, ::-1], drv.to_device(CUBE[1::2]))
    np.testing.assert_array_equal(result[::2, ::-1], CUBE[1::2])
    assert not result[1::2].any()


def test_bad_copies_are_refused():
    memory = drv.mem_alloc(8)
    for copy, error, message in [
        (lambda: drv.memcpy_htod(memory, CUBE), ValueError, "480"),
        (lambda: drv.memcpy_dtoh(CUBE.copy(), memory), ValueError, "480"),
        (lambda: drv.memcpy_dtod(drv.mem_alloc(16), memory, 16), ValueError, "16"),
        (lambda: drv.memcpy_htod(memory, memory), TypeError, "destination comes first"),
        (lambda: drv.memcpy_htod(memory, np.array([None])), TypeError, "objects"),
        (lambda: drv.memcpy_dtoh(np.frombuffer(bytes(8)), memory), ValueError, "read-only"),
        (lambda: drv.memcpy_htod_async(memory, bytes(8), 0), TypeError, "Stream"),
        (lambda: drv.memcpy_htod(memory, source=b""), TypeError, "source"),
        (lambda: drv.memset_d8(memory, 256, 1), OverflowError, "8 bits"),
        (lambda: drv.memset_d32(memory, 0, 3), ValueError, "12"),
    ]:
        with pytest.raises(error, match=message):
            copy()


def test_asynchronous_copies_follow_their_stream():
    stream, first, second = drv.Stream(1), drv.mem_alloc_like(CUBE), drv.mem_alloc_like(CUBE)
    source, result = drv.pagelocked_empty_like(CUBE), drv.pagelocked_zeros_like(CUBE)
    source[:] = CUBE
    drv.memcpy_htod_async(first, source, stream)
    drv.memcpy_dtod_async(second, first, CUBE.nbytes, stream=stream)
    drv.memcpy_dtoh_async(dest=result, src=second, stream=stream)
    stream.synchronize()
    np.testing.assert_array_equal(result, CUBE)


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("form", ["", "_async"])
def test_fills(bits, form):
    expected = np.zeros((4, 8), f"int{bits}")
    memory = drv.to_device(expected)
    stream = [drv.Stream()] if form else []
    getattr(drv, f"memset_d{bits}{form}")(memory, -2, 5, *stream)
    getattr(drv, f"memset_d2d{bits}{form}")(memory, expected.strides[0], 2**bits - 3, 2, 3, *stream)
    expected[0, :5], expected[:3, :2] = -2, -3
    np.testing.assert_array_equal(drv.from_device_like(memory, expected), expected)


def test_rows_go_to_pitched_memory_and_back():
    matrix, result = CUBE[0], drv.pagelocked_zeros((5, 6), np.int32)
    memory, pitch = drv.mem_alloc_pitch(24, 5, 4)
    up, down, stream = drv.Memcpy2D(), drv.Memcpy2D(), drv.Stream()
    up.set_src_host(matrix)
    up.set_dst_device(memory)
    up.src_pitch = up.width_in_bytes = 24
    up.dst_pitch, up.height = pitch, 5
    up(aligned=False)
    assert (up.dst_device, up.dst_memory_type) == (int(memory), drv.memory_type.DEVICE)
    down.src_memory_type, down.src_device = drv.memory_type.DEVICE, int(memory)
    down.set_dst_unified(result)
    down.src_pitch, down.src_x_in_bytes, down.src_y = pitch, 8, 1
    down.dst_pitch, down.width_in_bytes, down.height = 24, 16, 4
    down(stream)
    stream.synchronize()
    np.testing.assert_array_equal(result[:4, :4], matrix[1:, 2:])


def box_copy(kind, extent):
    copy = kind()
    copy.depth, copy.height, copy.width_in_bytes = *extent[:2], 4 * extent[2]
    copy.src_pitch = copy.dst_pitch = 24
    copy.src_height = copy.dst_height = 5
    return copy


@given(st.data(), st.sampled_from([drv.Memcpy3D, drv.Memcpy3DPeer]))
def test_a_box_is_copied_as_numpy_slices_it(data, kind):
    extent = [data.draw(st.integers(1, size)) for size in CUBE.shape]
    source, target = (
        [data.draw(st.integers(0, size - n)) for size, n in zip(CUBE.shape, extent, strict=True)]
        for _ in range(2)
    )
    expected = np.zeros_like(CUBE)
    memory = drv.to_device(expected)
    copy = box_copy(kind, extent)
    copy.set_dst_device(memory)
    if kind is drv.Memcpy3DPeer:
        copy.set_src_device(drv.to_device(CUBE))
        copy.set_src_context(pycuda.autoinit.context)
        copy.set_dst_context(pycuda.autoinit.context)
    else:
        copy.set_src_host(CUBE)
    copy.src_z, copy.src_y, copy.src_x_in_bytes = *source[:2], 4 * source[2]
    copy.dst_z, copy.dst_y, copy.dst_x_in_bytes = *target[:2], 4 * target[2]
    copy()

    def box(start):
        return tuple(slice(first, first + n) for first, n in zip(start, extent, strict=True))

    expected[box(target)] = CUBE[box(source)]
    np.testing.assert_array_equal(drv.from_device_like(memory, CUBE), expected)


@pytest.mark.parametrize("setter", ["set_dst_host", "set_dst_unified"])
def test_a_box_stays_inside_host_memory(setter):
    copy = box_copy(drv.Memcpy3D, CUBE.shape)
    with pytest.raises(drv.LogicError, match="set_dst_host"):
        copy()
    copy.set_src_device(drv.to_device(CUBE))
    getattr(copy, setter)(np.zeros(CUBE.size - 1, np.int32))
    with pytest.raises(ValueError):
        copy()


def test_copies_with_one_dimensional_cuda_arrays():
    descriptor = drv.ArrayDescriptor()
    descriptor.width, descriptor.num_channels = 4, 1
    descriptor.format = drv.array_format.SIGNED_INT32
    first, second, memory = drv.Array(descriptor), drv.Array(descriptor), drv.mem_alloc(8)
    drv.memcpy_htoa(first, 0, np.array([1, 2, 3, 4], np.int32))
    drv.memcpy_atoa(second, 0, first, 8, 8)
    drv.memcpy_atod(memory, first, 0, 8)
    drv.memcpy_dtoa(second, 8, memory, 8)
    result = np.zeros(3, np.int32)
    drv.memcpy_atoh(result, second, 4)
    assert result.tolist() == [4, 1, 2]
