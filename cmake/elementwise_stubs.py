"""Writes the stubs of the elementwise functions, given op_table.h and the package folder."""

import re
import sys
from pathlib import Path

# The name, operands, python and aliases of a row.
ROW = re.compile(r'X\(_, \w+, (\w+), (\d), \w+, \w+, (UFUNC|PLAIN|NONE), "([\w ]*)",')
HEADING = "# The build writes this file from include/cupola/op_table.h.\n"
IMPORTS = """\
from typing import Any

from numpy.typing import DTypeLike

from cupola._arrays.annotations import Allocator, Axes, Operand
from cupola._arrays.array import Array
from cupola._core.arrays import ArrayBase
"""
UFUNC = """\
class ufunc:
    __name__: str
    nin: int
    nout: int
    nargs: int
    identity: Any
    _op: int
    __call__: Any
    def at(
        self, a: ArrayBase, indices: Any, b: Operand | None = None, /, *, stream: Any = None
    ) -> None: ...
    def reduce(
        self, array: Operand, axis: Axes | None = 0, {typing}, keepdims: bool = False,
        initial: Any = ..., where: Operand = True, *, {options}
    ) -> Array: ...
    def accumulate(self, array: Operand, axis: int = 0, {typing}, *, {options}) -> Array: ...
    def reduceat(
        self, array: Operand, indices: Operand, axis: int = 0, {typing}, *, {options}
    ) -> Array: ...
    def outer(self, A: Operand, B: Operand, /, **options: Any) -> Array: ...
"""
TYPING = "dtype: DTypeLike | None = None, out: ArrayBase | None = None"
OPTIONS = "stream: Any = None, allocator: Allocator | None = None"
OPERANDS = {"1": ["x"], "2": ["x1", "x2"], "3": ["x1", "x2", "x3"]}
SUBCLASSES = {"1": "_Unary", "2": "_Binary", "3": "_Ternary"}
UFUNC_KEYWORDS = (
    'where: Operand = True, dtype: DTypeLike | None = None, casting: str = "same_kind", '
    'order: str = "K", subok: bool = True, signature: Any = None, '
)


def signature(count: str, keywords: str = "") -> str:
    operands = "".join(f"{name}: Operand, " for name in OPERANDS[count])
    return f"{operands}/, out: ArrayBase | None = None, *, {keywords}{OPTIONS}"


def write(path: Path, lines: list[str], names: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([HEADING, *lines, f"\n__all__ = {sorted(names)}\n"]))


def main(table: Path, package: Path) -> None:
    text = re.sub(r"[\s\\]+", " ", table.read_text().partition("#define CUPOLA_OP_TABLE(")[2])
    rows = ROW.findall(text)
    if len(rows) != text.count(" X("):
        sys.exit(f"{table} has a row that lacks the form given at its top")
    rows = [row for row in rows if row[2] != "NONE"]
    names = [name for name, *_ in rows]
    aliases = {alias: name for name, _, _, others in rows for alias in others.split()}

    lines = [IMPORTS, UFUNC.format(typing=TYPING, options=OPTIONS)]
    for count, subclass in SUBCLASSES.items():
        lines.append(f"class {subclass}(ufunc):")
        lines.append(f"    def __call__(self, {signature(count, UFUNC_KEYWORDS)}) -> Array: ...\n")
    for name, count, python, _ in rows:
        plain = f"def {name}({signature(count)}) -> Array: ..."
        lines.append(plain if python == "PLAIN" else f"{name}: {SUBCLASSES[count]}")
    names.append("ufunc")
    write(package / "_core/elementwise.pyi", lines, names)

    lines = [f"from cupola._core.elementwise import {name}" for name in names]
    lines += [f"{alias} = {name}" for alias, name in aliases.items()]
    write(package / "_arrays/operations.pyi", lines, [*names, *aliases])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
