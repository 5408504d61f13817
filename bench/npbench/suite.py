"""A benchmark of the checkout, with its inputs and NumPy's results kept in a folder."""

from __future__ import annotations

import functools
import importlib.util
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# The suite's defaults. A result passes if its elements are close, or if its norm of error is small.
TOLERANCES = {"rtol": 1e-5, "atol": 1e-8, "norm_error": 1e-5}


def as_list(returned: Any) -> list[Any]:
    if returned is None:
        return []
    return list(returned) if isinstance(returned, tuple | list) else [returned]


@dataclass
class Reference:
    """The inputs that are not arrays, and what NumPy's version did."""

    numbers: dict[str, Any]
    returned: int
    changed: list[str]


@dataclass
class Benchmark:
    checkout: Path
    name: str
    preset: str
    data: Path

    @functools.cached_property
    def info(self) -> dict[str, Any]:
        description = self.checkout / "bench_info" / f"{self.name}.json"
        return json.loads(description.read_text())["benchmark"]

    @property
    def folder(self) -> Path:
        return self.data / f"{self.name}-{self.preset}"

    @property
    def is_prepared(self) -> bool:
        return (self.folder / "reference.pickle").exists()

    @functools.cached_property
    def reference(self) -> Reference:
        return Reference(**pickle.loads((self.folder / "reference.pickle").read_bytes()))

    def source(self, suffix: str) -> Path:
        folder = self.checkout / "npbench" / "benchmarks" / self.info["relative_path"]
        return folder / f"{self.info['module_name']}{suffix}.py"

    def function(self, suffix: str, name: str | None = None) -> Callable[..., Any]:
        path = self.source(suffix)
        specification = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        return getattr(module, name or self.info["func_name"])

    def load(self, kind: str, name: str | int) -> np.ndarray:
        return np.asarray(np.load(self.folder / f"{kind}-{name}.npy", mmap_mode="r"))

    def save(self, kind: str, name: str | int, value: Any) -> None:
        np.save(self.folder / f"{kind}-{name}.npy", value)

    def initial_values(self) -> dict[str, Any]:
        values = dict(self.info["parameters"][self.preset])
        if recipe := self.info.get("init"):
            made = self.function("", recipe["func_name"])(*map(values.get, recipe["input_args"]))
            names = recipe["output_args"]
            values.update(zip(names, made if len(names) > 1 else [made], strict=True))
        return {name: values[name] for name in self.info["input_args"]}

    def prepare(self) -> None:
        """Makes the inputs and runs NumPy's version."""
        self.folder.mkdir(parents=True, exist_ok=True)
        values, arrays = self.initial_values(), self.info["array_args"]
        for name in arrays:
            self.save("input", name, values[name])
        returned = as_list(self.function("_numpy")(*values.values()))
        changed = [n for n in arrays if not np.array_equal(values[n], self.load("input", n))]
        if not returned and not changed:  # a steady state, which other versions must keep too
            changed = self.info.get("output_args", [])
        for name, value in (*enumerate(returned), *((name, values[name]) for name in changed)):
            self.save("output", name, value)
        numbers = {name: value for name, value in values.items() if name not in arrays}
        reference = {"numbers": numbers, "returned": len(returned), "changed": changed}
        (self.folder / "partial").write_bytes(pickle.dumps(reference))
        (self.folder / "partial").rename(self.folder / "reference.pickle")

    def error(self, name: str | int, value: np.ndarray) -> float:
        """The relative error against one of NumPy's outputs, or 0 if the suite accepts it."""
        expected = self.load("output", name)
        if value.size != expected.size:
            return np.inf
        value, limits = value.reshape(expected.shape), TOLERANCES | self.info
        with np.errstate(all="ignore"):
            error = float(np.linalg.norm(expected * 1.0 - value) / np.linalg.norm(expected))
        if error < limits["norm_error"] or np.allclose(
            expected, value, limits["rtol"], limits["atol"]
        ):
            return 0
        return np.inf if np.isnan(error) else error

    def worst_error(
        self, returned: list[np.ndarray], read: Callable[[str], np.ndarray] | None
    ) -> float:
        """Compares what a version returned, and the arguments that `read` downloads.

        The suite lists no outputs for some benchmarks that work in place. Then all the arguments
        that NumPy changed count. With no `read`, they are looked for among the returned values.
        """
        reference = self.reference
        pairs = list(enumerate(returned[: reference.returned]))
        errors = [self.error(index, value) for index, value in pairs]
        listed = [name for name in reference.changed if name in self.info.get("output_args", ())]
        if read:
            names = listed if pairs else reference.changed
            errors += [self.error(name, read(name)) for name in names]
        elif not pairs and returned:
            for name in listed or reference.changed:
                errors.append(min(self.error(name, value) for value in returned))
        return max(errors, default=np.inf)


def names_in(checkout: Path) -> list[str]:
    """The benchmarks that have a CuPy version."""
    names = sorted(path.stem for path in checkout.glob("bench_info/*.json"))
    return [
        name for name in names if Benchmark(checkout, name, "", Path()).source("_cupy").exists()
    ]
