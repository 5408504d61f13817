"""Keeps the variables of a program that is being written, by running each step in NumPy."""

import math
import re

import numpy as np

from .expressions import DTYPES, Expressions
from .oracle import run_in_numpy
from .program import Rounding, Step

EXTENTS = [1, 2, 3, 3, 4, 5, 8, 8, 9, 16, 17, 32, 33]
LONG_EXTENTS = [64, 100, 127, 256, 1024, 1025, 2047, 2048, 2049, 4096]
MOST_VARIABLES = 9


class Builder(Expressions):
    """Writes one lane. `arrays` and `steps` are shared with the program's other lanes."""

    def __init__(self, random, arrays, steps, elements, lane=0):
        self.random, self.arrays, self.steps = random, arrays, steps
        self.elements, self.lane, self.turn = elements, lane, 0
        self.own, self.shared = [], []
        self.dense = set()  # in C order for NumPy and the device alike
        self.name_count = 0
        self.dtypes = [self.pick(*DTYPES, *[np.dtype("f4"), np.dtype("f8")] * 4)] * 4
        self.dtypes += [self.pick(*DTYPES)]
        self.shapes = [self.new_shape() for _ in range(2)]

    def dtype(self, kinds="biufc"):
        suitable = [dtype for dtype in self.dtypes if dtype.kind in kinds]
        return self.pick(*suitable or [dtype for dtype in DTYPES if dtype.kind in kinds])

    def new_shape(self, ndim=None):
        """Has between a quarter of `elements` and all of them, unless it is empty."""
        ndim = ndim or self.pick(1, 1, 2, 2, 2, 3, 3, 4)
        shape = []
        for _ in range(ndim - 1):
            room = self.elements // math.prod(shape)
            choices = [*EXTENTS, *LONG_EXTENTS, math.isqrt(room)]
            shape.append(self.pick(*(n for n in choices if n <= room)))
        room = self.elements // math.prod(shape)
        aligned = 1 << room.bit_length() - 1
        shape.append(self.pick(room, aligned, self.random.randint((room + 3) // 4, room)))
        self.random.shuffle(shape)
        return tuple(shape)

    def shape(self, ndim=None):
        """Mostly one that is in use. With `ndim`, it is not empty."""
        known = self.shapes + [self.arrays[name].shape for name in self.readable()[-3:]]
        known = [shape for shape in known if math.prod(shape) <= 2 * self.elements]
        if ndim:
            known = [shape for shape in known if len(shape) == ndim and 0 not in shape]
            return self.pick(*known) if known else self.new_shape(ndim)
        if self.chance(0.04):
            return self.pick((), (0,), (3, 0), (0, 8), (2, 0, 3), (1,), (1, 1))
        return self.pick(*known)

    def readable(self):
        return self.shared + self.own

    def writable(self):
        """A variable of this lane that has elements, and shares none with another lane."""
        names = [
            name
            for name in self.own
            if self.arrays[name].flags.writeable and self.arrays[name].size
        ]
        return self.pick(*names) if names else self.upload(self.shape(2), self.dtype())

    def new_name(self, prefix=""):
        self.name_count += 1
        return f"{prefix}{'abcd'[self.lane]}{self.name_count}"

    def emit(self, text, target="", **details):
        step = Step(text, target, turn=self.turn, lane=self.lane, **details)
        self.steps.append(step)
        run_in_numpy(step, self.arrays)

    def bind(self, text, name=None, dense=False, **details):
        name = name or self.new_name()
        self.emit(f"{name} = {text}", name, **details)
        self.own = [*(other for other in self.own if other != name), name]
        (self.dense.add if dense else self.dense.discard)(name)
        return name

    def rounded(self, form, *operands, terms=0, magnitude="", name=None):
        """Binds a result that is only close to NumPy's. `form` calls the operands p and q."""
        text = re.sub(r"\b[pq]\b", lambda match: operands["pq".index(match[0])], form)
        magnitude = magnitude or (form if terms else "")
        return self.bind(text, name, rounding=Rounding(form, operands, terms, magnitude))

    def total(self, form, *operands, terms):
        """Binds a sum of `terms` values for each element."""
        return self.rounded(form, *operands, terms=max(terms, 1))

    def upload(self, shape, dtype):
        return self.bind(f"data({self.seed()}, {shape}, '{dtype}')", dense=True)

    def assign(self, name, key, value):
        names = set(re.findall(r"\b[a-d]\d+\b", f"{key} {value}"))
        overlaps = any(np.may_share_memory(self.arrays[name], self.arrays[n]) for n in names)
        # NumPy does not read every overlapping source first.
        careful = f"{name}{key} = xp.copy({value})" if overlaps and not is_number(value) else ""
        self.emit(f"{name}{key} = {value}", name, numpy_text=careful, repeatable=not overlaps)

    def update(self, name, text):
        self.emit(text, name, repeatable=False)

    def observe(self, text):
        name = self.new_name("seen_")
        self.emit(f"{name} = {text}", name)

    def drop(self, *names):
        for name in names:
            self.emit(f"del {name}", repeatable=False)
            self.own.remove(name)

    def drop_most(self, *names):
        self.drop(*(name for name in names if self.chance(0.85)))

    def tidy(self):
        """Keeps the variables few, and their values from ending up all infinite."""
        while len(self.own) > MOST_VARIABLES:
            self.drop(self.pick(*self.own[:-2]))
        for name in self.own:
            array = self.arrays[name]
            sample = array.flat[:: array.size // 64 + 1]
            if array.dtype.kind in "fc" and array.flags.writeable and (abs(sample) > 200).any():
                self.assign(name, f"[~(abs({name}.real) < 50)]", 1.5)


def is_number(value):
    return not isinstance(value, str)
