"""Transforms, linear algebra, contractions, scatters and order statistics.

The group "library" has a target for each row. In "routines", the same kinds of call in other shapes
and dtypes must keep up with the better peer.
"""

import functools

import numpy as np

from bench.model import FULL, Batch, Target, row


def case(name, title, factor=1.03, unit="ms", large=True):
    """Declares a row. Its function takes the library and `n`, which shortens lengths for a quick
    run, and gives the call to time."""

    def declare(prepare):
        def make(lib, sizes):
            call = prepare(lib, lambda n: n if sizes == FULL else min(n, 12))
            if unit == "ms":
                return lib.repeat(call, sizes.large_calls)
            calls = sizes.small_calls // 4
            return Batch(lambda: [call() for _ in range(calls)], calls)

        details = {"peers": ("cupy", "torch"), "launches": 0, "large": large}
        return row(name, title, Target(factor), unit, **details)(make)

    return declare


small = functools.partial(case, unit="us", large=False)


def functions(lib):
    """Those under NumPy's names that PyTorch shares."""
    return getattr(lib, "cupola", lib.namespace)


def random(lib, shape, dtype=np.float32, seed=0):
    if np.dtype(dtype).kind == "c":
        real = np.finfo(dtype).dtype
        return random(lib, shape, real, seed) + 1j * random(lib, shape, real, seed + 1)
    return lib.as_xp(lib.random(shape, dtype, seed))


def upload(lib, host):
    return lib.as_xp(lib.upload(host))


def integers(lib, count, below):
    return lib.as_xp(lib.cycle(np.random.default_rng(0).integers(0, below, 1 << 22), count))


def systems(lib, count, order, dtype=np.float64):
    """Positive definite and well conditioned. With no count, one matrix."""
    a = random(lib, (count, order, order) if count else (order, order), dtype)
    return (a + a.swapaxes(-1, -2)) / order + upload(lib, 3 * np.eye(order, dtype=dtype))


def transform(name, shape, dtype, axis=None):
    def prepare(lib, n):
        x = random(lib, tuple(map(n, shape)), dtype)
        function = getattr(functions(lib).fft, name)
        return (lambda: function(x)) if axis is None else lambda: function(x, None, axis)

    return prepare


def spectral_filter(side):
    def prepare(lib, n):
        xp, a = functions(lib), random(lib, (n(side), n(side)))
        waves = np.hypot(np.fft.fftfreq(n(side))[:, None], np.fft.rfftfreq(n(side)))
        k = upload(lib, np.float32(4 * waves))
        return lambda: xp.fft.irfft2(xp.fft.rfft2(a * a) * xp.exp(-k * k))

    return prepare


def factor(name, count, order, dtype=np.float64, pick=lambda result: result):
    """`pick` takes a part of the result that does not depend on signs."""

    def prepare(lib, n):
        a, function = systems(lib, n(count), n(order), dtype), getattr(functions(lib).linalg, name)
        sides = [random(lib, (*a.shape[:-1], 1), dtype, 1)] if name == "solve" else []
        return lambda: pick(function(a, *sides))

    return prepare


def contraction(subscripts, *shapes, dtype=np.float32):
    def prepare(lib, n):
        operands = [random(lib, tuple(map(n, shape)), dtype, i) for i, shape in enumerate(shapes)]
        return lambda: functions(lib).einsum(subscripts, *operands)

    return prepare


def counting(count, bins, is_weighted=False):
    def prepare(lib, n):
        x = integers(lib, n(count), bins)
        weights = random(lib, n(count), np.float64) if is_weighted else None
        return lambda: functions(lib).bincount(x, weights)

    return prepare


def scatter(count, length, *item):
    def prepare(lib, n):
        places, values = integers(lib, n(count), n(length)), random(lib, (n(count), *item))
        totals = 0 * random(lib, (n(length), *item))
        if lib.name == "torch":
            return lambda: totals.index_add_(0, places, values)
        return lambda: (functions(lib).add.at(totals, places, values), totals)[1]

    return prepare


def middle(shape, axis=None, dtype=np.float32):
    """PyTorch takes the lower of two middle values, so the lengths are odd or the values dense."""

    def prepare(lib, n):
        x = random(lib, tuple(n(length) | length % 2 for length in shape), dtype)
        if axis is None:
            return lambda: functions(lib).median(x)
        if lib.name == "torch":
            return lambda: x.median(axis).values
        return lambda: functions(lib).median(x, axis)

    return prepare


def first(results):
    return results[0]


def second(results):
    return results[1]


small("library.fft", "fft of 1,024 complex64", 0.6)(transform("fft", [1024], np.complex64))
case("library.fft2", "fft2 of 4096² complex64")(transform("fft2", [4096, 4096], np.complex64))
small("library.filter_small", "irfft2(rfft2(a*a) * exp(-k*k)), 256²", 0.4)(spectral_filter(256))
case("library.filter", "the same, 4096²", 0.8)(spectral_filter(4096))
case("library.solve", "solve, 4096² float64")(factor("solve", 0, 4096))
case("library.eigh", "eigh, 1024² float64")(factor("eigh", 0, 1024, pick=first))
case("library.solve_tiny", "solve, 2^20 of 3 x 3 float64", 0.2)(factor("solve", 2**20, 3))
case("library.det_tiny", "det of the same", 0.2)(factor("det", 2**20, 3))


@case("library.norm", "norm(a - b), 2^26", 0.55)
def norm(lib, n):
    a, b = random(lib, n(2**26)), random(lib, n(2**26), seed=1)
    return lambda: functions(lib).linalg.norm(a - b)


case("library.einsum", 'einsum("nij,nj->ni"), 2^22 x 3 x 3', 0.05)(
    contraction("nij,nj->ni", (2**22, 3, 3), (2**22, 3))
)
case("library.bincount", "bincount, 2^26 int64 into 256", 0.6)(counting(2**26, 256))
case("library.add_at", "add.at, 2^26 into 2^20")(scatter(2**26, 2**20))
case("library.median", "median of 2^26", 0.4)(middle([2**26]))


@case("library.nanmean", "nanmean of 2^26", 0.7)
def nanmean(lib, n):
    x = random(lib, n(2**26))
    x[::7] = float("nan")
    return lambda: functions(lib).nanmean(x)


for name, title, prepare in [
    ("ifft_rows", "ifft of 8192 rows of 4096 complex64", transform("ifft", [8192, 4096], "c8")),
    ("fft_columns", "fft of its columns", transform("fft", [4096, 8192], "c8", 0)),
    (
        "fft_middle",
        "fft along the middle of 256³ complex128",
        transform("fft", [256] * 3, "c16", 1),
    ),
    ("fft_real", "fft2 of 4096² float32", transform("fft2", [4096, 4096], "f4")),
    ("rfftn", "rfftn of 384³ float32", transform("rfftn", [384] * 3, "f4")),
    ("inv", "inv, 2048² float32", factor("inv", 0, 2048, np.float32)),
    ("inv_tiny", "inv, 2^20 of 4 x 4 float32", factor("inv", 2**20, 4, np.float32)),
    ("solve_many", "solve, 10,000 of 32²", factor("solve", 10_000, 32)),
    ("solve_few", "solve, 16 of 512²", factor("solve", 16, 512)),
    ("cholesky", "cholesky, 4096²", factor("cholesky", 0, 4096)),
    ("cholesky_many", "cholesky, 2,000 of 64²", factor("cholesky", 2000, 64)),
    ("eigh_tiny", "eigh, 2^14 of 3 x 3", factor("eigh", 2**14, 3, pick=first)),
    ("eigh_many", "eigh, 1,000 of 24²", factor("eigh", 1000, 24, pick=first)),
    ("svd", "svd, 1024²", factor("svd", 0, 1024, pick=second)),
    ("svd_tiny", "svd, 2^16 of 3 x 3", factor("svd", 2**16, 3, pick=second)),
    ("qr", "qr, 2048²", factor("qr", 0, 2048, pick=second)),
    ("qr_many", "qr, 200 of 16²", factor("qr", 200, 16, pick=second)),
    (
        "quadratic",
        'einsum("ni,nij,nj->n"), 2^20 x 6 x 6',
        contraction("ni,nij,nj->n", (2**20, 6), (2**20, 6, 6), (2**20, 6)),
    ),
    (
        "attention",
        'einsum("bqhd,bkhd->bhqk"), 16 x 512 x 8 x 64',
        contraction("bqhd,bkhd->bhqk", (16, 512, 8, 64), (16, 512, 8, 64)),
    ),
    ("bincount_wide", "bincount, 2^26 weights into 2^20", counting(2**26, 2**20, True)),
    ("add_at_rows", "add.at, 2^20 rows of 64 into 50,000", scatter(2**20, 50_000, 64)),
    ("add_at_few", "add.at, 2^22 into 64", scatter(2**22, 64)),
    ("median_rows", "medians of 16384 rows of 4095", middle([16384, 4095], 1)),
    ("median_stack", "medians over a stack of 9 x 2048²", middle([9, 2048, 2048], 0)),
    ("median_double", "median of 2^25 + 1 float64", middle([2**25 + 1], dtype=np.float64)),
]:
    case(f"routines.{name}", title)(prepare)

small("routines.solve_small", "solve, one of 12²")(factor("solve", 0, 12))
