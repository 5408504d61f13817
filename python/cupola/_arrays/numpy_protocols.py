"""Runs NumPy's ufuncs and functions on the device when they are given device arrays."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

import cupola
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from .array import Array
from .casting import KEYWORDS, call, check_cast, with_dtype
from .ufunc_methods import paired

if TYPE_CHECKING:
    from collections.abc import Callable


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if type(src) in (int, float, complex):
        np.copyto(np.empty((), dst.dtype), src, casting)  # raises if the number does not suit
    else:
        src = with_dtype(src)
        check_cast(src.dtype, dst.dtype, casting)
    if where is not True:
        mask, values = cupola.broadcast_to(where, dst.shape), cupola.empty_like(dst).fill(src)
        check_cast(mask.dtype, bool, "safe")
        src = _core.where(mask, values, dst)
    dst[...] = src


def _divmod(x1: Any, x2: Any) -> tuple[Array, Array]:
    return _core.floor_divide(x1, x2), _core.remainder(x1, x2)


# NumPy's functions that have another name in the cupola namespace, or none.
_OTHER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "amax": _core.max,
    "amin": _core.min,
    "around": cupola.round,
    "copyto": _copyto,
    "imag": lambda x: x.imag,
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
    "ndim": lambda x: x.ndim,
    "real": lambda x: x.real,
    "shape": lambda x: x.shape,
    "size": lambda x, axis=None: x.size if axis is None else x.shape[axis],
    "where": lambda x, *choices: _core.where(x, *choices) if choices else cupola.nonzero(x),
}
# NumPy takes these parameters by position, after the array, where cupola wants keywords.
_POSITIONS = {
    **dict.fromkeys(("sum", "prod", "mean"), ("axis", "dtype", "out", "keepdims")),
    **dict.fromkeys(("min", "max", "amin", "amax", "any", "all"), ("axis", "out", "keepdims")),
    **dict.fromkeys(("argmin", "argmax"), ("axis", "out")),
    **dict.fromkeys(("std", "var"), ("axis", "dtype", "out", "ddof", "keepdims")),
}
# The extension calls these itself, where a ufunc has no keywords and the operands are plain.
COUNTERPARTS = {
    ufunc: getattr(cupola, ufunc.__name__)
    for ufunc in vars(np).values()
    if isinstance(ufunc, np.ufunc) and hasattr(cupola, ufunc.__name__)
}
_SUBMODULES = ("numpy.fft", "numpy.linalg")
_KNOWN_ARRAYS = (ArrayBase, np.ndarray)
_KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape"}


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
    function = _divmod if ufunc is np.divmod else getattr(cupola, ufunc.__name__, None)
    if function is None or options.keys() - {"out", "axis", *KEYWORDS}:
        raise _refusal(f"{ufunc.__name__} with {list(options)}" if function else ufunc.__name__)
    if options.keys() & KEYWORDS or (ufunc.nout > 1 and "out" in options):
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
        if value is not None or key in ("axis", "where", "initial")
    }
    if "out" in options and ufunc.nout == 1:
        options["out"] = options["out"][0]
    if method == "__call__":
        result = _call_elementwise(ufunc, inputs, options)
    elif method == "outer":
        result = _call_elementwise(ufunc, paired(*inputs), options)
    elif isinstance(ours := COUNTERPARTS.get(ufunc), _core.ufunc):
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
    name = function.__name__
    if function.__module__ in _SUBMODULES:
        submodule = getattr(cupola, function.__module__.removeprefix("numpy."), None)
        if name in getattr(submodule, "__all__", ()):
            return getattr(submodule, name)
    ours = _OTHER_FUNCTIONS.get(name) or getattr(cupola, name, None)
    if ours is None or getattr(np, name, None) is not function:
        raise _refusal(f"{function.__module__}.{name}")
    return ours


def _renamed(kwargs: dict[str, Any]) -> dict[str, Any]:
    for old, new in _KEYWORDS.items():
        if old in kwargs and new in kwargs:
            raise ValueError(f"{old} and {new} are two names for one thing; give only one")
    return {_KEYWORDS.get(key, key): value for key, value in kwargs.items()}


def call_function(
    model: ArrayBase, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Implement __array_function__."""
    for kind in types:
        if not issubclass(kind, _KNOWN_ARRAYS):
            return NotImplemented
    ours, name = _find(function), function.__name__
    kwargs = _renamed(kwargs) if kwargs else {}
    if not args and "a" in kwargs:
        args = (kwargs.pop("a"),)
    if name in _POSITIONS:
        if len(args) > 1 + len(_POSITIONS[name]):
            raise _refusal(f"{name} with `initial` or `where`")
        kwargs.update(zip(_POSITIONS[name], args[1:], strict=False))
        args = args[:1]
    result = ours(*args, **kwargs)
    return result if kwargs.get("out") is not None else _in_face_of(model, result)
