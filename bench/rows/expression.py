"""Expressions written as plain operators. Only torch.compile is handed them as functions."""

from bench import bare
from bench.model import LISTED, PEERS, Batch, Target, row
from bench.rows.large import apply, large, square, vectors

WITH_COMPILE = (*PEERS, "torch.compile")
FORMULA = "sqrt(a*a + b*b) * exp(-a) + 2*b"


def near_compiled(name, title, factor):
    return large(f"expression.{name}", title, factor, "torch.compile", peers=WITH_COMPILE)


def formula(lib):
    sqrt, exp = lib.sqrt, lib.exp
    return lib.compile(lambda a, b: sqrt(a * a + b * b) * exp(-a) + 2 * b)


@near_compiled("formula", FORMULA, 1.05)
def large_formula(lib, sizes):
    return apply(lib, sizes, formula(lib), *vectors(lib, 2, sizes.large))


@near_compiled("distance", "sum((a-b) * (a-b))", 1.05)
def distance(lib, sizes):
    total = lib.sum
    function = lib.compile(lambda a, b: total((a - b) * (a - b)))
    return apply(lib, sizes, function, *vectors(lib, 2, sizes.large), writes=False)


@near_compiled("stencil", "mean of four shifted slices", 1.1)
def stencil(lib, sizes):
    def mean(u):
        return (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) * 0.25

    return apply(lib, sizes, lib.compile(mean), square(lib, sizes))


@row(
    "expression.small",
    f"{FORMULA}, on 1,024 elements",
    Target(2, "limit"),
    "us",
    limit=bare.launch,
    launches=LISTED,
    peers=WITH_COMPILE,
)
def small_formula(lib, sizes):
    pairs, function = lib.pairs(sizes.small_calls // 4), formula(lib)
    return Batch(lambda: [function(a, b) for a, b in pairs], len(pairs))
