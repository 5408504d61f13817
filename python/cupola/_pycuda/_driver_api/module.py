"""Loading and linking compiled code."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from cupola import _core
from cupola._code.recipe import Input, Recipe, RecipeModule, plain_options, take_source
from cupola.errors import CompileError, Error, NotFoundError

from .function import Function
from .references import SurfaceReference, TextureReference

MessageHandler = Callable[[bool, str, str], object]
JitOptions = Iterable[tuple[int, int]]
_ReferenceT = TypeVar("_ReferenceT", TextureReference, SurfaceReference)

_LOG_VERBOSE = 12  # CU_JIT_LOG_VERBOSE


class Module(RecipeModule):
    """Compiled code in a context, from `module_from_buffer`, `module_from_file` or a Linker."""

    __module__ = "pycuda.driver"
    _transient = ("_recipe", "_references")

    def __init__(self) -> None:
        self._references: dict[tuple[type, str], Any] = {}

    @classmethod
    def _of(cls, recipe: Recipe) -> Module:
        module = cls()
        module._adopt(recipe)
        return module

    @classmethod
    def _from_source(cls, source: str | bytes, **options: Any) -> Module:
        return cls._of(Recipe.of_source(source, portable=False, **options))

    def _restore(self, **definition: Any) -> None:
        super()._restore(**definition)
        self._references = {}

    def get_function(self, name: str) -> Function:
        """Return a kernel by its name in the source. "k<double, 4>" instantiates a template."""
        return Function(self, name)

    def get_global(self, name: str) -> tuple[int, int]:
        """Return the address and the size of a `__device__` or `__constant__` variable."""
        memory = self._variable(name)
        return int(memory), memory.nbytes

    def get_texref(self, name: str) -> TextureReference:
        """Return a `texture<>` variable."""
        return self._reference(TextureReference, name)

    def get_surfref(self, name: str) -> SurfaceReference:
        """Return a `surface<>` variable."""
        return self._reference(SurfaceReference, name)

    def _reference(self, kind: type[_ReferenceT], name: str) -> _ReferenceT:
        if (kind, name) not in self._references:
            variable = _core.TextureVariable(self, name)
            if variable.is_surface != (kind is SurfaceReference):
                getter = "get_surfref" if variable.is_surface else "get_texref"
                raise NotFoundError(f"'{name}' is no {kind.__name__}: use {getter}")
            self._references[kind, name] = kind(variable)
        reference: _ReferenceT = self._references[kind, name]
        return reference


@contextlib.contextmanager
def _reporting_failure(handler: MessageHandler | None) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if handler:
            handler(False, "", (isinstance(error, CompileError) and error.stderr) or str(error))
        raise


def module_from_file(filename: str | os.PathLike[str]) -> Module:
    """Load a file of PTX, a cubin or a fatbin."""
    return Module._of(Recipe.of_file(filename, portable=False))


def module_from_buffer(
    buffer: Any, options: JitOptions | None = None, message_handler: MessageHandler | None = None
) -> Module:
    """Load PTX, a cubin or a fatbin. `message_handler(succeeded, info, errors)` gets the log."""
    with _reporting_failure(message_handler):
        module = Module._of(Recipe.of_image(buffer, portable=False, options=options))
    if message_handler:
        message_handler(True, module.log, "")
    return module


class Linker(_core.Linker):
    """Joins relocatable code into one Module."""

    def __init__(
        self,
        message_handler: MessageHandler | None = None,
        options: JitOptions | None = None,
        log_verbose: bool = False,
    ) -> None:
        pairs = [*(options or ()), *([(_LOG_VERBOSE, 1)] if log_verbose else ())]
        super().__init__(pairs)
        self._message_handler = message_handler
        self._options = plain_options(pairs)
        self._inputs: list[Input] = []

    def _add_source(self, source: str | bytes, **options: Any) -> None:
        self._inputs.append(take_source(super()._add_source, source, options))

    def _add_device_runtime(self) -> None:
        super()._add_device_runtime()
        self._inputs.append({"kind": "device runtime"})

    def _note_data(self, data: bytes, input_type: int, name: str | None) -> None:
        self._inputs.append({"kind": "data", "data": data, "type": int(input_type), "name": name})

    def add_data(self, data: Any, input_type: int, name: str = "unknown") -> None:
        """Add code of a `jit_input_type`."""
        with _reporting_failure(self._message_handler):
            self._add_data(data, input_type, name)
        self._note_data(data.encode() if isinstance(data, str) else bytes(data), input_type, name)

    def add_file(self, filename: str | os.PathLike[str], input_type: int) -> None:
        """Add a file of a `jit_input_type`."""
        with _reporting_failure(self._message_handler):
            self._add_file(filename, input_type)
        with open(filename, "rb") as file:
            self._note_data(file.read(), input_type, os.path.basename(os.fsdecode(filename)))

    def link_module(self) -> Module:
        """Link and load what was added."""
        code = _core.Module()
        with _reporting_failure(self._message_handler):
            self._finish(code)
        if self._message_handler:
            self._message_handler(True, self._log, "")
        return Module._of(Recipe(code, self._inputs, portable=False, link_options=self._options))
