"""Conjugate gradients, against SciPy."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

import cupola
from cupola.sparse import ConvergenceError, SparseMatrix, cg
from sparse_cases import KINDS, matrix_of, relative_residual, vector

HOST = matrix_of("varying")
B = vector(HOST.shape[0])


@pytest.fixture(scope="module")
def matrix():
    return SparseMatrix(HOST)


def scipy_residuals(host, b, **options):
    iterates = [0 * b]
    linalg.cg(host, b, callback=lambda x: iterates.append(x.copy()), **options)
    return np.array([np.linalg.norm(b - host @ x) for x in iterates])


def failure_of(*arguments, match, **options):
    with pytest.raises(ConvergenceError, match=match) as caught:
        cg(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("preconditioner", [None, "jacobi"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_follows_scipy(kind, preconditioner):
    host = matrix_of(kind)
    b = vector(host.shape[0])
    solution = cg(host, b, rtol=1e-10, preconditioner=preconditioner)
    inverse = sparse.diags_array(1 / host.diagonal()) if preconditioner else None
    expected = scipy_residuals(host, b, rtol=1e-10, M=inverse)
    assert abs(solution.iterations + 1 - len(expected)) <= 1 + len(expected) // 20
    np.testing.assert_allclose(solution.history[:6], expected[:6], rtol=1e-6)
    exact = linalg.spsolve(host.tocsc(), b)
    np.testing.assert_allclose(solution.x.get(), exact, atol=1e-8 * abs(exact).max())
    assert solution.residual == solution.history[-1] <= 1e-10 * np.linalg.norm(b)
    assert solution.residual == pytest.approx(np.linalg.norm(b - host @ solution.x.get()), 0.01)


@pytest.mark.parametrize("kind", ["poisson3d", "elements", "power_law"])
def test_float32(kind):
    host = matrix_of(kind).astype(np.float32)
    b = vector(host.shape[0], np.float32)
    solution = cg(host, b, rtol=1e-4, preconditioner="jacobi")
    assert solution.x.dtype == np.float32
    assert relative_residual(host, solution.x, b) < 1.1e-4


def test_a_float32_matrix_solves_in_float64_for_such_a_right_hand_side():
    host = HOST.astype(np.float32)
    assert relative_residual(host, cg(host, B, rtol=1e-11).x, B) < 1.1e-11


@pytest.mark.parametrize("capture", [False, True])
def test_operators_of_every_form_agree(matrix, capture):
    expected = cg(matrix, B, rtol=1e-6, preconditioner="jacobi")
    scales = cupola.asarray(1 / HOST.diagonal())
    as_matrix = sparse.diags_array(scales.get())
    for operator, preconditioner in [
        (matrix, scales),
        (matrix, as_matrix),
        (matrix, lambda r: scales * r),
        (matrix.dot, scales),
    ]:
        solution = cg(operator, B, rtol=1e-6, preconditioner=preconditioner, capture=capture)
        np.testing.assert_allclose(solution.history, expected.history, rtol=1e-6)
        np.testing.assert_allclose(solution.x.get(), expected.x.get(), atol=1e-9)


def test_a_captured_function_is_called_a_few_times_only(matrix):
    calls = []
    solution = cg(lambda x: calls.append(1) or matrix @ x, B, rtol=1e-10, capture=True)
    assert len(calls) < 12 < solution.iterations // 4


def test_iterations_are_replayed_as_a_graph(matrix):
    before = cupola.launch_count()
    solution = cg(matrix, B, rtol=1e-10)
    assert cupola.launch_count() - before < 60 < solution.iterations


def test_scipy_operators_and_diagonals():
    exact = linalg.LinearOperator(HOST.shape, linalg.factorized(HOST.tocsc()))
    assert cg(linalg.aslinearoperator(HOST), B, preconditioner=exact).iterations == 1
    np.testing.assert_allclose(cg([1.0, 2, 4], [4, 4, 4]).x.get(), [4, 2, 1])


def test_guesses_and_tolerances(matrix):
    solution = cg(matrix, B[:, None], rtol=0, atol=1e-3)
    assert solution.history[-1] <= 1e-3 < solution.history[-2]
    guess = solution.x.copy()
    assert cg(matrix, B, guess, rtol=0, atol=1e-3).iterations == 0
    finer = cg(matrix, B, guess, rtol=1e-9)
    assert finer.history[0] == solution.residual
    assert relative_residual(HOST, finer.x, B) <= 1e-9
    np.testing.assert_array_equal(guess.get(), solution.x.get())


def test_trivial_systems(matrix):
    solution = cg(matrix, 0 * B, B)
    assert (solution.iterations, solution.residual, solution.x.get().any()) == (0, 0, False)
    assert cg(sparse.csr_array((0, 0)), []).x.shape == (0,)
    assert cg([[4]], [2], rtol=0).x.get().tolist() == [0.5]


def test_callbacks_see_each_iterate_and_change_no_bit(matrix):
    seen = []
    watched = cg(matrix, B, callback=lambda i, residual, x: seen.append((i, residual, x.copy())))
    assert [i for i, _, _ in seen] == list(range(1, watched.iterations + 1))
    for _, residual, x in seen[::9]:
        assert relative_residual(HOST, x, B) == pytest.approx(residual / watched.history[0])
    np.testing.assert_array_equal(watched.x.get(), cg(matrix, B).x.get())
    numbers = []
    cg(matrix, B, callback=lambda i, *_: numbers.append(i), callback_interval=11)
    assert numbers == list(range(11, watched.iterations + 1, 11))


def test_on_a_stream(matrix):
    with cupola.Stream():
        assert relative_residual(HOST, cg(matrix, B).x, B) <= 1e-5


def test_all_reduce_joins_two_equal_halves(matrix):
    def double(sums):
        sums *= 2

    expected = cg(matrix, B, preconditioner="jacobi").history * 2**0.5
    scales = cupola.asarray(1 / HOST.diagonal())
    for preconditioner in (scales, lambda r: r * scales):
        history = cg(matrix, B, preconditioner=preconditioner, all_reduce=double).history
        np.testing.assert_allclose(history, expected, rtol=1e-6)


def test_running_out_of_iterations_keeps_the_best_and_the_last():
    host = matrix_of("elements")
    b = vector(host.shape[0])
    matrix, residuals = SparseMatrix(host), scipy_residuals(host, b, maxiter=14)
    assert np.any(np.diff(residuals) > 0)
    for count in range(1, 15):
        error = failure_of(matrix, b, maxiter=count, match=f"not converge in {count} iterations")
        solution, norm = error.solution, residuals[0]
        assert solution.residual == pytest.approx(residuals[: count + 1].min(), 1e-4)
        assert relative_residual(host, solution.x, b) == pytest.approx(solution.residual / norm)
        assert relative_residual(host, solution.last, b) * norm == pytest.approx(residuals[count])
    assert pickle.loads(pickle.dumps(error)).solution.residual == solution.residual


@pytest.mark.parametrize("rtol", [1e-9, 0])
def test_the_recurrence_alone_does_not_count(rtol):
    host, b = HOST.astype(np.float32), B.astype(np.float32)
    error = failure_of(host, b, rtol=rtol, match="rounding allows no less.* use float64")
    assert error.solution.iterations < 500
    assert 1e-9 < relative_residual(host, error.solution.x, b) < 2e-6


def test_a_second_run_closes_the_gap_to_the_true_residual():
    host, b = HOST.astype(np.float32), B.astype(np.float32)
    solution = cg(host, b, 1e4 * vector(len(b), np.float32, 1), rtol=1e-5)
    assert solution.confirmations > 2
    assert relative_residual(host, solution.x, b) < 1.1e-5


@pytest.mark.parametrize(
    ("dense", "b", "message"),
    [
        (np.ones((2, 3)), [1, 1], r"not square: its shape is \(2, 3\)"),
        ([[2, 1], [0.5, 2]], [1, 1], "not symmetric: it has 1 at row 0, column 1 .* but 0.5 at"),
        ([[2, 0], [1, 2]], [1, 1], "not symmetric.*only one triangle"),
        ([[1, 2], [2, 1]], [1, -1], "not positive definite: iteration 1"),
        ([[1, 0], [0, -3]], [1, 1], "not positive definite: its diagonal has -3 in row 1"),
        ([[1, 1], [1, 0]], [1, 1], "zero on its diagonal in row 1"),
        ([[1, 0], [0, 0]], [1, 0], "zero on its diagonal in row 1"),
        ([[1, np.nan], [np.nan, 1]], [1, 1], "matrix has a NaN at row 0, column 1"),
        ([[1, 0], [0, np.inf]], [1, 1], "matrix has an infinity at row 1, column 1"),
        (np.eye(2), [1, np.nan], "right-hand side has a NaN"),
        (np.eye(2), [1, -np.inf], "right-hand side has an infinity"),
        (np.eye(2), [1e-200, 0], "too small"),
        (np.eye(2), [1e200, 0], "too large"),
        (np.eye(2), [1, 1, 1], "matrix has 2 rows, but the right-hand side has 3"),
        (np.eye(2), np.eye(2), "right-hand side must be a vector"),
    ],
)
def test_bad_systems(dense, b, message):
    with pytest.raises(ValueError, match=message):
        cg(dense, b)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x0": B * np.nan}, ValueError, "initial guess.* NaN"),
        ({"x0": B[1:]}, ValueError, "initial guess has 360 rows"),
        ({"x0": B * 1j}, TypeError, "real numbers"),
        ({"rtol": -1}, ValueError, "tolerances"),
        ({"atol": np.nan}, ValueError, "tolerances"),
        ({"maxiter": 0}, ValueError, "maxiter must be at least 1"),
        ({"preconditioner": "ilu"}, ValueError, "'jacobi', not 'ilu'"),
        ({"preconditioner": -abs(B)}, ValueError, "preconditioner is not positive definite"),
        ({"preconditioner": B[1:]}, ValueError, "preconditioner has 360 rows"),
        ({"preconditioner": lambda r: r * np.nan}, ValueError, "NaN or infinity arose"),
        ({"preconditioner": lambda r: r[1:]}, ValueError, r"shape \(361,\), but gave \(360,\)"),
        ({"preconditioner": lambda r: None}, TypeError, "must return a vector"),
        ({"preconditioner": lambda r: r.__imul__(2)}, ValueError, "read-only"),
        ({"preconditioner": lambda r: 1 / 0}, ZeroDivisionError, "division"),
        ({"callback": lambda *_: 1 / 0}, ZeroDivisionError, "division"),
        ({"preconditioner": lambda r: r.get(), "capture": True}, cupola.LogicError, "graph"),
    ],
)
def test_bad_options(matrix, options, error, message):
    with pytest.raises(error, match=message):
        cg(matrix, B, **options)
    assert cg(matrix, B, rtol=0.5).residual <= 0.5 * np.linalg.norm(B)


def test_an_indefinite_matrix_is_found_out_within_a_graph():
    host = matrix_of("poisson2d") - 0.036 * sparse.eye_array(529)
    with pytest.raises(ValueError, match=r"not positive definite: iteration \d\d "):
        cg(host, vector(529))


def test_jacobi_needs_a_matrix(matrix):
    with pytest.raises(ValueError, match="needs a sparse matrix"):
        cg(matrix.dot, B, preconditioner="jacobi")


def test_without_checks():
    assert relative_residual(-HOST, cg(-HOST, B, preconditioner="jacobi", check=False).x, B) < 1e-5
    failure_of([[1, 9], [0, 1]], [1, 1], check=False, match="not converge: .* not symmetric")
    with pytest.raises(ValueError, match="zero on its diagonal"):
        cg([[0, 1], [1, 0]], [1, 2], preconditioner="jacobi", check=False)
