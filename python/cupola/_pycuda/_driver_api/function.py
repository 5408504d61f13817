"""Kernels, whose calls are in C."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core
from cupola._attributes import attribute_property
from cupola._code.recipe import RecipeKernel
from cupola.errors import CupolaWarning, InvalidValueError, LogicError

from .constants import function_attribute

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_NUMBER_CODES = "?bBhHiIlLqQefdFD"
_SIZE_CODES = {"n": "q", "N": "Q"}
# What a pickle keeps of a Function, whose attributes have an underscore before these names.
_SETTINGS = ("types", "attributes", "cache_config", "block", "shared")


def _read_format(codes: str) -> list[np.dtype[Any] | None]:
    """The dtype of each number in a format of the struct module, and None for other items."""
    types: list[np.dtype[Any] | None] = []
    for digits, code in re.findall(r"(\d*)(\S)", codes.lstrip("@=<")):
        count = int(digits or 1)
        if code in _NUMBER_CODES or code in _SIZE_CODES:
            types += [np.dtype(_SIZE_CODES.get(code, code))] * count
        elif code in "Pcsp":
            types += [None] * (1 if code in "sp" else count)
        elif code != "x":
            raise InvalidValueError(f"'{code}' in '{codes}' is no type code of the struct module")
    return types


class Function(RecipeKernel, _core.Function):
    """A kernel, from `Module.get_function`. Its attributes can be read in lower case.

    `function(*args, block, grid=(1, 1), stream=None, shared=0, texrefs=(), time_kernel=False)`
    launches it. The arguments are laid out by the kernel's real signature.
    """

    __module__ = "pycuda.driver"
    # Textures and arguments are handles, which mean nothing elsewhere.
    _transient = (*RecipeKernel._transient, *map("_".__add__, _SETTINGS), "texrefs", "_arguments")

    texrefs: tuple[Any, ...] = ()
    _types: list[np.dtype[Any] | None] | None = None
    _attributes: tuple[tuple[int, int], ...] = ()
    _cache_config: int | None = None
    _block: tuple[int, int, int] | None = None
    _shared = 0
    _arguments: tuple[Any, ...] = ()

    def prepare(
        self, arg_types: str | Iterable[DTypeLike], texrefs: Iterable[Any] | None = None
    ) -> Function:
        """Name the types that `prepared_call` takes, as struct codes or NumPy types."""
        types: list[np.dtype[Any] | None] = []
        for item in [arg_types] if isinstance(arg_types, str) else arg_types:
            if isinstance(item, str):
                types += _read_format(item)
            else:
                types.append(None if item is None else np.dtype(item))
        self._prepare(types)
        self._types = types
        self.texrefs = tuple(texrefs or ())
        return self

    def prepared_timed_call(
        self, grid: Any, block: Any, *args: Any, shared_size: int = 0
    ) -> Callable[[], float]:
        """Like `prepared_call`. The result waits when called, and gives the kernel's seconds."""
        start, end = _core.Event(), _core.Event()
        start.record()
        self.prepared_call(grid, block, *args, shared_size=shared_size)
        end.record()
        return lambda: end.milliseconds_since(start) / 1000

    def get_attribute(self, attr: int) -> int:
        """Return the value of a `function_attribute`."""
        return self._get_attribute(attr)

    def set_attribute(self, attr: int, value: int) -> None:
        """Change a `function_attribute`."""
        self._set_attribute(attr, value)
        self._attributes = tuple({**dict(self._attributes), int(attr): int(value)}.items())

    def set_cache_config(self, fc: int) -> None:
        """Set this kernel's `func_cache` preference."""
        self._set_cache_config(fc)
        self._cache_config = int(fc)

    def set_shared_config(self, sc: int) -> None:
        """Accept a `shared_config`. The banks of every GPU that CUDA supports are fixed."""

    def param_set_texref(self, texref: Any) -> None:
        """Accept a texture reference. Those of the module are always available to its kernels."""

    def set_block_shape(self, x: int, y: int, z: int) -> None:
        """Set the block for `launch` and `launch_grid`."""
        self._block = x, y, z

    def set_shared_size(self, bytes: int) -> None:
        """Set the dynamic shared memory for `launch` and `launch_grid`."""
        self._shared = bytes

    def param_set(self, *args: Any) -> None:
        """Set the arguments for `launch` and `launch_grid`."""
        self._arguments = args

    def launch(self) -> None:
        """Launch one block."""
        self.launch_grid_async(1, 1, None)

    def launch_grid(self, width: int, height: int) -> None:
        """Launch a grid of blocks."""
        self.launch_grid_async(width, height, None)

    def launch_grid_async(self, width: int, height: int, stream: _core.Stream | None) -> None:
        """Launch a grid of blocks on a stream."""
        if self._block is None:
            raise LogicError("call set_block_shape() first, or call the function with block=")
        grid = width, height
        self(*self._arguments, block=self._block, grid=grid, shared=self._shared, stream=stream)

    def _definition(self) -> dict[str, Any]:
        return {**super()._definition(), **{name: getattr(self, f"_{name}") for name in _SETTINGS}}

    def _restore(self, **definition: Any) -> None:
        super()._restore(**definition)
        vars(self).update({f"_{name}": definition[name] for name in _SETTINGS})

    def _apply_settings(self) -> None:
        if self._types is not None:
            self._prepare(self._types)
        if self._cache_config is not None:
            self._set_cache_config(self._cache_config)
        for attribute, value in self._attributes:
            self._set_attribute(attribute, value)

    def _round_grid_down(self, grid: tuple[Any, ...]) -> tuple[Any, ...]:
        """Programs from the time of Python 2 compute grids with `/`, which rounded down then."""
        whole = tuple(int(n) if isinstance(n, float | np.floating) else n for n in grid)
        if whole != grid:
            message = f"the grid {grid} of kernel '{self._name}' is rounded down to {whole}"
            warnings.warn(f"{message}; divide with //", CupolaWarning, stacklevel=2)
        return whole

    def __repr__(self) -> str:
        return f"<pycuda.driver.Function {self._name}>"


# Properties, since a __getattr__ would slow every lookup of prepared_call.
for _name, _attribute in function_attribute.names.items():
    if _attribute != function_attribute.MAX:
        setattr(Function, _name.lower(), attribute_property(_attribute))


_core.set_function_class(Function)
