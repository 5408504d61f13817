"""The C names of NumPy dtypes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cupola import _vectors
from cupola._arrays.dtypes import CUDA_NAMES, to_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_Argument = TypeVar("_Argument")


class TypeNameNotKnown(RuntimeError):
    """No dtype is registered under a C name."""


class _DTypesByName(dict[str, np.dtype[Any]]):
    """Also knows bfloat16 and float8, whose names stay free for a program to register."""

    def __missing__(self, name: str) -> np.dtype[Any]:
        return to_dtype({c_name: own for own, c_name in CUDA_NAMES.items()}[name])


class DTypeRegistry:
    """Maps C type names to dtypes and back. A dtype's first name is the one that it is given."""

    def __init__(self) -> None:
        self.dtype_to_name: dict[np.dtype[Any], str] = {}
        self.name_to_dtype: dict[str, np.dtype[Any]] = _DTypesByName()

    def get_or_register_dtype(
        self, names: str | Sequence[str], dtype: DTypeLike | None = None
    ) -> np.dtype[Any]:
        """Register `dtype` under `names` or, without a dtype, look the names up."""
        names = [names] if isinstance(names, str) else list(names)
        if dtype is None:
            return self._look_up(names)
        wanted = np.dtype(dtype)
        for name in names:
            if self.name_to_dtype.get(name, wanted) != wanted:
                raise RuntimeError(
                    f"'{name}' already stands for {self.name_to_dtype[name]}, not for {wanted}"
                )
        registered = self.name_to_dtype.get(self.dtype_to_name.setdefault(wanted, names[0]), wanted)
        self.name_to_dtype.update(dict.fromkeys(names, registered))
        return registered

    def dtype_to_ctype(self, dtype: DTypeLike) -> str:
        """Return the C name of `dtype`."""
        if dtype is None:
            raise ValueError("dtype may not be None")
        try:
            return self.dtype_to_name[np.dtype(dtype)]
        except KeyError:
            if name := CUDA_NAMES.get(np.dtype(dtype).name):
                return name
            raise ValueError(
                f"dtype '{np.dtype(dtype)}' has no C name; give it one with get_or_register_dtype"
            ) from None

    def _look_up(self, names: list[str]) -> np.dtype[Any]:
        for name in names:
            if name not in self.name_to_dtype and name not in CUDA_NAMES.values():
                raise TypeNameNotKnown(name)
        found = {self.name_to_dtype[name] for name in names}
        if len(found) != 1:
            raise ValueError(f"the names {names} do not stand for one dtype")
        return found.pop()


def _spellings(size: str, signed: bool) -> list[str]:
    """Every way to write a C integer type, the usual one first."""
    prefixes = ["", "signed "] if signed else ["unsigned "]
    sizes = [size] if size == "int" else [size, f"{size} int"]
    return [prefix + name for name in sizes for prefix in prefixes]


def _standard_registry() -> DTypeRegistry:
    registry = DTypeRegistry()
    standard: dict[str, list[str]] = {
        "bool": ["bool"],
        "int8": ["signed char", "char", "int8_t"],
        "uint8": ["unsigned char", "uint8_t"],
        "int16": [*_spellings("short", True), "int16_t"],
        "uint16": [
            *_spellings("short", False),
            "short unsigned int",
            "ushort",
            "uint16_t",
        ],
        "int32": [*_spellings("int", True), "int32_t"],
        "uint32": ["unsigned", "unsigned int", "uint", "uint32_t"],
        "int64": [*_spellings("long", True), *_spellings("long long", True), "int64_t"],
        "uint64": [
            *_spellings("long", False),
            *_spellings("long long", False),
            "uint64_t",
        ],
        "float16": ["__half", "half"],
        "float32": ["float"],
        "float64": ["double"],
        "complex64": ["pycuda::complex<float>"],
        "complex128": ["pycuda::complex<double>"],
    }
    standard["int64"] += ["ptrdiff_t", "intptr_t"]
    standard["uint64"] += [
        "long unsigned int",
        "long long unsigned int",
        "size_t",
        "uintptr_t",
    ]
    for dtype, names in standard.items():
        registry.get_or_register_dtype(names, dtype)
    for name, vector in _vectors.dtypes.items():
        registry.get_or_register_dtype(name, vector)
    return registry


TYPE_REGISTRY = _standard_registry()
NAME_TO_DTYPE = TYPE_REGISTRY.name_to_dtype
DTYPE_TO_NAME = TYPE_REGISTRY.dtype_to_name
dtype_to_ctype = TYPE_REGISTRY.dtype_to_ctype
get_or_register_dtype = TYPE_REGISTRY.get_or_register_dtype


def register_dtype(dtype: DTypeLike, c_names: Sequence[str] | str, alias_ok: bool = False) -> None:
    """Give `dtype` C names. Unless `alias_ok`, it must have none yet."""
    if not alias_ok and np.dtype(dtype) in DTYPE_TO_NAME:
        raise RuntimeError(
            f"dtype '{np.dtype(dtype)}' is already registered as '{dtype_to_ctype(dtype)}'; "
            "pass alias_ok=True to add a name"
        )
    get_or_register_dtype(c_names, dtype)


def parse_c_arg_backend(
    c_arg: str,
    scalar_arg_factory: Callable[[np.dtype[Any], str], _Argument],
    vec_arg_factory: Callable[[np.dtype[Any], str], _Argument],
    name_to_dtype: Callable[[str], np.dtype[Any]] = NAME_TO_DTYPE.__getitem__,
) -> _Argument:
    """Read one C parameter, and pass its dtype and name to the factory that suits it."""
    plain = re.sub(r"\b(const|volatile|__restrict__|__restrict|restrict)\b", " ", c_arg)
    match = re.fullmatch(r"([^*]+?)([\s*]+)(\w+)\s*((?:\[[\w\s]*\])*)", plain.strip())
    if not match:
        raise ValueError(f"'{c_arg}' is not a C parameter, such as 'float *x'")
    type_name, stars, name, brackets = match.groups()
    type_name = re.sub(r" ?([<>]) ?", r"\1", " ".join(type_name.split()))
    try:
        dtype = name_to_dtype(type_name)
    except KeyError:
        raise ValueError(
            f"unknown type '{type_name}' in '{c_arg.strip()}'; "
            "register it with pycuda.tools.get_or_register_dtype"
        ) from None
    return (vec_arg_factory if "*" in stars or brackets else scalar_arg_factory)(dtype, name)
