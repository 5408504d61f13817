"""Sparse matrices and their products, against SciPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cupola
from cupola.sparse import SparseMatrix
from sparse_cases import KINDS, LARGE, assert_product, assert_same_entries, matrix_of, vector


def with_lengths(lengths, columns, seed=0):
    generator = np.random.default_rng(seed)
    indices = np.concatenate([generator.choice(columns, n, replace=False) for n in lengths])
    data = generator.standard_normal(len(indices))
    return sparse.csr_array((data, indices, np.cumsum([0, *lengths])), (len(lengths), columns))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_matrix(kind, dtype):
    host = matrix_of(kind).astype(dtype)
    matrix = SparseMatrix(host)
    assert (matrix.layout, matrix.shape, matrix.dtype) == (KINDS[kind][1], host.shape, dtype)
    assert matrix.is_symmetric
    assert matrix.nbytes <= (host.nnz + 256) * (4 + host.dtype.itemsize) + 32 * host.shape[0]
    x = vector(host.shape[1], dtype)
    assert_product(matrix @ cupola.asarray(x), host, x)
    assert_same_entries(matrix, host)
    np.testing.assert_array_equal(matrix.diagonal().get(), host.diagonal())


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
@pytest.mark.parametrize("family", [sparse.csr_array, sparse.csr_matrix])
def test_every_scipy_format(family, form):
    host = with_lengths([3, 0, 5, 1, 0, 0], 9)
    x = vector(9)
    assert_product(SparseMatrix(family(host).asformat(form)) @ x, host, x)


@pytest.mark.gpu
def test_cupy_formats():
    family = pytest.importorskip("cupyx.scipy.sparse")
    host = with_lengths([3, 0, 5, 1], 9)
    host.sort_indices()
    assert_same_entries(SparseMatrix(family.csr_matrix(host)), host)
    assert_same_entries(SparseMatrix(family.coo_matrix(host.tocoo())), host)


def test_dense_and_integer_sources():
    dense = np.array([[0, 2, 0], [3, 0, 4]])
    for source in (dense, dense.tolist(), cupola.asarray(dense), sparse.csr_array(dense)):
        matrix = SparseMatrix(source)
        assert (matrix.dtype, matrix.nnz) == (np.float64, 3)
        assert (matrix @ [1, 10, 100]).get().tolist() == [20, 403]
    assert SparseMatrix(dense, np.float32).dtype == np.float32
    assert SparseMatrix(SparseMatrix(dense, np.float32)).dtype == np.float32


@pytest.mark.parametrize("index", [np.int32, np.int64, np.uint16, np.uint64])
def test_raw_arrays_unsorted_and_repeated(index):
    indptr, indices = np.array([0, 3, 3, 5], index), np.array([2, 0, 2, 1, 1], index)
    data = np.array([1.0, 2, 4, 8, -8])
    expected = sparse.csr_array(([2.0, 5, 0], [0, 2, 1], [0, 2, 2, 3]))
    assert_same_entries(SparseMatrix.from_csr(indptr, indices, data), expected)
    rows = np.array([0, 0, 0, 2, 2], index)
    assert_same_entries(SparseMatrix.from_coo(rows[::-1], indices[::-1], data[::-1]), expected)


def test_a_matrix_owns_its_entries():
    host = matrix_of("power_law")
    arrays = [cupola.asarray(a) for a in (host.indptr.astype(np.int64), host.indices, host.data)]
    matrix = SparseMatrix.from_csr(*arrays)
    for array in (*arrays, *matrix.to_csr(), matrix.diagonal()):
        array[...] = 0
    assert_same_entries(matrix, host)
    np.testing.assert_array_equal(matrix.diagonal().get(), host.diagonal())


@given(
    shape=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    count=st.integers(0, 1500),
    skew=st.sampled_from([1, 6]),
    seed=st.integers(0, 999),
)
def test_random_entries(shape, count, skew, seed):
    generator = np.random.default_rng(seed)
    rows = (shape[0] * generator.random(count) ** skew).astype(np.int32)
    columns = generator.integers(shape[1], size=count, dtype=np.int32)
    data = generator.integers(-9, 10, count).astype(np.float64)
    host = sparse.coo_array((data, (rows, columns)), shape)
    matrix = SparseMatrix(host)
    assert_same_entries(matrix, host)
    x = vector(shape[1])
    assert_product(matrix @ x, host.tocsr(), x)


@pytest.mark.parametrize(
    "lengths",
    [
        [256, 256, 512, 1, 255],
        [0] * 300 + [257] + [0] * 600,
        [1, 12000, 0, 3000, 1300, 2],
        [255] + [1] * 700 + [33],
        [40],
    ],
    ids=["on the edges of tiles", "empty", "very long", "short", "one"],
)
def test_uneven_rows(lengths):
    host = with_lengths(lengths, 12000)
    matrix = SparseMatrix(host)
    assert matrix.layout == "tiles"
    x = vector(12000)
    assert_product(matrix @ x, host, x)
    assert_same_entries(matrix, host)


@pytest.mark.parametrize("reach", [32767, 32768])
def test_offsets_at_the_limit_of_16_bits(reach):
    host = sparse.coo_array(([2.0, 3, 5], ([0, reach, 7], [reach, 0, 7]))).tocsr()
    x = vector(reach + 1)
    assert_product(SparseMatrix(host) @ x, host, x)


@pytest.mark.parametrize("shape", [(70, 100), (100, 90)])
@pytest.mark.parametrize("count", [2, 32])
def test_bands_of_oblong_matrices(shape, count):
    data = np.random.default_rng(0).random((count, shape[1]))
    host = sparse.dia_array((data, np.arange(count) - count // 2), shape).tocsr()
    matrix = SparseMatrix(host)
    assert (matrix.layout, matrix.is_symmetric) == ("diagonals", False)
    x = vector(shape[1])
    assert_product(matrix @ x, host, x)
    assert_same_entries(matrix, host)


def test_one_odd_value_is_no_stencil():
    host = matrix_of("poisson2d").copy()
    host.data[1000] = np.nextafter(host.data[1000], 0)
    assert_same_entries(SparseMatrix(host), host)


@pytest.mark.parametrize("kind", KINDS)
def test_a_nan_reaches_only_the_rows_that_use_it(kind):
    host = matrix_of(kind)
    x = vector(host.shape[1])
    x[[0, 22, 37, -1]] = np.nan
    np.testing.assert_array_equal(np.isnan((SparseMatrix(host) @ x).get()), np.isnan(host @ x))


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (3, 3)])
def test_no_entries(shape):
    matrix = SparseMatrix.from_coo([], [], [], shape)
    assert_same_entries(matrix, sparse.csr_array(shape))
    np.testing.assert_array_equal((matrix @ np.ones(shape[1])).get(), np.zeros(shape[0]))
    assert (matrix @ np.ones((shape[1], 2))).shape == (shape[0], 2)


def test_columns_beyond_32_bits(on_gpu):
    width = 2**31 + 10
    host = sparse.coo_array(([1, 2, 4], ([1, 0, 1], [width - 1, 5, 2])), (2, width), np.float32)
    matrix = SparseMatrix(host)
    assert_same_entries(matrix, host)
    if on_gpu:
        x = cupola.ones(width, dtype=np.float32)
        x[-1] = 100
        assert (matrix @ x).get().tolist() == [2, 104]


@pytest.mark.parametrize("kind", ["poisson2d", "elements", "power_law"])
def test_operands_of_other_forms(kind):
    host = matrix_of(kind).astype(np.float32)
    matrix, size = SparseMatrix(host), host.shape[0]
    block = vector((size, 3))
    on_device = cupola.asarray(block)
    assert_product(matrix @ on_device, host, block)
    assert_product(matrix @ on_device[::-1, 1], host, block[::-1, 1])
    x = on_device[:, 0].copy()
    assert matrix.dot(x, out=x) is x
    assert_product(x, host, block[:, 0])


def test_transpose_and_products_from_the_left():
    host = with_lengths([3, 0, 5, 1], 9)
    matrix = SparseMatrix(host)
    assert_same_entries(matrix.T, host.T)
    x = vector((2, 4))
    assert_product(x[0] @ matrix, host.T, x[0])
    assert_product((cupola.asarray(x) @ matrix).T, host.T, x.T)
    assert_same_entries(pickle.loads(pickle.dumps(matrix)), host)
    assert repr(matrix) == "<SparseMatrix 4 x 9 of float64, 9 entries as slices>"


def test_streams_and_graphs():
    host = matrix_of("power_law")
    matrix, x = SparseMatrix(host), vector(host.shape[1])
    on_device, stream = cupola.asarray(x), cupola.Stream()
    first = matrix.dot(on_device, stream=stream)
    stream.synchronize()
    with cupola.capture() as graph:
        y = matrix @ on_device
    on_device *= 2
    graph.replay()
    np.testing.assert_array_equal(y.get(), 2 * first.get())


def test_as_the_first_import(run_python):
    source = """
        from cupola.sparse import SparseMatrix
        print((SparseMatrix.from_coo([0], [0], [2.0], (1, 1)) @ [3.0]).get())
        """
    assert run_python(source).stdout == "[6.]\n"


def test_symmetry_allows_rounding_and_no_more():
    for change, symmetric in ((1e-14, True), (1e-7, False)):
        assert SparseMatrix([[4, 1], [1 + change, 4]]).is_symmetric == symmetric
    assert SparseMatrix([[4, 1e-17], [0, 4]]).is_symmetric
    assert not SparseMatrix([[0, 1e-17], [0, 0]]).is_symmetric


@pytest.mark.parametrize(
    ("form", "arrays", "error", "message"),
    [
        ("coo", ([0, 3], [0, 1], [1, 1]), IndexError, r"entry 1 is at row 3, column 1 .* \(3, 3\)"),
        ("coo", ([0, 1], [-1, 1], [1, 1]), IndexError, "entry 0 is at row 0, column -1"),
        ("coo", ([0], [2**32 + 1], [1]), IndexError, "column 4294967297"),
        ("csr", ([0, 1, 1, 2], [0, 3], [1, 1]), IndexError, "row 2, column 3"),
        ("csr", ([0, 2, 1, 2], [0, 1], [1, 1]), ValueError, "row 1 ends before it starts"),
        ("csr", ([1, 2, 2, 3], [0, 1], [1, 1]), ValueError, "from 0 to .* 2, but run from 1 to 3"),
        ("csr", ([0, 1, 2], [0, 1], [1, 1]), ValueError, "3 row starts for 3 rows"),
        ("coo", ([0, 1], [0], [1, 1]), ValueError, "2 values but 1 column indices"),
        ("coo", ([0], [0, 1], [1, 1]), ValueError, "2 values but 1 row indices"),
        ("coo", ([0.5], [0], [1]), TypeError, "row indices .* must be integers"),
        ("coo", ([0], [0], np.zeros(1, "f4,f4")), TypeError, "must be numbers"),
        ("coo", ([0], [0], [[1]]), ValueError, "values must be a vector"),
    ],
)
def test_bad_entries(form, arrays, error, message):
    with pytest.raises(error, match=message):
        getattr(SparseMatrix, f"from_{form}")(*arrays, (3, 3))


def test_bad_shapes_and_operands():
    with pytest.raises(ValueError, match="two axes"):
        SparseMatrix(np.ones(3))
    with pytest.raises(ValueError, match=r"cannot have the shape \(-1, 2\)"):
        SparseMatrix.from_coo([], [], [], (-1, 2))
    with pytest.raises(TypeError, match="complex64 or complex128, not int32"):
        SparseMatrix(np.eye(2), np.int32)
    matrix = SparseMatrix(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"\(2, 3\) cannot multiply an array of shape \(2,\)"):
        matrix @ np.ones(2)
    with pytest.raises(TypeError, match="needs numbers"):
        matrix @ np.zeros(3, "f4,f4")
    with pytest.raises(TypeError, match="unsupported operand"):
        matrix @ matrix


@pytest.mark.gpu
@pytest.mark.parametrize("build", LARGE.values(), ids=LARGE)
def test_matrices_that_fill_a_gpu(build):
    host = build()
    matrix, x = SparseMatrix(host), vector(host.shape[1])
    assert_product(matrix @ x, host, x)
    assert_same_entries(matrix, host)
    np.testing.assert_array_equal((matrix @ x).get(), (matrix @ x).get())
    solution = cupola.sparse.cg(matrix, x, rtol=1e-6, preconditioner="jacobi")
    assert np.linalg.norm(host @ solution.x.get() - x) <= 1.001e-6 * np.linalg.norm(x)
