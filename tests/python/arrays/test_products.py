import numpy as np
import pytest

import cupola
from samples import LAYOUTS, assert_same, sample, strided


def pair(shape_a, shape_b, dtype="f4"):
    return sample(shape_a, dtype, 1, high=4), sample(shape_b, dtype, 2, high=4)


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_every_dtype(dtype):
    a, b = pair((17, 3 if dtype == "?" else 35), (3 if dtype == "?" else 35, 9), dtype)
    assert_same(cupola.asarray(a) @ cupola.asarray(b), a @ b)


@pytest.mark.parametrize(
    ("shape_a", "shape_b"),
    [
        ((70, 19), (19, 130)),
        ((1, 1), (1, 1)),
        ((5,), (5,)),
        ((5,), (3, 5, 2)),
        ((3, 2, 5), (5,)),
        ((4, 3, 5), (5, 2)),
        ((3, 5), (4, 5, 2)),
        ((2, 1, 3, 5), (4, 5, 2)),
        ((3, 0), (0, 2)),
        ((0, 3, 5), (5, 2)),
    ],
)
def test_shapes_and_layouts(shape_a, shape_b):
    a, b = pair(shape_a, shape_b)
    for layout in [*LAYOUTS, lambda host: cupola.asarray(host.T.copy()).T]:
        assert_same(layout(a) @ layout(b), a @ b)


def test_rows_with_gaps_and_repeated_rows():
    a, b = pair((6, 9), (1, 4))
    repeated = cupola.broadcast_to(cupola.asarray(b), (7, 4))
    assert_same(cupola.asarray(a)[::2, 1:8] @ repeated, a[::2, 1:8] @ b.repeat(7, 0))


def test_mixed_dtypes_and_output_over_an_operand():
    a, b = sample((4, 4), "f4", high=4), sample((4, 4), "i2", high=4)
    device = cupola.asarray(a)
    cupola.matmul(device, cupola.asarray(b), out=device)
    assert_same(device, a @ b)


@pytest.mark.parametrize("axes", [0, 1, ([0, 2], [1, 0]), ([2, 0, 1], [0, 1, 2])])
def test_tensordot(axes):
    a, b = pair((2, 3, 4), (4, 2, 3))
    assert_same(cupola.tensordot(strided(a), cupola.asarray(b), axes), np.tensordot(a, b, axes))


def test_vecdot_conjugates_and_broadcasts():
    a, b = pair((2, 5, 3), (5, 1), "c8")
    assert_same(cupola.vecdot(strided(a), cupola.asarray(b), axis=-2), (a.conj() * b).sum(-2))


@pytest.mark.parametrize("product", [cupola.matmul, cupola.tensordot, cupola.vecdot])
def test_mismatch_names_both_shapes(product):
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 1\)"):
        product(*map(cupola.asarray, pair((2, 3), (4, 1))))


@pytest.mark.gpu
def test_without_cublas(run_python):
    source = """
        import cupola, numpy as np
        a = np.arange(6400.0).reshape(80, 80)
        assert np.array_equal((cupola.asarray(a) @ cupola.asarray(a)).get(), a @ a)
        assert "libcublas" not in open("/proc/self/maps").read()
    """
    run_python(source, env={"CUPOLA_CUBLAS": 0})
