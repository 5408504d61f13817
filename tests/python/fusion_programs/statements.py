"""Each function adds one kind of statement to a program."""

import math

import numpy as np

from .expressions import replaced, subscript

IN_PLACE = {"b": "&|^", "i": "+-*^", "u": "+-*|", "f": "++--*", "c": "+-"}
FUNCTIONS = {"+": "add", "-": "subtract", "*": "multiply"}
FUNCTIONS |= {"&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor"}


def compute(b):
    b.bind(b.computed(b.shape(), b.dtype(), b.pick(1, 2, 2, 3)))


def rebind(b):
    """The old value dies, so its memory may serve the new one."""
    name = b.writable()
    array = b.arrays[name]
    other = b.operand(b.narrower(array.shape), array.dtype)
    old = name + b.pick("", "", "[::-1]" * bool(array.ndim))
    b.bind(f"{old} {b.pick(*IN_PLACE[array.dtype.kind])} {other}", name)


def math_function(b):
    shape, dtype = b.shape(), b.dtype("fc")
    x = b.operand(shape, dtype)
    if dtype.kind == "f":
        b.rounded(b.pick("xp.exp(-abs(p))", "xp.tanh(p)", "xp.sin(p)", "xp.log1p(abs(p))"), x)
    elif b.chance(0.3):
        b.rounded("abs(p)", x)
    else:
        b.total("p * q", x, b.operand(b.narrower(shape), dtype), terms=2)


def create(b):
    shape, dtype = b.shape(), b.dtype()
    forms = [f"xp.{name}({shape}, '{dtype}')" for name in ("zeros", "ones")]
    forms.append(f"xp.full({shape}, {b.number(dtype)}, '{dtype}')")
    b.bind(b.pick(*forms), dense=True)


def part_of(b, name):
    """A subscript, and the shape that it gives."""
    parts, shape = [], []
    for length in b.arrays[name].shape:
        if b.chance(0.15):
            parts.append(str(b.index(length)))
        else:
            shape.append(b.pick(length, length, length - 1, b.random.randint(1, length)))
            parts.append(b.window(length, shape[-1]))
    return subscript(parts if shape else [*parts, "..."]), tuple(shape)


def alias(b):
    """Names a view. Only a dense array is sure to be reshaped without a copy."""
    name = b.writable()
    array = b.arrays[name]
    views = [name + part_of(b, name)[0], f"{name}.transpose()", f"{name}[None]"]
    if array.dtype.kind == "c":
        views += [f"{name}.real", f"{name}.imag"]
    if name in b.dense:
        rows = b.pick(*(n for n in (1, 2, 3, 8) if array.size % n == 0))
        views += [f"{name}.reshape({rows}, -1)", f"{name}.reshape(-1, {rows})"]
        if array.dtype.kind in "iu":
            size = b.pick(*(n for n in (1, 2, 4, 8) if array.nbytes % n == 0))
            views += [f"{name}.reshape(-1).view('{b.pick('i', 'u')}{size}')"] * 2
        if array.dtype.kind == "c":
            views.append(f"{name}.reshape(-1).view('{array.real.dtype}')")
    b.bind(b.pick(*views))


def assign(b):
    name = b.writable()
    key, shape = part_of(b, name)
    dtype = b.arrays[name].dtype
    source = b.dtype("biuf") if dtype.kind in "fc" and b.chance(0.2) else dtype
    b.assign(name, key, b.operand(b.narrower(shape), source))


def shift(b):
    """Writes a part of an array from another part of it."""
    name = b.writable()
    array = b.arrays[name]
    key, shape = part_of(b, name)
    source = b.cut(name, array.shape, shape) or name + key
    sign = b.pick(*IN_PLACE[array.dtype.kind])
    if b.chance(0.3):
        b.update(name, f"{name}{key} {sign}= {source}")
    else:
        b.assign(name, key, b.pick(source, f"{source} {sign} {name}{key}"))


def fill(b):
    name = b.writable()
    array = b.arrays[name]
    element = subscript([str(b.index(length)) for length in array.shape])
    if b.chance(0.3):
        b.assign(name, element, b.operand((), array.dtype))
    else:
        b.assign(name, b.pick("[...]", element, part_of(b, name)[0]), b.number(array.dtype))


def assign_by_mask(b):
    name = b.writable()
    array = b.arrays[name]
    shape = array.shape[: b.pick(1, None, None)]
    b.assign(name, f"[{b.condition(shape, b.pick(0, 1))}]", b.number(array.dtype))


def scatter(b):
    name = b.writable()
    array = b.arrays[name]
    if array.ndim:
        count = b.random.randint(1, len(array))
        value = b.operand(replaced(array.shape, 0, count), array.dtype)
        b.assign(name, f"[distinct({b.seed()}, {count}, {len(array)})]", value)


def update(b):
    name = b.writable()
    array = b.arrays[name]
    key, shape = part_of(b, name) if b.chance(0.4) else ("", array.shape)
    value = b.operand(b.narrower(shape), array.dtype) if b.chance(0.8) else b.number(array.dtype)
    b.update(name, f"{name}{key} {b.pick(*IN_PLACE[array.dtype.kind])}= {value}")


def flip_signs(b):
    """Writes floats through a view of them as integers."""
    name = b.writable()
    array = b.arrays[name]
    if array.dtype.kind == "f":
        bits, sign = f"{name}.view('u{array.itemsize}')", 1 << 8 * array.itemsize - 1
        b.update(name, f"xp.bitwise_xor({bits}, {sign}, out={bits})")


def into_out(b):
    name = b.writable()
    dtype = b.arrays[name].dtype
    key, shape = part_of(b, name)
    if dtype.kind != "c" and b.chance(0.3) and math.prod(shape) <= b.elements:
        x = b.operand((*shape, b.pick(1, 2, 3)), dtype)
        b.update(name, f"xp.max({x}, axis=-1, out={name}{key})")
    else:
        x, y = b.operand(shape, dtype), b.operand(b.narrower(shape), dtype)
        function = FUNCTIONS[b.pick(*IN_PLACE[dtype.kind])]
        b.update(name, f"xp.{function}({x}, {y}, out={name}{key})")


def reduction(b, x, shape, dtype, axis, keepdims):
    axes = range(len(shape)) if axis is None else np.atleast_1d(axis)
    terms = math.prod(shape[each] for each in axes)
    names = ["sum"] * 4 + ["any", "all", "count_nonzero"] + ["prod"] * (dtype.kind in "iu")
    if terms:
        names += ["mean"] + ["max", "min", "max"] * (dtype.kind != "c")
        names += ["var"] * (dtype.kind == "f" and dtype.itemsize > 2)
        names += ["argmax", "argmin"] * (dtype.kind != "c" and not isinstance(axis, tuple))
    name, options = b.pick(*names), f"axis={axis}" + ", keepdims=True" * keepdims
    if name == "var":
        squares = f"4 * xp.mean(p * p, {options})"
        return b.rounded(f"xp.var(p, {options})", x, terms=terms, magnitude=squares)
    if name == "mean" or (name == "sum" and dtype.kind in "fc"):
        return b.total(f"xp.{name}(p, {options})", x, terms=terms)
    return b.bind(f"xp.{name}({x}, {options})")


def reduce(b):
    """One or several reductions of the same data, and perhaps work on what they give."""
    shape, dtype = b.shape(), b.dtype()
    axes = [None, *range(len(shape)), *[-1] * bool(shape)]
    axes += [tuple(sorted(b.random.sample(range(len(shape)), 2)))] if len(shape) > 2 else []
    axis, keepdims = b.pick(*axes), b.chance(0.5)
    x = b.operand(shape, dtype)
    for _ in range(b.pick(1, 1, 2, 3)):
        result = reduction(b, x, shape, dtype, axis, keepdims)
        axis = b.pick(*axes) if b.chance(0.15) else axis
    kind = b.arrays[result].dtype.kind
    if keepdims and b.chance(0.6):
        b.bind(f"{x} {b.pick('+', '!=')} {result}")
        b.drop_most(result)
    elif kind != "b" and b.chance(0.4):
        b.bind(f"{result} * 2 + 1", result)


def product(b):
    dtype, (rows, inner) = b.dtype(), b.shape(2)
    few, some = b.pick(1, 2, 3, 4, 8, 9), b.pick(0, 1, 2, 3, 3, 4, 8, 9)
    batch = max(1, rows * inner // (few * max(some, few)))
    form, left, right = b.pick(
        (b.pick("xp.dot(p, q)", "p @ q"), (rows * inner,), (rows * inner,)),
        (b.pick("xp.dot(p, q)", "p @ q"), (rows, inner), (inner,)),
        ("p @ q", (rows,), (rows, inner)),
        ("p @ q", (few, some), (some, b.pick(2, 3, 8))),
        ("p @ q", (batch, few, some), b.pick((batch, some, few), (some, few), (batch, some, 1))),
        ("xp.vecdot(p, q)", (rows, inner), b.pick((rows, inner), (inner,))),
        ("xp.outer(p, q)", (rows,), (inner,)),
    )
    terms = 1 if "outer" in form else left[-1]
    b.total(form, b.operand(left, dtype), b.operand(right, dtype), terms=terms)


def pad(b):
    shape, dtype = b.shape(b.pick(1, 2)), b.dtype()
    margins = [(b.pick(0, 1, 2), b.pick(0, 1, 2)) for _ in shape]
    pairs = list(zip(shape, margins, strict=True))
    inside = b.operand(shape, dtype)
    larger = tuple(length + sum(margin) for length, margin in pairs)
    name = b.bind(f"xp.full({larger}, {b.number(dtype)}, '{dtype}')", dense=True)
    b.assign(name, subscript([f"{low}:{low + length}" for length, (low, _) in pairs]), inside)


def opaque(b):
    """Work that is never fused, between work that is."""
    x = b.operand(b.shape(b.pick(1, 2)), np.dtype("int32"))
    b.bind(f"xp.cumsum({x}, axis=-1)")


def task(b):
    """The same, but deferred: it may be dropped, and maps may fuse across it."""
    name = b.writable()
    array, shape = b.arrays[name], b.shape(b.pick(1, 2))
    if array.dtype.name in ("int32", "int64") and array.ndim == 1:
        places, values = b.positions(shape, len(array)), b.operand(shape, array.dtype)
        b.update(name, f"xp.add.at({name}, {places}, {values})")
    else:
        form = b.pick("xp.sort({})", "xp.median({}, -1)", "xp.searchsorted(xp.arange(-9, 9), {})")
        b.bind(form.format(b.operand(shape, np.dtype("int32"))))


def user_kernel(b):
    name = b.writable()
    if name not in b.dense:
        name = b.bind(f"xp.copy({name}, order='C')", dense=True)
    b.update(name, f"swap_halves({name})")


def read_back(b):
    dtype, kind = b.dtype(), b.random.randrange(4)
    if kind == 0:
        b.observe(f"read({b.operand(b.shape(), dtype)})")
    elif kind == 1:
        b.observe(f"bool({b.condition(())})")
    elif kind == 2:
        b.observe(f"{b.operand((), dtype)}.item()")
    else:
        (length,) = b.shape(1)
        b.observe(f"read({b.operand((length,), dtype)}[: int({b.positions((), length)})])")


def drop(b):
    b.drop(b.writable())


def wait(b):
    b.emit(b.pick("flush()", "wait()"))


# Nothing in these runs pending work, so that it can pile up.
DEFERRED = {compute: 10, rebind: 4, math_function: 3, create: 2, alias: 3, assign: 5, shift: 4}
DEFERRED |= {fill: 2, assign_by_mask: 2, update: 5, flip_signs: 1, into_out: 2, reduce: 8}
DEFERRED |= {product: 4, pad: 1, task: 3, drop: 2}
BOUNDARIES = {scatter: 1, opaque: 0.5, user_kernel: 1.5, read_back: 3, wait: 0.5}
