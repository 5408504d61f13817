"""Writes expressions of a given shape and dtype, whose values are exactly NumPy's."""

import math

import numpy as np

DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]

# By the dtype's kind. No form divides by zero, since NumPy leaves the sign of some zeros open.
_REAL_UNARY = ["(-{})", "abs({})", "xp.square({})", "xp.clip({}, 1, 5)", "({} * 3)", "(2 - {})"]
UNARY = {
    "b": ["(~{})", "xp.logical_not({})"],
    "i": [*_REAL_UNARY, "(~{})", "({} >> 1)", "({} // 3)", "({} % 5)", "xp.sign({})"],
    "f": [*_REAL_UNARY, "xp.sqrt(abs({}))", "xp.floor({})", "({} * 0.37)", "({} / 3)"],
    "c": ["(-{})", "xp.conj({})", "({} * 0.5)", "({} + 1j)"],
}
_SUMS = ["({} + {})", "({} - {})"]
_REAL_BINARY = [
    *_SUMS,
    *_SUMS,
    "({} * {})",
    "({} * {})",
    "xp.maximum({}, {})",
    "xp.minimum({}, {})",
]
BINARY = {
    "b": ["({} & {})", "({} | {})", "({} ^ {})"],
    "i": [*_REAL_BINARY, "({} & {})", "({} ^ {})", "({} | {})"],
    "f": [*_REAL_BINARY, "({} / (abs({}) + 1))"],
    "c": _SUMS,
}
UNARY["u"], BINARY["u"] = UNARY["i"], BINARY["i"]


def cast(text, source, dtype):
    if source == dtype:
        return text
    if source.kind == "c" and dtype.kind != "c":
        text = f"{text}.real"
    if source.kind in "fc" and dtype.kind in "iu":
        # Converting NaN, or a number out of range, has no defined result.
        text = f"xp.fmin(abs({text}), 100)"
    return f"{text}.astype('{dtype}')"


def subscript(parts):
    return f"[{', '.join(parts) or '...'}]"


def replaced(shape, axis, *extents):
    return (*shape[:axis], *extents, *shape[axis + 1 :])


class Expressions:
    """Needs `random`, `arrays`, `readable()`, `dtype()` and `upload()` from its subclass."""

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def seed(self):
        return self.random.randrange(10_000)

    def number(self, dtype):
        if dtype.kind == "b":
            return self.pick(True, False)
        return self.pick(0, 1, 2, 7) if dtype.kind in "iu" else self.pick(0, 1, 0.3, -1.75)

    def window(self, length, count):
        """A slice that picks `count` of `length` elements."""
        if count == 0:
            return "0:0"
        if count == length:
            return self.pick(":", ":", ":", ":", "::-1")
        step = self.pick(*(s for s in (1, 1, 1, 2, 3) if (count - 1) * s < length))
        first = self.pick(0, self.random.randrange(length - (count - 1) * step))
        last = first + (count - 1) * step
        if self.chance(0.15):
            return f"{last}:{first - 1 if first else ''}:{-step}"
        return f"{first}:{last + 1}" + (f":{step}" if step > 1 else "")

    def cut(self, text, have, shape):
        """A view of `shape` by slices and a transpose, or None if there is none."""
        axes = self.random.sample(range(len(have)), min(len(shape), len(have)))
        if self.chance(0.7):
            axes.sort()
        if len(axes) < len(shape) or 0 in have:
            return None
        counts = dict(zip(axes, shape, strict=True))
        if any(have[axis] < count for axis, count in counts.items()):
            return None
        parts = [
            self.window(length, counts[axis]) if axis in counts else str(self.index(length))
            for axis, length in enumerate(have)
        ]
        if set(parts) - {":"}:
            text += subscript(parts)
        if axes != sorted(axes):
            text += f".transpose{tuple(sorted(axes).index(axis) for axis in axes)}"
        return text

    def index(self, length):
        return self.random.randrange(-length, length)

    def leaf(self, shape, dtype):
        """A view of some variable, with the variable's dtype. Recent ones are likelier."""
        names, size = self.readable(), math.prod(shape)
        for attempt in range(8 if names else 0):
            name = self.random.choice(names[-3:] if self.chance(0.5) else names)
            array = self.arrays[name]
            if array.dtype != dtype and self.chance(0.7):
                continue
            if text := self.cut(name, array.shape, shape):
                return text, array.dtype
            if array.size == size:
                return f"{name}.reshape({shape})", array.dtype
            if array.size > size and attempt > 2:
                part = self.window(array.size, size)
                return f"{name}.reshape(-1)[{part}].reshape({shape})", array.dtype
        return self.upload(shape, dtype), dtype

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.chance(0.65):
            return shape
        kept = shape[self.random.randrange(len(shape) + 1) :] if self.chance(0.5) else shape
        return tuple(1 if self.chance(0.4) else length for length in kept)

    def operand(self, shape, dtype, depth=None):
        """May be a view of a variable."""
        depth = self.pick(0, 0, 1, 1, 2) if depth is None else depth
        if depth <= 0 or self.chance(0.2):
            return cast(*self.leaf(shape, dtype), dtype)
        if self.chance(0.15):
            return self.viewed(shape, dtype, depth)
        return self.computed(shape, dtype, depth)

    def computed(self, shape, dtype, depth):
        """Always a new array."""
        forms = [self.unary] * 3 + [self.binary] * 8 + [self.selection, self.conversion]
        if shape and 0 not in shape:
            forms += [self.gathered, self.rolled, self.joined, self.repeated, self.padded]
        return self.random.choice(forms)(shape, dtype, depth - 1)

    def unary(self, shape, dtype, depth):
        return self.pick(*UNARY[dtype.kind]).format(self.operand(shape, dtype, depth))

    def binary(self, shape, dtype, depth):
        pair = [self.operand(shape, dtype, depth)]
        if self.chance(0.3):
            text, other = self.leaf(self.narrower(shape), dtype)
            promotes = np.result_type(other, dtype) == dtype and other.kind != "b"
            pair.append(text if promotes else cast(text, other, dtype))
        else:
            pair.append(self.operand(self.narrower(shape), dtype, depth))
            self.random.shuffle(pair)
        return self.pick(*BINARY[dtype.kind]).format(*pair)

    def condition(self, shape, depth=0):
        dtype = self.dtype()
        sign = self.pick("==", "!=") if dtype.kind in "bc" else self.pick("<", ">", ">=", "!=")
        other = self.operand(self.narrower(shape), dtype, 0) if self.chance(0.6) else 1
        return f"({self.operand(shape, dtype, depth)} {sign} {other})"

    def selection(self, shape, dtype, depth):
        other = self.operand(self.narrower(shape), dtype, 0) if self.chance(0.6) else None
        other = other or self.number(dtype)
        mask = self.condition(self.narrower(shape))
        return f"xp.where({mask}, {self.operand(shape, dtype, depth)}, {other})"

    def conversion(self, shape, dtype, depth):
        if dtype.kind == "b":
            return self.condition(shape, depth)
        source = self.dtype()
        text = self.operand(shape, source, depth)
        return f"{text}.copy()" if source == dtype else cast(text, source, dtype)

    def viewed(self, shape, dtype, depth):
        """A view of a temporary."""
        kind, size = self.random.randrange(5), math.prod(shape)
        if kind == 0:
            return f"{self.computed(shape[::-1], dtype, depth)}.transpose()"
        if kind == 1:
            other = self.pick((size,), shape[::-1], (*shape[:-2], math.prod(shape[-2:])))
            if size % 2 == 0 and self.chance(0.5):
                other = (size // 2, 2)
            return f"{self.computed(other, dtype, depth)}.reshape({shape})"
        if kind == 2:
            return f"xp.broadcast_to({self.computed(self.narrower(shape), dtype, depth)}, {shape})"
        if kind == 3 and dtype.kind in "iu" and shape:
            source = np.dtype(f"{self.pick('i', 'u', 'f')}{dtype.itemsize}".replace("f1", "u1"))
            text = self.computed(shape, source, depth)
            if source.kind == "f":
                # Neither a NaN's payload nor a zero's sign may show.
                text = f"(xp.fmin({text}, 100) + 0)"
            return f"{text}.view('{dtype}')"
        larger = tuple(length + self.pick(0, 1, 2) * (length > 2) for length in shape)
        parts = [self.window(*pair) for pair in zip(larger, shape, strict=True)]
        return self.computed(larger, dtype, depth) + subscript(parts)

    def positions(self, shape, length):
        dtype = np.dtype(self.pick("int32", "int64"))
        if self.chance(0.5):
            return f"indices({self.seed()}, {shape}, {length}, '{dtype}')"
        return f"({self.operand(shape, dtype, 0)} * 37 % {length})"

    def gathered(self, shape, dtype, depth):
        axis, kind = self.random.randrange(len(shape)), self.random.randrange(5)
        length = self.pick(1, 3, 9, shape[axis]) if shape[axis] > 2 else self.pick(1, 2, 3)
        # Of a table so much longer, only the chosen elements are computed.
        if math.prod(shape) < 3000 and self.chance(0.3):
            length = 9 * (math.prod(shape) if kind < 2 else shape[axis])
        if kind == 0:
            return f"{self.operand((length,), dtype, depth)}[{self.positions(shape, length)}]"
        if kind == 1:
            rows, columns = self.positions(shape, length), self.positions(shape[-1:], 3)
            return f"{self.operand((length, 3), dtype, depth)}[{rows}, {columns}]"
        source = self.operand(replaced(shape, axis, length), dtype, depth)
        if kind == 2:
            return f"xp.take_along_axis({source}, {self.positions(shape, length)}, axis={axis})"
        if kind == 3:
            return source + subscript([":"] * axis + [self.positions((shape[axis],), length)])
        mode = self.pick("raise", "wrap", "clip")
        chosen = self.positions((shape[axis],), length + 2 * (mode != "raise"))
        return f"xp.take({source}, {chosen}, axis={axis}, mode='{mode}')"

    def rolled(self, shape, dtype, depth):
        shift = self.pick(1, -1, 0, 2, self.random.randint(-99, 99))
        axis = self.pick(None, self.index(len(shape)), self.index(len(shape)))
        if len(shape) > 1 and self.chance(0.2):
            shift, axis = (shift, -1), (0, -1)
        return f"xp.roll({self.operand(shape, dtype, depth)}, {shift}, axis={axis})"

    def joined(self, shape, dtype, depth):
        axis = self.random.randrange(len(shape))
        if shape[axis] <= 4 and self.chance(0.6):
            parts = [self.operand(replaced(shape, axis), dtype, depth) for _ in range(shape[axis])]
            return f"xp.stack([{', '.join(parts)}], axis={axis})"
        cuts = sorted(self.random.randint(0, shape[axis]) for _ in range(self.pick(1, 1, 2)))
        parts = []
        for first, end in zip([0, *cuts], [*cuts, shape[axis]], strict=True):
            part = replaced(shape, axis, end - first)
            zeros = f"xp.zeros({part}, '{dtype}')"
            parts.append(zeros if self.chance(0.2) else self.operand(part, dtype, depth))
        return f"xp.concatenate([{', '.join(parts)}], axis={axis})"

    def padded(self, shape, dtype, depth):
        widths = [(self.pick(0, 1, 2), self.pick(0, 1)) if n > 6 else (0, 0) for n in shape]
        inner = tuple(n - sum(width) for n, width in zip(shape, widths, strict=True))
        mode = self.pick("constant", "edge", "wrap", "reflect", "symmetric")
        return f"xp.pad({self.operand(inner, dtype, depth)}, {widths}, '{mode}')"

    def repeated(self, shape, dtype, depth):
        axis = self.random.randrange(len(shape))
        times = self.pick(*(n for n in (2, 3, 4, shape[axis]) if shape[axis] % n == 0))
        source = self.operand(replaced(shape, axis, shape[axis] // times), dtype, depth)
        if self.chance(0.5):
            return f"xp.repeat({source}, {times}, axis={axis})"
        return f"xp.tile({source}, {replaced((1,) * len(shape), axis, times)})"
