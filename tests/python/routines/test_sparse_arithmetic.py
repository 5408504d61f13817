"""Complex sparse matrices, matrices made from others, and their use as SciPy's operators."""

import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import linalg

import cupola
from cupola.sparse import SparseMatrix
from sparse_cases import KINDS, assert_product, assert_same_entries, matrix_of, skewed, vector

LAYOUTS = ["poisson2d", "varying", "elements", "power_law"]


def whole_numbers(shape, count, dtype, seed=0):
    """Arithmetic on these is exact, and often cancels."""
    generator = np.random.default_rng(seed)
    places = [generator.integers(max(extent, 1), size=count * all(shape)) for extent in shape]
    values = np.round(vector(len(places[0]), dtype, seed))
    return sparse.coo_array((values, places), shape).tocsr()


OBLONG = whole_numbers((7, 9), 30, np.complex128)


@pytest.mark.parametrize(
    ("of_matrix", "of_vector"), [("c16", "c16"), ("c8", "c8"), ("f8", "c8"), ("c8", "f8")]
)
@pytest.mark.parametrize("kind", LAYOUTS)
def test_complex_products(kind, of_matrix, of_vector):
    host = skewed(kind, 0.3 + 0.4j if "c" in of_matrix else 0.3).astype(of_matrix)
    matrix = SparseMatrix(host)
    assert (matrix.layout, matrix.dtype) == (KINDS[kind][1], host.dtype)
    for shape in (host.shape[1], (host.shape[1], 2)):
        x = vector(shape, of_vector)
        assert_product(matrix @ x, host, x)
    assert_same_entries(matrix, host)
    np.testing.assert_array_equal(matrix.diagonal().get(), host.diagonal())


def test_complex_entries_are_sorted_added_and_pickled():
    matrix = SparseMatrix.from_coo([1, 0, 1], [0, 1, 0], [1 + 2j, 3j, 4 - 1j])
    assert_same_entries(pickle.loads(pickle.dumps(matrix)), [[0, 3j], [5 + 1j, 0]])
    assert_same_entries(SparseMatrix([[0, 2j]]), [[0, 2j]])
    with pytest.raises(TypeError, match="float64 cannot hold complex values"):
        SparseMatrix(matrix, np.float64)


def test_one_odd_imaginary_part_is_no_stencil():
    host = skewed("poisson2d", 0.5j).copy()
    host.data[1000] += 1e-9j
    assert_same_entries(SparseMatrix(host), host)


@pytest.mark.parametrize(
    ("dense", "symmetric", "hermitian"),
    [
        ([[2, 1], [1, 2]], True, True),
        ([[2, 1], [0, 2]], False, False),
        ([[2, 1j], [1j, 2]], True, False),
        ([[2 + 1e-15j, 1j], [1e-15 - 1j, 2]], False, True),
        ([[2j, 1], [1, 2]], True, False),
        ([[1j, 0]], False, False),
    ],
)
def test_symmetric_and_hermitian(dense, symmetric, hermitian):
    matrix = SparseMatrix(dense)
    assert (matrix.is_symmetric, matrix.is_hermitian) == (symmetric, hermitian)


@given(
    shape=st.tuples(st.integers(0, 60), st.integers(0, 60)),
    counts=st.tuples(st.integers(0, 900), st.integers(0, 900)),
    dtypes=st.sampled_from([("f8", "f8"), ("f8", "c16"), ("c16", "f4")]),
    seed=st.integers(0, 999),
)
def test_sums_and_transposes(shape, counts, dtypes, seed):
    first, second = (whole_numbers(shape, counts[k], dtypes[k], seed + k) for k in (0, 1))
    a, b = SparseMatrix(first), SparseMatrix(second)
    for got, expected in [
        (a + b, first + second),
        (a - b, first - second),
        (a.transpose(), first.T),
        (a.H, first.T.conj()),
        (a.conj(), first.conj()),
    ]:
        assert got.dtype == expected.dtype
        assert_same_entries(got, expected)


@pytest.mark.parametrize("kind", LAYOUTS)
def test_results_take_the_layout_that_suits_them(kind):
    host = skewed(kind)
    matrix = SparseMatrix(host)
    mean = (matrix + matrix.T) / 2
    assert_same_entries(mean, (host + host.T) / 2)
    assert (mean.layout, mean.is_symmetric) == (KINDS[kind][1], True)
    assert (matrix - matrix).nnz == 0


@pytest.mark.parametrize(
    "factor", [2, -0.5, 2j, True, np.float32(4), np.float64(4), np.complex64(1j), np.int8(2)]
)
def test_scaling_follows_numpys_promotion(factor):
    host = OBLONG.real.astype(np.float32)
    matrix, dense = SparseMatrix(host), host.toarray()
    for got, expected in [
        (factor * matrix, factor * dense),
        (matrix * factor, dense * factor),
        (matrix / factor, dense / factor),
    ]:
        np.testing.assert_array_equal(got.to_scipy().toarray(), expected, strict=True)


def test_other_operands():
    matrix = SparseMatrix(OBLONG)
    assert_same_entries(-matrix, -OBLONG)
    assert_same_entries(0 - matrix, -OBLONG)
    assert_same_entries(0 * matrix, 0 * OBLONG)
    assert_same_entries(matrix / np.float32(3), OBLONG / 3)
    for three in (np.array(3.0), cupola.asarray(3.0)):
        assert_same_entries(three * matrix, 3 * OBLONG)
    assert_same_entries(sum([matrix, matrix]), OBLONG + OBLONG)
    assert_same_entries(matrix + OBLONG.real, OBLONG + OBLONG.real)
    assert_same_entries(OBLONG.real - matrix, OBLONG.real - OBLONG)
    infinite = SparseMatrix([[np.inf, 1]])
    assert_same_entries(infinite - infinite, [[np.nan, 0]])


def test_astype():
    matrix = SparseMatrix(OBLONG / 3)
    assert_same_entries(matrix.astype("c8"), (OBLONG / 3).astype("c8"))
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same_entries(matrix.astype(float), (OBLONG / 3).real)
    with pytest.raises(TypeError, match="safe"):
        matrix.astype("c8", casting="safe")
    with pytest.raises(TypeError, match="not int64"):
        SparseMatrix(np.eye(2)).astype(int)


@pytest.mark.parametrize(
    ("function", "other", "error", "message"),
    [
        (operator.add, 1, NotImplementedError, "would fill it"),
        (operator.sub, np.ones((7, 9)), TypeError, "two sparse matrices"),
        (operator.add, OBLONG.T, ValueError, r"shapes \(\d, \d\) and \(\d, \d\)"),
        (operator.mul, np.ones(9), TypeError, "use @"),
        (operator.mul, OBLONG, TypeError, "by a number"),
        (operator.matmul, OBLONG.T, TypeError, "another sparse matrix"),
    ],
)
def test_what_is_not_offered(function, other, error, message):
    matrix = SparseMatrix(OBLONG)
    others = [other, SparseMatrix(other)] if sparse.issparse(other) else [other]
    for operand in others:
        for operands in ((matrix, operand), (operand, matrix)):
            with pytest.raises(error, match=message):
                function(*operands)


def test_bad_arguments():
    matrix = SparseMatrix(OBLONG)
    with pytest.raises(ZeroDivisionError):
        matrix / 0
    with pytest.raises(ValueError, match="swap its two axes"):
        matrix.transpose((0, 1))
    with pytest.raises(ValueError, match="a vector or one column"):
        matrix.matvec(np.ones((9, 2)))
    with pytest.raises(ValueError, match="2-D"):
        matrix.matmat(np.ones(9))
    with pytest.raises(cupola.LogicError, match="make a sparse matrix"), cupola.capture():
        matrix + matrix


def test_streams_and_graphs():
    with cupola.Stream():
        matrix = (2j * SparseMatrix(OBLONG)).H
    x = cupola.zeros(7, dtype=complex)
    with cupola.capture() as graph:
        y = matrix.matvec(x)
    x[...] = vector(7, complex)
    graph.replay()
    assert_product(y, (2j * OBLONG).T.conj(), vector(7, complex))


@pytest.mark.parametrize(
    ("method", "shape"),
    [("matvec", 9), ("matvec", (9, 1)), ("rmatvec", 7), ("matmat", (9, 3)), ("rmatmat", (7, 3))],
)
@pytest.mark.filterwarnings("ignore:Calling `r?matvec` on:FutureWarning")
def test_products_stay_where_their_operand_is(method, shape):
    matrix, x = SparseMatrix(OBLONG), np.round(vector(shape, complex))
    expected = getattr(linalg.aslinearoperator(OBLONG), method)(x)
    for source in (matrix, linalg.aslinearoperator(matrix)):
        got = getattr(source, method)(x)
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, expected, strict=True)
    np.testing.assert_array_equal(getattr(matrix, method)(cupola.asarray(x)).get(), expected)


@pytest.mark.parametrize("name", ["cg", "minres", "gmres", "bicg", "qmr", "lsqr"])
def test_scipys_solvers(name):
    host = matrix_of("poisson2d") + 4 * sparse.eye_array(529)
    b, solve = vector(529), getattr(linalg, name)
    np.testing.assert_allclose(solve(SparseMatrix(host), b)[0], solve(host, b)[0], atol=1e-9)


def test_scipys_eigenvalues_and_singular_values():
    gram = OBLONG @ OBLONG.T.conj()
    for host in (gram, gram.real):
        found = linalg.eigsh(SparseMatrix(host), 2, return_eigenvectors=False)
        np.testing.assert_allclose(np.sort(found), np.linalg.eigvalsh(host.toarray())[-2:])
    found = linalg.svds(SparseMatrix(OBLONG), 2)[1]
    np.testing.assert_allclose(found, np.linalg.svd(OBLONG.toarray())[1][1::-1])
