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


def has_no_indices(draw):
    return "I" in draw.operands and len(draw.operands["I"]) == 0


def has_integer_dtype(draw):
    return draw.operands.get("WIDER") is not None and draw.operands["WIDER"].kind in "biu"


# The cases as a pattern, the draws, and the reason.
DIFFERENCES = [
    # Promises of earlier releases.
    (r"^as(contiguous|fortran)array", is_0d, "a 0-d array stays 0-d"),
    (r"^(int|float|complex)\(", only_numpy_raises("0-dimensional"), "any single element converts"),
    (r"^(ones|reshape)\(", only_numpy_raises("order"), "the orders A and K are taken everywhere"),
    (r"^mgrid", only_numpy_raises("negative"), "a range that runs backwards is empty"),
    (r"\.normal\(", only_numpy_raises("scale < 0"), "beside an array, a negative scale only warns"),
    # Checking would wait for the device.
    (r"^average", only_numpy_raises("sum to zero"), "weights on the device then give NaN"),
    (r"", both(is_empty, only_numpy_raises("bounds|empty")), "no element is touched, or checked"),
    # Calls with a plain meaning that NumPy refuses.
    (r"", only_numpy_raises(r"uint64'\) to dtype\('int64"), "uint64 serves as an index"),
    (r"^insert", only_numpy_raises("ufunc 'add'"), "so do all unsigned positions"),
    (r"^choose", both(has_no_indices, only_numpy_raises("")), "and []"),
    (r"^bitwise_xor.at", only_numpy_raises("not supported"), "an integer suits uint64"),
    (r"^unwrap", only_numpy_raises("out of bounds for uint"), "unsigned steps wrap around"),
    (r"^less", only_numpy_raises("too large"), "bools compare with any integer"),
    (r"", both(is_empty, only_numpy_raises("reshape")), "empty arrays reduce over any axes"),
    (r"multivariate", only_numpy_raises("reshape"), "a distribution may have no variables"),
    (r"\.choice", only_numpy_raises("larger sample"), "an empty sample needs no population"),
    (r"^pad|permuted", both(is_0d, only_numpy_raises("")), "a 0-d array is returned as it is"),
    # Calls with no sound meaning that NumPy lets pass.
    (r"", only_cupola_raises("real numbers, not complex|cast complex"), "bins and rates are real"),
    (r"squeeze|over_axes|var|std|mean", only_cupola_raises("dimension 0"), "0-d has no axis"),
    (r"^power|repeat", both(is_empty, only_cupola_raises("negative")), "numbers are always checked"),
    (r"freq", only_cupola_raises("not negative"), "a count is never negative"),
    (r"integers|randint", only_cupola_raises("broadcast"), "the bounds must fit the size"),
    (r"out=Z", both(is_empty, only_cupola_raises("output has shape")), "so must an empty out"),
    (r"^insert", only_cupola_raises("out of bounds"), "each of several positions is checked"),
    (r"var|std", has_integer_dtype, "the mean is not cut to an integer on the way"),
    # Accidents of how NumPy computes.
    (r"^linalg.pinv", is_empty, "an empty result is of floats too"),
    (r"^nan(quant|percent)", lambda draw: draw.operands["AXES"] == (), "the axes of q come first"),
    (r"^diff", lambda draw: draw.operands.get("N") == 0, "the result is always a new array"),
    (r"^fft\.i?fftn\(F\)", is_0d, "the result is always a new array"),
    (r"^fft.irfft[2n]", lambda draw: data(draw)[0].dtype == "f2", "float16 stays so, as in irfft"),
    (r"^conj", only_cupola_raises("for int64"), "a Python integer on its own is an int64"),
]  # fmt: skip


def is_known(draw):
    """Return whether a draw meets one of the differences."""
    return any(re.search(cases, draw.case.text) and meets(draw) for cases, meets, _ in DIFFERENCES)
