"""NumPy's keywords and forms of operands give NumPy's results, directly and through its protocols.

A case is an expression over `xp` and the arrays of `ARRAYS`.
"""

import re

import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2

from .runner import ROUNDED, SUMMED, Case, assert_alike, assert_fixed_case

pytestmark = needs_numpy_2

REDUCTIONS = [
    "xp.sum(m, 0, 'f4', None, True)", "xp.sum(a=m, axis=1)", "xp.sum(m, 1, None, v[:3], False, 2)",
    "xp.sum(n, where=mask)", "xp.sum(m, 0, where=[1, 0, 1, 1], initial=-1.5)",
    "xp.sum(m, initial=v[1])", "xp.sum(m[:0], 0, initial=3)", "m.sum(1, where=mask)",
    "xp.prod(n, 1, where=mask, initial=2)", "m.prod(0, None, v, False)", "xp.sum(m, where=False)",
    "xp.max(m, 0, None, True, 0.5)", "xp.min(n, 1, where=mask, initial=99)", "m.max(initial=v[0])",
    "xp.min(n, where=~mask, initial=n[0, 0])", "xp.max(m[:0], 0, initial=v[0])",
    "xp.max(holes, 1, where=holes == holes, initial=-9)", "m.min(1, v[:3])",
    "xp.any(m > 1, 0, where=mask)", "xp.all(n, 1, None, True, where=mask)", "mask.all(where=mask)",
    "xp.argmax(m, 1, n[:, 0])", "xp.argmin(a=m, keepdims=True)", "xp.count_nonzero(a=n, axis=0)",
    "xp.mean(m, 1, where=mask)", "xp.mean(n, None, None, None, True, where=mask[0])",
    "m.astype('f2').mean(where=mask)", "xp.mean(m, 1, 'f4', v[:3], where=mask)",
    "xp.mean(m, 0, where=mask & False)", "xp.mean(m, where=True)", "xp.mean(z, where=v > 0)",
    "xp.var(m, 0, None, None, 1, True)", "xp.var(m, 1, where=mask, ddof=1)", "n.std(where=mask)",
    "xp.std(m, 1, mean=m.mean(1, keepdims=True))", "xp.var(n, mean=2.0, correction=1)",
    "xp.var(z, where=v > 0)", "xp.std(m.astype('f4'), 1, None, v[:3], where=mask)",
    "xp.var(m, 0, where=mask, ddof=3)", "xp.nansum(holes, where=[1, 0, 1, 1])",
    "xp.cumsum(a=n, axis=1, out=m)", "xp.diff(a=m, prepend=0)",
]  # fmt: skip
UFUNCS = [
    "xp.add(m, v, out=m, where=mask)", "xp.add(m, 1, out=(m,))", "xp.sqrt(m, m, where=m > 0)",
    "xp.divide(1, n, out=xp.zeros_like(m), where=n != 0)", "xp.less(v, 0, out=m, where=mask)",
    "xp.add(n, n, out=m, where=[True, False, True, False])", "xp.negative(v, m, where=False)",
    "xp.power(n, n - 1, out=n, where=n > 0)", "xp.add(m, m, out=n, where=mask, casting='unsafe')",
    "xp.add(v, v, out=None, where=mask)[mask]", "xp.add(n, n, signature='dd->d', subok=False)",
    "xp.add(m[::-1], 1, out=m, where=mask)", "xp.modf(m, m * 0, m * 1, where=mask)",
    "xp.frexp(m, None, n.astype('i4'))", "xp.clip(m, a_min=0, a_max=[1, 2, 3, 4])",
    "xp.clip(m, 0, 1, m * 2, where=mask)", "xp.add.outer(v, v, out=xp.eye(4), where=v > 0)",
    "xp.round(a=m, decimals=1)", "xp.real(val=z)", "xp.where(mask)", "xp.sinc(x=v)",
    "xp.array_equal(a1=v, a2=v)", "xp.isclose(v, v + 0.1, atol=[0, 1, 0, 1])",
]  # fmt: skip
SEQUENCES = [
    "v + [1, 2, 3, 4]", "[1] + v", "(1, 2, 3, 4) - v", "n * range(4)",
    "[[1], [2], [3]] / m", "[1, 2, 3, 4] * n",
    "m @ [1, 2, 3, 4]", "[1, 2, 3] @ m", "v.astype('f4') * [2.0]", "m.__iadd__([1, 2, 3, 4])",
    "m + [v, v, v]", "v * [v[0], 1, 2, v[1]]", "divmod(n, [1, 2, 3, 4])", "mask & [True] * 4",
    "[7] * n.max()", "v < range(4)", "xp.sum([v, v], 0)", "xp.maximum(range(4), v)",
    "xp.dot(m, (1, 2, 3, 4))", "xp.concatenate([v, [1, 2], range(2)])", "xp.sort([v, -v], None)",
    "xp.full((2, 2), [v[0], v[1]])", "xp.where([True, False] * 2, v, range(4))",
]  # fmt: skip
CREATION = [
    "xp.array(object=[1, 2], ndmin=3)", "xp.array(m, 'f4', ndmin=1, subok=True, order='F')",
    "xp.array([1, 2], like=v)", "xp.asarray([1], like=v)", "xp.asarray(a=v)", "xp.ones(2, like=v)",
    "xp.zeros((2, 3), int, 'F', like=v)", "xp.full(2, 7, like=v)", "xp.eye(N=2, M=3, like=v)",
    "xp.arange(3, like=v)", "xp.arange(start=1, stop=5, step=None)", "xp.arange(stop=3)",
    "xp.ascontiguousarray(m.T, like=v)", "xp.copy(a=m, subok=True)", "xp.zeros_like(n, shape=5)",
    "xp.ones_like(a=m, dtype=int, subok=False)", "xp.ones_like(m, None, 'C', True, (2, 2))",
    "xp.empty_like(m, shape=(0, 2))", "xp.full_like(n, 2.5, shape=())",
    "xp.zeros_like(m.T, shape=(2, 5)).strides", "xp.zeros_like(m.T, shape=(2, 5, 2)).strides",
    "xp.zeros_like(cube.transpose(1, 2, 0), shape=(2, 3, 4)).strides",
    "xp.linspace(start=0, stop=1, num=5, retstep=True)", "xp.linspace(0, 9, 4, False, True, int)",
    "xp.linspace(v, 9, 3, axis=1, retstep=True)", "xp.linspace(0, 1, 1, retstep=True)",
    "xp.eye(2, k=2**63, like=v)",
    "xp.meshgrid(v, n[0, :2], sparse=True)", "xp.meshgrid(v, v[:2], v[:3], copy=False)",
    "xp.meshgrid(v, v[:0], indexing='ij', sparse=True)", "xp.tril(m=m, k=1)", "xp.triu(v)",
]  # fmt: skip
ARRANGING = [
    "xp.reshape(m, shape=(2, 6), order='F')", "xp.transpose(a=m)", "xp.ravel(a=m)", "xp.flip(m=m)",
    "xp.squeeze(a=m[:1])", "xp.expand_dims(a=v, axis=1)", "xp.roll(a=v, shift=1)",
    "xp.moveaxis(a=cube, source=0, destination=2)", "xp.swapaxes(a=m, axis1=0, axis2=1)",
    "xp.repeat(a=v, repeats=2)", "xp.tile(A=v, reps=2)", "xp.concatenate([m, v], axis=None)",
    "xp.broadcast_to(array=v, shape=(2, 4), subok=True)", "xp.broadcast_arrays(v, m, subok=True)",
    "xp.stack(arrays=[v, v], axis=1)", "xp.vstack(tup=[v, m], dtype='f4')", "xp.hstack(tup=[v, v])",
    "xp.take(m, [0, 2, 9], 1, m[:, :3] * 0, 'clip')", "xp.take(a=m, indices=[5])",
    "xp.take_along_axis(arr=m, indices=n[0], axis=None)", "xp.put(a=m, ind=range(5), v=[1, 2]), m",
    "xp.put(v, [1], [8, 9]), v", "xp.put_along_axis(m, n[0, :1], 5, None), m", "xp.nonzero(a=n)",
    "xp.sort(a=m, axis=0, kind=None, order=None)", "xp.argsort(v, -1, None, None, stable=None)",
    "xp.searchsorted(a=xp.sort(v), v=m)", "xp.isin(n, [1, 2], False, True, kind='sort')",
    "xp.isin(element=n, test_elements=n[0], assume_unique=False)",
    "xp.unique(ar=holes, return_counts=True, equal_nan=False)", "xp.unique(n[0], axis=0)",
    "xp.unique(rows, True, True, True, 0)", "xp.unique(rows.T, axis=-1, return_counts=True)",
    "xp.unique(rows[:, :1], axis=0)", "xp.unique(rows.reshape(10, 4, 5), True, True, axis=1)",
    "xp.unique(holes[[0, 1, 0, 2, 1]], True, True, True, axis=0)", "xp.unique(m[:0], axis=0)",
    "xp.dot(a=m, b=v, out=v[:3] * 0)", "m.dot(v, v[:3] * 0)", "xp.outer(v[:3], b=v, out=m)",
    "xp.matmul(m, v, v[:3] * 0)", "xp.matmul(cube, cube, axes=[(0, 2), (2, 0), (2, 0)])",
    "xp.matmul(m, v, axes=[(0, 1), 0, 0], dtype='f4')", "xp.tensordot(a=m, b=m)",
    "xp.vecdot(m, m, v[:3] * 0)", "xp.vecdot(m, m, axis=0, keepdims=True)",
    "xp.vecdot(m, m.T, axes=[0, 1])", "xp.vecdot(m, v, m[:, :1] * 0, keepdims=True)",
]  # fmt: skip
PADDING = [
    "xp.pad(m, 2, 'linear_ramp', end_values=(1, -3))", "xp.pad(n, (3, 0), 'linear_ramp')",
    "xp.pad(m, 1, 'maximum')", "xp.pad(n, 2, 'mean', stat_length=((2, 3), (1, 9)))",
    "xp.pad(m, (1, 2), 'median', stat_length=3)", "xp.pad(v, 2, 'minimum', stat_length=2)",
    "xp.pad(m, 2, 'reflect', reflect_type='odd')",
    "xp.pad(v, (14, 5), 'reflect', reflect_type='odd')",
    "xp.pad(v, (3, 13), 'symmetric', reflect_type='odd')", "xp.pad(v, 1, constant_values=v[0])",
    "xp.pad(m, 1, lambda line, widths, axis, options: line[:1].fill(options['k'] + axis), k=5)",
]  # fmt: skip
METHODS = [
    "m.astype('f4', 'F', 'same_kind', True, False).strides",
    "m.astype(int, order='C', subok=False)",
    "m.item(5), m.item(-1), m.item(1, 2), m.item((2, 0))", "m.take([1], 0, None, 'wrap')",
    "m.sort(0, None, None), m", "m.compress([0, 1, 1], axis=0)", "m.compress(v > 0)",
    "n.choose([v, 1, m], mode='clip')", "mask.choose([v, m], out=m * 0)", "n.byteswap()",
    "z.byteswap(True).view('u8')", "m.T.byteswap().view('u8')", "z.setfield(2, 'f8', 8), z",
    "m.T.flat == 1.5, v.flat != v.flat",
    "v.setflags(write=False), v.flags.writeable", "pickle.loads(m.dumps())", "m.T.flags.fnc",
]  # fmt: skip
PROTOCOLS = [
    "xp.result_type(n, 'f4', 1j) == 'c16'", "xp.can_cast(n, 'f4', casting='same_kind')",
    "xp.ndim(a=m), xp.shape(m), xp.size(m, 1), xp.iscomplexobj(z), xp.isrealobj(z)",
    "xp.amax(m, 0, None, True, 1.0)", "xp.sum(m, keepdims=xp._NoValue)", "xp.linalg.norm(x=v)",
]  # fmt: skip
# The integers of NumPy wrap around, or refuse a Python integer that they cannot hold.
NARROW_INTEGERS = [
    "xp.hanning(u8(5))", "xp.blackman(u8(4))", "xp.swapaxes(m, u8(1), -1)",
    "xp.tensordot(m, m, u8([[0], [0]]))", "xp.tile(v, 80).item(u8(3))",
]  # fmt: skip
REFUSED = [
    "xp.divmod(v, 2, v, out=(v, None))", "xp.divmod(v, 2, v, v, v)", "xp.identity(2, like=1)",
    "xp.where(mask, v)", "xp.sum(m, where=n)", "xp.add(m, m, out=m, where=n)", "xp.sum(m, wher=1)",
    "xp.max(m, where=mask)", "xp.sum(v, where=mask)", "xp.add(v, v, out=v, where=mask)",
    "xp.mean(v, where=mask)", "xp.add(v)", "xp.add(v, v, v, out=v)", "xp.add(v, v, bad=1)",
    "xp.zeros(2, shape=2)", "xp.zeros_like(v, bad=1)", "xp.matmul(m, v, where=True)", "xp.arange()",
    "xp.sort(v, order='a')", "xp.unique(m, axis=2)", "xp.isin(v, v, kind='hash')", "v + [1, 2]",
    "v + ['a']", "m.item(12)", "m.item(1, 2, 3)", "xp.pad(v, 1, 'edge', stat_length=1)",
    "xp.pad(v, 1, 'maximum', stat_length=0)", "xp.take_along_axis(m, n, None)", "m.var(bad=1)",
    "xp.concatenate([v], bad=1)", "xp.take(v, [0], bad=1)", "xp.modf(v, v, v, v)", "xp.matmul(m)",
    "xp.rint(v, dtype='f4', bad=1)", "xp.put([1], 0, 1)", "setattr(v, 'ndim', 2)",
]  # fmt: skip

rng = np.random.default_rng(5)
m = rng.uniform(-3, 3, (3, 4))
ARRAYS = {
    "m": m,
    "v": np.array([1.5, -2.0, 0.25, 3.0]),
    "z": m[0] + 1j * m[1],
    "n": np.array([[1, 0, 3, 1], [2, 2, 0, 1], [3, 1, 1, 2]]),
    "mask": np.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]], bool),
    "holes": np.where([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 1]], np.nan, m),
    "cube": rng.uniform(size=(3, 2, 4)),
    "rows": rng.integers(-1, 1, (40, 5)),
}


def both_sides():
    return (np, ARRAYS), (cupola, {name: cupola.asarray(x) for name, x in ARRAYS.items()})


def assert_agrees(case, library, fails=False):
    wanted = assert_fixed_case(Case(case, SUMMED), ARRAYS, library)
    assert isinstance(wanted, Exception) == fails, wanted


@pytest.mark.parametrize(
    "case", REDUCTIONS + UFUNCS + SEQUENCES + CREATION + ARRANGING + PADDING + METHODS
)
def test_a_form_gives_numpys_result(case):
    assert_agrees(case, cupola)


@pytest.mark.parametrize("case", NARROW_INTEGERS)
def test_a_count_or_an_axis_may_be_any_of_numpys_integers(case):
    wanted, got = (eval(case, {"xp": xp, "u8": np.uint8, **arrays}) for xp, arrays in both_sides())
    np.testing.assert_allclose(cupola.asnumpy(got), wanted, atol=1e-12, strict=True)


# NumPy does not look for device arrays in these places.
UNDISPATCHED = ("xp.eye(4)", "xp.arange(st", "xp.linspace(0", "xp.linspace(st", "(object=", "(a=v)")


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in REDUCTIONS + UFUNCS + CREATION + ARRANGING + PADDING + PROTOCOLS
        if "xp." in case and not any(part in case for part in (*UNDISPATCHED, "xp.array(m"))
    ],
)
def test_numpys_own_function_takes_the_form(case):
    assert_agrees(case, np)


@pytest.mark.parametrize("case", REFUSED)
def test_what_numpy_refuses_is_refused_in_public_words(case):
    assert_agrees(case, cupola, fails=True)


UFUNC_NAMES = [
    name
    for name in dir(cupola)
    if isinstance(ufunc := getattr(np, name, None), np.ufunc) and not ufunc.signature
]


@pytest.mark.parametrize("name", UFUNC_NAMES)
def test_every_ufunc_writes_only_where_it_is_told(name):
    ufunc, mask = getattr(np, name), np.array([True, False, True])
    codes = next(t for t in ufunc.types if set(t) <= set("?ild->")).split("->")
    inputs = [np.array([1, 1, 1], code) for code in codes[0]]
    outs = tuple(np.full(3, 7, code) for code in codes[1])
    ours = tuple(map(cupola.asarray, outs))
    keywords = {"casting": "same_kind", "order": "K", "subok": True}
    getattr(cupola, name)(*inputs, out=ours, where=cupola.asarray(mask), **keywords)
    with np.errstate(all="ignore"):
        ufunc(*inputs, out=outs, where=mask, **keywords)
    assert_alike(ours, outs, ROUNDED)


def test_cupolas_own_names_and_positions_keep_their_meaning():
    x, stream = cupola.arange(4.0), cupola.Stream()
    assert cupola.sum(x=x, axis=0, stream=stream).item() == 6
    assert cupola.asarray(obj=[1]).tolist() == [1]
    assert cupola.ones_like(x=x).tolist() == [1] * 4
    assert cupola.array_equal(a=x, b=x.astype("f4", stream, copy=False))
    assert cupola.where(condition=x > 1, x1=x, x2=0).tolist() == [0, 0, 2, 3]
    assert cupola.reshape(x, newshape=(2, 2)).shape == (2, 2)
    items = [9]
    items += x
    assert (type(items), len(items)) == (list, 5)
    cupola.put(x, [[0, 1], [2, 3]], [[5], [6]])
    assert x.tolist() == [5, 5, 6, 6]


def test_a_gpuarray_leaves_lists_alone():
    from pycuda import gpuarray

    items, array = [], gpuarray.zeros(2, np.float32)
    items += array
    assert len(items) == 2
    with pytest.raises(TypeError, match="unsupported operand"):
        array - [1, 2]


@pytest.mark.parametrize(
    "case",
    [
        "xp.sum(x * x, where=x > 0, initial=1)", "xp.max(x, where=x < 1, initial=0)",
        "xp.mean(x, where=x > 0)", "xp.all(x < 2, where=x > 0)", "xp.sqrt(x, x, where=x > 0)",
    ],
)  # fmt: skip
def test_where_and_initial_fuse(case):
    x = cupola.asarray(np.ones(1 << 15, np.float32))
    cupola.synchronize()
    with cupola.fusion.explain() as report:
        result = eval(case, {"xp": cupola, "x": x})
    assert "launch 1" in str(report)
    assert "launch 2" not in str(report)
    assert result.size in (1, x.size)


@pytest.mark.parametrize(
    ("dtype", "cure"),
    [("U3", "strings"), ("S2", "strings"), ("M8[s]", "int64"), ("m8[s]", "int64"), ("i4,f4", "")],
)
@pytest.mark.parametrize(
    "case",
    [
        "x + 1", "-x", "x == x", "x.sum()", "x.mean(where=[True])", "x.var()", "x.cumsum()",
        "x @ x", "xp.sort(x)", "xp.ones(2).astype(x.dtype)", "x[0].item()",
        "xp.concat([x, xp.ones(2)])", "xp.add(1, xp.ones(2), out=x)", "x.fill(xp.ones(2))",
        "xp.einsum('i->', x)", "xp.median(x)", "xp.fft.fft(x)", "xp.arange(3, dtype=x.dtype)",
    ],
)  # fmt: skip
def test_an_error_names_the_real_dtype(case, dtype, cure):
    x = cupola.asarray(np.zeros(2, dtype))
    with pytest.raises(TypeError, match=re.escape(str(x.dtype)) + ".*" + cure) as raised:
        eval(case, {"xp": cupola, "x": x})
    assert "struct" not in str(raised.value)


def test_objects_are_refused_by_name():
    with pytest.raises(TypeError, match=r"dtype\('O'\).*Python objects"):
        cupola.ones(2) - [None, 1]


@pytest.mark.parametrize("case", ["putmask(n, mask, m)", "ediff1d(n, 1.5)", "interp(v, v, v, 1j)"])
def test_an_error_does_not_recommend_a_keyword_that_would_not_help(case):
    with pytest.raises(TypeError, match="astype") as raised:
        eval(f"xp.{case}", {"xp": cupola, **both_sides()[1][1]})
    assert "casting=" not in str(raised.value)
