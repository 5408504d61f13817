"""Subscripts with integer arrays, masks or field names, by NumPy's rules.

A subscript is split into a view, for its basic part, and one gather or mask on adjacent axes.
The extension does the usual ones itself, in python/ext/array/selection.c.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import BOUNDS_CLIP, BOUNDS_RAISE, BOUNDS_RAISE_LATER, BOUNDS_WRAP
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

if TYPE_CHECKING:
    from .array import Array


def bounds_for(*indices: object, mode: str = "raise") -> int:
    """Check host indices at once. Waiting for those on the device would stall the stream."""
    if mode == "raise":
        return (
            BOUNDS_RAISE_LATER if all(isinstance(i, ArrayBase) for i in indices) else BOUNDS_RAISE
        )
    if mode not in ("wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    return BOUNDS_WRAP if mode == "wrap" else BOUNDS_CLIP


def as_index_array(item: Any) -> Any:
    """Return `item` as a NumPy or device array of integers or bools."""
    if not isinstance(item, ArrayBase | np.ndarray):
        from .conversion import to_either_array

        item = to_either_array(item)
        if item.size == 0:
            item = item.astype(np.intp)
    if item.dtype.kind not in "biu":
        raise IndexError(
            "an index must be an integer, a slice, an ellipsis, None, or an array of integers "
            f"or bools, not {item.dtype}"
        )
    return item


def _is_integer(item: object) -> bool:
    if isinstance(item, np.ndarray):
        return item.ndim == 0 and item.dtype.kind in "iu"
    return hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | ArrayBase)


def _is_array(item: object) -> bool:
    return not (item is None or item is Ellipsis or isinstance(item, slice) or _is_integer(item))


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if _is_array(item) and item.dtype.kind == "b" else 1


def _split(array: Any, key: Any) -> tuple[Any, int, list[Any]]:
    """Return a view, and the index arrays that apply to its axes from the returned one on."""
    if isinstance(key, ArrayBase) and key.ndim:
        return array, 0, [as_index_array(key)]
    items = [
        as_index_array(i) if _is_array(i) else i for i in (key if isinstance(key, tuple) else [key])
    ]
    spare = array.ndim - sum(map(_axes_taken, items))
    basic: list[Any] = []
    axes: list[int] = []
    indices, places = [], []
    axis = 0
    for place, item in enumerate(items):
        if _is_integer(item):
            places.append(place)
            basic.append(item)
        elif not _is_array(item):
            basic.append(item)
            axis += spare if item is Ellipsis else 1
        else:
            taken = _axes_taken(item)
            # A lone bool adds an axis of length 1, and masks that.
            basic += [slice(None)] * taken or [None]
            indices.append(item if taken else item.reshape(1))
            axes += range(axis, axis + max(taken, 1))
            axis = axes[-1] + 1
            places.append(place)
    view = array[tuple(basic)]
    if places[-1] - places[0] == len(places) - 1:
        return view, axes[0], indices
    return view.transpose(axes + [i for i in range(view.ndim) if i not in axes]), 0, indices


def _check_mask(view: ArrayBase, axis: int, mask: Any) -> None:
    covered = view.shape[axis : axis + mask.ndim]
    # NumPy lets an axis of length 0 in the mask stand for any.
    if len(covered) < mask.ndim or any(
        length not in (0, wanted) for length, wanted in zip(mask.shape, covered, strict=True)
    ):
        raise IndexError(f"a mask of shape {mask.shape} does not match axes of shape {covered}")


def _is_one_mask(view: ArrayBase, axis: int, indices: list[Any]) -> bool:
    mask, *others = indices
    fits = mask.dtype.kind == "b" and mask.shape == view.shape[axis : axis + mask.ndim]
    return fits and not others


def _positions(view: ArrayBase, axis: int, indices: list[Any]) -> tuple[Any, ...]:
    """Replace each mask by the coordinates that it selects."""
    positions: list[Any] = []
    for index in indices:
        if index.dtype.kind == "b":
            _check_mask(view, axis + len(positions), index)
            positions.extend(_core.nonzero(index))
        else:
            positions.append(index)
    shapes = [position.shape for position in positions]
    try:
        if len(shapes) > 1:
            np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    return tuple(positions)


def basic_view(array: Any, key: Any) -> Any:
    """Return the view that `key` selects, or None if it holds an array."""
    items = key if isinstance(key, tuple) else (key,)
    if any(map(_is_array, items)):
        return None
    return array[items if ... in items else (*items, ...)]


def chosen_places(array: Any, key: Any) -> tuple[Any, int, tuple[Any, ...], int]:
    """Return the view, axis, integer arrays and bounds of a scatter to `array[key]`."""
    view, axis, indices = _split(array, key)
    return view, axis, _positions(view, axis, indices), bounds_for(*indices)


def _field(array: Array, name: str) -> Array:
    fields = array.dtype.fields
    if fields is None:
        raise IndexError(f"{name!r} is no index: elements of {array.dtype} have no fields")
    if name not in fields:
        raise ValueError(f"elements of {array.dtype} have no field {name!r}")
    dtype, offset = fields[name][:2]
    member = array.getfield(dtype, offset)
    if dtype.subdtype is None:
        return member
    element, shape = dtype.subdtype
    return member[..., None].view(element).reshape(array.shape + shape, copy=False)


def read_selection(array: Array, key: Any) -> Array:
    """Return `array[key]`."""
    if isinstance(key, str):
        return _field(array, key)
    view, axis, indices = _split(array, key)
    if _is_one_mask(view, axis, indices):
        return _core.select(view, axis, indices[0], like=array)
    positions = _positions(view, axis, indices)
    return _core.gather(view, axis, positions, bounds_for(*indices), like=array)


def as_values(value: Any, dtype: np.dtype[Any], beside: ArrayBase) -> Any:
    """Return `value` as an array on the device of `beside`. A number needs no transfer."""
    if isinstance(value, ArrayBase):
        return value
    if isinstance(value, int | float | complex | np.generic):
        return _core.empty((), dtype, device=beside._device_number).fill(value)
    return _core.asarray(value, dtype, device=beside._device_number)


def cycled(values: Array, count: int) -> Array:
    """Return a vector of `count` values, for which those given repeat or are cut off."""
    vector = values.reshape(-1)
    repeated: Array = _core.tile(vector, -(-count // vector.size))
    return repeated[:count]


def write_selection(array: Array, key: Any, value: Any) -> None:
    """Do `array[key] = value`."""
    if isinstance(key, str):
        _field(array, key)[...] = value
        return
    view, axis, indices = _split(array, key)
    values = as_values(value, array.dtype, array)
    if values.dtype != array.dtype:
        values = values.astype(array.dtype)
    if _is_one_mask(view, axis, indices):
        _core.assign_selected(view, axis, indices[0], values)
    else:
        _core.scatter(view, axis, _positions(view, axis, indices), values, bounds_for(*indices))
