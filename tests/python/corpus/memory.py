"""Oracles for memory.cu and children.cu."""

import functools

import numpy as np

import cupola
from corpus.model import CASES, Result, case, generator, launch
from corpus.threads import BLOCKS, SELF, X, check

IMAGE = X[:32].reshape(4, 8).astype(np.float32)


@case
def variables():
    products = np.array([2, 3, 5])[X % 3] * np.array([-1, -2, -3, 0, 0])[X % 5]
    return check("memory.variables", products + np.where(X & 1, ord("e"), ord("r")) - 2)


@case
def local_array():
    return check("memory.local_array", [(X[: i % 32 + 1] % 10 == X[i] % 10).sum() for i in SELF])


@case
def generic_pointers():
    return check("memory.generic_pointers", X + 1 + 1000 * (SELF % 3))


@case
def narrow_vectors():
    halves = np.stack([X * 3, -(X > 0).astype(int) - 1], 1).astype(np.int16)
    return check("memory.narrow_vectors", halves.view(np.int32), x=-X)


@case
def struct_parameter():
    layout = np.dtype([("tag", "i1"), ("scale", "f8"), ("entries", "i2", 10)], align=True)
    table = np.array((4, 0.5, X[:10] - 50), layout)[()]
    return check("memory.struct_parameter", (X[SELF % 10] - 50) / 2 + 4, float, x=table)


@case
def heap():
    return check("memory.heap", X * (X + 1) // 2)


@case
def asynchronous_copy():
    return check("memory.asynchronous_copy", BLOCKS[:, ::-1])


@case
def transpose():
    return check("memory.transpose", X.reshape(16, 32).T, grid=1, block=512)


@case
def child_launches():
    return check("children.parent", (2 * (X[:4] % 4 + 1)).repeat(128), grid=1, block=4)


@case
def texture_fetch():
    line = cupola.Texture(cupola.asarray(X[:500].astype(np.float32)), copy=False)
    return check("memory.fetch", np.pad(X[:500], (3, 9)), np.float32, x=line)


def sample(mode, filter):
    """Positions are eighths of a texel, which the hardware's weights hold exactly."""
    at = generator().integers(-60, 120, (256, 2)) / 8
    padding = {"clamp": "edge", "border": "constant", "wrap": "wrap", "mirror": "symmetric"}
    padded = np.pad(IMAGE, 16, padding[mode])
    corner = at + 16 - (filter == "linear") / 2
    (x, y), (s, t) = np.floor(corner).astype(int).T, (corner % 1).T * (filter == "linear")
    rows = [(1 - s) * padded[y + i, x] + s * padded[y + i, x + 1] for i in (0, 1)]
    texture = cupola.Texture(IMAGE, filter=filter, address=mode, normalized_coordinates=True)
    scaled = (at / [8, 4]).astype(np.float32)
    got = launch("memory.sample", np.zeros(256, np.float32), texture, scaled, block=256)
    return Result(got, (1 - t) * rows[0] + t * rows[1])


for mode in ("clamp", "border", "wrap", "mirror"):
    for filter in ("point", "linear"):
        CASES[f"texture_{mode}_{filter}"] = functools.partial(sample, mode, filter)


@case
def texture_volume():
    volume = X.reshape(8, 8, 8).astype(np.float32)
    at = generator().integers(1, 8, (64, 3))
    texture = cupola.Texture(volume, filter="linear")
    got = launch("memory.sample_volume", np.zeros(64, "f4"), texture, at.astype("f4"), block=64)
    return Result(
        got, [volume[z - 1 : z + 1, y - 1 : y + 1, x - 1 : x + 1].mean() for x, y, z in at]
    )


@case
def texture_layers():
    texels = (X - 50).astype(np.int16).reshape(16, 4, 4, 2)
    texture = cupola.Texture(texels, channels=2, layered=True)
    return check("memory.sample_layers", texels @ [1, -2], x=texture, grid=2)


@case
def surface():
    texels = cupola.Surface(IMAGE)
    read = launch("memory.update_surface", np.ones((5, 9), "f4"), texels, grid=5, block=9)
    return Result(np.append(read, texels.get()), np.append(np.pad(IMAGE, (0, 1)), IMAGE + 1))
