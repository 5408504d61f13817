"""Whole programs in plain array code, the same text for every library."""

import math

from bench.model import Batch, Target, row
from bench.rows.large import apply, vectors

THRICE_AS_FAST = Target(1 / 3)
SERIES = (0.319381530, -0.356563782, 1.781477937, -1.821255978, 1.330274429)


def normal_cdf(lib, x):
    """Abramowitz and Stegun's approximation 26.2.17."""
    k = 1 / (1 + 0.2316419 * lib.abs(x))
    b1, b2, b3, b4, b5 = SERIES
    series = k * (b1 + k * (b2 + k * (b3 + k * (b4 + k * b5))))
    tail = lib.exp(-0.5 * x * x) * series * (1 / math.sqrt(2 * math.pi))
    return lib.if_positive(x, 1 - tail, tail)


def black_scholes(lib, price, strike, years, rate=0.02, volatility=0.3):
    """The prices of European calls and puts."""
    spread = volatility * lib.sqrt(years)
    d1 = (lib.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * lib.exp(-rate * years)
    call = price * normal_cdf(lib, d1) - discounted * normal_cdf(lib, d1 - spread)
    return call, call - price + discounted


def jacobi(u, v, steps):
    for _ in range(steps):
        v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u, v = v, u
    return u


def logistic_gradient(lib, x, y, w):
    """Products are broadcast and summed; with matmul, the peers would call cuBLAS instead."""
    p = 1 / (1 + lib.exp(-lib.sum(x * w, axis=1)))
    return lib.sum(x * (p - y).reshape((-1, 1)), axis=0) / x.shape[0]


def options(price, strike, years):
    return price * 25 + 5, strike * 25 + 5, years * 9 + 0.25


def flattened(batch):
    """Keeps both prices alive, and has the puts checked, which need the calls."""
    run = batch.run
    batch.run = lambda: [array for pair in run() for array in pair]
    return batch


@row("program.options", "Black-Scholes, 2^26 options", THRICE_AS_FAST, "ms", large=True)
def large_options(lib, sizes):
    inputs = options(*vectors(lib, 3, sizes.large // 4))
    return flattened(apply(lib, sizes, lambda *arrays: black_scholes(lib, *arrays), *inputs))


@row("program.options_small", "Black-Scholes, 1,024 options", THRICE_AS_FAST, "us")
def small_options(lib, sizes):
    calls = max(sizes.small_calls // 40, 5)
    columns = [lib.many(calls, seed=seed) for seed in range(3)]
    inputs = [options(*arrays) for arrays in zip(*columns, strict=True)]
    return flattened(Batch(lambda: [black_scholes(lib, *arrays) for arrays in inputs], calls))


def heat(lib, side, steps):
    u = lib.random((side, side))
    v = lib.copy(u)
    return Batch(lambda: [jacobi(u, v, steps)], steps)


@row("program.heat", "a Jacobi step, 8192 x 8192", THRICE_AS_FAST, "ms", large=True)
def large_heat(lib, sizes):
    return heat(lib, sizes.side // 2, 4 * sizes.large_calls)


@row("program.heat_small", "a Jacobi step, 128 x 128", THRICE_AS_FAST, "us")
def small_heat(lib, sizes):
    return heat(lib, 128, sizes.small_calls // 10)


@row("program.logistic", "logistic gradient, 2^20 x 128", THRICE_AS_FAST, "ms", large=True)
def large_logistic(lib, sizes):
    samples = sizes.large // 256
    x, y, w = lib.random((samples, 128)), lib.random(samples, seed=1), lib.random(128, seed=2) / 32
    return apply(lib, sizes, lambda x: logistic_gradient(lib, x, y, w), x, writes=False)


@row("program.logistic_small", "logistic gradient, 1024 x 32", THRICE_AS_FAST, "us")
def small_logistic(lib, sizes):
    calls = max(sizes.small_calls // 10, 5)
    weights = [w / 8 for w in lib.many(calls, 32, seed=2)]
    inputs = list(zip(lib.many(calls, (1024, 32)), lib.many(calls, seed=1), weights, strict=True))
    return Batch(lambda: [logistic_gradient(lib, *arrays) for arrays in inputs], calls)
