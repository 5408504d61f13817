"""Named integers that behave as PyCUDA's enumerations do."""

from __future__ import annotations

from typing import Any, ClassVar


class Constant(int):
    """An integer that prints as its name. Subclasses list their members in capitals.

    Unlike with `enum`, any value converts, since a newer driver may report one that has no name
    here, and defining hundreds of members does not slow the import.
    """

    names: ClassVar[dict[str, Any]]
    values: ClassVar[dict[int, Any]]
    name: str = ""

    def __init_subclass__(cls) -> None:
        cls.names, cls.values = {}, {}
        for name, value in list(vars(cls).items()):
            if name.isupper():
                member = int.__new__(cls, value)
                member.name = name
                cls.names[name] = member
                cls.values.setdefault(value, member)
                setattr(cls, name, member)

    def __new__(cls, value: int = 0) -> Any:
        return cls.values[value] if value in cls.values else int.__new__(cls, value)

    def __str__(self) -> str:
        return self.name or str(int(self))

    def __repr__(self) -> str:
        kind = f"pycuda._driver.{type(self).__name__}"
        return f"{kind}.{self.name}" if self.name else f"{kind}({int(self)})"
