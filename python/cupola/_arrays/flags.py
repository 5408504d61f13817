"""The `flags` attribute of an array."""

from __future__ import annotations

_LETTERS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}
_FIXED = (
    "flags cannot be assigned: they follow from the shape and strides, and x.setflags(write=...) "
    "forbids or allows writing"
)


class Flags:
    """What NumPy's flags of the same names say."""

    __slots__ = ("c_contiguous", "contiguous", "f_contiguous", "fnc", "forc", "writeable")
    c_contiguous: bool
    contiguous: bool
    f_contiguous: bool
    fnc: bool
    forc: bool
    writeable: bool

    def __init__(self, c_order: bool, f_order: bool, writeable: bool) -> None:
        values = (c_order, c_order, f_order, f_order and not c_order, c_order or f_order, writeable)
        for name, value in zip(self.__slots__, values, strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(_FIXED)

    def __setitem__(self, key: str, value: object) -> None:
        raise TypeError(_FIXED)

    def __reduce__(self) -> tuple[type[Flags], tuple[bool, bool, bool]]:
        return Flags, (self.c_contiguous, self.f_contiguous, self.writeable)

    def __getitem__(self, key: str) -> bool:
        name = _LETTERS.get(key, key.lower())
        if name not in self.__slots__:
            raise KeyError(key)
        return bool(getattr(self, name))

    def __repr__(self) -> str:
        return "\n".join(f"  {name.upper()} : {self[name]}" for name in _LETTERS.values())


# Arrays share these. The extension picks one by its three bits.
EVERY_COMBINATION = tuple(Flags(bool(i & 4), bool(i & 2), bool(i & 1)) for i in range(8))
