"""The state in a pickle of a module or kernel.

It is (version, definition, attributes), and names only public classes. Users store pickles, so a
definition that changes needs a new version, and every earlier one must still be read.
"""

from __future__ import annotations

import copyreg
from typing import Any

VERSION = 1


def check_version(version: int, what: str) -> None:
    """Refuse the pickle of a later release."""
    if version != VERSION:
        raise ValueError(f"this {what} was pickled in format {version}, which needs a newer Cupola")


class Picklable:
    """Pickles and copies a definition, with the attributes that a program or subclass has added.

    As usual, the __init__ of a subclass does not run again.
    """

    __slots__ = ()

    #: The instance's attributes that a pickle leaves out, since `_restore` needs none of them.
    _transient: tuple[str, ...] = ()

    def _definition(self) -> dict[str, Any]:
        """Return the keywords of `_restore`."""
        raise NotImplementedError

    def _restore(self, **definition: Any) -> None:
        """Fill an empty instance, without touching a device."""
        raise NotImplementedError

    def _added_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._transient}

    def __getstate__(self) -> Any:
        return VERSION, self._definition(), self._added_attributes()

    def __setstate__(self, state: Any) -> None:
        check_version(state[0], type(self).__name__)
        _, definition, attributes = state
        self._restore(**definition)
        vars(self).update(attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]
