"""Random numbers. The streams are not NumPy's, so only dtypes, shapes and errors are compared."""

from .runner import ANY_VALUES, table

SIZE = "one(None, None, SHAPE, shape(H))"
# A bad parameter raises only if it is on the host.
POSITIVE = "one(2, 0.5, -1, [1, 2, 3], abs(H) + 1.0)"
CHANCE = "one(0.5, 1, 1.5, [0.25, 0.5], C * 0.5 + 0.25)"

CASES = table(
    ANY_VALUES,
    f"""
$source.$none({SIZE}); $source.$single({POSITIVE}, {SIZE})
$source.$pair({POSITIVE}, {POSITIVE}, {SIZE})
$source.$located(G, one(2, -1, abs(H) + 1.0), {SIZE}); $source.uniform(G, 9, {SIZE})
$source.geometric({CHANCE}, {SIZE}); $source.binomial(N, {CHANCE}, {SIZE})
$source.negative_binomial(N, {CHANCE}, {SIZE}); $source.triangular(-9, one(G, -10), 9, {SIZE})
$source.dirichlet(one([1, 2], [1, -1], ones(3), 1), {SIZE}); len($source.bytes(3))
$source.multinomial(N, one([0.5, 0.5], [0.9, 0.9, 0], ones(4) / 4), {SIZE})
$source.multivariate_normal(zeros(N), eye(one(N, 2)), {SIZE}); $source.permutation(one(N, F))
$source.choice(one(N, V), one(None, SHAPE), FLAG); $source.shuffle(Z)
$source.choice(3, one(None, SHAPE), p=one([0.5, 0.5, 0], [1, 1, 1], [1]))
$legacy.rand(N, 2); $legacy.randn(N); $legacy.randint(K, one(None, N, [8, 9]), {SIZE}, DTYPE)
$legacy.random_sample({SIZE}); $legacy.seed(K); $legacy.set_state($legacy.get_state())
random.ranf({SIZE}); random.sample({SIZE}); random.default_rng(one(K, [1, 2], 0.5)).random()
generator.integers(K, one(None, N, [8, 9]), {SIZE}, DTYPE, FLAG); generator.permuted(F, axis=ALONG)
generator.choice(H, one(None, SHAPE), axis=AXIS); generator.permutation(H, AXIS)
generator.random(SHAPE, one("f4", float, int, numpy.longdouble)); len(generator.spawn(2))
generator.standard_normal(SHAPE, one("f4", float, int, numpy.longdouble))
""",
    source="generator state random",
    legacy="state random",
    none="random standard_normal standard_exponential standard_cauchy",
    single="chisquare exponential pareto poisson power rayleigh standard_gamma standard_t weibull",
    pair="beta f gamma",
    located="gumbel laplace logistic lognormal normal",
)
