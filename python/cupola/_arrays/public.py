"""Gives functions the name of the public module that offers them."""

from collections.abc import Mapping
from types import BuiltinFunctionType, FunctionType
from typing import Any


def claim_functions(module: str, names: Mapping[str, Any]) -> None:
    """Make help() and pickles name `module`, and not the private one that defines a function.

    NumPy's own functions, which some modules pass on, stay NumPy's.
    """
    for name, value in names.items():
        is_function = isinstance(value, BuiltinFunctionType | FunctionType)
        if is_function and value.__name__ == name and not str(value.__module__).startswith("numpy"):
            value.__module__ = module
