"""The functions that the extension makes from include/cupola/op_table.h, under all their names.

Type checkers read operations.pyi, which the build writes from the same table.
"""

from cupola._core import arrays as _core

_FUNCTIONS = {
    alias: getattr(_core, name)
    for name, _, _, aliases in _core.elementwise_table()
    for alias in (name, *aliases.split())
}
globals().update(_FUNCTIONS, ufunc=_core.ufunc)
__all__ = sorted([*_FUNCTIONS, "ufunc"])
