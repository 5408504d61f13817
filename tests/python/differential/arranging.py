"""Making, viewing, joining, indexing, sorting and converting arrays."""

from .runner import ANY_VALUES, EXACT, ORDERED, SUMMED, table

CREATION = (
    table(
        EXACT,
        """
$convert(A, WIDER); array(A, order=ORDER, ndmin=N); asarray(A, order=ORDER, copy=one(None, True))
copy(A, ORDER); X.copy(ORDER); require(A, WIDER, one("C", "F", "W", None)); array([A, A])
astype(X, WIDER or X.dtype, copy=FLAG); abs(H.real).astype(DTYPE, ORDER); X.astype(bool)
H.astype(DTYPE, casting=one("no", "safe")); from_dlpack(X.copy()); X.to_device(X.device)
zeros(SHAPE, DTYPE); ones(SHAPE, DTYPE, ORDER); full(SHAPE, B); full(SHAPE, 1.5, DTYPE)
zeros_like(A, one(None, DTYPE)); ones_like(A, order=ORDER, shape=one(None, SHAPE))
full_like(A, 2.5)
eye(N, one(None, 3), K, DTYPE); identity(N, DTYPE); tri(N, one(None, 3), K, DTYPE)
arange(K, N); arange(N, dtype=DTYPE); arange(K, N, one(2, -1, 0.5, 0)); indices(SHAPE, sparse=FLAG)
meshgrid(V, U, sparse=FLAG, indexing=one("xy", "ij")); mgrid[K:N, 0:2]; ogrid[0:N, K:3:0.5]
fromfunction(lambda *x: x[0] + x[-1], (N, 2), dtype=DTYPE); diag(one(V, M, A), K); diagflat(V, K)
tril(A, K); triu(A, K); $triangle(N, K, one(None, 3)); $triangle_from(X, K); diag_indices(N, 3)
diag_indices_from(X); mask_indices(N, triu, K)
""",
        convert="array asarray asanyarray asarray_chkfinite ascontiguousarray asfortranarray",
        triangle_from="tril_indices_from triu_indices_from",
        triangle="tril_indices triu_indices",
    )
    + table(ANY_VALUES, "empty(SHAPE, DTYPE); empty_like(A, one(None, DTYPE), ORDER)")
    + table(
        SUMMED,
        """
linspace(F, G, N, FLAG, FLAG2); linspace(K, 9, N, dtype=one(None, "f4", complex))
logspace(F, 1, N, FLAG, 2); geomspace(abs(H) + 1, 8, N, FLAG)
""",
    )
)

VIEWS = table(
    EXACT,
    """
reshape(A, one(-1, (1, -1), (2, -1), SHAPE), order=ORDER); X.reshape(-1, 1); ravel(A, ORDER)
X.ravel(ORDER); X.flatten(ORDER); transpose(A, one(None, (AXIS, AXIS2))); permute_dims(A); X.T; X.mT
X.transpose(); matrix_transpose(A); swapaxes(A, AXIS, AXIS2); X.swapaxes(AXIS, AXIS2)
moveaxis(A, AXIS, AXIS2); rollaxis(X, AXIS, AXIS2); squeeze(A, AXES); X.squeeze(AXES)
expand_dims(A, one(AXIS, (0, -1), (AXIS, AXIS2))); flip(A, AXES); flipud(A); fliplr(A)
rot90(A, K, (AXIS, AXIS2)); atleast_1d(A); atleast_2d(A, B); atleast_3d(A); broadcast_arrays(A, B)
broadcast_to(B, one(shape(A), SHAPE)); broadcast_shapes(SHAPE, shape(A)); unstack(X, axis=AXIS)
diagonal(A, K, AXIS, AXIS2); X.diagonal(K); H.copy().view(one("u1", "i2", H.dtype)); X.view()
X.getfield(X.real.dtype); O.setfield(1, O.real.dtype); H.byteswap().byteswap()
sliding_window_view(A, N, AXIS); as_strided(X, X.shape[::-1], X.strides[::-1])
$split(X, one(N, [1, 3], I), AXIS); $along(X, one(N, [1]))
""",
    split="split array_split",
    along="hsplit vsplit dsplit",
)

JOINS = table(
    EXACT,
    """
concatenate([A, one(X, B)], ALONG); concat((A, X), axis=AXIS, dtype=WIDER); concatenate(X)
stack([A, one(X, B)], AXIS); $stack([A, one(X, B)]); block([[X, Y], [Y, X]]); block([A, B])
r_[A, B]; c_[V, W]; append(A, one(X, B), ALONG); delete(A, one(K, I, slice(K, None, 2)), ALONG)
insert(A, one(K, I, slice(1, 3)), 1, ALONG); resize(A, SHAPE)
trim_zeros(asarray(U), one("f", "b", "fb"))
roll(A, K, AXES); roll(A, (K, 1), (AXIS, AXIS2)); repeat(A, one(N, [2], I), ALONG)
X.repeat(N, ALONG)
tile(A, one(N, (2, N), ())); pad(A, one(N, (1, 2)), one("edge", "wrap", "reflect", "symmetric"))
pad(A, N, constant_values=one(1, (2, 3))); pad(F, N, one("maximum", "minimum"))
apply_along_axis(flip, AXIS, A); apply_over_axes(max, X, one(AXIS, (AXIS, AXIS2)))
""",
    stack="hstack vstack dstack column_stack",
) + table(SUMMED, 'pad(F, N, one("mean", "median")); pad(H * 1.0, N, "linear_ramp", end_values=2)')

INDEXING = table(
    EXACT,
    """
operator.getitem(X, K); X[K:N, ...]; X[..., ::K]; X[None, I]; X[C]; X[..., I]; X[I, I]; X[I, :, K]
X[FLAG]; X[one(1.5, "a", (..., ...), [0.5], ())]; operator.setitem(O, ..., Y)
operator.setitem(O, C, 1)
operator.setitem(O, I, 1); operator.setitem(O, K, Y[K]); operator.setitem(O, C, Y[C])
X.flat[one(K, I, slice(K, N))]; list(X.flat)
operator.setitem(O.flat, slice(K, None), Y); [O.fill(one(1, True, 2.5)), O][1]
repeat(B, 2, 0); take(A, one(I, K), ALONG, mode=one("raise", "wrap", "clip")); X.take(I, ALONG)
take_along_axis(X, argsort(Y, AXIS, stable=True), AXIS); put(O, I, 1, one("raise", "wrap", "clip"))
O.put(K, Y); put_along_axis(O, argsort(H, AXIS, stable=True), Y, AXIS); putmask(O, C, one(1, Y, U))
place(O, C, one(1, Y, U)); copyto(O, B, where=one(True, C)); fill_diagonal(O, one(1, U), FLAG)
compress(I, A, ALONG); X.compress([True, False], ALONG); extract(C, A); nonzero(A); X.nonzero()
flatnonzero(A); argwhere(A); ix_(I, I); unravel_index(I, SHAPE, one("C", "F"))
ravel_multi_index((I, I), (2, 3), one("raise", "wrap", "clip"))
""",
)

# The order of equal elements is defined only for a stable sort, and within a partition not at all.
SORTING = table(
    ORDERED,
    """
sort(A, ALONG); O.sort(AXIS); argsort(A, ALONG, stable=True); X.argsort(ALONG, "stable")
sort_complex(A); lexsort((X, C), AXIS); partition(A, K, AXIS).take(K, AXIS)
(Z.partition(K, AXIS), Z.take(K, AXIS), Z.sort(AXIS))
take_along_axis(X, argpartition(X, K, AXIS), AXIS).take(K, AXIS)
X.ravel()[X.argpartition(K, None)[K]]
searchsorted(sort(U), B, one("left", "right")); sort(U).searchsorted(A)
isin(A, one(B, U), invert=FLAG)
searchsorted(U, G, sorter=argsort(U)); unique(A, FLAG, FLAG2, True)
unique(F, True, True, axis=ALONG)
sort(unique_values(A)); unique_all(F); unique_counts(A); unique_inverse(F); $set(A, one(B, U))
intersect1d(F, W, return_indices=True)
""",
    set="union1d intersect1d setdiff1d setxor1d",
)

INQUIRIES = table(
    EXACT,
    """
$ask(A); size(A, ALONG); isfortran(X); common_type(X, asarray(B)); min_scalar_type(A)
result_type(X, one(DTYPE, 1, 1.5, 1j, True)); can_cast(X.dtype, DTYPE, one("safe", "same_kind"))
isdtype(X.dtype, one("integral", "numeric", ("bool", "real floating"), "bad"))
[getattr(finfo(X.dtype), name) for name in ("bits", "eps", "max", "min", "tiny", "dtype")]
[getattr(finfo(X.dtype), name) for name in ("resolution", "precision", "nmant", "maxexp")]
[getattr(iinfo(X.dtype), name) for name in ("bits", "max", "min", "dtype", "kind")]
shares_memory(X, one(X.T, Y, X[..., None])); may_share_memory(X, one(X.T, Y, A))
X.shape, X.ndim, X.size, X.dtype, X.itemsize, X.nbytes, X.flags.c_contiguous, X.flags.f_contiguous
X.setflags(write=FLAG), X.flags.writeable; bool(X); int(H); float(X); complex(X); len(X)
list(iter(X)); operator.index(X); operator.contains(X, one(1, 0.5, B)); X.item(); X.item(K)
X.tolist()
repr(X); str(X); format(H, one("", ".2f")); (H * 1).tobytes(ORDER); shallow(X); deepcopy(X)
pickle.loads(X.dumps()); through_file(X.dump, pickle.load); through_file(lambda f: save(f, A), load)
through_file(lambda f: $save(f, X, b=B), lambda f: [load(f)["arr_0"]])
""",
    ask="shape ndim iscomplexobj isrealobj",
    save="savez savez_compressed",
)

CASES = CREATION + VIEWS + JOINS + INDEXING + SORTING + INQUIRIES
