"""Checks that the modules of python/cupola import each other in no cycle.

An import counts wherever it can run: inside a function too, and through the helpers of
cupola/_lazy.py, but not under `if TYPE_CHECKING`. An argument names another checkout.
"""

import ast
import graphlib
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

# Each takes the name of a module as its last argument, and imports it later.
LAZY_IMPORTERS = ("LazyFunctions", "offered_by", "take_names_on_first_use")


def module_name(path: Path) -> str:
    """The name under which a file is imported. See pycuda.py for the second package."""
    name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    return name.replace("cupola._pycuda", "pycuda")


def running(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `node`, without those that only a type checker reads."""
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield child
        yield from running(child)


def imported(node: ast.AST, package: str, modules: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            submodule = f"{source}.{alias.name}"
            yield submodule if submodule in modules else source
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(LAZY_IMPORTERS):
        yield ast.literal_eval(node.args[-1])


def dependencies(folder: Path) -> dict[str, set[str]]:
    paths = [path.relative_to(folder) for path in sorted(folder.glob("cupola/**/*.py"))]
    modules = {"cupola._core", *map(module_name, paths)}
    return {
        module_name(path): {
            name
            for node in running(ast.parse((folder / path).read_text()))
            for name in imported(node, module_name(path.with_name("__init__.py")), modules)
        }
        for path in paths
    }


if __name__ == "__main__":
    checkout = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    try:
        graphlib.TopologicalSorter(dependencies(checkout / "python")).prepare()
    except graphlib.CycleError as error:
        sys.exit("a cycle of imports: " + " -> ".join(reversed(error.args[1])))
