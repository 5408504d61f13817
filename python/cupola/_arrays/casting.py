"""The keywords of ufuncs, such as `dtype` and `where`, with types by NumPy's own rules."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from .arguments import WEAK_TYPES, typed_or_weak
from .conversion import to_either_array

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

KEYWORDS = frozenset({"dtype", "casting", "order", "signature", "subok", "where"})


def check_cast(from_: np.dtype[Any], to: DTypeLike, casting: Any) -> None:
    """Raise unless the rule `casting` allows the conversion."""
    if not np.can_cast(from_, to, casting):
        raise TypeError(
            f"cannot cast {from_} to {np.dtype(to)} under the rule {casting!r}; convert it with "
            "astype first"
        )


def as_mask(where: Any) -> Any:
    """Return the keyword `where` as an array of bools, on the side where it is."""
    if not isinstance(where, ArrayBase | np.ndarray):
        return to_either_array(where).astype(bool, copy=False)
    if where.dtype != bool:
        raise TypeError(f"where must hold bools, not {where.dtype}; compare it with 0")
    return where


def _loop_types(
    ufunc: np.ufunc, operands: Sequence[Any], outs: Sequence[Any], casting: Any, **chosen: Any
) -> tuple[np.dtype[Any], ...]:
    """Return the dtypes of NumPy's inputs and outputs, or raise as it does."""
    # A call on no elements checks the rule. resolve_dtypes can too, but crashes on some numbers.
    inputs = [x if type(x) in WEAK_TYPES else np.empty((0, 0), x.dtype) for x in operands]
    outputs = tuple(None if out is None else np.empty((0, 0), out.dtype) for out in outs)
    chosen = {key: value for key, value in chosen.items() if value is not None}
    with np.errstate(all="ignore"):
        ufunc(*inputs, out=outputs, casting=casting, **chosen)
    given = tuple(type(x) if type(x) in WEAK_TYPES else x.dtype for x in operands)
    if "dtype" in chosen:
        chosen = {"signature": (None,) * ufunc.nin + (chosen["dtype"],) * ufunc.nout}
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
    return "F" if all(x.flags.f_contiguous for x in operands if type(x) not in WEAK_TYPES) else "C"


def _check_out(out: Any) -> None:
    if out is not None and not isinstance(out, ArrayBase):
        raise TypeError("out must be a device array; .get() copies a result to the host")


def _masked(result: Any, mask: Any, out: Any, stream: Any) -> Any:
    """Return `result` where the mask is true, and elsewhere what `out` holds, or zeros."""
    if out is None:
        return _core.where(mask, result, np.zeros((), result.dtype), stream=stream)
    return _core.where(mask, _core.asarray(result, out.dtype, stream=stream), out, stream=stream)


def deliver(
    result: Any, dtype: Any = None, out: Any = None, broadcasts: bool = False, **options: Any
) -> Any:
    """Return `result` as `dtype`, with the options of `asarray`, or converted into `out`."""
    if out is None:
        copy = True if options.get("allocator") else None
        return _core.asarray(result, dtype, copy=copy, **options)
    _check_out(out)
    if out.shape != (np.broadcast_shapes(result.shape, out.shape) if broadcasts else result.shape):
        raise ValueError(f"the output has shape {out.shape}, but the result {result.shape}")
    return out.fill(result, options.get("stream"))


def call(
    function: Callable[..., Any],
    ufunc: np.ufunc,
    inputs: Sequence[Any],
    out: Any = None,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
    order: str | None = "K",
    allocator: Any = None,
    *,
    where: Any = True,
    subok: bool = True,
    signature: Any = None,
    **options: Any,
) -> Any:
    """Run `function` in the types that `ufunc` would choose, and raise where that would."""
    operands = list(map(typed_or_weak, inputs))
    outs = out if isinstance(out, tuple) else (None if out is ... else out,) * ufunc.nout
    for one in outs:
        _check_out(one)
    if isinstance(out, ArrayBase) and ufunc.nout > 1:
        raise TypeError(f"{ufunc.__name__} has {ufunc.nout} results, so out must be a tuple")
    loop = _loop_types(ufunc, operands, outs, casting, dtype=dtype, signature=signature)

    order, stream = _chosen_order(order, operands), options.get("stream")
    compares = ufunc.nin == 2 and loop[-1].kind == "b"
    pairs = zip(operands, loop, strict=False)
    operands = [_converted(x, to, compares, stream) for x, to in pairs]
    mask = None if where is True else as_mask(where)
    if mask is not None and ufunc is np.power and loop[1].kind == "i":
        # A negative exponent is an error only where it is chosen.
        operands[1] = _core.where(mask, operands[1], 1, stream=stream)
    results = function(*operands, **options)
    new = {"order": order, "stream": stream, "allocator": allocator}
    delivered = tuple(
        deliver(
            result if mask is None else _masked(result, mask, one, stream),
            out=one,
            broadcasts=ufunc.signature is None,
            **new,
        )
        for result, one in zip(results if ufunc.nout > 1 else [results], outs, strict=True)
    )
    return delivered if ufunc.nout > 1 else delivered[0]


def call_for_two(
    function: Callable[..., Any], ufunc: np.ufunc, inputs: Sequence[Any], outs: tuple[Any, ...],
    options: dict[str, Any],
) -> tuple[Any, Any]:  # fmt: skip
    """Do `call` for a ufunc of two results, whose outputs may follow its operands one by one."""
    if len(outs) > 2 or (outs and "out" in options):
        raise TypeError(f"{ufunc.__name__}() takes at most two outputs, by position or as out")
    if outs:
        options["out"] = outs[0] if isinstance(outs[0], tuple) else (*outs, None)[:2]
    results: tuple[Any, Any] = call(function, ufunc, inputs, **options)
    return results


def call_product(
    function: Callable[..., Any], x1: Any, x2: Any, out: Any, dtype: Any = None,
    casting: str | None = None, **options: Any,
) -> Any:  # fmt: skip
    """Do `call` for matmul or vecdot.

    With no `casting`, the factors become `dtype` whatever they lose. NumPy would refuse that, but
    programs may rely on it.
    """
    factors = list(map(typed_or_weak, (x1, x2)))
    if casting is None and dtype is not None:
        factors = [_converted(x, dtype, False, options.get("stream")) for x in factors]
    rule = "same_kind" if casting is None else casting
    return call(function, np.matmul, factors, out, dtype, rule, **options)


def _ufunc_for(name: str) -> np.ufunc:
    """Return NumPy's ufunc for a function, or one with its typing rule where NumPy has none."""
    table = sorted(_core.elementwise_table(), key=lambda row: (row[0] != name, row[0]))
    typing = table[0][1:3]
    for other, operands, rule, aliases in table:
        for alias in (other, *aliases.split()):
            if (operands, rule) == typing and isinstance(ufunc := vars(np).get(alias), np.ufunc):
                return ufunc
    raise TypeError(f"{name}() takes its operands, and no keywords but out, stream and allocator")


@functools.cache
def with_keywords(name: str) -> Callable[..., Any]:
    """Return the extension's elementwise function `name`, in a form that takes the keywords."""
    function, ufunc = getattr(_core, name), _ufunc_for(name)

    def run(
        *arguments: Any, out: Any = None, where: Any = True, dtype: Any = None,
        casting: Any = "same_kind", order: str | None = "K", subok: bool = True,
        signature: Any = None, stream: Any = None, allocator: Any = None,
    ) -> Any:  # fmt: skip
        inputs, outs = arguments[: ufunc.nin], arguments[ufunc.nin :]
        if len(inputs) < ufunc.nin or len(outs) + (out is not None) > 1:
            raise TypeError(
                f"{name}() takes {ufunc.nin} operands and at most one output, but got "
                f"{len(arguments) + (out is not None)} in all"
            )
        return call(
            function, ufunc, inputs, outs or out, dtype, casting, order, allocator,
            where=where, signature=signature, stream=stream,
        )  # fmt: skip

    run.__qualname__ = name  # which errors about the arguments show
    return run
