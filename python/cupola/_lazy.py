"""Imports on first use. Loading all of both faces would take longer than a short program runs."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any


def take_names_on_first_use(namespace: dict[str, Any], source: str) -> None:
    """Make a module take over the `__all__` of `source` when it is first asked for a public name.

    `source` must assign its `__all__` after its imports. Names that were set meanwhile are kept.
    """

    def load() -> None:
        module = importlib.import_module(source)
        if hasattr(module, "__all__"):
            for name in ("__all__", *module.__all__):
                namespace.setdefault(name, getattr(module, name))
            # Python looks attributes up faster in a module that has no such hook.
            namespace.pop("__getattr__", None)

    def get(name: str) -> Any:
        if not name.startswith("_") or name.startswith(("__all__", "__array")):
            load()
        if name not in namespace:
            raise AttributeError(f"module '{namespace['__name__']}' has no attribute '{name}'")
        return namespace[name]

    def list_names() -> list[str]:
        load()
        return list(namespace)

    namespace.update(__getattr__=get, __dir__=list_names)


class _LazyFunction:
    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name
        self.__doc__ = None

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(importlib.import_module(self._module), self._name)
        return function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._function.__get__(instance, owner)


class LazyFunctions:
    """A module of functions that is imported when one of them is called, or used as a method."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> _LazyFunction:
        if name.startswith("_"):
            raise AttributeError(name)
        function = self.__dict__[name] = _LazyFunction(self._module, name)
        return function
