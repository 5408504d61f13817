"""The orders reach each method: a thread for a matrix, batched calls, and one by one."""

import inspect

import numpy as np
import pytest

import cupola
from array_cases import Pair, needs_numpy_2, pick, seeds
from cupola import linalg
from cupola.linalg import LinAlgError

pytestmark = needs_numpy_2

FLOATING = ["f4", "f8", "c8", "c16"]
STACKS = [
    *[((2, 70), 3, dtype) for dtype in FLOATING],
    ((), 1, "c16"),
    ((3,), 5, "f8"),
    *[
        (stack, order, dtype)
        for stack, order in [((2, 3), 12), ((), 70), ((2,), 150)]
        for dtype in FLOATING
    ],
    ((), 12, "i4"),
    ((), 0, "f8"),
    ((0,), 3, "f4"),
    ((0, 2), 20, "f8"),
]
each_stack = pytest.mark.parametrize(("stack", "order", "dtype"), STACKS, ids=str)
SHAPES = [
    *[((70, 3, 3), dtype) for dtype in FLOATING],
    ((5, 4, 2), "c16"),
    ((5, 1, 3), "f8"),
    *[
        (shape, dtype)
        for shape in [(2, 3, 20, 9), (3, 9, 20), (40, 33), (2, 170, 200)]
        for dtype in FLOATING
    ],
    ((3, 0), "f8"),
    ((2, 0, 3), "f4"),
    ((0, 2, 3), "f8"),
]
each_shape = pytest.mark.parametrize(("shape", "dtype"), SHAPES, ids=str)


def random(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(0, 9, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def well_conditioned(stack, order, dtype):
    """Rows are shuffled, so that pivots must be searched for."""
    a = random((*stack, order, order), dtype) + (40 * order**0.5 * np.eye(order)).astype(dtype)
    return a[..., np.random.default_rng(0).permutation(order), :]


def adjoint(x):
    return x.conj().mT


def assert_close(got, wanted, scale=None):
    got = got.get() if isinstance(got, cupola.Array) else got
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    tolerance = 1000 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
    scale = abs(wanted[np.isfinite(wanted)]).max(initial=0) if scale is None else scale
    np.testing.assert_allclose(got, wanted, 0, tolerance * scale)


def both(name, *arrays, **options):
    operands = [cupola.asarray(x) for x in arrays]
    got = getattr(linalg, name)(*operands, **options)
    for x, y in zip(operands, arrays, strict=True):
        np.testing.assert_array_equal(x.get(), y)
    with np.errstate(all="ignore"):
        return got, getattr(np.linalg, name)(*arrays, **options)


def assert_agrees(name, *arrays, **options):
    got, wanted = both(name, *arrays, **options)
    for one, other in (
        zip(got, wanted, strict=True) if isinstance(wanted, tuple) else [(got, wanted)]
    ):
        assert_close(one, np.asarray(other))


def assert_orthonormal(q):
    identity = np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), q.shape[:-2] + q.shape[-1:] * 2)
    assert_close(adjoint(q) @ q, identity)


@each_stack
def test_solve_inv_and_determinants(stack, order, dtype):
    a = well_conditioned(stack, order, dtype)
    assert_agrees("solve", a.mT, random((order,), "f4", 1))
    assert_agrees("solve", a, random((*stack, order, 11), dtype, 1))
    assert_agrees("solve", a, a[..., :2])
    assert_agrees("inv", a)
    assert_agrees("slogdet", a)
    assert_agrees("det", a / np.float32(40 * max(order, 1) ** 0.5))


@pytest.mark.parametrize("order", [3, 12, 70])
@pytest.mark.parametrize(
    ("stack", "sides"),
    [((2, 1), (3, 2)), ((), (4, 2)), ((1,), (2, 3, 1)), ((2,), (0,)), ((), (0, 1))],
)
def test_stacks_of_systems_broadcast(stack, sides, order):
    b = random((*sides[:-1], order, sides[-1]), "f8", 1)
    assert_agrees("solve", well_conditioned(stack, order, "f8"), b)


@each_stack
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_and_eigh_read_one_triangle(stack, order, dtype, upper):
    x = well_conditioned(stack, order, dtype)
    whole = x @ adjoint(x)
    a = np.where(np.tri(order, dtype=bool).T if upper else np.tri(order, dtype=bool), whole, x)
    assert_agrees("cholesky", a, upper=upper)
    assert_agrees("eigvalsh", a, UPLO="u" if upper else "L")
    (values, vectors), wanted = both("eigh", a, UPLO="U" if upper else "L")
    assert_close(values, wanted.eigenvalues)
    values, vectors = values.get(), vectors.get()
    assert_orthonormal(vectors)
    assert_close(vectors * values[..., None, :] @ adjoint(vectors), whole.astype(vectors.dtype))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (40, 40), (0, 0), (0, 2, 2)], ids=str)
def test_eig_is_always_complex(shape, dtype):
    a = random(shape, dtype)
    (values, vectors), wanted = both("eig", a)
    assert values.dtype == vectors.dtype == np.result_type(dtype, 1j)
    values, vectors = values.get(), vectors.get()
    assert_close(a @ vectors, vectors * values[..., None, :])
    assert_close(np.linalg.vector_norm(vectors, axis=-2), np.ones_like(values.real))
    for found in (values, linalg.eigvals(a).get()):
        distances = abs(found[..., None] - wanted.eigenvalues[..., None, :])
        assert (distances.min(-2, initial=9) < 1e-2).all()


@each_shape
def test_qr_has_lapacks_signs(shape, dtype):
    for mode in ("reduced", "complete", "r", "raw"):
        assert_agrees("qr", random(shape, dtype), mode=mode)


def assert_decomposes(a, full_matrices):
    got, wanted = both("svd", a, full_matrices=full_matrices)
    assert [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in wanted]
    assert_close(got.S, wanted.S)
    u, s, vh = (x.get() for x in got)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    product = u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :]
    assert_close(product, a, scale=s.max(initial=0))


@each_shape
def test_svd(shape, dtype):
    a = random(shape, dtype)
    assert_decomposes(a, True)
    assert_decomposes(a, False)
    assert_agrees("svdvals", a)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("order", [3, 12, 40, pytest.param(170, marks=pytest.mark.gpu)])
def test_degenerate_and_badly_scaled_matrices(order, dtype):
    x, limits = random((order, order), dtype), np.finfo(dtype)
    pieces = [
        0 * x,
        np.eye(order),
        np.ones_like(x),
        x[:, :1] @ adjoint(x[:, :1]),
        np.eye(order)[::-1],
    ]
    pieces += [(x + adjoint(x)) * scale for scale in (limits.max**0.7, limits.tiny**0.7)]
    for a in np.array(pieces, dtype):
        for given in (a, np.stack([a, a])):
            assert_decomposes(given, True)
            values, vectors = (part.get() for part in linalg.eigh(given))
            assert_orthonormal(vectors)
            assert_close(
                vectors * values[..., None, :] @ adjoint(vectors), given, abs(values).max()
            )
            q, r = (part.get() for part in linalg.qr(given))
            assert_orthonormal(q)
            assert_close(q @ r, given)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("name", ["eigh", "qr", "svd"])
def test_matrices_of_exactly_low_rank_have_orthonormal_factors(name, dtype):
    """What is left of one after each reflection shrinks until its square underflows."""
    for order in (9, 20, 32, 33, 50, 64, 90, 129, 200):
        ones = np.ones((order, order), dtype)
        halves = np.kron(np.eye(2, dtype=dtype), ones[: order // 2, : order // 2])
        for a in (ones, 3.7 * ones, np.stack([halves, halves * 3.7])):
            parts = [part.get() for part in getattr(linalg, name)(a)]
            assert_orthonormal(parts[name == "eigh"])
            if name == "eigh":
                assert_close(a @ parts[1], parts[1] * parts[0][..., None, :], scale=order)
            if name == "svd":
                assert_orthonormal(parts[2])


@seeds(4)
def test_any_view_will_do(seed):
    rng = np.random.default_rng(seed)
    order = pick(rng, [3, 10])
    a, b = (Pair(rng, (2, 3, order, order), "f8", repeats=False) for _ in range(2))
    for name in ("det", "eigvalsh", "svdvals"):
        assert_close(getattr(linalg, name)(a.device), getattr(np.linalg, name)(a.host))
    assert_close(linalg.qr(a.device).Q, np.linalg.qr(a.host).Q)
    assert_close(a.host @ linalg.solve(a.device, b.device).get(), b.host, scale=1000)
    a.assert_same_bytes()
    b.assert_same_bytes()


@pytest.mark.parametrize("order", [3, 12, 70])
def test_determinants_at_the_ends_of_the_range(order):
    singular, wide = np.ones((order, order)), np.eye(order)
    wide[:3, :3] = np.diag([1e200, -1e200, 1e-300])
    for a in (singular, wide, np.stack([wide, 0 * wide]), wide * np.nan):
        assert_agrees("det", a)
    for place in ((2, 1), (-1, -1), ...):
        a = np.eye(order)
        a[place] = np.nan
        assert np.isnan(linalg.inv(a).get()).any() and np.isnan(linalg.det(a).get())
    assert_agrees("slogdet", np.stack([singular, wide, wide * 1e100]))


@pytest.mark.parametrize(("stack", "order"), [((2, 3), 3), ((2, 3), 12), ((2, 3), 400)], ids=str)
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("inv", 0, "Singular matrix"),
        ("solve", 0, "Singular matrix"),
        ("cholesky", -1, "not positive definite"),
        ("eigh", np.nan, "infs or NaNs.*"),
        ("eig", np.inf, "infs or NaNs.*"),
        ("svd", np.nan, "infs or NaNs.*"),
    ],
)
def test_the_first_bad_matrix_is_named(name, value, words, stack, order):
    a = np.tile(np.eye(order), (*stack, 1, 1))
    a[1, 1:, -1, -1] = value
    others = [np.ones(order)] if name == "solve" else []
    with pytest.raises(LinAlgError, match=rf"{words} at index \(1, 1\)"):
        getattr(linalg, name)(cupola.asarray(a), *others)
    with pytest.raises(LinAlgError, match=words):
        getattr(linalg, name)(a[1, 1], *others)


@pytest.mark.parametrize(
    ("name", "operands", "error", "words"),
    [
        ("cholesky", [np.ones((2, 3))], LinAlgError, "square"),
        ("inv", [[1.0]], LinAlgError, "square"),
        ("svd", [[1.0]], LinAlgError, "matrices"),
        ("matrix_power", [np.ones((2, 3)), 2], LinAlgError, "square"),
        ("solve", [np.eye(2), [1, 2, 3]], ValueError, "right sides"),
        ("solve", [np.eye(2), 1], ValueError, "right sides"),
        ("solve", [np.ones((2, 1, 1)), np.ones((3, 1, 1))], ValueError, "right sides"),
        ("lstsq", [np.eye(2), [1, 2, 3]], LinAlgError, "Incompatible"),
        ("inv", [np.eye(2, dtype="f2")], TypeError, "float16"),
        ("pinv", [np.eye(2, dtype="f2")], TypeError, "float16"),
        ("qr", [np.eye(2), "half"], ValueError, "mode"),
        ("eigh", [np.eye(2), "X"], ValueError, "UPLO"),
        ("norm", [np.eye(2), 3], ValueError, "norm order"),
        ("norm", [np.ones(2), "fro"], ValueError, "norm order"),
        ("norm", [np.ones((2, 2, 2)), 2], ValueError, "dimensions"),
        ("norm", [np.eye(2), None, (0, 0)], ValueError, "ax"),
        ("norm", [np.eye(2), None, 2], np.exceptions.AxisError, "axis"),
        ("cond", [np.ones((0, 0))], LinAlgError, "elements"),
        ("multi_dot", [[np.eye(2)]], ValueError, "two"),
        ("outer", [np.eye(2), [1]], ValueError, "vectors"),
        ("cross", [[1, 2], [3, 4]], ValueError, "of 3"),
        ("tensorsolve", [np.ones((2, 3)), np.ones(2)], LinAlgError, "equations"),
    ],
)
def test_errors(name, operands, error, words):
    with pytest.raises(error):
        getattr(np.linalg, name)(*operands)
    with pytest.raises(error, match=words):
        getattr(linalg, name)(*operands)


@pytest.mark.parametrize("order", [3, *(pytest.param(n, marks=pytest.mark.gpu) for n in (12, 200))])
def test_a_graph_reports_a_bad_matrix_at_the_next_wait(order):
    host = well_conditioned((2,), order, "f8")
    a, square = cupola.zeros(host.shape), host @ host.mT
    with cupola.capture() as graph:
        results = linalg.inv(a), linalg.cholesky(a), linalg.slogdet(a).logabsdet, linalg.qr(a).R
    a.set(square)
    graph.replay()
    wanted = np.linalg.inv(square), np.linalg.cholesky(square), np.linalg.slogdet(square)[1]
    for got, one in zip(results, (*wanted, np.linalg.qr(square).R), strict=True):
        assert_close(got, one)
    a[1] *= -1
    with pytest.raises(LinAlgError, match="not positive definite at place 1 .* graph"):
        graph.replay()
        cupola.synchronize()
    cupola.synchronize()


@pytest.mark.gpu
def test_what_works_with_the_host_is_refused_in_a_graph():
    a = cupola.eye(50)
    with pytest.raises(cupola.LogicError, match="before or after the capture"), cupola.capture():
        linalg.eigh(a)
    assert linalg.eigvalsh(a).tolist() == [1] * 50


@pytest.mark.gpu
@pytest.mark.parametrize(("count", "order"), [(300_000, 3), (40_000, 9), (1, 1500)])
def test_large_stacks_and_matrices(count, order):
    x = well_conditioned((count,), order, "f8")
    a = x @ x.mT
    for name in ("inv", "cholesky", "slogdet", "eigvalsh", "svdvals", "qr"):
        assert_agrees(name, a)


@pytest.mark.parametrize("dtype", ["i4", "f4", "c16"])
def test_norms(dtype):
    x = random((3, 3, 3), dtype)
    x[x == 0] = 1
    assert_agrees("norm", x, keepdims=True)
    for ord in (None, 2, 1, 0, 3, -0.5, np.inf, -np.inf):
        assert_agrees("norm", x, ord=ord, axis=1)
        assert_agrees("vector_norm", x, ord=ord, axis=(0, 2), keepdims=True)
    for ord in (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        assert_agrees("norm", x, ord=ord, axis=(2, 0), keepdims=True)
        assert_agrees("matrix_norm", x, ord=ord)
    assert linalg.norm(np.full(4, 300, "f2")).tolist() == 600
    assert linalg.norm(np.ones((0, 3)), np.inf).tolist() == 0


def test_a_norm_shares_the_kernel_of_its_operand():
    a, b = cupola.ones(1 << 15, "c8"), cupola.zeros(1 << 15, "c8")
    cupola.synchronize()
    with cupola.fusion.explain() as report:
        distance = linalg.norm(a - b)
    assert "launch 2" not in str(report), report
    assert distance.tolist() == pytest.approx(2**7.5)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(3, 3, 3), (3, 3, 1), (14, 9, 9), (9, 14, 4), (0, 2, 0)]
)
def test_least_squares_and_ranks(rows, columns, rank, dtype):
    a = random((rows, rank), dtype).round() @ random((rank, columns), dtype, 1).round()
    assert_agrees("lstsq", a, random((rows,), dtype, 2))
    assert_agrees("lstsq", a, random((rows, 2), "f8", 2), rcond=0.5)
    assert_agrees("pinv", a, rcond=1e-12)
    assert_agrees("pinv", np.stack([a, 2 * a]), rtol=np.array([0.5, 1e-9]))
    if rows:
        assert_agrees("matrix_rank", a)
        assert_agrees("matrix_rank", np.stack([a, a]), tol=np.array([1e-3, 1e9]))


@pytest.mark.parametrize("p", [None, -2, 1, "fro", np.inf])
def test_cond(p):
    assert_agrees("cond", np.stack([random((3, 3), "f8"), np.zeros((3, 3))]), p=p)


def test_products_and_powers():
    a, v = well_conditioned((2,), 3, "f8"), random((3,), "f8")
    for n in (0, 1, 6, -3):
        assert_agrees("matrix_power", a, n=n)
    chain = [
        v,
        random((3, 9), "f8"),
        random((9, 2), "f8"),
        random((2, 7), "f8"),
        random((7,), "f8"),
    ]
    for factors in (chain, chain[1:4], chain[:2]):
        assert_close(linalg.multi_dot(factors), np.asarray(np.linalg.multi_dot(factors)))
    tensor = well_conditioned((), 12, "f8").reshape(3, 4, 2, 6)
    assert_agrees("tensorinv", tensor)
    assert_agrees("tensorsolve", tensor.transpose(2, 0, 1, 3), random((3, 4), "f8"), axes=(0, 3))
    assert_agrees("trace", a, offset=1)
    assert_agrees("diagonal", a, offset=-1)
    assert_agrees("cross", a, v)
    assert_agrees("outer", v, v)


def test_every_name_of_numpy_is_there_with_its_parameters():
    assert set(linalg.__all__) == set(np.linalg.__all__)
    for name in set(linalg.__all__) - {"LinAlgError"}:
        ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (linalg, np.linalg))
        named = [key for key, value in theirs.items() if value.kind != value.POSITIONAL_ONLY]
        assert [key for key in ours if key in named] == named, name


def test_numpy_hands_device_arrays_over():
    x = np.linalg.solve(cupola.asarray([[2.0, 0], [0, 4]]), np.array([2, 2]))
    assert x.tolist() == [1, 0.5]
    assert np.linalg.slogdet(cupola.eye(3)).sign.tolist() == 1
