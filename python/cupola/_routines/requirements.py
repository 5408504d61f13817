"""Forms of `asarray` that ask more of the result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola._arrays.arguments import device_for
from cupola._arrays.array import Array
from cupola._arrays.creation import asarray
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand

__all__ = ["asanyarray", "asarray_chkfinite", "require"]

_LETTERS = {
    "ALIGNED": "A", "CONTIGUOUS": "C", "C_CONTIGUOUS": "C", "ENSUREARRAY": "E", "FORTRAN": "F",
    "F_CONTIGUOUS": "F", "OWNDATA": "O", "WRITEABLE": "W",
}  # fmt: skip


def asanyarray(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Array | None = None,
) -> Array:
    """Do what `asarray` does, but pass on an instance of a subclass that needs no conversion."""
    result = asarray(a, dtype, order or "K", device=device_for(device, like), copy=copy)
    if isinstance(a, Array) and type(a) is not Array and result.gpudata == a[...].gpudata:
        return a if result.dtype == a.dtype else result
    return result


def asarray_chkfinite(
    a: Operand, dtype: DTypeLike | None = None, order: str | None = None
) -> Array:
    """Do what `asarray` does, then wait, and raise ValueError if there is a NaN or an infinity."""
    a = asarray(a, dtype, order or "K")
    if a.dtype.kind not in "biu" and not _core.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a


def _is_aligned(a: Array) -> bool:
    # Memory of its own is aligned, which spares taking the address and so ending fusion.
    return a.base is None or all(n % a.dtype.alignment == 0 for n in (a.ptr, *a.strides))


def require(
    a: Operand,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: Array | None = None,
) -> Array:
    """Return the array, or a copy if it is not all that `requirements` asks.

    They are "C" or "F" order, "A" for aligned, "W" for writeable, and "O" for owning its memory.
    "E" asks for a plain Array.
    """
    wanted = {_LETTERS.get(name.upper(), name.upper()) for name in requirements or ()}
    if unknown := wanted - set(_LETTERS.values()):
        raise KeyError(f"{sorted(unknown)} are not among the requirements {list(_LETTERS)}")
    if {"C", "F"} <= wanted:
        raise ValueError("an array cannot be required to have both C and Fortran order")
    order = "C" if "C" in wanted else "F" if "F" in wanted else "K"
    a = (asarray if "E" in wanted else asanyarray)(a, dtype, order, device=device_for(None, like))
    lacks = (
        ("W" in wanted and not a.flags.writeable)
        or ("O" in wanted and a.base is not None)
        or ("A" in wanted and not _is_aligned(a))
    )
    return a.copy(order) if lacks else a
