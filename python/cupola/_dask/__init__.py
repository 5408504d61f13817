"""Makes cupola.Array known to dask.array, whichever of the two is loaded first.

Dask has tables of the types of chunks, and no entry point that fills them. They are needed in every
worker too, where no line of the user's runs. Nothing here imports Dask until the program has.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_WATCHED = "dask.array"


def _register(array_class: type) -> None:
    try:
        from . import backend

        backend.register(array_class)
    except (ImportError, AttributeError) as error:  # a Dask that has moved them must still import
        import warnings

        warnings.warn(f"Cupola cannot register its arrays with this Dask: {error}", stacklevel=2)


class _Watcher:
    """A finder that lets the others find dask.array, and registers once that has been run."""

    def __init__(self, array_class: type) -> None:
        self._array_class = array_class

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _WATCHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                spec.loader = _Loader(spec.loader, self._array_class)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, array_class: type) -> None:
        self._loader, self._array_class = loader, array_class

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        _register(self._array_class)


def register_when_imported(array_class: type) -> None:
    """Register the class now if dask.array has been imported, and otherwise when it is."""
    sys.meta_path.insert(0, _Watcher(array_class))
    if sys.modules.get(_WATCHED) is not None:
        _register(array_class)
