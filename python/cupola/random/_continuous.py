"""Distributions of real numbers that are transforms of uniform, normal or gamma variates."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from cupola._core.arrays import exp, expm1, log, sqrt, tan, where

from ._draw import Draw, Source

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array


class Continuous(Source):
    """The methods that give float64, or `dtype`."""

    def standard_exponential(
        self,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        method: str = "zig",
        out: Array | None = None,
    ) -> Array:
        """Return exponential values of mean 1. They come from inversion, whatever `method` says."""
        draw = Draw(self, size, dtype, out=out)
        return draw.finish(draw.exponential())

    def standard_gamma(
        self,
        shape: Operand,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Return values of the gamma distribution with the given shape and a scale of 1."""
        draw = Draw(self, size, dtype, shape, out=out)
        (a,) = draw.parameters
        draw.not_negative(shape=a)
        return draw.finish(draw.gamma(a, dtype=draw.dtype))

    def exponential(
        self, scale: Operand = 1.0, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return exponential values of mean `scale`."""
        draw = Draw(self, size, dtype, scale)
        (mean,) = draw.parameters
        draw.not_negative(scale=mean)
        return draw.finish(draw.exponential() * mean)

    def lognormal(
        self,
        mean: Operand = 0.0,
        sigma: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values whose logarithm is normal, with that mean and standard deviation."""
        draw = Draw(self, size, dtype, mean, sigma)
        centre, spread = draw.parameters
        draw.not_negative(sigma=spread)
        return draw.finish(exp(draw.normal() * spread + centre))

    def gamma(
        self,
        shape: Operand,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values of the gamma distribution, whose mean is `shape * scale`."""
        draw = Draw(self, size, dtype, shape, scale)
        a, spread = draw.parameters
        draw.not_negative(shape=a, scale=spread)
        return draw.finish(draw.gamma(a) * spread)

    def beta(
        self, a: Operand, b: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return values of the beta distribution on [0, 1], whose mean is `a / (a + b)`."""
        draw = Draw(self, size, dtype, a, b)
        first, second = draw.parameters
        draw.positive(a=first, b=second)
        # This is x / (x + y) for two gamma values, which tiny shapes would make 0 / 0.
        log_odds = draw.gamma(first, log=True) - draw.gamma(second, log=True)
        odds = exp(-abs(log_odds))
        return draw.finish(where(log_odds > 0, 1 - odds / (1 + odds), odds / (1 + odds)))

    def chisquare(
        self, df: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return chi-square values with `df` degrees of freedom."""
        draw = Draw(self, size, dtype, df)
        (degrees,) = draw.parameters
        draw.positive(df=degrees)
        return draw.finish(draw.gamma(degrees / 2) * 2)

    def f(
        self,
        dfnum: Operand,
        dfden: Operand,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values of the F distribution, a ratio of two mean squares."""
        draw = Draw(self, size, dtype, dfnum, dfden)
        above, below = draw.parameters
        draw.positive(dfnum=above, dfden=below)
        ratio = exp(draw.gamma(above / 2, log=True) - draw.gamma(below / 2, log=True))
        return draw.finish(ratio * below / above)

    def standard_t(
        self, df: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return values of Student's t distribution with `df` degrees of freedom."""
        draw = Draw(self, size, dtype, df)
        (degrees,) = draw.parameters
        draw.positive(df=degrees)
        return draw.finish(draw.normal() / sqrt(draw.gamma(degrees / 2) / degrees * 2))

    def standard_cauchy(self, size: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
        """Return values of the Cauchy distribution, with quartiles at -1 and 1."""
        draw = Draw(self, size, dtype)
        return draw.finish(tan((draw.uniform() - 0.5) * math.pi))

    def laplace(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values whose density falls exponentially on both sides of `loc`."""
        draw = Draw(self, size, dtype, loc, scale)
        centre, spread = draw.parameters
        draw.not_negative(scale=spread)
        u = draw.uniform()
        distance = log(2 * where(u < 0.5, u, 1 - u)) * spread
        return draw.finish(where(u < 0.5, distance, -distance) + centre)

    def logistic(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values of the logistic distribution about `loc`."""
        draw = Draw(self, size, dtype, loc, scale)
        centre, spread = draw.parameters
        draw.not_negative(scale=spread)
        u = draw.uniform()
        return draw.finish(log(u / (1 - u)) * spread + centre)

    def gumbel(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values of Gumbel's distribution of maxima, whose mode is `loc`."""
        draw = Draw(self, size, dtype, loc, scale)
        centre, spread = draw.parameters
        draw.not_negative(scale=spread)
        return draw.finish(-log(draw.exponential()) * spread + centre)

    def rayleigh(
        self, scale: Operand = 1.0, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return values of the Rayleigh distribution, whose mode is `scale`."""
        draw = Draw(self, size, dtype, scale)
        (mode,) = draw.parameters
        draw.not_negative(scale=mode)
        return draw.finish(sqrt(2 * draw.exponential()) * mode)

    def weibull(
        self, a: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return values of the Weibull distribution with shape `a` and a scale of 1."""
        draw = Draw(self, size, dtype, a)
        (shape,) = draw.parameters
        draw.not_negative(a=shape)
        return draw.finish(where(shape == 0, 0, exp(log(draw.exponential()) / shape)))

    def pareto(
        self, a: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return values of the Lomax distribution: Pareto's, moved to start at 0."""
        draw = Draw(self, size, dtype, a)
        (shape,) = draw.parameters
        draw.positive(a=shape)
        return draw.finish(expm1(draw.exponential() / shape))

    def power(self, a: Operand, size: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
        """Return values in [0, 1] with the density `a * x ** (a - 1)`."""
        draw = Draw(self, size, dtype, a)
        (shape,) = draw.parameters
        draw.positive(a=shape)
        return draw.finish(exp(-draw.exponential() / shape))

    def triangular(
        self,
        left: Operand,
        mode: Operand,
        right: Operand,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return values whose density rises from `left` to `mode`, and falls to `right`."""
        draw = Draw(self, size, dtype, left, mode, right)
        low, peak, high = draw.parameters
        draw.refuse(low > peak, "left must not be above mode")
        draw.refuse(peak > high, "mode must not be above right")
        draw.refuse(low == high, "left must be below right")
        u, width = draw.uniform(), high - low
        rising = (peak - low) / width
        before, after = sqrt(u * rising) * width + low, high - sqrt((1 - u) * (1 - rising)) * width
        return draw.finish(where(u < rising, before, after))
