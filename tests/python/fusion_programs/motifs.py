"""Each function adds a few lines like those of real code, with random variation."""

import math

import numpy as np

from .expressions import subscript


def _matrix(b):
    """A variable of floats, the options that reduce one of its axes, and that axis's length."""
    shape = b.shape(b.pick(2, 2, 3))
    axis = b.pick(-1, -1, -1, 0, 1)
    return b.bind(b.operand(shape, b.dtype("f")) + " * 0.5"), f"{axis=}, keepdims=True", shape[axis]


def softmax(b):
    x, along, length = _matrix(b)
    shifted = b.bind(f"{x} - xp.max({x}, {along})")
    powers = b.rounded("xp.exp(p)", shifted)
    total = b.total(f"xp.sum(p, {along})", powers, terms=length)
    if b.chance(0.7):
        b.bind(f"{powers} / {total}")
    else:
        b.bind(f"{shifted} - {b.rounded('xp.log(p)', total, name=total)}")
    b.drop_most(x, shifted, powers, total)


def layer_norm(b):
    x, along, length = _matrix(b)
    last, dtype = b.arrays[x].shape[-1:], b.arrays[x].dtype
    gain, bias = b.operand(last, dtype, 0), b.operand(last, dtype, 0)
    mean = b.total(f"xp.mean(p, {along})", x, terms=length)
    centred = b.pick(f"({x} - {mean})", f"({x} - {mean})", x)
    spread = b.total(f"xp.mean(p, {along})", f"{centred} * {centred}", terms=length)
    result = f"{centred} / xp.sqrt({spread} + 0.001) * {gain} + {bias}"
    if b.chance(0.3):
        b.assign(x, "[...]", result)
    else:
        b.bind(result)
        b.drop_most(x)
    b.drop_most(mean, spread)


def adam(b):
    shape, dtype = b.shape(), b.dtype("f")
    weights = b.upload(shape, dtype)
    first, second = (b.bind(f"xp.zeros({shape}, '{dtype}')", dense=True) for _ in range(2))
    in_place = b.chance(0.5)
    for turn in range(1, b.pick(2, 3, 4)):
        slope = b.bind(f"{weights} * 0.1 + {b.operand(shape, dtype, 0)}")
        for name, decay, news in (first, 0.9, slope), (second, 0.99, f"{slope} * {slope}"):
            if in_place:
                b.update(name, f"{name} *= {decay}")
                b.update(name, f"{name} += {1 - decay:.2} * {news}")
            else:
                b.bind(f"{decay} * {name} + {1 - decay:.2} * {news}", name)
        step = f"{first} / {1 - 0.9**turn:.3} / (xp.sqrt({second} / {1 - 0.99**turn:.3}) + 0.001)"
        b.update(weights, f"{weights} -= 0.01 * {step}")
        b.drop(slope)


def stencil(b):
    shape, dtype = b.shape(b.pick(1, 2, 2, 3)), b.dtype("fc")
    grid, other = b.upload(shape, dtype), b.upload(shape, dtype)
    axes, kind = range(len(shape)), b.random.randrange(3)

    def moved(axis=None, part=""):
        return subscript([part if each == axis else "1:-1" for each in axes])

    for _ in range(b.pick(1, 2, 4)):
        if kind == 0:
            around = [f"xp.roll({grid}, {by}, {axis})" for axis in axes for by in (1, -1)]
            b.bind(f"{grid} * 0.25 + 0.125 * ({' + '.join(around)})", grid)
            continue
        around = [grid + moved(axis, part) for axis in axes for part in ("2:", ":-2")]
        b.assign(other if kind == 1 else grid, moved(), f"0.125 * ({' + '.join(around)})")
        if kind == 1:
            grid, other = other, grid
        if b.chance(0.3):
            b.assign(grid, "[0]", f"{grid}[-1]")


def all_pairs(b):
    width, dtype = b.pick(3, 3, 3, 2, 8, 9), b.dtype("f")
    count = max(2, math.isqrt(b.elements // width))
    points = b.upload((count, width), dtype)
    offsets = b.bind(f"{points}[:, None, :] - {points}[None, :, :]")
    squares = b.total("xp.sum(p, axis=-1)", f"{offsets} * {offsets}", terms=width)
    if b.chance(0.4):
        nearest = b.bind(f"xp.argmin(xp.where({squares} > 0, {squares}, 99), axis=1)")
        b.bind(f"{points}[{nearest}] - {points}")
    else:
        pulls = f"{offsets} / (({squares} + 1) * xp.sqrt({squares} + 1))[..., None]"
        force = b.total(f"xp.sum(p, axis={b.pick(0, 1)})", pulls, terms=count)
        b.update(points, f"{points} -= 0.01 * {force}")
    b.drop_most(offsets, squares)


def triangular_loop(b):
    """Offsets and lengths change at every turn, as in a factorisation."""
    size, dtype = max(3, min(math.isqrt(b.elements), b.pick(9, 17, 70))), b.dtype("iuf")
    a, x = b.upload((size, size), dtype), b.upload((size,), dtype)
    shrink = " * 0.125" * (dtype.kind == "f")
    kinds = b.random.sample(range(5), b.pick(1, 2))
    first = b.pick(0, b.random.randrange(size))
    for i in range(first, min(size, first + b.pick(4, 9, 17))):
        if 0 in kinds:
            dot = b.total("xp.dot(p, q)", f"{a}[{i}, :{i}]", f"{x}[:{i}]", terms=i)
            b.assign(x, f"[{i}]", f"({x}[{i}] - {dot}){shrink}")
            b.drop(dot)
        if 1 in kinds:
            column, row = f"{a}[{i + 1}:, {i}]", f"{a}[{i}, {i + 1}:]"
            b.update(a, f"{a}[{i + 1}:, {i + 1}:] -= xp.outer({column}, {row}){shrink}")
        if 2 in kinds:
            b.update(a, f"{a}[{i}, :{i}] += {a}[:{i}, {i}]{shrink}")
        if 3 in kinds:
            rows = b.total("p @ q", f"{a}[{i}:, :{i}]", f"{x}[:{i}]", terms=i)
            b.assign(a, f"[{i}:, {i}]", rows + shrink)
            b.drop(rows)
        if 4 in kinds:
            b.assign(x, f"[{i}]", f"xp.maximum({x}[{i - 1}], {a}[{i}, {i - 1}] + {x}[{i}])")


def long_chain(b):
    """Leaves more operations pending than are planned at one time."""
    shape, dtype = (min(b.elements, b.pick(3, 33, 2049)),), b.dtype("iuf")
    names = [b.upload(shape, dtype) for _ in range(b.pick(1, 2, 3))]
    factor = 0.375 if dtype.kind == "f" else 3
    forms = ["{0} = ({0} + {1}) * {2}", "{0} = {1}[::-1] * {2} + 1", "{0} -= {1} * {2}"]
    forms = b.random.sample([*forms, "{0}[1:] = {1}[:-1] * {2} - 1"], 2)
    for _ in range(b.random.randint(100, 130)):
        name = b.pick(*names)
        text = b.pick(*forms).format(name, b.pick(*names), factor)
        if text.startswith(f"{name} = "):
            b.bind(text.partition(" = ")[2], name)
        else:
            b.update(name, text)


def conjugate_gradient(b):
    """Scalars stay on the device, but for the test of convergence."""
    (length,), dtype = b.shape(1), np.dtype(b.pick("f4", "f8"))
    x, residual = b.upload((length,), dtype), b.upload((length,), dtype)
    for _ in range(b.pick(1, 3)):
        image = b.bind(f"3 * {residual} - xp.roll({residual}, 1)")
        top = b.total("p @ q", residual, residual, terms=length)
        bottom = b.total("xp.sum(p)", f"{residual} * {image}", terms=length)
        b.update(x, f"{x} += {top} / ({bottom} + 1) * {residual}")
        b.update(residual, f"{residual} -= {top} / ({bottom} + 1) * {image}")
        if b.chance(0.5):
            b.observe(f"float({top})")
        b.drop(image, top, bottom)


MOTIFS = {softmax: 2, layer_norm: 2, adam: 1, stencil: 2, all_pairs: 1.5, triangular_loop: 2}
MOTIFS |= {conjugate_gradient: 1, long_chain: 0.3}
