"""Ufuncs, their methods, operators, and the functions that work element by element."""

from .runner import EXACT, ORDERED, ROUNDED, SUMMED, table

UFUNCS = table(
    EXACT,
    """
$unary(A); $binary(A, B); $binary(B, X)
""",
    unary="bitwise_invert bitwise_not ceil conj conjugate fabs floor frexp invert isfinite "
    "isinf isnan logical_not modf negative positive rint signbit trunc",
    binary="bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign "
    "equal fmod greater greater_equal heaviside left_shift less less_equal logical_and "
    "logical_or logical_xor not_equal right_shift",
) + table(
    ROUNDED,
    """
$unary(A); $binary(A, B); ldexp(A, K); ldexp(V, I); pow(F, G); power(S, K)
power(A, one(2, 0.5, -1))
float_power(F, G); add(F, G, dtype=WIDER); multiply(F, G, out=Z); subtract(F, G, Z, where=C)
sqrt(F, dtype=DTYPE); add(F, G, casting=one("no", "safe", "same_kind", "bad"), order=ORDER)
less(A, one(300, -1, 2**63, 0.5, 1j, True)); add(X, one(300, -1, 2**63, 0.5, 1j, True))
""",
    unary="abs absolute acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan "
    "atanh cbrt cos cosh deg2rad degrees exp exp2 expm1 log log10 log1p log2 rad2deg radians "
    "reciprocal sign sin sinh sqrt square tan tanh",
    binary="add arctan2 atan2 divide divmod floor_divide hypot mod multiply remainder subtract "
    "true_divide",
)

METHODS = table(
    SUMMED,
    """
$f.reduce(P, AXES, keepdims=FLAG); $f.accumulate(P, AXIS); $f.reduceat(P, I, AXIS); $f.outer(V, G)
$f.at(Z, I, one(1, 2, True)); add.reduce(F, AXES, WIDER, initial=1, where=C); negative.at(Z, I)
subtract.reduce(F, AXIS); subtract.accumulate(F, AXIS); logaddexp(S, G); add.at(Z, C, Z[C])
""",
    f="add multiply maximum fmin logical_and bitwise_xor",
)

OPERATORS = table(
    ROUNDED,
    """
operator.$binary(X, B); operator.$binary(B, X); operator.i$inplace(O, B); operator.$unary(X)
operator.$compare(X, B); operator.pow(H, G); operator.pow(G, H); operator.ipow(Z, G)
X.__divmod__(Y); X.__rdivmod__(Y)
""",
    binary="add sub mul truediv floordiv mod and_ or_ xor lshift rshift",
    inplace="add sub mul truediv floordiv mod and or xor lshift rshift",
    unary="neg pos abs invert",
    compare="eq ne lt le gt ge",
)

COMPOSED = table(
    EXACT,
    """
$f(A); X.real; X.imag; X.conj(); X.conjugate(); where(C, A, B); where(A, 1, B); where(A)
nan_to_num(A); nan_to_num(O, FLAG, 1, 2, 3); isclose(S, G, equal_nan=FLAG)
isclose(A, A, 0, 0, FLAG)
allclose(S, G, 0.3, 0.3); array_equal(A, one(A, B), FLAG); array_equiv(A, one(A, B))
select([C, ~C], [A, B], one(0, 1.5, True)); choose(C, [A, B]); C.choose([X, G])
choose(I, V, mode=one("raise", "wrap", "clip")); piecewise(X, [C], [1, lambda x: x])
""",
    f="real imag fix isposinf isneginf isreal iscomplex real_if_close",
) + table(ROUNDED, "round(F, K); around(S, K); X.round(); angle(A, FLAG)")

EXTREMES = table(
    ORDERED,
    """
$f(A, B); $f(B, X); clip(A, B, 3); clip(A, one(None, -1, 0.5, -300), one(None, 2, 300))
X.clip(max=B); X.clip(G, 2, O)
""",
    f="maximum minimum fmax fmin nextafter",
)

CASES = UFUNCS + EXTREMES + METHODS + OPERATORS + COMPOSED + table(SUMMED, "sinc(F)")
