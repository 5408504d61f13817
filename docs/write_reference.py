"""Writes reference.md from the signatures and docstrings of the built package: `make reference`."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cupola

# The modules whose `__all__` makes up each section of the package's own names.
SUBJECTS = {
    "Making arrays": "_arrays.creation _arrays.grids _routines.ranges _routines.matrices "
    "_routines.requirements _routines.windows",
    "Files": "_arrays.storage",
    "Types and questions": "_arrays.dtypes _routines.inquiries _routines.overlap",
    "Elementwise functions": "_arrays.operations _arrays.elementwise _routines.arithmetic",
    "Reductions and statistics": "_arrays.statistics _routines.moments _routines.nan_statistics "
    "_routines.quantiles _routines.histograms",
    "Rearranging": "_arrays.manipulation _routines.padding _routines.axes _routines.stacking "
    "_routines.editing",
    "Picking, sorting and sets": "_arrays.searching _routines.selection _routines.positions "
    "_routines.sets",
    "Products": "_arrays.products _routines.einsum",
    "Calculus and polynomials": "_routines.calculus _routines.convolution "
    "_routines.interpolation _routines.polynomials",
    "Kernels from snippets": "_arrays.kernels",
    "The array": "_arrays.array",
}
SUBMODULES = ("fft", "linalg", "random", "sparse", "lib.stride_tricks", "fusion")
INTRODUCTION = """# Reference

`make reference` writes this page from the code. It gives the first paragraph of each docstring,
and `help()` gives the rest, with the types. `cupola.ndarray` is `Array`.
[Coming from NumPy or CuPy](coming-from-numpy.md) lists the differences.

`stream=` is where the work goes, by default the thread's current stream. `allocator=` is a
callable from a number of bytes to device memory. `**options` stands for such keywords. A `ufunc`
takes its operands, and then
`{}`.
"""


class Verbatim(str):
    """A default value that a signature shows with no quotes."""

    def __repr__(self) -> str:
        return str(self)


def shown(default: Any) -> Any:
    if default is ... or type(default) is object:
        return Verbatim("...")
    is_named = callable(default) and default is not inspect.Parameter.empty
    return Verbatim(default.__name__) if is_named else default


def parameters(function: Any) -> list[inspect.Parameter] | None:
    try:
        given = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [p.replace(annotation=p.empty, default=shown(p.default)) for p in given]


def call_of(name: str, value: Any, takes_self: bool) -> str:
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return f"`{name}`"
    # Only some Pythons give a subclass the signature of `partial`, which is not ours to describe.
    is_partial = inspect.isclass(value) and issubclass(value, functools.partial)
    if is_partial or (found := parameters(value)) is None:
        return f"`{name}(...)`"
    if isinstance(value, cupola.ufunc):
        return f"`{name}({', '.join(p.name for p in found[: value.nin])})`, a ufunc"
    return f"`{name}{inspect.Signature(found[takes_self:])}`"


def line(name: str, value: Any, takes_self: bool = False) -> str:
    summary = " ".join(re.split(r"\n\s*\n", value.__doc__ or "")[0].split())
    return f"- {call_of(name, value, takes_self)}: {summary}".removesuffix(": ")


def is_ours(value: Any) -> bool:
    """Return whether Cupola describes it, unlike a number or what NumPy defines."""
    module = getattr(value, "__module__", None) or type(value).__module__
    return module.startswith("cupola")


def members(cls: type) -> Iterator[tuple[str, Any, bool]]:
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        value = getattr(cls, name, None)
        is_data = not callable(value) and not hasattr(value, "__get__")
        if not name.startswith("_") and is_ours(owner) and not is_data:
            yield name, value, not isinstance(vars(owner)[name], classmethod | staticmethod)


def alphabetical(name: str) -> tuple[str, str]:
    return name.lower(), name


def section(title: str, module: Any, names: set[str]) -> Iterator[str]:
    yield f"## {title}\n"
    described = {name for name in names if is_ours(getattr(module, name))}
    for name in sorted(described, key=alphabetical):
        value = getattr(module, name)
        yield line(name, value)
        if inspect.isclass(value):
            yield from (f"  {line(*member)}" for member in members(value))
    if others := sorted(names - described, key=alphabetical):
        yield "\n" * bool(described) + "As in NumPy: " + " ".join(f"`{n}`" for n in others) + "."
    yield ""


def page() -> str:
    names = [*cupola.__all__, "timeit"]
    left = {n for n in names if n[0] != "_" and not inspect.ismodule(getattr(cupola, n))}
    left.remove("ndarray")
    borrowed = {name for name in left if not is_ours(getattr(cupola, name))}
    left -= borrowed
    keywords = (parameters(cupola.add) or [])[2:]
    lines = [INTRODUCTION.format(str(inspect.Signature(keywords))[1:-1])]
    for title, sources in SUBJECTS.items():
        modules = [importlib.import_module(f"cupola.{source}") for source in sources.split()]
        names = {name for module in modules for name in module.__all__} & left
        lines += section(title, cupola, names)
        left -= names
    lines += section("Devices, modules, streams, memory and errors", cupola, left)
    lines += section("Dtypes, constants and helpers", cupola, borrowed)
    for name in SUBMODULES:
        module = importlib.import_module(f"cupola.{name}")
        lines += section(f"`cupola.{name}`", module, set(module.__all__))
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
