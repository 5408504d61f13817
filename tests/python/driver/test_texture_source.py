"""The texture<> and surface<> declarations that CUDA 12 removed, and pycuda-helpers.hpp."""

import numpy as np
import pycuda.driver as drv
import pytest
from pycuda.compiler import SourceModule
from pycuda.tools import dtype_to_ctype

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FP_TYPES = {
    np.float32: "fp_tex_float",
    np.float64: "fp_tex_double",
    np.complex64: "fp_tex_cfloat",
    np.complex128: "fp_tex_cdouble",
}


def module_for(declarations, statement, dtype):
    return SourceModule(f"""
        {declarations}
        __global__ void k({dtype_to_ctype(dtype)} *out) {{
            int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
            out += (z * blockDim.y + y) * blockDim.x + x;
            {statement};
        }}""")


def run(module, like):
    out = np.zeros_like(like)
    module.get_function("k")(drv.InOut(out), block=(*like.shape[::-1], 1, 1)[:3])
    return out


def sample(shape, dtype):
    parts = np.random.default_rng(0).uniform(0, 100, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize(
    "declarations",
    [
        "texture<float, 2> t;",
        "static const texture<float, cudaTextureType2D, cudaReadModeElementType> t;",
        "typedef texture<float, 2> Image;\nImage t;",
        "#define IMAGE(name) texture<float, 2> name\nIMAGE(t);",
    ],
)
def test_ways_to_declare(declarations):
    helper = "\n__device__ float at(texture<float, 2> texture, int x, int y) {"
    helper += " return tex2D(texture, x, y); }"
    module = module_for(declarations + helper, "*out = at(t, x, y)", np.float32)
    for data in (sample((3, 5), np.float32), sample((4, 2), np.float32)):
        drv.matrix_to_texref(data, module.get_texref("t"), "C")
        np.testing.assert_array_equal(run(module, data), data)


def test_texture_is_still_an_ordinary_name():
    module = module_for("", "float texture = x, surface = 2; *out = texture < surface", np.int32)
    assert run(module, np.zeros(3, np.int32)).tolist() == [1, 1, 0]


def test_normalised_reads_of_channels():
    module = module_for(
        "texture<uchar4, 1, cudaReadModeNormalizedFloat> t;",
        "*out = tex1Dfetch(t, x).z",
        np.float32,
    )
    data = sample((8, 4), np.uint8)
    memory = drv.to_device(data)
    reference = module.get_texref("t")
    reference.set_address(memory, data.nbytes)
    reference.set_format(drv.array_format.UNSIGNED_INT8, 4)
    np.testing.assert_allclose(run(module, np.zeros(8, np.float32)), data[:, 2] / 255, rtol=1e-6)


def test_linear_memory_under_a_2d_texture_names_the_cure():
    reference = module_for("texture<float, 2> t;", "*out = tex2D(t, x, y)", np.float32).get_texref(
        "t"
    )
    with pytest.raises(drv.LogicError, match="set_address_2d"):
        reference.set_address(drv.mem_alloc(64), 64)


@pytest.mark.parametrize("dtype", FP_TYPES)
def test_fp_textures(dtype):
    module = module_for(
        f"""#include <pycuda-helpers.hpp>
        texture<{FP_TYPES[dtype]}, 2> flat;
        texture<{FP_TYPES[dtype]}, 3> solid;""",
        "*out = z == 0 ? fp_tex2D(flat, x, y) : fp_tex3D(solid, x, y, z)",
        dtype,
    )
    data = sample((2, 3, 4), dtype)
    module.get_texref("flat").set_array(drv.np_to_array(data[1], "C"))
    module.get_texref("solid").set_array(drv.np_to_array(data, "C"))
    np.testing.assert_array_equal(run(module, data), data[[1, 1]])


@pytest.mark.parametrize("dtype", [np.int16, np.float64, np.complex128])
def test_fp_surfaces(dtype):
    module = module_for(
        "#include <pycuda-helpers.hpp>\nsurface<void, cudaSurfaceType3D> s;",
        "fp_surf3Dread(out, s, x, y, z, cudaBoundaryModeClamp);"
        "*out += *out; fp_surf3Dwrite(*out, s, x, y, z, cudaBoundaryModeClamp)",
        dtype,
    )
    data = sample((2, 3, 4), dtype)
    module.get_surfref("s").set_array(drv.np_to_array(data, "C", allowSurfaceBind=True))
    np.testing.assert_array_equal([run(module, data), run(module, data)], [2 * data, 4 * data])
