"""Checks the shape of the C code: layers, cycles, names of types, and the size of folders.

A folder depends on another if it includes one of its headers or names one of its functions, so a
call through a public header counts too. An argument names another checkout.
"""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Each uses only those before it.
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
# These see only the public headers.
CLIENTS = ["include", "python/ext", "examples", "bench"]
SOURCE_TREES = [*CLIENTS, "src", "kernels", "python/cupola", "tests", "docs"]

MAX_FILES = 30
# Programs include these headers by their paths, so they cannot be sorted into folders.
FLAT = {Path("include/cupola")}

COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
FUNCTION = re.compile(
    r"^(?!static)\w[^;{}()=]*?\b((?:cpl|cupola|ext)_\w+)\([^;{}]*\{", re.MULTILINE
)
TYPE = re.compile(r"\b(?:struct|union|enum) (\w+) \{|^\} (\w+);", re.MULTILINE)

# For each folder, the folders that it uses, each with a line that tells how.
Graph = dict[Path, dict[Path, str]]


class Tree:
    """The C files of a checkout, by their paths within it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.text = {
            path.relative_to(root): path.read_text()
            for folder in ("src", *CLIENTS)
            for path in sorted((root / folder).rglob("*.[ch]"))
        }
        self.code = {path: COMMENT_OR_STRING.sub("", text) for path, text in self.text.items()}

    def header(self, path: Path, name: str) -> Path | None:
        """The internal header that `path` includes as `name`."""
        own = [Path("python/ext")] if path.parts[0] == "python" else []
        for folder in (path.parent, *own, Path("src")):
            found = (self.root / folder / name).resolve()
            if found.is_file():
                return found.relative_to(self.root)
        return None

    def dependencies(self) -> Graph:
        homes = {
            name: path.parent for path, code in self.code.items() for name in FUNCTION.findall(code)
        }
        graph: Graph = defaultdict(dict)
        for path, code in self.code.items():
            if path.parts[0] != "include":
                for name in sorted(set(re.findall(r"\w+", code)) & homes.keys()):
                    graph[path.parent][homes[name]] = f"{path} names {name}"
            for name in INCLUDE.findall(self.text[path]):
                if header := self.header(path, name):
                    graph[path.parent][header.parent] = f"{path} includes {name}"
            graph[path.parent].pop(path.parent, None)
        return graph


def layer_of(path: Path) -> str | None:
    return path.parts[1] if path.parts[0] == "src" else None


def wrong_layers(graph: Graph) -> Iterator[str]:
    for folder, uses in graph.items():
        layer = layer_of(folder)
        if layer in LAYERS:
            allowed = PURE.get(layer, LAYERS[: LAYERS.index(layer) + 1])
            for used, how in uses.items():
                if layer_of(used) not in allowed:
                    yield f"{how}, which the layer {layer} must not use"
        elif layer:
            yield f"src/{layer} is not in the list of layers"


def wrong_includes(tree: Tree) -> Iterator[str]:
    for path, text in tree.text.items():
        barred = {"cuda.h", "nvrtc.h"} | (set() if path.parts[0] == "python" else {"Python.h"})
        for name in INCLUDE.findall(text):
            header = tree.header(path, name)
            if name in barred or (header and layer_of(header) and not layer_of(path)):
                yield f"{path} must not include {name}"


def cycles(graph: Graph) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        ring = error.args[1]
        steps = (graph[user][used] for used, user in itertools.pairwise(ring))
        yield "a cycle between folders: " + "; ".join(steps)


def repeated_types(tree: Tree) -> Iterator[str]:
    places = defaultdict(set)
    for path, code in tree.code.items():
        if path.parts[0] in ("src", "include", "python"):
            for tag, alias in TYPE.findall(code):
                places[tag or alias].add(str(path))
    for name, paths in places.items():
        if len(paths) > 1:
            yield f"the type {name} is defined in {' and '.join(sorted(paths))}"


def crowded_folders(root: Path) -> Iterator[str]:
    counts: dict[Path, int] = defaultdict(int)
    for folder in SOURCE_TREES:
        for path in (root / folder).rglob("*"):
            if path.is_file() and path.suffix not in (".pyc", ".so"):
                counts[path.parent.relative_to(root)] += 1
    for folder, count in counts.items():
        if count > MAX_FILES and folder not in FLAT:
            yield f"{folder} holds {count} files; keep it to {MAX_FILES}"


def violations(root: Path) -> Iterator[str]:
    tree = Tree(root)
    graph = tree.dependencies()
    yield from wrong_layers(graph)
    yield from wrong_includes(tree)
    yield from cycles(graph)
    yield from repeated_types(tree)
    yield from crowded_folders(root)


if __name__ == "__main__":
    checkout = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    sys.exit("\n".join(violations(checkout.resolve())) or 0)
