"""The keywords `dtype`, `casting` and `order`, for which NumPy's own rules choose the types."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from .conversion import to_either_array

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

KEYWORDS = frozenset({"dtype", "casting", "order"})
_WEAK = (int, float, complex)


def with_dtype(value: Any) -> Any:
    """Return `value` as an array on the side where it is."""
    return value if isinstance(value, ArrayBase | np.ndarray) else to_either_array(value)


def typed_or_weak(value: Any) -> Any:
    """The same, but a Python number stays one, to adopt the precision of the other operands."""
    return value if type(value) in _WEAK else with_dtype(value)


def check_cast(from_: np.dtype[Any], to: DTypeLike, casting: Any) -> None:
    """Raise unless the rule `casting` allows the conversion."""
    if not np.can_cast(from_, to, casting):
        raise TypeError(
            f"cannot cast {from_} to {np.dtype(to)} under the rule {casting!r}; convert it first, "
            "or pass casting='unsafe'"
        )


def _loop_types(
    ufunc: np.ufunc, operands: Sequence[Any], outs: Sequence[Any], dtype: Any, casting: Any
) -> tuple[np.dtype[Any], ...]:
    """Return the dtypes of NumPy's inputs and outputs, or raise as it does."""
    # A call on no elements checks the rule. resolve_dtypes can too, but crashes on some numbers.
    inputs = [x if type(x) in _WEAK else np.empty((0, 0), x.dtype) for x in operands]
    outputs = tuple(None if out is None else np.empty((0, 0), out.dtype) for out in outs)
    with np.errstate(all="ignore"):
        ufunc(*inputs, out=outputs, dtype=dtype, casting=casting)
    given = tuple(type(x) if type(x) in _WEAK else x.dtype for x in operands)
    chosen: Any = (
        {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    )
    return ufunc.resolve_dtypes(given + (None,) * ufunc.nout, casting="unsafe", **chosen)


def _converted(operand: Any, dtype: np.dtype[Any], compares: bool, stream: Any) -> Any:
    if isinstance(operand, ArrayBase):
        return _core.asarray(operand, dtype, stream=stream)
    if isinstance(operand, np.ndarray):
        return operand.astype(dtype, copy=False)
    # Integers compare by value, even beyond the range of the dtype.
    return operand if compares and dtype.kind in "iuO" else np.array(operand, dtype)


def _chosen_order(order: str | None, operands: Sequence[Any]) -> str | None:
    if order not in ("A", "a"):
        return order
    return "F" if all(x.flags.f_contiguous for x in operands if type(x) not in _WEAK) else "C"


def _write(result: Any, out: Any, stream: Any, broadcasts: bool) -> Any:
    """Convert `result` into `out`, whatever that loses, and return `out`."""
    if out.shape != (np.broadcast_shapes(result.shape, out.shape) if broadcasts else result.shape):
        raise ValueError(f"the output has shape {out.shape}, but the result {result.shape}")
    return out.fill(result, stream)


def call(
    function: Callable[..., Any],
    ufunc: np.ufunc,
    inputs: Sequence[Any],
    out: Any = None,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
    order: str | None = "K",
    allocator: Any = None,
    **options: Any,
) -> Any:
    """Run `function` in the types that `ufunc` would choose, and raise where that would."""
    operands = list(map(typed_or_weak, inputs))
    outs = out if isinstance(out, tuple) else (out,) * ufunc.nout
    if not all(one is None or isinstance(one, ArrayBase) for one in outs):
        raise TypeError("out must be a device array; .get() copies a result to the host")
    if isinstance(out, ArrayBase) and ufunc.nout > 1:
        raise TypeError(f"{ufunc.__name__} has {ufunc.nout} results, so out must be a tuple")
    loop = _loop_types(ufunc, operands, outs, dtype, casting)

    order, stream = _chosen_order(order, operands), options.get("stream")
    compares = ufunc.nin == 2 and loop[-1].kind == "b"
    pairs = zip(operands, loop, strict=False)
    results = function(*(_converted(x, to, compares, stream) for x, to in pairs), **options)
    new = {"order": order, "stream": stream, "allocator": allocator}
    delivered = tuple(
        _core.asarray(result, copy=True if allocator else None, **new)
        if one is None
        else _write(result, one, stream, broadcasts=ufunc.signature is None)
        for result, one in zip(results if ufunc.nout > 1 else [results], outs, strict=True)
    )
    return delivered if ufunc.nout > 1 else delivered[0]


def _ufunc_for(name: str) -> np.ufunc:
    """Return NumPy's ufunc for a function, or one with its typing rule where NumPy has none."""
    table = sorted(_core.elementwise_table(), key=lambda row: (row[0] != name, row[0]))
    typing = table[0][1:3]
    for other, operands, rule, aliases in table:
        for alias in (other, *aliases.split()):
            if (operands, rule) == typing and isinstance(ufunc := vars(np).get(alias), np.ufunc):
                return ufunc
    raise TypeError(f"{name}() takes no dtype, casting or order; convert its operands instead")


@functools.cache
def with_keywords(name: str) -> Callable[..., Any]:
    """Return the extension's elementwise function `name`, in a form that takes the keywords."""
    function, ufunc = getattr(_core, name), _ufunc_for(name)

    def run(*arguments: Any, **options: Any) -> Any:
        if len(arguments) - ufunc.nin not in (0, 1):
            raise TypeError(f"{name}() takes {ufunc.nin} operands, not {len(arguments)}")
        return call(function, ufunc, arguments[: ufunc.nin], *arguments[ufunc.nin :], **options)

    return run
