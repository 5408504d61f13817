"""A module of one generated kernel, whose name may be any text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .. import driver
from ..compiler import SourceModule

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence


class NamedKernelModule(SourceModule):
    """Compiles `write(symbol)`, and finds that kernel under `name`.

    The symbol is the name itself, unless that is no identifier or clashes with a keyword, a
    built-in function or a macro.
    """

    def __init__(
        self, write: Callable[[str], str], name: str, options: Sequence[str] | None, keep: bool
    ) -> None:
        self._name = self._symbol = name
        if name.isascii() and name.isidentifier():
            try:
                super().__init__(write(name), options=options, keep=keep, no_extern_c=True)
                if name in self.module.kernel_names:
                    return
            except driver.CompileError as error:
                if name not in (error.stderr or ""):
                    raise
        self._symbol = "cupola_kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII)
        super().__init__(write(self._symbol), options=options, keep=keep, no_extern_c=True)

    def get_function(self, name: str) -> driver.Function:
        """Return a kernel by its name."""
        return super().get_function(self._symbol if name == self._name else name)
