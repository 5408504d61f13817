"""A module of one generated kernel, whose name may be any text."""

from __future__ import annotations

import copyreg
import re
from typing import TYPE_CHECKING, Any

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
        if name.isascii() and name.isidentifier():
            try:
                super().__init__(write(name), options=options, keep=keep, no_extern_c=True)
                if name in self.module.kernel_names:
                    return
            except driver.CompileError as error:
                if name not in (error.stderr or ""):
                    raise
        symbol = "cupola_kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII)
        super().__init__(write(symbol), options=options, keep=keep, no_extern_c=True)
        self._symbols = {name: symbol}

    def __reduce__(self) -> tuple[Any, ...]:
        """Become a plain SourceModule, since a pickle names only public classes."""
        blank = copyreg._reconstructor  # type: ignore[attr-defined]
        return blank, (SourceModule, object, None), self.__getstate__()
