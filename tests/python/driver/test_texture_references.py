"""The host side of `texture<>` and `surface<>` variables, and CUDA arrays."""

import gc

import numpy as np
import pycuda.driver as drv
import pytest
from pycuda.compiler import SourceModule

from pycuda import gpuarray

SOURCE = """
#include <pycuda-helpers.hpp>
texture<float, 1> line;
texture<float, 2> plane;
texture<float2, 2> pairs;
texture<fp_tex_double, 3> volume;
surface<void, cudaSurfaceType2DLayered> canvas;
__global__ void read_line(float *out, int i) { *out = tex1Dfetch(line, i); }
__global__ void read_plane(float *out, float x, float y) { *out = tex2D(plane, x, y); }
__global__ void read_pairs(float *out, float x, float y) { *out = tex2D(pairs, x, y).y; }
__global__ void read_volume(float *out, int x, int y, int z) { *out = fp_tex3D(volume, x, y, z); }
__global__ void paint(float value, int x, int y) {
    surf2DLayeredwrite(value, canvas, x * 4, y, 0);
}
"""
MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def module():
    return SourceModule(SOURCE)


def read(module, name, *coordinates):
    out = np.zeros(1, np.float32)
    module.get_function(f"read_{name}")(drv.Out(out), *coordinates, block=(1, 1, 1))
    return out[0]


def describe(width, height):
    descriptor = drv.ArrayDescriptor()
    descriptor.width, descriptor.height, descriptor.num_channels = width, height, 1
    descriptor.format = drv.array_format.FLOAT
    return descriptor


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray])
@pytest.mark.parametrize(("order", "expected"), [("C", MATRIX[1, 2]), ("F", MATRIX[2, 1])])
def test_the_order_says_which_axis_is_x(module, layout, order, expected):
    drv.matrix_to_texref(layout(MATRIX), module.get_texref("plane"), order)
    gc.collect()
    assert read(module, "plane", 2, 1) == expected


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "convert",
    [drv.np_to_array, lambda data, order: drv.gpuarray_to_array(gpuarray.to_gpu(data), order)],
)
def test_volumes_of_doubles(module, order, convert):
    data = np.arange(24.0).reshape(2, 3, 4)
    module.get_texref("volume").set_array(convert(data, order))
    assert read(module, "volume", 1, 2, 0) == (data[0, 2, 1] if order == "C" else data[1, 2, 0])


def test_channels(module):
    data = np.stack([MATRIX, -MATRIX], axis=-1)
    for source, order in ((data, "C"), (data.T, "F")):
        pairs = module.get_texref("pairs")
        drv.bind_array_to_texref(drv.make_multichannel_2d_array(source, order), pairs)
        assert read(module, "pairs", 3, 1) == -MATRIX[1, 3]
        assert pairs.get_format() == (drv.array_format.FLOAT, 2)


def test_settings_hold_for_later_launches(module):
    plane, array = module.get_texref("plane"), drv.matrix_to_array(MATRIX, "C")
    plane.set_filter_mode(drv.filter_mode.LINEAR)
    plane.set_array(array)
    assert read(module, "plane", 1, 0.5) == 0.5
    plane.set_filter_mode(drv.filter_mode.POINT)
    assert read(module, "plane", 9, 1) == MATRIX[1, 3]
    plane.set_address_mode(0, drv.address_mode.BORDER)
    assert read(module, "plane", 9, 1) == 0
    plane.set_flags(drv.TRSF_NORMALIZED_COORDINATES)
    plane.set_address_mode(0, drv.address_mode.WRAP)
    assert read(module, "plane", 1.3, 0.5) == MATRIX[1, 1]
    again = module.get_texref("plane")
    assert again.get_array() is array
    assert again.get_address_mode(0) is drv.address_mode.WRAP
    assert (again.get_filter_mode(), again.get_flags()) == (0, drv.TRSF_NORMALIZED_COORDINATES)


def test_linear_memory_and_offsets(module):
    line, memory = module.get_texref("line"), drv.to_device(MATRIX)
    assert line.set_address(memory, MATRIX.nbytes) == 0
    assert (read(module, "line", 11), line.get_address()) == (11, int(memory))
    with pytest.raises(drv.LogicError, match="allow_offset"):
        line.set_address(memory + 8, 16)
    assert line.set_address(memory + 8, 16, allow_offset=True) == 8
    assert read(module, "line", 2 + 3) == 5


def test_pitched_memory(module):
    rows = np.zeros((3, 128), np.float32)
    rows[:, :4] = MATRIX
    module.get_texref("plane").set_address_2d(drv.to_device(rows), describe(4, 3), 512)
    assert read(module, "plane", 3, 2) == MATRIX[2, 3]


def test_linear_memory_is_no_plane(module):
    plane = module.get_texref("plane")
    drv.matrix_to_texref(MATRIX, plane, "C")
    with pytest.raises(drv.LogicError, match="set_address_2d"):
        plane.set_address(drv.to_device(MATRIX), MATRIX.nbytes)
    assert read(module, "plane", 1, 1) == MATRIX[1, 1]


def test_a_surface_is_written(module):
    array = drv.np_to_array(MATRIX, "C", allowSurfaceBind=True)
    module.get_surfref("canvas").set_array(array)
    module.get_function("paint")(-1, 2, 1, block=(1, 1, 1))
    result, copy = np.zeros_like(MATRIX), drv.Memcpy3D()
    copy.set_src_array(module.get_surfref("canvas").get_array())
    copy.set_dst_host(result)
    copy.width_in_bytes, copy.height, copy.depth = 16, 3, 1
    copy()
    np.testing.assert_array_equal(result, np.where(MATRIX == 6, -1, MATRIX))


def test_an_array_describes_itself_until_freed():
    array = drv.Array(describe(4, 3))
    assert vars(array.get_descriptor()) == vars(describe(4, 3))
    assert array.get_descriptor_3d().depth == 0 and array.handle != 0
    array.free()
    with pytest.raises(drv.LogicError, match="freed"):
        drv.memcpy_htoa(array, 0, MATRIX[0])


def test_bad_input_is_refused(module):
    plane = module.get_texref("plane")
    for call, error, message in [
        (lambda: module.get_texref("canvas"), drv.LogicError, "get_surfref"),
        (lambda: plane.set_array(MATRIX), TypeError, "np_to_array"),
        (plane.get_array, drv.LogicError, "no array"),
        (lambda: plane.set_format(drv.array_format.FLOAT, 3), ValueError, "channels"),
        (lambda: plane.set_address_mode(3, 0), ValueError, "0, 1 or 2"),
        (lambda: drv.matrix_to_array(MATRIX.astype(float), "C"), TypeError, "float64"),
        (lambda: drv.matrix_to_array(MATRIX, "K"), ValueError, "order"),
        (lambda: drv.np_to_array(MATRIX[0], "C"), ValueError, "dimensions"),
        (lambda: drv.Array(drv.ArrayDescriptor()), ValueError, "array_format"),
    ]:
        with pytest.raises(error, match=message):
            call()
