"""The cupola namespace, and NumPy's habits on its arrays."""

import copy
import inspect
import io
import pickle
import sys

import numpy as np
import pytest

import cupola
from array_cases import assert_same, needs_numpy_2
from cupola._arrays import namespace
from pycuda import gpuarray

pytestmark = needs_numpy_2

M = np.float32([[3, -1, 4, 1], [-5, 9, 2, 6], [5, 3, -5, 8]])
WITH_NANS = np.float32([2, np.nan, 1, 2, np.nan])

# Each is run with xp = numpy on a NumPy array, and with both modules on a device array.
CALLS = [
    "xp.concatenate([x, x], axis=None)",
    "xp.stack([x, -x], -1)",
    "xp.vstack([x, x[0]])",
    "xp.hstack([x, x])",
    "xp.roll(x, (1, -2), (0, 1))",
    "xp.roll(x, 5)",
    "xp.flip(xp.swapaxes(x, 0, 1), 0)",
    "xp.tile(x, (2, 1, 2))",
    "xp.repeat(x, [1, 0, 2], axis=0)",
    "xp.squeeze(xp.expand_dims(x, (0, 2)))",
    "xp.broadcast_arrays(x[:, :1], x[0])",
    "xp.meshgrid(x[0], x[:, 0], x[1, :2])",
    "xp.triu(x, 1) - xp.tril(x)",
    "xp.full_like(x, 2.5)",
    "xp.take(x, [[5], [-1]])",
    "xp.take(x, [7, -9], 1, mode='wrap')",
    "xp.take_along_axis(x, xp.argsort(x, stable=True), -1)",
    "xp.sort(x, None)",
    "xp.searchsorted(xp.sort(x[0]), x, 'right')",
    "xp.unique(x, True, True, True)",
    "xp.isin(x, [3, 5])",
    "xp.nonzero(x > 2)",
    "xp.cumsum(x)",
    "xp.diff(x, 2, prepend=x[:, :1])",
    "xp.std(x, 1, ddof=1)",
    "xp.clip(x, 0, 5)",
    "xp.clip(x, None, x[0])",
    "xp.round(x / 7, 2)",
    "xp.isclose(x, x + 1e-5 * x[0])",
    "xp.where(x > 0, x, 0.5)",
    "xp.dot(x, x.T)",
    "xp.tensordot(x, x, 2)",
    "xp.vecdot(x, x[0])",
    "xp.outer(x[0], x[:, 0])",
    "xp.modf(x / 4)",
    "xp.arctan2(x, 2)",
    "np.sum(x, 0, None, None, True)",
    "np.clip(a=x, a_min=1, a_max=2)",
    "np.add.reduce(x)",
    "np.maximum.accumulate(x, 1)",
    "np.subtract.outer(x[0], x[1])",
    "divmod(x, 4)",
    "x.mT @ x",
    "x.T.flatten()",
    "x.var(0)",
    "x[x > 100]",
    "x[True, [0, 2]]",
    "x[0, None, [1, 2]]",
    "x[[]]",
    "x[np.zeros(0, bool)]",
    "M - x",
    "x == M[0].tolist()",
]


@pytest.mark.parametrize("call", CALLS)
def test_calls_agree_with_numpy(call):
    wanted = eval(call, globals(), {"xp": np, "x": M})
    for xp in (cupola, np):
        got = eval(call, globals(), {"xp": xp, "x": cupola.asarray(M)})
        several = isinstance(wanted, tuple | list)
        for device, host in zip(got, wanted, strict=True) if several else [(got, wanted)]:
            assert type(device) is cupola.Array
            assert_same(device, host, 4)


@pytest.mark.parametrize(
    "call",
    [
        "xp.arange(250, 256, dtype='u1')",
        "xp.arange(5, 0, -2, dtype='u1')",
        "xp.arange(1, 2, 0.3)",
        "xp.linspace(0, 1, 7, dtype='f4')",
        "xp.eye(2, 3, k=1)",
        "xp.full((2, 2), 7)",
        "xp.ones((2, 3), 'i2', 'F')",
        "xp.asarray([[1, 2.5]])",
        "xp.asarray([xp.ones(2), xp.zeros(2)])",
        "xp.asarray(np.arange(3, dtype='>i4')).astype('i4')",
        "xp.unique(xp.asarray(WITH_NANS), return_counts=True)[1]",
        "xp.unique(xp.asarray(WITH_NANS), return_inverse=True)[1]",
    ],
)
def test_creation_agrees_with_numpy(call):
    assert_same(eval(call, globals(), {"xp": cupola}), eval(call, globals(), {"xp": np}), 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("np.asarray(x)", TypeError, r"\.get\(\)"),
        ("np.array2string(x)", TypeError, r"numpy.array2string.*\.get\(\)"),
        ("np.add(x, x, out=M.copy())", TypeError, r"\.get\(\)"),
        ("np.add(x, x, where=x)", TypeError, "where"),
        ("float(x)", TypeError, r"\.get\(\)"),
        ("bool(x)", ValueError, r"\.any\(\)"),
        ("len(x[0, 0])", TypeError, "0-d"),
        ("x + 'text'", TypeError, "unsupported operand"),
        ("x.astype('i1') + 300", OverflowError, "300"),
        ("x.astype('i4').__iadd__(0.5)", TypeError, "int32"),
        ("x[3]", IndexError, "3"),
        ("x[[0, 3]]", IndexError, "3"),
        ("x[0.5]", IndexError, "float64"),
        ("x[x[0] > 0]", IndexError, r"\(4,\).*\(3,\)"),
        ("x[[0, 1], [0, 1, 2]]", IndexError, r"\(2,\), \(3,\)"),
        ("x.sum(2)", np.exceptions.AxisError, "2"),
        ("x.reshape(5, -1)", ValueError, "5"),
        ("cupola.reshape(x.T, -1, copy=False)", ValueError, "copy"),
        ("cupola.asarray(M, copy=False)", ValueError, "copy=False"),
        ("cupola.asarray([object()])", TypeError, "cannot hold"),
        ("cupola.zeros(3, device='cuda')", ValueError, "cupola.Device"),
        ("cupola.broadcast_to(x, (2, 3, 4))[0].fill(1)", ValueError, "read-only"),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, globals(), {"x": cupola.asarray(M)})


def test_parts_of_complex_numbers_are_assigned():
    z = cupola.zeros(M.shape, "c8")
    z.real = M
    z.imag += 2
    assert_same(z, M + 2j)
    with pytest.raises(TypeError, match="no imaginary parts"):
        z.real.imag = 1


def test_complex_corners_follow_the_standard():
    assert np.isnan(cupola.tanh([complex(1e154, np.nan)]).get().view("f8")).all()
    assert not np.signbit(cupola.expm1([complex(-0.0, 0)]).get().real)


def test_inspection():
    x = cupola.asarray(M)
    assert x.__array_namespace__() is cupola
    assert x.to_device(x.device) is x
    assert cupola.asarray(cupola.empty(0), device=x.device, copy=False).size == 0
    assert x.device in cupola.__array_namespace_info__().devices()
    assert cupola.result_type(x, 1j) == cupola.complex64
    assert cupola.result_type(cupola.int8, 1.0) == cupola.float64
    assert cupola.isdtype(x.dtype, ("bool", "real floating"))
    assert cupola.finfo(x).eps == 2.0**-23
    assert (np.shape(x), x.flags["C_CONTIGUOUS"], x.T.flags.c_contiguous) == ((3, 4), True, False)
    assert [row.tolist() for row in x] == M.tolist()
    assert (f"{x[0, 0]:.2f}", int(x[1, 1]), 9 in x, round(x.mean())) == ("3.00", 9, True, 2)


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 4), (200_000,), (400, 2, 100)])
def test_arrays_print_like_numpy(shape):
    host = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    assert (repr(cupola.asarray(host)), str(gpuarray.to_gpu(host))) == (repr(host), str(host))


@pytest.mark.parametrize("upload", [cupola.asarray, gpuarray.to_gpu])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("host", [M.T, M[0, 0], M[:0], M.view(gpuarray.vec.float2)])
def test_copies_and_pickles(upload, clone, host):
    original = upload(host)
    original.notes = ["kept"]
    result = clone(original)
    original.set(np.zeros_like(host))
    assert (type(result), result.notes) == (type(original), ["kept"])
    assert result.flags.c_contiguous == original.flags.c_contiguous
    assert result.notes is not original.notes
    assert_same(result, host)


def test_the_first_pickle_format_opens():
    header = b"{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }".ljust(117) + b"\n"
    npy = b"\x93NUMPY\x01\x00v\x00" + header + b"\x01\x00\x02\x00"
    stored = b"\x80\x03ccupola\nunpickle_array\nK\x01ccupola\nArray\nC\x84" + npy + b"\x87R."
    assert_same(pickle.loads(stored), np.int16([1, 2]))
    with pytest.raises(ValueError, match="newer"):
        cupola.unpickle_array(2, cupola.Array, npy)


def test_pickled_functions_work_in_a_new_process(run_python):
    stored = pickle.dumps((gpuarray.ones, cupola.sum))
    assert b"_core" not in stored
    run_python(f"import pickle; ones, add = pickle.loads({stored!r}); assert ones(3).shape == (3,)")


def test_npy_files(tmp_path):
    cupola.save(tmp_path / "m.npy", cupola.asarray(M)[::-1])
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), M[::-1])
    assert_same(cupola.load(io.BytesIO((tmp_path / "m.npy").read_bytes())), M[::-1])


def test_operations_keep_no_references():
    x, dtype = cupola.asarray(M), np.dtype([("a", "f4")])
    before = sys.getrefcount(x), sys.getrefcount(dtype), sys.getrefcount(M)
    for _ in range(3):
        (x + M)[1:].sum().get()
        x.view(dtype)[[0]].copy().get()
        with pytest.raises(ValueError):
            cupola.stack([x, M[0]])
    assert (sys.getrefcount(x), sys.getrefcount(dtype), sys.getrefcount(M)) == before


def test_fusion_controls():
    x = cupola.asarray(M)
    with cupola.fusion.disabled():
        assert not cupola.fusion.is_enabled()
        before = cupola.launch_count()
        result = cupola.hypot(x * x, x)
        assert cupola.launch_count() == before + 2
    assert "hypot" in cupola.fusion.last_source()
    assert_same(result, np.hypot(M * M, M), 4)


def test_every_function_has_a_docstring_and_a_signature():
    for name in vars(namespace):
        value = getattr(namespace, name)
        if inspect.isroutine(value):
            assert value.__doc__, name
            assert inspect.signature(value) is not None


def test_scipy_runs_on_device_arrays(run_python):
    pytest.importorskip("scipy", "1.16")
    run_python(
        """
        import cupola, numpy as np
        from scipy import integrate, special, stats

        host = np.random.default_rng(0).normal(size=(5, 7))
        for function in (special.softmax, special.log_softmax, special.logsumexp, stats.zscore,
                         stats.skew, stats.sem, integrate.trapezoid):
            result = function(cupola.asarray(host), axis=1)
            assert type(result) is cupola.Array
            np.testing.assert_allclose(result.get(), function(host, axis=1), 1e-10)
        """,
        env={"SCIPY_ARRAY_API": "1"},
    )


@pytest.mark.cpu
def test_results_stay_on_the_device_of_their_operands(run_python):
    run_python(
        """
        import copy, cupola, numpy as np

        first, second = cupola.devices()
        x = cupola.arange(4.0, device=second)
        x[x > 2] = 7
        x[:2] = [5, 6]
        host = np.array([5.0, 6, 2, 7])
        for result in (host * 2 - x, x[[0, 1, 2, 3]], copy.deepcopy(x), cupola.ones_like(x) * x):
            assert (result.device, result.tolist()) == (second, host.tolist())
        assert x.to_device(first).device == cupola.zeros_like(x, device=first).device == first
        assert cupola.current_device() == first
        """,
        env={"CUPOLA_CPU_DEVICES": "2"},
    )


def test_integers_beyond_64_bits():
    largest = cupola.asarray(np.array([2**64 - 1], np.uint64))
    with pytest.raises(OverflowError, match=str(2**64)):
        largest + 2**64
    assert (largest < 2**64).tolist() == [True]
    assert (largest / 2**65).tolist() == [0.5]
    assert (largest.astype(np.float64) + 2**64).tolist() == [2.0**65]
