"""Every public name of cupola.random. The functions are methods of one global RandomState."""

from __future__ import annotations

import os

from ._generator import Generator, default_rng
from ._random_state import RandomState

# Pickles and help() name the public module.
Generator.__module__ = RandomState.__module__ = default_rng.__module__ = "cupola.random"

_global = RandomState()


def _part_from_parent() -> None:
    """Keep forked workers from all drawing the same numbers, unless the program chose a seed."""
    if not _global._is_seeded:
        _global.seed()


os.register_at_fork(after_in_child=_part_from_parent)

beta = _global.beta
binomial = _global.binomial
bytes = _global.bytes
chisquare = _global.chisquare
choice = _global.choice
dirichlet = _global.dirichlet
exponential = _global.exponential
f = _global.f
gamma = _global.gamma
geometric = _global.geometric
get_state = _global.get_state
gumbel = _global.gumbel
laplace = _global.laplace
logistic = _global.logistic
lognormal = _global.lognormal
multinomial = _global.multinomial
multivariate_normal = _global.multivariate_normal
negative_binomial = _global.negative_binomial
normal = _global.normal
pareto = _global.pareto
permutation = _global.permutation
poisson = _global.poisson
power = _global.power
rand = _global.rand
randint = _global.randint
randn = _global.randn
random = _global.random
random_sample = _global.random_sample
rayleigh = _global.rayleigh
seed = _global.seed
set_state = _global.set_state
shuffle = _global.shuffle
standard_cauchy = _global.standard_cauchy
standard_exponential = _global.standard_exponential
standard_gamma = _global.standard_gamma
standard_normal = _global.standard_normal
standard_t = _global.standard_t
triangular = _global.triangular
uniform = _global.uniform
weibull = _global.weibull
ranf = sample = random_sample

__all__ = [
    "Generator", "RandomState", "beta", "binomial", "bytes", "chisquare", "choice", "default_rng",
    "dirichlet", "exponential", "f", "gamma", "geometric", "get_state", "gumbel", "laplace",
    "logistic", "lognormal", "multinomial", "multivariate_normal", "negative_binomial", "normal",
    "pareto", "permutation", "poisson", "power", "rand", "randint", "randn", "random",
    "random_sample", "ranf", "rayleigh", "sample", "seed", "set_state", "shuffle",
    "standard_cauchy", "standard_exponential", "standard_gamma", "standard_normal", "standard_t",
    "triangular", "uniform", "weibull",
]  # fmt: skip
