"""Files functions under the module that offers them."""

from collections.abc import Mapping
from types import BuiltinFunctionType, FunctionType


def claim_functions(module: str, names: Mapping[str, object]) -> None:
    """Make help() and pickles name `module`, and not the private one that defines a function."""
    for name, value in names.items():
        if isinstance(value, BuiltinFunctionType | FunctionType) and value.__name__ == name:
            value.__module__ = module
