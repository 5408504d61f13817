"""Products, linear algebra and Fourier transforms."""

from .runner import FACTORED, SUMMED, table

PRODUCTS = table(
    SUMMED,
    """
$product(one(M, V, F), one(W, transpose(L), G)); asarray(M).dot(W); vdot(V, W); vdot(F, H)
inner(one(M, V, F), one(W, L, G)); outer(F, W); linalg.outer(V, W); kron(F, G)
operator.matmul(asarray(M), W); operator.matmul(W, asarray(M).T); operator.imatmul(Z, Z.mT @ Z)
vecdot(F, H, axis=AXIS); linalg.vecdot(M, W)
tensordot(F, H, one(0, 1, 2, (AXIS, AXIS), [[0], [0]]))
linalg.tensordot(M, W, axes=1); cross(resize(F, (2, 3)), resize(G, 3), axisc=one(0, -1, 2))
linalg.cross(resize(F, (3, 3)), resize(G, (3, 3)), axis=K); trace(F, K, AXIS, AXIS2, WIDER)
H.trace(K); linalg.trace(F, offset=K); linalg.diagonal(F, offset=K); linalg.matrix_transpose(F)
einsum(one("ij,kj", "ij,kj->", "...j,kj->k...", "ij,ij->i"), M, L, optimize=FLAG)
einsum(one("...", "i...->...", "ii", "ij->ji", "...i->..."), F); einsum(M, [0, 1], W, [1])
einsum_path("ij,kj,j", M, L, V)[0]; linalg.multi_dot([M, transpose(L), L, one(V, transpose(M))])
linalg.norm(F, one(None, 1, 2, inf, -inf, 0, 3, "fro"), AXES, FLAG)
linalg.vector_norm(S, axis=AXES, keepdims=FLAG, ord=one(1, 2, inf, 0))
linalg.matrix_norm(F, keepdims=FLAG, ord=one("fro", 1, -1, inf))
""",
    product="dot matmul linalg.matmul",
)

# Vectors are defined only up to a phase, so their magnitudes or products are compared.
FACTORISATIONS = table(
    FACTORED,
    """
linalg.$square(Q); linalg.cholesky(Q, upper=FLAG); linalg.solve(Q, one(W, transpose(L)))
linalg.inv(zeros_like(Q)); linalg.eigvalsh(Q, one("L", "U", "X")); [abs(x) for x in linalg.eigh(Q)]
sort(linalg.eigvals(Q).real); [sort(abs(x)) for x in linalg.eig(Q)]; linalg.svdvals(F)
[abs(x) for x in linalg.qr(Q, one("reduced", "complete"))]; matmul(*linalg.qr(M))
[x.shape for x in linalg.svd(F, FLAG)]; [abs(x) for x in linalg.svd(Q, hermitian=FLAG)]
linalg.matrix_rank(F, 1e-4); linalg.matrix_rank(Q); linalg.cond(Q, one(None, 1, -2, inf, "fro"))
linalg.pinv(M, 1e-4); linalg.lstsq(Q, one(W, transpose(L)))
linalg.matrix_power(Q, one(0, 1, 2, -2))
linalg.matrix_norm(F, ord=one("nuc", 2, -2)); linalg.tensorinv(Q, 1); linalg.tensorsolve(Q, W)
""",
    square="inv det slogdet pinv",
)

TRANSFORMS = table(
    FACTORED,
    """
fft.$line(F, one(None, None, N), AXIS, one(None, "ortho", "forward")); fft.$plane(F)
fft.$plane(F, one(None, (N, 3)), (AXIS, AXIS2)); fft.$shift(A, AXES); fft.$steps(N, one(1, 0.25))
""",
    line="fft ifft rfft irfft hfft ihfft",
    plane="fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn",
    shift="fftshift ifftshift",
    steps="fftfreq rfftfreq",
)

CASES = PRODUCTS + FACTORISATIONS + TRANSFORMS
