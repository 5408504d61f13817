"""Runs NumPy's ufuncs and functions on the device when they are given device arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import cupola
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from . import statistics
from .array import Array

if TYPE_CHECKING:
    from collections.abc import Callable

_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "add": _core.sum,
    "multiply": _core.prod,
    "minimum": _core.min,
    "maximum": _core.max,
    "logical_or": _core.any,
    "logical_and": _core.all,
}
_ACCUMULATIONS = {
    "add": statistics.SUM,
    "multiply": statistics.PROD,
    "minimum": statistics.MIN,
    "maximum": statistics.MAX,
}
# NumPy's functions that have another name in the cupola namespace, or none.
_OTHER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "amax": _core.max,
    "amin": _core.min,
    "around": cupola.round,
    "copyto": lambda dst, src: dst.__setitem__(..., src),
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
_KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape"}


def _refusal(name: str) -> TypeError:
    return TypeError(f"{name} does not run on the device; copy the arrays to the host with .get()")


def _in_face_of(model: Any, result: Any) -> Any:
    """Return the arrays in `result` as GPUArrays if `model` is one."""
    if type(result) is tuple:
        return tuple(_in_face_of(model, item) for item in result)
    if type(result) is not Array or type(model) is Array:
        return result
    return _core.broadcast(result, result.shape, like=model)


def _call_elementwise(ufunc: np.ufunc, inputs: Any, options: dict[str, Any]) -> Any:
    function = divmod if ufunc is np.divmod else getattr(cupola, ufunc.__name__, None)
    dtype = options.pop("dtype", None)
    if function is None or options.keys() - {"out", "axis"}:
        raise _refusal(f"{ufunc.__name__} with {list(options)}" if function else ufunc.__name__)
    if dtype is not None and np.dtype(dtype).kind != "b":
        inputs = [cupola.asarray(operand, dtype) for operand in inputs]
    return function(*inputs, **options)


def call_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Implement __array_ufunc__."""
    operands = (*inputs, *options.get("out", ()))
    for operand in operands:
        if hasattr(operand, "__array_ufunc__") and not isinstance(operand, ArrayBase | np.ndarray):
            return NotImplemented
    name = ufunc.__name__
    if len(options.get("out", ())) > 1:
        raise _refusal(f"{name} with several outputs given")
    options = {key: value for key, value in options.items() if value is not None or key == "axis"}
    if "out" in options:
        options["out"] = options["out"][0]
    if method == "__call__":
        result = _call_elementwise(ufunc, inputs, options)
    elif method == "reduce" and name in _REDUCTIONS:
        result = _REDUCTIONS[name](*inputs, options.pop("axis", 0), **options)
    elif method == "accumulate" and name in _ACCUMULATIONS:
        axis = options.pop("axis", 0)
        result = _core.accumulate(_ACCUMULATIONS[name], *inputs, axis, False, **options)
    elif method == "outer":
        first, second = map(cupola.asarray, inputs)
        result = _call_elementwise(ufunc, (first[(...,) + (None,) * second.ndim], second), options)
    else:
        raise _refusal(f"{name}.{method}")
    if "out" in options:
        return result
    return _in_face_of(next(x for x in operands if isinstance(x, ArrayBase)), result)


def call_function(
    model: ArrayBase, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Implement __array_function__."""
    if not all(issubclass(kind, ArrayBase | np.ndarray) for kind in types):
        return NotImplemented
    name = function.__name__
    ours = _OTHER_FUNCTIONS.get(name) or getattr(cupola, name, None)
    if ours is None or getattr(np, name, None) is not function:
        raise _refusal(f"{function.__module__}.{name}")
    kwargs = {_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    if not args and "a" in kwargs:
        args = (kwargs.pop("a"),)
    if name in _POSITIONS:
        kwargs.update(zip(_POSITIONS[name], args[1:], strict=False))
        args = args[:1]
    result = ours(*args, **kwargs)
    return result if kwargs.get("out") is not None else _in_face_of(model, result)
