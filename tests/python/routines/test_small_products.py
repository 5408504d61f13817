import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2
from samples import assert_same, sample, strided

pytestmark = needs_numpy_2


def check(name, hosts, *arguments, **options):
    """Calls NumPy's function, which hands device arrays to ours."""
    function = getattr(np, name)
    result = function(*map(strided, hosts), *arguments, **options)
    assert_same(result, function(*hosts, *arguments, **options))
    return result


@pytest.mark.parametrize("offset", [0, 1, -2, 4, -9, 1 << 30])
@pytest.mark.parametrize("axes", [(), (2, 0), (-1, 1)])
def test_diagonal_and_trace(offset, axes):
    host = sample((3, 4, 5), "i1")
    check("diagonal", [host], offset, *axes)
    check("trace", [host], offset, *axes)


def test_a_diagonal_is_a_read_only_view_of_any_dtype():
    a = cupola.zeros((2, 2))
    view = cupola.diagonal(a)
    a += 1
    assert_same(view, np.ones(2))
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 2
    assert a.flags.writeable
    check("diagonal", [np.arange(8, dtype="i4").view("i4,i4").reshape(2, 2)])


def test_trace_takes_dtype_and_out():
    host, out = sample((3, 3, 2), "i1"), cupola.empty(2, "f4")
    check("trace", [host], dtype="i1")
    check("trace", [host > 0])
    assert cupola.trace(host, out=out) is out
    assert_same(out, np.trace(host).astype("f4"))


@pytest.mark.parametrize("k", [0, 2, -1])
@pytest.mark.parametrize("shape", [(3,), (0,), (3, 4)])
def test_diag(shape, k):
    assert check("diag", [sample(shape, "f4")], k).flags.writeable == (len(shape) == 1)


@pytest.mark.parametrize("name", ["inner", "kron"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((), (2, 3)),
        ((2, 3), ()),
        ((3,), (3,)),
        ((2, 3), (4, 3)),
        ((2, 3), (4, 2, 3)),
        ((2, 0), (0,)),
    ],
)
def test_inner_and_kron(name, shapes):
    check(name, [sample(shapes[0], "i2", 1), sample(shapes[1], "f4", 2)])


@pytest.mark.parametrize("dtype", ["?", "i1", "c8"])
def test_vdot_flattens_and_conjugates(dtype):
    check("vdot", [sample((2, 3), dtype, 1), sample((3, 2), dtype, 2)])


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (((3,), (3,)), {}),
        (((4, 1, 3), (2, 3)), {}),
        (((0, 3), (3,)), {}),
        (((3, 4), (3, 4)), {"axis": 0}),
        (((3, 4), (2, 4, 3)), {"axisa": 0, "axisc": 1}),
    ],
)
def test_cross(shapes, options):
    check("cross", [sample(shapes[0], "i2", 1), sample(shapes[1], "f4", 2)], **options)


@pytest.mark.parametrize("lengths", [(2, 2), (2, 3), (3, 2)])
def test_cross_of_plane_vectors(lengths):
    a, b = (sample((4, length), "f4", i) for i, length in enumerate(lengths))
    expected = np.cross(*(np.pad(x, [(0, 0), (0, 3 - x.shape[1])]) for x in (a, b)))
    with pytest.warns(DeprecationWarning, match="append a zero"):
        assert_same(cupola.cross(a, b), expected[:, 2] if lengths == (2, 2) else expected)


M = np.ones((2, 3))


@pytest.mark.parametrize(
    ("name", "arguments", "kind"),
    [
        ("diagonal", (M[0],), ValueError),
        ("diagonal", (M, 0, 1, -1), ValueError),
        ("diagonal", (M, 0.5), TypeError),
        ("trace", (M, 0, 0, 2), np.exceptions.AxisError),
        ("diag", (M[None],), ValueError),
        ("inner", (M, M.T), ValueError),
        ("vdot", (M, M[0]), ValueError),
        ("cross", (1.0, M), ValueError),
        ("cross", (np.ones(4), M), ValueError),
        ("cross", (np.ones((4, 3)), M), ValueError),
        ("cross", (M, M, 2), np.exceptions.AxisError),
        ("cross", (M, M, -1, -1, 2), np.exceptions.AxisError),
        ("cross", (M > 0, M > 0), TypeError),
    ],
)
def test_errors_are_of_numpys_kind(name, arguments, kind):
    for module in (np, cupola):
        with pytest.raises(kind):
            getattr(module, name)(*arguments)
