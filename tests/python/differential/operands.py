"""The operands that a case names in capitals, drawn from a seed.

    X Y     device arrays of one shape and dtype, with NaN, infinities, -0.0, ties and extremes
    A B     the same in any form: on the device, in NumPy, a list or a scalar
    S       as X, but without extremes, so that the order of a sum matters little
    P       as S, but powers of two, so that the order of a product matters little
    F G     finite numbers in any form; H is a device array of them
    O Z     as X and H, but with no element twice in memory, so that they can be written
    C       a device array of bools
    U       a vector in any form, with values as in X and a length of its own
    V W     finite vectors of one length, in any form
    L M     finite matrices in any form, whose rows are as long as V
    Q       a well-conditioned, positive definite matrix of that size, or a stack of them
    I       a vector of small integers in any form, most of them valid along any axis

B, G, W and L often have a dtype of their own. B and G nearly always broadcast with the others.
"""

import functools

import numpy as np

import cupola
from array_cases import DTYPES, INTEGERS, Pair, broadcastable, pick

SHAPES = [
    (), (), (0,), (1,), (2,), (5,), (8,), (37,), (0, 3), (3, 0), (1, 1), (1, 4), (3, 1), (3, 3),
    (4, 6), (5, 2), (2, 3, 4), (3, 1, 5), (2, 2, 2), (2, 0, 3),
]  # fmt: skip
# The dtypes of everyday code come up more often.
WEIGHTED_DTYPES = [*DTYPES, *map(np.dtype, ["f8", "f8", "f4", "f4", "i8", "i4", "?"])]
SETTINGS = {"ALONG", "AXES", "AXIS", "AXIS2", "DTYPE", "K", "N", "ORDER", "SHAPE", "WIDER"}
FINITE, SPECIAL, EXTREME = range(3)


def finite_values(rng, shape, dtype):
    """Quarters, whose sums and products are exact, and which often tie."""
    if dtype.kind in "biu":
        return rng.integers(-4 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 6, shape)
    real, imaginary = rng.integers(-12, 13, (2, *shape)) / 4
    return real + 1j * imaginary if dtype.kind == "c" else real


def rare_values(dtype, level):
    if dtype.kind in "iu" and level == EXTREME:
        limits = np.iinfo(dtype)
        return [limits.min, limits.max, limits.max - 1, limits.max // 2 + 1]
    if dtype.kind not in "fc" or level == FINITE:
        return []
    rare = [np.nan, np.nan, np.inf, -np.inf, -0.0, 0.0]
    if dtype.kind == "f" and level == EXTREME:
        limits = np.finfo(dtype)
        rare += [limits.max, limits.min, limits.smallest_normal, 1 + limits.eps, 0.1, 1000.3]
    return rare


class Scene:
    """The operands of one draw, which exist twice: `ours` and `theirs` map names to them.

    With `stand_in`, NumPy gets float32 throughout, and the device the same values in that dtype.
    """

    def __init__(self, rng, names, stand_in=None):
        self.rng, self.stand_in = rng, stand_in
        self.shape, self.length = pick(rng, SHAPES), pick(rng, [0, 1, 2, 3, 3, 4, 4, 7])
        self.dtype = pick(rng, WEIGHTED_DTYPES)
        self.other = pick(rng, [self.dtype, pick(rng, WEIGHTED_DTYPES)])
        if stand_in:
            self.dtype = self.other = np.dtype(np.float32)
        self.ours, self.theirs = {}, {}
        for name in sorted(names & RECIPES.keys()):
            self.ours[name], self.theirs[name] = RECIPES[name](self)

    def spoil(self):
        """Give one of the settings a value of the wrong type."""
        name = pick(self.rng, sorted(SETTINGS & self.ours.keys()))
        self.ours[name] = self.theirs[name] = pick(self.rng, [1.5, "text", [0.5], 1j, object()])

    def values(self, shape, dtype, level):
        values = np.array(finite_values(self.rng, shape, dtype)).astype(dtype)
        rare = rare_values(dtype, min(level, SPECIAL) if self.stand_in else level)
        if rare and self.rng.random() < 0.6:
            chosen = self.rng.random(shape) < pick(self.rng, [0.1, 0.3, 0.8])
            np.copyto(values, self.rng.choice(np.array(rare, dtype), shape), where=chosen)
        return values

    def placed(self, values, any_form=False, repeats=True):
        """Return the values in some layout and form, for Cupola and for NumPy."""
        if self.stand_in and values.dtype == np.float32:
            return cupola.asarray(values).astype(self.stand_in), values
        pair = Pair(self.rng, values.shape, values.dtype, repeats)
        pair.host[...] = values
        pair.upload()
        form = pick(self.rng, ["device"] * 4 + ["numpy", "list"]) if any_form else "device"
        if form == "device":
            return pair.device, pair.host
        host = pair.host.tolist() if form == "list" else pair.host[()]
        return host, host

    def array(self, level, shape=None, dtype=None, **options):
        shape = self.shape if shape is None else shape
        return self.placed(self.values(shape, dtype or self.dtype, level), **options)

    def partner(self, level):
        shapes = [self.shape] * 4 + [broadcastable(self.rng, self.shape), ()] * 3 + [(7,)]
        return self.array(level, pick(self.rng, shapes), self.other, any_form=True)

    def factors(self):
        values = self.values(self.shape, self.dtype, SPECIAL)
        powers = [1, 1, -1, -1, 2, 0.5] if self.dtype.kind in "fc" else [1, 2, 1, -1]
        drawn = np.array(self.rng.choice(powers, self.shape)).astype(self.dtype)
        return self.placed(np.where(np.isfinite(values), drawn, values), repeats=False)

    def matrix(self, dtype):
        shape = (pick(self.rng, [0, 1, 2, 3, 3, 5]), self.length)
        return self.array(FINITE, shape, dtype, any_form=True)

    def definite(self):
        shape = (*pick(self.rng, [(), (), (), (2,), (0,), (1, 3)]), self.length, self.length)
        below = np.tril(finite_values(self.rng, shape, self.dtype), -1)
        values = below + below.swapaxes(-1, -2).conj() + np.diag(40 + 8 * np.arange(self.length))
        dtype = np.promote_types(self.dtype, np.int8) if self.dtype.kind == "b" else self.dtype
        return self.placed(values.astype(dtype), any_form=True, repeats=False)

    def indices(self):
        dtype, count = pick(self.rng, [*INTEGERS, *[np.dtype(int)] * 8]), self.rng.integers(5)
        reach = pick(self.rng, [1, 2, 2, 3])
        values = self.rng.integers(-reach * (dtype.kind == "i"), reach, count)
        return self.placed(values.astype(dtype), any_form=True)

    def axis(self):
        ndim = len(self.shape)
        valid = [*range(-ndim, ndim)] * 3
        return pick(self.rng, [int] * 5 + [np.int64])(pick(self.rng, [*valid, ndim, -ndim - 1]))

    def optional_axis(self):
        return None if self.rng.random() < 0.3 else self.axis()

    def axes(self):
        if self.rng.random() < 0.6:
            return self.optional_axis()
        return tuple(self.axis() for _ in range(self.rng.integers(3)))

    def wider(self):
        return pick(self.rng, [None, *(x for x in DTYPES if np.can_cast(self.dtype, x))])


def _array(level, **options):
    return functools.partial(Scene.array, level=level, **options)


def _plain(draw):
    return lambda scene: (draw(scene),) * 2


def _among(*choices):
    return _plain(lambda scene: pick(scene.rng, choices))


RECIPES = {
    "X": _array(EXTREME),
    "Y": _array(EXTREME),
    "A": _array(EXTREME, any_form=True),
    "B": lambda scene: scene.partner(EXTREME),
    "S": _array(SPECIAL),
    "P": Scene.factors,
    "F": _array(FINITE, any_form=True),
    "G": lambda scene: scene.partner(FINITE),
    "H": _array(FINITE),
    "O": _array(EXTREME, repeats=False),
    "Z": _array(FINITE, repeats=False),
    "C": _array(FINITE, dtype=np.dtype(bool)),
    "U": lambda scene: scene.array(EXTREME, (pick(scene.rng, [0, 1, 4, 9]),), any_form=True),
    "V": lambda scene: scene.array(FINITE, (scene.length,), any_form=True),
    "W": lambda scene: scene.array(FINITE, (scene.length,), scene.other, any_form=True),
    "L": lambda scene: scene.matrix(scene.other),
    "M": lambda scene: scene.matrix(scene.dtype),
    "Q": Scene.definite,
    "I": Scene.indices,
    "AXIS": _plain(Scene.axis),
    "AXIS2": _plain(Scene.axis),
    "ALONG": _plain(Scene.optional_axis),
    "AXES": _plain(Scene.axes),
    "WIDER": _plain(Scene.wider),  # None, or a dtype that holds every value of X
    "DTYPE": _among(*DTYPES, float, int, "f4", np.int32),
    "SHAPE": _among(*SHAPES, 3, 0, [2, 3], np.int64(2), (2, -1), 2.0),
    "ORDER": _among(*"CCFFAK", "X"),
    "FLAG": _among(False, True),
    "FLAG2": _among(False, True),
    "N": _among(0, 1, 1, 2, 2, 3, 3, 5, np.int32(4), -1),
    "K": _among(0, 0, 1, 1, -1, -1, 2, -2, 7, -7, np.int64(1)),
}
