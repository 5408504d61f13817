"""Where Cupola is meant to differ from NumPy. A draw that meets one of these is not compared.

Others show in no draw: results are 0-d arrays where NumPy has scalars, a bad index on the device
raises at the next wait, `fill` returns its array, `put` broadcasts values that NumPy would repeat,
`eig` is always complex, and float32 is factored in float32.
"""

import re

import numpy as np


def raises(outcome, text=""):
    return isinstance(outcome, Exception) and bool(re.search(text, str(outcome)))


def only_numpy_raises(text):
    return lambda draw: raises(draw.wanted, text) and not raises(draw.got)


def only_cupola_raises(text):
    return lambda draw: raises(draw.got, text) and not raises(draw.wanted)


def data(draw):
    """The operands that hold elements, leaving out indices."""
    return [np.asarray(x) for name, x in draw.operands.items() if name in set("ABFGHMOPQSUVWXZ")]


def is_0d(draw):
    return any(x.ndim == 0 for x in data(draw))


def is_empty(draw):
    return any(x.size == 0 for x in data(draw))


def both(first, second):
    return lambda draw: first(draw) and second(draw)


def has_integer_dtype(draw):
    return getattr(draw.operands.get("WIDER"), "kind", "f") in "biu"


def reduces_no_axes(draw):
    return isinstance(draw.operands.get("AXES"), tuple) and not draw.operands["AXES"]


def has_mixed_dtypes(draw):
    return len({x.dtype for x in data(draw)}) > 1


def has_a_huge_integer(draw):
    return any(x.dtype == np.uint64 and (x >> 63).any() for x in data(draw))


def has_an_integer_zero(draw):
    return any(x.dtype.kind in "biu" and not x.all() for x in data(draw))


def has_an_empty_list(draw):
    return any(isinstance(x, list) and not np.size(x) for x in draw.operands.values())


def repeats_a_list(draw):
    return isinstance(draw.got, list) and is_0d(draw)


# The cases as a pattern, the draws, and the reason.
DIFFERENCES = [
    # Promises of earlier releases.
    (r"^as(contiguous|fortran)array", is_0d, "a 0-d array stays 0-d"),
    (r"^(int|float|complex)\(", only_numpy_raises("0-dimensional"), "any single element converts"),
    (r"^(ones|reshape)\(", only_numpy_raises("order"), "the orders A and K are taken everywhere"),
    (r"^mgrid", only_numpy_raises("negative"), "a range that runs backwards is empty"),
    (r"\.normal\(", only_numpy_raises("scale < 0"), "beside an array, a negative scale only warns"),
    (r"mul\(", repeats_a_list, "a 0-d integer repeats a list, as NumPy's scalar does"),
    (r"^concat.*dtype=", only_numpy_raises("same_kind"), "with no rule, a dtype converts anything"),
    (r"^arange", only_numpy_raises("booleans"), "and so it does for a range of bools"),
    (r"round\(", only_numpy_raises("Cannot cast ufunc.*bool"), "bools round to themselves"),
    # Checking would wait for the device.
    (r"^average|^cov", only_numpy_raises("sum to zero"), "weights on the device then give NaN"),
    (r"", both(is_empty, only_numpy_raises("bounds|empty")), "no element is touched, or checked"),
    # Calls with a plain meaning that NumPy refuses.
    (r"", only_numpy_raises(r"uint64'\) to dtype\('int64"), "uint64 serves as an index"),
    (r"^insert", only_numpy_raises("ufunc 'add'"), "so do all unsigned positions"),
    (r"^choose|ravel_", both(has_an_empty_list, only_numpy_raises("")), "and so does []"),
    (r"^bitwise_xor.at", only_numpy_raises("not supported"), "an integer suits uint64"),
    (r"^unwrap", only_numpy_raises("out of bounds for uint"), "unsigned steps wrap around"),
    (r"^less|^logical", only_numpy_raises("too large"), "bools meet integers of any size"),
    (r"", only_numpy_raises("'positive'.*Bool"), "bools have a unary plus, as from NumPy 2.6"),
    (r"^fft.rfftn", both(is_0d, only_numpy_raises("index")), "no axes are needed, as from 2.6"),
    (r"\.at\(", only_numpy_raises("Python integer"), "a number wraps around, as before 2.6"),
    (r"hermitian", only_numpy_raises("square"), "hermitian is only a hint"),
    (r"", both(is_empty, only_numpy_raises("reshape")), "empty arrays reduce over any axes"),
    (r"multivariate", only_numpy_raises("reshape"), "a distribution may have no variables"),
    (r"\.choice", only_numpy_raises("larger sample"), "an empty sample needs no population"),
    (r"^indices|^fromfunction|multinomial", only_numpy_raises("integer"), "a count may be a float"),
    (r"^pad|^roll|lexsort|permuted|shift\(|_norm", both(is_0d, only_numpy_raises("")),
     "0-d has one element"),
    # Calls with no sound meaning that NumPy lets pass.
    (r"", only_cupola_raises("real numbers, not complex|cast complex"), "bins and rates are real"),
    (r"squeeze|var|std|mean", only_cupola_raises("dimension 0"), "0-d has no axis here"),
    (r"over_axes", only_cupola_raises("axis"), "axes count back only once"),
    (r"^choose", only_cupola_raises("out of bounds for"), "numbers must fit the dtype"),
    (r"pow|repeat|tile|compress|tensors|interp|top_k", both(is_empty, only_cupola_raises("")),
     "checked if empty"),
    (r"freq|unravel", only_cupola_raises("not negative|no array has"), "a count is never negative"),
    (r"integers|randint", only_cupola_raises("broadcast"), "the bounds must fit the size"),
    (r"^insert", only_cupola_raises("out of bounds"), "each of several positions is checked"),
    (r"var|std", has_integer_dtype, "the mean is not cut to an integer on the way"),
    # Accidents of how NumPy computes.
    (r"^isin", both(has_a_huge_integer, has_mixed_dtypes), "no integer wraps around"),
    (r"^reciprocal", has_an_integer_zero, "it is 0, where NumPy converts an infinity"),
    (r"dot|^inner", has_an_empty_list, "an empty list is of float64, as elsewhere"),
    (r"optimize=", has_mixed_dtypes, "operands are promoted before any is summed"),
    (r"^linalg.pinv", is_empty, "an empty result is of floats too"),
    (r"^nan(quant|percent)", reduces_no_axes, "the axes of q come first"),
    (r"^nan(quant|percent)", is_empty, "the axes of q stay without elements too"),
    (r"^diff", lambda draw: draw.operands.get("N") == 0, "the result is always a new array"),
    (r"^fft\.[ir]?fftn\(F\)", is_0d, "the result is always a new array"),
    (r"^fft.irfft[2n]", lambda draw: data(draw)[0].dtype == "f2", "float16 stays so, as in irfft"),
    (r"^conj", only_cupola_raises("for int64"), "a Python integer on its own is an int64"),
]  # fmt: skip


def is_known(draw):
    """Return whether a draw meets one of the differences."""
    return any(re.search(cases, draw.case.text) and meets(draw) for cases, meets, _ in DIFFERENCES)
