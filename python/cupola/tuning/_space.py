"""The variants of a kernel: what varies, and what each one compiles and launches.

One rule covers defines, template arguments and launch keywords. A list holds choices, a function
is called with the variant, and anything else is fixed. So

    defines={"TILE": [16, 32], "PAD": 1}, block=lambda v: (v.TILE, v.TILE)

gives two variants, and the first has -DTILE=16 -DPAD=1 and a block of (16, 16).
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import os
import random
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cupola._code import headers
from cupola.errors import InvalidValueError, LogicError, OutOfMemoryError
from cupola.kernels import Module

# Combinations that are looked at, whether all of a space or a sample of it.
_MOST_COMBINATIONS = 200_000
# These rule out one variant. Any other error is the program's, and ends the search.
REFUSALS = (LogicError, OutOfMemoryError)


class Variant:
    """One combination of choices. `v.TILE` or `v["TILE"]` gives any value that has a name."""

    def __init__(self, choices: dict[str, Any], rules: Mapping[str, Any]) -> None:
        self._choices, self._rules = choices, rules

    def __getitem__(self, name: str) -> Any:
        if name in self._choices:
            return self._choices[name]
        return resolve(self._rules[name], self)

    def __getattr__(self, name: str) -> Any:
        if name not in self._choices and name not in self._rules:
            known = ", ".join([*self._choices, *self._rules])
            raise AttributeError(f"a variant has no '{name}'; it has {known}")
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        # Rules are often lambdas, which do not pickle.
        return Variant, (self._choices, {name: self[name] for name in self._rules})

    def __repr__(self) -> str:
        return label(self._choices)


def label(choices: Mapping[str, Any]) -> str:
    """Return what messages call a variant."""
    return ", ".join(f"{name}={value}" for name, value in choices.items()) or "the only variant"


def resolve(value: Any, variant: Variant) -> Any:
    """Return a fixed value, or what a function makes of the variant."""
    return value(variant) if callable(value) else value


class Build(NamedTuple):
    """What decides a compile. Variants that agree in it share one."""

    kernel: str
    defines: tuple[tuple[str, str], ...]
    options: tuple[str, ...]


def _in_cpp(value: Any, words: tuple[str, str]) -> str:
    return words[bool(value)] if isinstance(value, bool | np.bool_) else str(value)


def _choices_in(name: str, value: Any, is_launch: bool) -> list[Any] | None:
    is_extents = is_launch and isinstance(value, tuple)
    if is_extents or isinstance(value, str) or not np.iterable(value):
        return None
    choices = value.tolist() if isinstance(value, np.ndarray) else list(value)
    if not choices:
        raise InvalidValueError(f"{name} has no choices")
    if len(set(map(repr, choices))) < len(choices):
        hint = "; the extents of one launch go in a tuple" * is_launch
        raise InvalidValueError(f"{name} has a choice twice in {choices}{hint}")
    return choices


def _sample(size: int, generator: random.Random) -> Iterable[int]:
    if size > sys.maxsize:  # which `sample` cannot take, and among which no number comes twice
        return (generator.randrange(size) for _ in range(_MOST_COMBINATIONS))
    return generator.sample(range(size), min(size, _MOST_COMBINATIONS))


@dataclasses.dataclass
class Space:
    """The arguments of `tune` that describe variants."""

    kernel: str
    arguments: Any
    options: Any
    defines: Mapping[str, Any]
    template: Mapping[str, Any]
    parameters: Mapping[str, Any]
    launch: Mapping[str, Any]

    def __post_init__(self) -> None:
        self._choices: dict[str, list[Any]] = {}
        self._rules: dict[str, Any] = {}
        for group in ("defines", "template", "parameters", "launch"):
            if not isinstance(values := getattr(self, group), Mapping):
                raise TypeError(f"{group} must map names to choices, as {{'TILE': [16, 32]}} does")
            for name, value in values.items():
                if name in self._choices or name in self._rules:
                    raise InvalidValueError(f"two things are named {name}; rename one")
                if choices := _choices_in(name, value, group == "launch"):
                    self._choices[name] = choices
                else:
                    self._rules[name] = value
        if not callable(self.arguments) and not isinstance(self.arguments, list | tuple):
            raise TypeError("the kernel's arguments go in a tuple, or come from a function")
        if isinstance(self.options, Iterable) and not isinstance(self.options, str):
            self.options = list(self.options)

    def variants(
        self, where: Callable[[Variant], object] | None, most: int | None, seed: int | None
    ) -> list[Variant]:
        """Return those that `where` allows: in order or, with a seed, shuffled."""
        size = math.prod(map(len, self._choices.values()))
        if seed is None and size > _MOST_COMBINATIONS:
            raise InvalidValueError(
                f"there are {size:,} combinations; limit the search with max_variants= or budget="
            )
        numbers = range(size) if seed is None else _sample(size, random.Random(seed))
        allowed = list(itertools.islice(filter(where, map(self._variant, numbers)), most))
        if not allowed:
            raise InvalidValueError("where= allows none of the variants")
        return allowed

    def _variant(self, number: int) -> Variant:
        chosen = {}
        for name, choices in reversed(self._choices.items()):
            number, place = divmod(number, len(choices))
            chosen[name] = choices[place]
        return Variant(dict(reversed(chosen.items())), self._rules)

    def build_of(self, variant: Variant) -> Build:
        """Return what the variant compiles."""
        listed = ", ".join(_in_cpp(variant[name], ("false", "true")) for name in self.template)
        options = resolve(self.options, variant)
        return Build(
            f"{self.kernel}<{listed}>" if self.template else self.kernel,
            tuple((name, _in_cpp(variant[name], ("0", "1"))) for name in self.defines),
            tuple(options.split() if isinstance(options, str) else options),
        )

    def launch_of(self, variant: Variant) -> dict[str, Any]:
        """Return the keywords of its launch."""
        return {name: variant[name] for name in self.launch}

    def arguments_of(self, variant: Variant) -> list[Any]:
        """Return the arguments of its launch."""
        return [resolve(argument, variant) for argument in resolve(self.arguments, variant)]

    def typical_arguments(self, variants: list[Variant]) -> list[Any]:
        """Return those of one variant, which stand for all, since making them may allocate."""
        for variant in variants:
            with contextlib.suppress(*REFUSALS):
                return self.arguments_of(variant)
        return []


class Source:
    """Text or a file, and those options of `Module` that all variants share."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        include_dirs: Iterable[str | os.PathLike[str]],
        relocatable: bool,
    ) -> None:
        if not isinstance(source, str | os.PathLike):
            raise TypeError(
                f"tune compiles the kernel itself, so it needs text or a path, "
                f"not a {type(source).__name__}"
            )
        if isinstance(include_dirs, str | os.PathLike):
            raise TypeError(f"include_dirs must be a list of folders, such as [{include_dirs!r}]")
        is_text = isinstance(source, str) and any(mark in source for mark in "{#;\n")
        self._given, self._path = os.fspath(source), None if is_text else Path(source)
        self._folders = [os.fspath(folder) for folder in include_dirs]
        self._relocatable = relocatable

    def compile(self, build: Build) -> Module:
        """Compile and load it in the current context."""
        make: Callable[..., Module] = Module.from_file if self._path else Module
        return make(
            self._given,
            options=build.options,
            defines=dict(build.defines),
            include_dirs=self._folders,
            instances=[build.kernel] if "<" in build.kernel else [],
            relocatable=self._relocatable,
        )

    def contents(self, flags: Iterable[str]) -> list[object]:
        """Return the text, with that of the headers that it includes with quotes."""
        text = self._path.read_bytes() if self._path else self._given
        search = {"flags": list(flags), "include_dirs": self._folders, "file_name": self._path}
        reached = headers.gather(text, search) or {"files": {}}
        return [text, self._relocatable, *reached["files"].values()]
