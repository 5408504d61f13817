import numpy as np
import pytest

import cupola

SOURCE = """
#define READER(name, fetch) __global__ void name(float *out, cudaTextureObject_t t, float x, \\
                                                 float y, float z) { *out = fetch; }
READER(linear, tex1Dfetch<float>(t, (int)x))
READER(line, tex1D<float>(t, x))
READER(plane, tex2D<float>(t, x, y))
READER(volume, tex3D<float>(t, x, y, z))
READER(lines, tex1DLayered<float>(t, x, (int)y))
READER(planes, tex2DLayered<float>(t, x, y, (int)z))
READER(alpha, tex2D<float4>(t, x, y).w)
__global__ void negate(cudaSurfaceObject_t s) {
    int x = threadIdx.x * sizeof(float), y = threadIdx.y;
    surf2Dwrite(-surf2Dread<float>(s, x, y), s, x, y);
}
"""
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
PLANE = CUBE[0]


@pytest.fixture(scope="module")
def module():
    return cupola.Module(SOURCE)


def read(kernel, texture, x, y=0, z=0):
    out = cupola.asarray(np.zeros(1, np.float32))
    kernel(out, texture, x, y, z, block=1)
    return out.get()[0]


@pytest.mark.parametrize("place", [np.asarray, np.asfortranarray, cupola.asarray])
@pytest.mark.parametrize(
    ("kernel", "data", "options", "expected"),
    [
        ("line", PLANE[1], {}, PLANE[1, 2]),
        ("plane", PLANE, {}, PLANE[1, 2]),
        ("volume", CUBE, {}, CUBE[1, 1, 2]),
        ("lines", PLANE, {"layered": True}, PLANE[1, 2]),
        ("planes", CUBE, {"layered": True}, CUBE[1, 1, 2]),
        ("alpha", CUBE, {"channels": 4}, CUBE[1, 2, 3]),
    ],
)
def test_every_shape_of_texture(module, place, kernel, data, options, expected):
    texture = cupola.Texture(place(data), **options)
    assert read(module.kernel(kernel), texture, 2, 1, 1) == expected
    np.testing.assert_array_equal(texture.get(), data)


@pytest.mark.parametrize(
    ("options", "x", "y", "expected"),
    [
        ({}, -3, 7, PLANE[2, 0]),
        ({"filter": "linear"}, 1, 1, PLANE[:2, :2].mean()),
        ({"address": "border", "border": 9}, -1, 0, 9),
        ({"address": ("wrap", "mirror"), "normalized_coordinates": True}, 1.3, 1.1, PLANE[2, 1]),
    ],
)
def test_sampling(module, options, x, y, expected):
    assert read(module.plane, cupola.Texture(PLANE, **options), x, y) == expected


def test_integers_read_as_fractions(module):
    texture = cupola.Texture(np.uint8([0, 51, 255]), normalized_values=True)
    assert read(module.line, texture, 1) == pytest.approx(0.2)


def test_a_texture_can_read_an_array_in_place(module):
    rows = cupola.asarray(np.ones((3, 128), np.float32))
    flat, pitched = cupola.Texture(rows[0], copy=False), cupola.Texture(rows[:, :4], copy=False)
    rows *= 2
    assert read(module.linear, flat, 100) == read(module.plane, pitched, 3, 2) == 2
    pitched.set(PLANE)
    assert read(module.linear, flat, 3) == PLANE[0, 3]


def test_a_texture_sees_writes_to_its_surface(module):
    surface = cupola.Surface(PLANE)
    texture = cupola.Texture(surface)
    module.negate(surface, block=PLANE.shape[::-1])
    np.testing.assert_array_equal(surface.get(), -PLANE)
    assert read(module.plane, texture, 2, 1) == -PLANE[1, 2]
    surface.set(PLANE + 1)
    assert read(module.plane, texture, 0, 0) == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PLANE.astype(float), {}, "float64"),
        (PLANE, {"channels": 2}, "last axis"),
        (PLANE[:0], {}, "empty"),
        (CUBE[None], {}, "three dimensions"),
        (PLANE, {"filter": "cubic"}, "cubic"),
        (PLANE, {"address": "wrap"}, "normalized_coordinates"),
        (PLANE, {"copy": False}, "device array"),
    ],
)
def test_bad_textures_are_refused(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cupola.Texture(data, **options)


def test_new_texels_must_match():
    with pytest.raises(ValueError, match=r"\(4, 3\)"):
        cupola.Texture(PLANE).set(PLANE.T)
