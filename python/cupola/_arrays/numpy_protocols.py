"""Runs NumPy's ufuncs and functions on the device when they are given device arrays."""

from __future__ import annotations

import contextlib
import functools
import operator
from typing import Any

import numpy as np

import cupola
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from . import operations
from .array import Array
from .casting import KEYWORDS, call
from .ufunc_methods import paired

# NumPy's own code for these reads only attributes.
_ON_ATTRIBUTES = frozenset({"imag", "iscomplexobj", "isrealobj", "ndim", "real", "shape", "size"})
# These come here only for `like=`, which NumPy has taken out of the keywords.
_CREATORS = frozenset({
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "empty",
    "eye", "fromfunction", "full", "identity", "ones", "require", "tri", "zeros",
})  # fmt: skip
# The extension calls these itself, where a ufunc has no keywords and the operands are plain.
COUNTERPARTS = {
    ufunc: ours
    for name, ours in (*vars(operations).items(), ("matmul", _core.matmul))
    if isinstance(ufunc := vars(np).get(name), np.ufunc)
}
_KNOWN_ARRAYS = (ArrayBase, np.ndarray)
_LEFT_OUT = getattr(np, "_NoValue", ...)  # the default that libraries pass on from NumPy


def _refusal(name: str) -> TypeError:
    return TypeError(f"{name} does not run on the device; copy the arrays to the host with .get()")


def _in_face_of(model: Any, result: Any) -> Any:
    """Return the arrays in `result` as GPUArrays if `model` is one."""
    if type(model) is Array or model is None:
        return result
    if isinstance(result, tuple | list):
        items = [_in_face_of(model, item) for item in result]
        return getattr(result, "_make", type(result))(items)  # which a named tuple has
    if type(result) is not Array:
        return result
    return _core.broadcast(result, result.shape, like=model)


def _call_elementwise(ufunc: np.ufunc, inputs: Any, options: dict[str, Any]) -> Any:
    function = getattr(cupola, ufunc.__name__, None)
    if function is None:
        raise _refusal(ufunc.__name__)
    is_typed = options.keys() & KEYWORDS or (ufunc.nout > 1 and "out" in options)
    if is_typed and ufunc.signature is None:
        return call(function, ufunc, inputs, **options)
    return function(*inputs, **options)


def call_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Implement __array_ufunc__."""
    operands = (*inputs, *options.get("out", ()))
    for operand in operands:
        if hasattr(operand, "__array_ufunc__") and not isinstance(operand, _KNOWN_ARRAYS):
            return NotImplemented
    options = {
        key: value
        for key, value in options.items()
        if value is not _LEFT_OUT and (value is not None or key in ("axis", "where", "initial"))
    }
    if "out" in options and ufunc.nout == 1:
        options["out"] = options["out"][0]
    if method == "__call__":
        result = _call_elementwise(ufunc, inputs, options)
    elif method == "outer":
        result = _call_elementwise(ufunc, paired(*inputs), options)
    elif hasattr(ours := getattr(cupola, ufunc.__name__, None), method):
        # NumPy passes an operand that was given by keyword in both ways.
        options.pop("array", None)
        options.pop("indices", None)
        result = getattr(ours, method)(*inputs, **options)
    else:
        raise _refusal(f"{ufunc.__name__}.{method}")
    if "out" in options:
        return result
    return _in_face_of(next((x for x in operands if isinstance(x, ArrayBase)), None), result)


@functools.cache
def _find(function: Any) -> Any:
    """Return our version of one of NumPy's functions."""
    name, module = function.__name__, function.__module__
    ours = None
    if getattr(np, name, None) is function:
        ours = function if name in _ON_ATTRIBUTES else getattr(cupola, name, None)
    elif module.startswith("numpy."):
        with contextlib.suppress(AttributeError):
            ours = operator.attrgetter(f"{module.removeprefix('numpy.')}.{name}")(cupola)
    if ours is None:
        raise _refusal(f"{module}.{name}")
    # Where NumPy's own function serves, calling it again would lead back here.
    return function.__wrapped__ if ours is function else ours


def call_function(
    model: ArrayBase, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Implement __array_function__."""
    for kind in types:
        if not issubclass(kind, _KNOWN_ARRAYS):
            return NotImplemented
    ours = _find(function)
    if kwargs:
        kwargs = {key: value for key, value in kwargs.items() if value is not _LEFT_OUT}
    if function.__name__ in _CREATORS:
        kwargs = {**kwargs, "like": model}
    result = ours(*args, **kwargs)
    return result if kwargs.get("out") is not None else _in_face_of(model, result)
