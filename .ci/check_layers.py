"""Checks that each layer includes only the layers above it, and that clients use public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    "base",
    "layout",
    "driver",
    "ptx",
    "cpu",
    "vendor",
    "compile",
    "runtime",
    "codegen",
    "lazy",
    "array",
    "algo",
]
# These work on text and numbers alone, and can be tested with no device.
PURE = {"ptx": ["base", "layout", "ptx"], "codegen": ["base", "layout", "codegen"]}
CLIENTS = ["include", "python/ext", "examples", "bench"]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]', re.MULTILINE)


def includes(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*.[ch]")):
        for _, name in INCLUDE.findall(path.read_text()):
            yield path, name


def layer_of(path: Path, name: str) -> str | None:
    """The layer of the header that `path` includes as `name`, if it is an internal one."""
    for folder in (path.parent, ROOT / "python/ext", ROOT / "src"):
        header = (folder / name).resolve()
        if header.is_file():
            inside = header.is_relative_to(ROOT / "src")
            return header.relative_to(ROOT / "src").parts[0] if inside else None
    return None


def violations() -> Iterator[str]:
    rules = {ROOT / folder: [] for folder in CLIENTS}
    for folder in (ROOT / "src").iterdir():
        if folder.name in LAYERS:
            rules[folder] = PURE.get(folder.name, LAYERS[: LAYERS.index(folder.name) + 1])
        else:
            yield f"src/{folder.name} is not in the list of layers"
    for folder, allowed in rules.items():
        barred = {"cuda.h", "nvrtc.h"} | (set() if folder.name == "ext" else {"Python.h"})
        for path, name in includes(folder):
            if name in barred or layer_of(path, name) not in (None, *allowed):
                yield f"{path.relative_to(ROOT)} must not include {name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
