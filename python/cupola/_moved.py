"""Keeps the former names of modules importable, because pickles hold them.

A pickle names a class or function by the module that defined it, even a private one: a Device of
the first release is stored as `cupola._devices.Device`. So a module that was in a release gets a
row here when it moves, and must still have the public names that it defined.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_NEW_NAMES = {
    "cupola._devices": "cupola.device",
    "cupola._interop": "cupola.interop",
    "cupola._memory": "cupola.memory",
    "cupola._modules": "cupola.kernels",
    "cupola._profiling": "cupola.profiling",
    "cupola._streams": "cupola.streams",
    "cupola._textures": "cupola.textures",
    "pycuda._c_parameters": "pycuda._generated.c_parameters",
    "pycuda._constants": "pycuda._driver_api.constants",
    "pycuda._context": "pycuda._driver_api.context",
    "pycuda._copies": "pycuda._driver_api.copies",
    "pycuda._cuda_arrays": "pycuda._driver_api.cuda_arrays",
    "pycuda._device_memory": "pycuda._driver_api.device_memory",
    "pycuda._function": "pycuda._driver_api.function",
    "pycuda._host_memory": "pycuda._driver_api.host_memory",
    "pycuda._module": "pycuda._driver_api.module",
    "pycuda._references": "pycuda._driver_api.references",
    "pycuda._snippets": "pycuda._generated.snippets",
}


class _Importer:
    """The finder and loader of those names. Python asks it only after its own have failed."""

    def find_spec(self: Any, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_NAMES else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_NEW_NAMES[module.__name__])


def install() -> None:
    """Make the former names importable."""
    sys.meta_path.append(_Importer())
