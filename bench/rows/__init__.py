"""The rows, a module a group."""

import importlib
import pkgutil

# These come first, in this order; any other module here follows.
FIRST = ("small", "large", "layouts", "transfer", "expression", "program", "everyday")


def load() -> None:
    for name in (*FIRST, *(module.name for module in pkgutil.iter_modules(__path__))):
        importlib.import_module(f"{__name__}.{name}")
