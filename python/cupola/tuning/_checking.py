"""Whether a variant's results are right.

Variants add in different orders, so floats pass if `|found - wanted| <= atol + rtol * |wanted|`.
A sum that cancels to nearly nothing keeps the rounding errors of its terms. So `atol` is by default
`rtol` times the size of a typical element: among float32 values around 100, an element that should
be 0.001 may be 0.01 off. Typical means the median, which a few huge values cannot inflate.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cupola._arrays.array import Array
from cupola._arrays.creation import asarray
from cupola.errors import InvalidValueError
from cupola.tuning._outputs import Outputs, copy_of

_RTOL = {
    "float64": 1e-10,
    "complex128": 1e-10,
    "float32": 1e-4,
    "complex64": 1e-4,
    # A few units in the last place, and for float8 one.
    "float16": 2**-8,
    "bfloat16": 2**-6,
    "float8_e4m3fn": 2**-3,
    "float8_e5m2": 2**-2,
}
# Up to this many elements, NumPy is done before a kernel that compares them has compiled.
_SMALL = 1 << 16


def _is_for_numpy(array: Array) -> bool:
    # The CPU device is slower, and its checker would report reading an output that is still empty.
    return array.size <= _SMALL or bool(array.dtype.names) or array.device.is_cpu


def _typical_size(values: Any) -> float:
    flat = values.reshape(-1)
    if flat.size > _SMALL:
        flat = flat[np.random.default_rng(0).integers(flat.size, size=_SMALL // 16)]
    sizes = np.abs((flat.get() if isinstance(flat, Array) else flat).astype(complex))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0.0


def _differs(found: Any, wanted: Any, rtol: float | None, atol: float | None) -> Any:
    """Return a mask. The arrays are both NumPy's or both ours, which NumPy hands back to us."""
    if found.dtype.name not in _RTOL:
        return found != wanted
    if rtol is None:
        rtol = max(_RTOL[found.dtype.name], _RTOL.get(wanted.dtype.name, 0))
    is_complex = "c" in (found.dtype.kind, wanted.dtype.kind)
    wide = "complex128" if is_complex else "float64" if found.itemsize == 8 else "float32"
    with np.errstate(all="ignore"):
        if atol is None:
            atol = rtol * _typical_size(wanted)
        found, wanted = found.astype(wide, copy=False), wanted.astype(wide, copy=False)
        return ~np.isclose(found, wanted, rtol=rtol, atol=atol, equal_nan=True)


def _element(array: Any, index: tuple[int, ...]) -> str:
    """Return it with as many digits as tell it from its neighbours in its dtype."""
    element = array[index]
    return str(element.get()[()] if isinstance(element, Array) else element)


def difference(name: str, found: Any, wanted: Any, rtol: float | None, atol: float | None) -> str:
    """Return how an array differs from its reference, or "" if it does not."""
    if found.size != wanted.size:
        return f"'{name}' has the shape {found.shape}, and its reference {wanted.shape}"
    if isinstance(found, Array) and _is_for_numpy(found):
        found, wanted = found.get(), wanted.get()
    wanted = wanted.reshape(found.shape)
    if fields := found.dtype.names:
        parts = (difference(f"{name}.{f}", found[f], wanted[f], rtol, atol) for f in fields)
        return next(filter(None, parts), "")
    mask = _differs(found, wanted, rtol, atol)
    if not (count := int(mask.sum())):
        return ""
    index = tuple(map(int, np.unravel_index(int(mask.argmax()), found.shape)))
    return (
        f"{count} of {found.size} elements differ; {name}{list(index)} is "
        f"{_element(found, index)}, not {_element(wanted, index)}"
    )


def changed(outputs: Outputs) -> list[str]:
    """Return the names of the arrays that no longer have their values."""
    arrays = outputs.arrays.items()
    return [name for name, array in arrays if difference(name, array, outputs.before[name], 0, 0)]


def _by_name(reference: Any, outputs: Outputs) -> dict[str, Any]:
    written = ", ".join(outputs.arrays) or "nothing"
    if not isinstance(reference, Mapping):
        if len(outputs.arrays) != 1:
            raise InvalidValueError(
                f"the kernel may write {written}, so say what the reference is for: "
                "reference={'name': values}"
            )
        return dict.fromkeys(outputs.arrays, reference)
    places: dict[Any, str] = dict(enumerate(outputs.names))
    named: dict[Any, Any] = {places.get(key, key): values for key, values in reference.items()}
    if not named or named.keys() - outputs.arrays.keys():
        raise InvalidValueError(
            f"there are references for {list(reference)}, but the kernel may write {written}"
        )
    return named


class Judge:
    """Holds the reference, from the first time that it is needed, and compares results with it."""

    def __init__(
        self,
        reference: Any,
        check: Callable[..., object] | bool,
        rtol: float | None,
        atol: float | None,
    ) -> None:
        if reference is not None and check is not True:
            raise TypeError("give either reference= or check=")
        self._reference, self._check, self._tolerances = reference, check, (rtol, atol)
        self._wanted: dict[str, Array] | None = None
        self.trusts_first = reference is None and check is True
        self.has_reference = reference is not None or callable(check)
        self.is_blind = False
        """Whether a variant that writes nothing would pass."""

    def description(self) -> str:
        """Return a sentence that says what was compared."""
        if self._check is not True:
            return "Results were " + ("judged by check=." if self._check else "not checked.")
        if not self._wanted:
            return "Results were not checked, since the kernel is given no array to write."
        basis = "those of the first variant that ran" if self.trusts_first else "the reference"
        return f"Results in {', '.join(self._wanted)} were compared with {basis}."

    def settings(self) -> list[object]:
        """Return what a remembered verdict depends on, apart from the reference's values."""
        return [self.trusts_first, self.has_reference, self._tolerances]

    def prepare(self, arguments: Sequence[Any], outputs: Outputs) -> None:
        """Take the reference, before the first variant runs."""
        if self._reference is None or self._wanted is not None:
            return
        given = self._reference
        if callable(given):
            given = given(*arguments)
            given = outputs.arrays if given is None else given
        wanted = {name: asarray(values) for name, values in _by_name(given, outputs).items()}
        for name, values in wanted.items():
            shape = outputs.arrays[name].shape
            is_flat = min(len(shape), values.ndim) <= 1 and values.size == outputs.arrays[name].size
            if values.shape != shape and not is_flat:
                raise InvalidValueError(
                    f"'{name}' has the shape {shape}, and its reference {values.shape}; "
                    "to compare a part, use check="
                )
        self._adopt(wanted, outputs)
        outputs.restore()

    def _adopt(self, wanted: Mapping[str, Array], outputs: Outputs) -> None:
        self._wanted = {name: copy_of(values) for name, values in wanted.items()}
        self.is_blind = bool(wanted) and not self._compare(outputs.before)

    def objection(self, arguments: Sequence[Any], outputs: Outputs) -> str:
        """Return what is wrong with the results of the variant that has just run, or ""."""
        if callable(self._check):
            try:
                verdict = self._check(*arguments)
            except AssertionError as error:
                return str(error).strip() or "an assertion of check= failed"
            return "" if verdict is None or verdict else "check= refused it"
        if self.trusts_first and self._wanted is None:
            self._adopt(outputs.arrays, outputs)
            return ""
        return self._compare(outputs.arrays)

    def _compare(self, found: Mapping[str, Array]) -> str:
        # A workspace may be None in some variants.
        differences = (
            difference(name, found[name], wanted, *self._tolerances)
            for name, wanted in (self._wanted or {}).items()
            if name in found
        )
        return next(filter(None, differences), "")
