"""NumPy's everyday functions, as a table of calls that both libraries evaluate."""

import inspect
import re
import types

import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2
from cupola._routines.namespace import _SOURCES

from .runner import Case, Tolerance, assert_fixed_case, table

# Fits and covariances of these inexact numbers lose more digits than one sum does.
ORDINARY = Tolerance(200, cancels=True)
rng = np.random.default_rng(20)
ARRAYS = {
    "v": rng.normal(size=7),
    "w": rng.random(7) + 0.5,
    "m": rng.normal(size=(4, 6)),
    "t": rng.normal(size=(2, 3, 4)),
    "f": rng.normal(size=7).astype("f4"),
    "h": rng.normal(size=7).astype("f2"),
    "z": rng.normal(size=7) + 1j * rng.normal(size=7),
    "i": np.array([3, 0, 2, 2, 5, 1, 0]),
    "u": np.array([200, 0, 7, 255, 7], "u1"),
    "b": np.array([1, 0, 0, 1, 1, 0, 1], bool),
    "odd": np.array([np.nan, np.inf, -np.inf, -0.0, 0.0, -1.5, 2.5]),
    "s": np.array(2.5),
    "e": np.empty(0),
}

# Semicolons separate the calls. Each has its own copies of the arrays, which it may change.
CALLS = """
shape(m); shape([v, v]); shape(3); ndim(t); ndim([[1]]); size(t); size(t, -1); size(t, 3); size(s)
iscomplexobj(z); iscomplexobj([1j]); isrealobj(v); isrealobj(1j); isfortran(m.T); isfortran(v)
common_type(f, h); common_type(i, z); common_type(b); min_scalar_type(i); min_scalar_type(300)
min_scalar_type(s); iterable(s); iterable(v); isscalar(s); issubdtype(v.dtype, floating)
zeros(2, longlong) + ones(2, intc); zeros(2, ulonglong); zeros(2, csingle); m[s_[1:, ::2]]
m[index_exp[1]]; asanyarray([1, 2], "f4"); asanyarray(v) is v; asanyarray(v, copy=True) is v
asarray_chkfinite(v); asarray_chkfinite(odd); asarray_chkfinite([1, 2], "f4")
require(m, "f4", "F").flags.f_contiguous; require(m, None, ["C", "W", "A", "O"]) is m
require(m[1:], None, "O").base is None; require(broadcast_to(v, (2, 7)), None, "W").flags.writeable
require(m, None, "CF"); require(m, None, "X"); require([1, 2]); require(m[1:], None, "A")

atleast_1d(s); atleast_1d(1, v); atleast_1d(); atleast_2d(s, v, t); atleast_3d(s, v, m, t, e)
dstack([v, w]); dstack((m, m)); dstack([]); column_stack([v, i]); column_stack([m, m[:, 0]])
column_stack([1, 2]); column_stack([e, e]); column_stack([v, u]); block([[m, m], [v[:6], i[:6]]])
block([1, s, v]); block(v); block([[[1]], [[2]]]); block([t, t]); block([[v], v]); block((v, v))
block([]); block([[m], [v]]); r_[v, 0, 1:4]; r_[f, 2.5]; r_[u, 1]; r_[0:1:5j, [7]]; r_["0,2", v, w]
r_["1,2,0", v, w]; r_[3]; r_["-1", m, m]; r_["0,3,1", v, v]; r_["0,3,-2", v]; r_[v, "0"]; r_["x", v]
r_[True, 2]; r_[()]; r_[m, v]; r_[u, 300]; c_[v, i]; c_[m, m[:, 0]]; c_[1, 2]; c_[0:3, 3:6]
c_[m[:1], 0, 0]; split(m, 2); split(m, 3); split(m, [1, 9, 2], 1); split(v, i[:1]); split(v, 0)
split(v, 1, 1); array_split(v, 3); array_split(v, 9); array_split(v, 0); array_split(m, [-1], -1)
split(e, 2); hsplit(m, 3); hsplit(v, [2]); hsplit(s, 1); vsplit(m, 2); vsplit(v, 1); dsplit(t, 2)
dsplit(m, 2)

append(v, 1); append(f, 1.5); append(m, m, 1); append(m, [[1, 2]]); append(m, v, 0); append(e, u)
delete(v, 2); delete(v, -1); delete(v, 7); delete(v, [0, -1, 3, 3]); delete(v, []); delete(v, i)
delete(v, b); delete(v, b[1:]); delete(v, [True] * 6 + [False]); delete(m, slice(1, 3), 1)
delete(m, slice(None, None, -2), 1); delete(m, 5); delete(v, [1.5]); delete(v, i[0]); delete(v, -8)
delete(m, [[0], [2]], 0); delete(m, 0, 2); delete(v, slice(None)); delete(v, v); insert(v, 2, 9)
insert(v, -1, [8, 9]); insert(v, 7, v); insert(v, 8, 1); insert(i, 1, 2.7)
insert(v, [3, 1, 3, -7], [1, 2, 3, 4]); insert(v, i, w); insert(v, i[0], w); insert(v, [], [])
insert(m, 1, v[:4], 1); insert(m, [1], m[:, :2], 1); insert(m, 1, 5, 0); insert(m, [0, 4], 5, 0)
insert(m, slice(1, 5, 2), [1, 2], 1); insert(v, [[1]], 1); insert(m, 1, v, 1); insert(e, 0, 1)
insert(v, [1, 9], 0); insert(t, 1, m[:2, :4], 1); resize(v, (3, 4)); resize(m, 5); resize(v, 14)
resize(e, 3); resize(v, (0, 2)); resize(s, (2, 2)); resize(v, -1); resize(v, ()); trim_zeros(i[1:])
trim_zeros(i[1:], "f"); trim_zeros(i * 0); trim_zeros(i[1:], "B"); trim_zeros(e)
trim_zeros(odd[:5]); trim_zeros(i * 0, "f"); flipud(m); flipud(s); fliplr(t); fliplr(v)
[rot90(m, k) for k in range(-1, 5)]; rot90(m); rot90(v); rot90(t, 1, (2, 0)); rot90(t, 3, (-1, 1))
rot90(m, 1, (0, -2)); rot90(m, 1, (0,))
[rollaxis(t, a, c) for a in range(-3, 3) for c in range(-3, 4)]; rollaxis(t, 2)
rollaxis(t, 0, 4); rollaxis(t, 3)
apply_along_axis(sum, 1, t); apply_along_axis(lambda x: outer(x, x), 0, t[:, :2, :2])
apply_along_axis(lambda x, k: x * k, -1, m, k=2); apply_along_axis(len, 0, v)
apply_along_axis(sum, 1, m[:0]); apply_over_axes(sum, t, [0, -1]); apply_over_axes(cumsum, m, 1)

flatnonzero(m > 0); flatnonzero(s); flatnonzero(e); argwhere(t > 0); argwhere(s); argwhere(s * 0)
argwhere(odd); ix_(i, [1, 2], b); ix_([]); ix_(m); m[ix_([0, 2], [1, 3])]; unravel_index(i, (2, 3))
unravel_index(i, (3, 1, 2), "F"); unravel_index(5, (2, 3)); unravel_index(m.argmax(), m.shape)
unravel_index([6], (2, 3)); unravel_index(-1, 4); unravel_index(v, 9); unravel_index(0, ())
unravel_index(i[:0], (0, 2)); unravel_index(u, (16, 16)); unravel_index(i + 2**40, (2**21, 2**21))
unravel_index(i, (2, 3), "K"); unravel_index(i, (0, 2)); ravel_multi_index((i, i[::-1]), (6, 7))
ravel_multi_index((i, 1), (6, 7), order="F")
ravel_multi_index((i - 2, i), (2, 3), ("wrap", "clip")); ravel_multi_index(([2], [0]), (2, 3))
ravel_multi_index(stack([i, i]), (6, 6)); ravel_multi_index((i,), (6, 6))
ravel_multi_index((u, u), (256, 256)); ravel_multi_index((v,), (9,))
ravel_multi_index((1, 2), (3, 4)); diag_indices(3); diag_indices(2, 3); diag_indices_from(m[:, :4])
diag_indices_from(m); [tril_indices(4, k, c) for k in (-5, -1, 0, 2, 9) for c in (None, 2, 6)]
tril_indices(0); [triu_indices(4, k, c) for k in (-5, -1, 0, 2, 9) for c in (None, 0, 6)]
triu_indices_from(m, 1); tril_indices_from(m, -1); tril_indices_from(t); mask_indices(3, triu, 1)
identity(3); identity(0, "i1"); tri(3); tri(2, 4, 1, bool); tri(3, k=-1, dtype=int)
diagflat(m[:2], -1)

compress(b, v); compress([0, 1], m, 1); compress(b[:4], m, 0); compress(b, m, 0); compress(b, m)
compress(b[:6], v[:5]); compress(m > 0, m); compress(b, v, out=w[:4]); compress([], v)
extract(m > 0, m); extract(i, v); extract(m.T > 0, m.T); (putmask(v, b, 0), v)
(putmask(m, m > 0, [1, 2, 3, 4, 5]), m); (putmask(m.T, m > 0, v), m); putmask(i, b, v)
putmask(v, b[1:], 0); (putmask(v, b, []), v); (putmask(v, b, v[::-1] * 1), v)
(place(v, b, [1, 2, 3]), v); (place(m.T, m.T > 0, i), m); (place(v, i, 5), v); place(v, b, [])
(place(v, i * 0, []), v); place([1.0], [True], 1); (copyto(m, v[:6]), m); (copyto(v, 1, where=b), v)
copyto(i, v); (copyto(i, v, "unsafe", b), i); copyto(v, m); copyto(v, w, where=i); copyto(u, 300)
(copyto(v, v[::-1], where=[1, 0] * 3 + [1]), v); (fill_diagonal(m, 0), m)
(fill_diagonal(m.T, [1, 2, 3]), m); (fill_diagonal(m.T, v, True), m)
(fill_diagonal(t[:, :2, :2], 7), t); fill_diagonal(t, 0); fill_diagonal(v, 0)
(fill_diagonal(m, []), m); (fill_diagonal(m[::-1], m[0] * 1), m); (fill_diagonal(m[:0], 1), m)
select([v > 1, v > 0], [v, i], -1); select([b], [f]); select([b, ~b], [1, 2.5]); select([], [])
select([i], [v]); select([b], [v, w]); select([m > 0], [v[:6]], m); select([True], [u], 3)
choose(i % 3, [v, w, 0]); choose(i, [f, 1], mode="wrap"); choose(i - 1, [1, 2, 3], mode="clip")
choose([0, 2], [1, 2]); choose(i[:6] % 4, m); choose(i[:, None] % 4, m); choose(i, v)
choose(b, [v, w]); choose(v, [1, 2]); choose(i, []); choose(b, [1.0, 2.0], w); choose(i * 0, [s])
choose(i, v, mode="x"); piecewise(v, [v < 0, v > 1], [negative, 5, lambda x: x * 2])
piecewise(v, v < 0, [1]); piecewise(s, [s > 0], [sqrt]); piecewise(v, [b], [1, 2, 3])

union1d(i, u); union1d(m, e); union1d(odd, odd); intersect1d(i, u); intersect1d(odd, odd)
intersect1d(i, [5, 2, 2, 9], return_indices=True); intersect1d(v, v[2:], True, True)
intersect1d(e, i); setdiff1d(i, [2, 9]); setdiff1d(v, v[:3], True); setdiff1d(odd, odd)
setdiff1d(u, e); setdiff1d(e, u); setxor1d(i, u); setxor1d(e, e); setxor1d(v, v[1:], True)
setxor1d(odd, [2.5]); lexsort((v, i)); lexsort((i, b)); lexsort(m > 0); lexsort(t > 0, 0)
lexsort([odd, b]); lexsort(()); lexsort((v, u)); lexsort((e, e)); lexsort(v); sort_complex(z)
sort_complex(u); sort_complex(f)

divmod(v, 0.3); divmod(i, -2); divmod(7, i + 1); divmod(v, w, out=(f, None))[0] is f; divmod(z, 2)
divmod(v, 2, w, odd); divmod(i, 2, dtype="f4"); float_power(i, 2); float_power(f, f[0] * 0 + 3)
float_power(2, -i); float_power(z, 2); float_power(w, 0.5, v) is v; float_power(u, u * 0 + 9)
heaviside(odd, 0.5); heaviside(i, v); heaviside(f, 1); heaviside(z, 1); heaviside(0, odd); fix(odd)
fix(v, w); isposinf(odd); isneginf(odd); isposinf(i); isposinf(z); isneginf(odd, b); isposinf(h)
isreal(z); isreal(v); iscomplex(z * b); iscomplex(i); real_if_close(z); real_if_close(v + 1e-15j)
real_if_close(v + 1e-9j, 1e-8); real_if_close(i); angle(z); angle(odd); angle(i - 2, True); angle(f)
nan_to_num(odd); nan_to_num(odd.astype("f4"), nan=1, posinf=2, neginf=-3); nan_to_num(i)
(nan_to_num(odd, False) is odd, odd); nan_to_num(odd + 0j); nan_to_num(odd, nan=inf)
nan_to_num(nan); nan_to_num(odd.astype("f2")); nan_to_num(odd, nan=w)
(nan_to_num(z / b, False, 1, 2, 2), z); array_equiv(v, stack([v, v])); array_equiv(v, m)
array_equiv(v, w); array_equiv(odd, odd)

gradient(v); gradient(m); gradient(u); gradient(f, 0.5); gradient(m, 2, 3, edge_order=2)
gradient(z); gradient(v, cumsum(w)); gradient(v, cumsum(w), edge_order=2)
gradient(m, [0, 1, 3, 7], axis=0); gradient(t, s, axis=(2, 0)); gradient(odd, arange(7))
gradient(f, cumsum(w)); gradient(v[:2], [1, 4]); gradient(v[:1]); gradient(v[:2], edge_order=2)
gradient(m, 1, 2, 3); gradient(v, m); gradient(s); gradient(v, edge_order=3)
gradient(m, cumsum(w[:4]), 2.0); gradient(b); trapezoid(v); trapezoid(m, dx=0.5, axis=0)
trapezoid(m, v[:4], axis=0); trapezoid(m, m * m); trapezoid(i, i); trapezoid(e); trapezoid(f)
trapezoid(v, [1, 2, 4]); trapezoid(t, m[:3, :4]); ediff1d(m); ediff1d(u); ediff1d(v, 1, [2, 3])
ediff1d(i, 0.5); ediff1d(e, to_begin=1); ediff1d(s); unwrap(v * 5); unwrap(m * 9, axis=0)
unwrap(i * 3, period=4); unwrap(i * 3, period=5); unwrap(f * 9); unwrap(v * 5, 7); unwrap(i * 2)
unwrap(e); unwrap(i * 2.0, period=4)

amax(m, 0); amin(m); around(v, 1); ptp(m); ptp(t, (0, 2), keepdims=True); ptp(u); ptp(e); ptp(odd)
ptp(m, 0, v[:6]); ptp(b); average(m); average(i, weights=i); average(m, 1, w[:6], True)
average(f, 0, f); average(t, (2, 0), m[:, :2] ** 2, keepdims=True); average(m, 0, returned=True)
average(m, weights=w); average(m, 0, w); average(v, weights=[0] * 7); average(u, weights=u)
average(z, weights=w); cov(m); cov(v); cov(v, w); cov(m, rowvar=False); cov(m, m, False, True)
cov(m, ddof=2); cov(z, v); cov(f, dtype="f4"); cov(i, i, fweights=i); cov(v, w, aweights=w)
cov(v, fweights=i, aweights=w, ddof=2); cov(t); cov(v, ddof=0.5); cov(v, fweights=[0.5] * 7)
cov(v, aweights=[-1] * 7); cov(v, aweights=[1]); cov(m[:0]); cov(v[:1]); cov(v, w, False)
cov(m[:, :1], m[:1, :4], False); cov(f, f, aweights=w, dtype="f4"); corrcoef(m); corrcoef(v, w)
corrcoef(v); corrcoef(z, z * z); corrcoef(m, rowvar=False, dtype="f4")

polyval([1, 2, 3], v); polyval(v, m); polyval(i, 2); polyval([], v); polyval(f, f)
polyval([1.5, 2], f); polyval(m, v[:6]); polyval(3, v); polyval(z, 0.5); vander(v)
vander(u, 3, True); vander(f, 0); vander(m); vander(z, 2); vander(e, 2); polyadd(v, [1, 2])
polysub(1, i); polyder(v); polyder(i, 3); polyder(v[:1], 2); polyfit(v, w, 2)
polyfit(i, stack([v, w], 1), 1, w=w); polyfit(v, w, 2, full=True); polyfit(v, z, 1)
polyfit(v, w, 1, cov=True); polyfit(v, stack([v * v, w], 1), 1, cov=True); polyfit(v, w, -1)
polyfit(v, stack([v, w], 1), 1, cov="unscaled"); polyfit(v, u, 1); polyfit(e, e, 1)
polyfit(v, w, 6, cov=True); polyfit(f, f * f, 1); polyfit(v, w, 1, w=u)

convolve(v, [1, 2, 3]); convolve(2, v); convolve(i, u, "same"); convolve(u, u); convolve(b, b[:3])
convolve(h, h[:3]); convolve(v, odd[1:2]); convolve(w, [1, inf, 2]); convolve(odd, w[:2])
convolve(f, z); convolve(v, e); convolve(m, v); convolve(v, v, "x"); correlate(z, z[:4], "full")
correlate(s, v); correlate(z[:2], z, "same"); correlate(v[::-2], w[::3]); correlate(w[:3], w)
[(f(0), f(1), f(2), f(9)) for f in (bartlett, blackman, hamming, hanning)]; kaiser(6, 4.0)
hanning(-1); logspace(0, 3, 4); logspace(0, 9, 10, base=2, dtype=int)
logspace(v, 2, 3, False, axis=1); logspace(0, 1, 0); logspace(0, 1, 3, base=w, axis=-1)
logspace(v, w, 3, base=w); logspace(0, 1, -1); logspace(0, 6, 7, dtype=int); geomspace(1, 1000, 4)
geomspace(-1, -8, 3, False); geomspace(1j, 100j, 3); geomspace(w, 9, 3, axis=1); geomspace(0, 1)
geomspace(1, 2, 1); geomspace(1, 9, 0); geomspace(-1 + 0j, 1, 5); geomspace(1, 9, 3, dtype="f4")
fromfunction(lambda a, c: a * 10 + c, (2, 3), dtype=int)

shares_memory(v, v[::-1]); shares_memory(v[::2], v[1::2]); may_share_memory(v[::2], v[1::2])
may_share_memory(v[:3], v[3:]); may_share_memory(v, w); shares_memory(z.real, z.imag)
shares_memory(e, e); shares_memory(m.T[1], m[2]); shares_memory(v, [1.0])
shares_memory(v.view("u1")[7:8], v[1:]); shares_memory(s, s); sliding_window_view(v, 3)
sliding_window_view(m * 2, (2, 3)).sum((2, 3)); sliding_window_view(m.T[::-1], (2, 2), (0, 0))
sliding_window_view(v, 8); sliding_window_view(m, 2); sliding_window_view(v, 0)
sliding_window_view(v, 2).flags.writeable; sliding_window_view(v, -1)
sliding_window_view(m[:0], 2, -1); as_strided(v, (3, 2), (16, 8)); as_strided(v[3:], (4,), (-8,))
as_strided(m, (2, 2)); (as_strided(v, (3,), (16,)).__setitem__(..., 0), v); as_strided(m.T)
"""
CALLS = [case.text for case in table(ORDINARY, CALLS)]


def assert_agrees(call, library):
    assert_fixed_case(Case(call, ORDINARY), ARRAYS, library)


@needs_numpy_2
@pytest.mark.parametrize("call", CALLS)
def test_a_call_gives_what_numpy_gives(call):
    assert_agrees(call, cupola)


def first_calls():
    """For each function, the first call of the table that starts with a device array."""
    pattern = re.compile(rf"\(?(\w+)\([(\[]*({'|'.join(ARRAYS)})\b")
    calls = {found[1]: call for call in CALLS[::-1] if (found := pattern.match(call))}
    never_handed_over = {"asanyarray", "asarray_chkfinite", "isfortran", "require"}
    return [call for name, call in calls.items() if name in _SOURCES.keys() - never_handed_over]


@needs_numpy_2
@pytest.mark.parametrize("call", first_calls())
def test_numpy_hands_a_device_array_over(call):
    assert_agrees(call, np)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="older signatures")
def test_the_parameters_are_numpys():
    compared, is_newer = 0, np.lib.NumpyVersion(np.__version__) >= "2.5.0"
    for name in (_SOURCES.keys() & re.findall(r"\w+", " ".join(CALLS))) | {"load", "save", "savez"}:
        ours, theirs = getattr(cupola, name), getattr(np, name)
        is_ours = isinstance(ours, types.FunctionType) and ours.__name__ == name
        if not is_ours or isinstance(theirs, np.ufunc):
            continue
        assert ours.__doc__, name
        taken, known = (list(inspect.signature(f).parameters) for f in (ours, theirs))
        assert taken == known[: len(taken)] and len(known) - len(taken) <= is_newer, name
        compared += 1
    assert compared > 80
