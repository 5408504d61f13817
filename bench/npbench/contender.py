"""One library on one benchmark, in a new process with empty caches. Methods are requests."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.npbench.suite import Benchmark, as_list

CACHES = ("CUPOLA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
# A first run may be stopped once it has compiled nothing for so many ticks. A long call into the
# compiler counts as one tick, since signals do not queue.
TICK_SECONDS, QUIET_TICKS = 0.1, 8


class Stopped(BaseException):
    """A first run has nothing left to show."""


class Contender:
    def __init__(self, library: str, benchmark: Benchmark, caches: Path) -> None:
        self.library, self.benchmark, self.caches = library, benchmark, caches
        self.arguments: dict[str, Any] = {}
        # What the first and the latest run returned, and their arguments.
        self.kept: list[tuple[Any, dict[str, Any]]] = []
        self.launch_count, self.wait_for = int, lambda _: self.synchronize()

    def start(self) -> bool:
        """Imports and uploads. Returns whether the next run will have nothing to compile."""
        os.environ.update({name: str(self.caches / name) for name in CACHES})
        if self.library == "jax":
            self.start_jax()
        else:
            self.xp = sys.modules["cupy"] = importlib.import_module(self.library)
            if self.library == "cupola":
                self.synchronize, self.launch_count = self.xp.synchronize, self.xp.launch_count
            else:
                self.synchronize = self.xp.cuda.Device().synchronize
            self.download = self.xp.asnumpy
            self.function = self.benchmark.function("_cupy")
            self.xp.empty(1)  # the context, for benchmarks with no input arrays
        self.arguments = dict.fromkeys(self.benchmark.info["input_args"])
        self.arguments.update(self.benchmark.reference.numbers)
        self.upload(self.benchmark.info["array_args"])
        is_compiled = self.library == "jax" and hasattr(self.function, "lower")
        if is_compiled:
            self.function.lower(*self.arguments.values()).compile()
        gc.disable()
        return is_compiled

    def start_jax(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_enable_x64", True)
        if jax.default_backend() != "gpu" and os.environ.get("CUPOLA_DEVICE") != "cpu":
            raise RuntimeError("this JAX cannot use the GPU")
        self.xp, self.download, self.wait_for = jax.numpy, np.asarray, jax.block_until_ready
        self.function = self.benchmark.function("_jax")

    def upload(self, names: list[str]) -> None:
        fresh = {name: self.xp.asarray(self.benchmark.load("input", name)) for name in names}
        self.arguments = self.arguments | fresh
        self.wait_for(fresh)

    def cached_files(self) -> int:
        return sum(len(files) for _, _, files in os.walk(self.caches))

    @contextlib.contextmanager
    def stopped_when_quiet(self) -> Iterator[None]:
        files, quiet = self.cached_files(), 0

        def tick(*_: object) -> None:
            nonlocal files, quiet
            before, files = files, self.cached_files()
            quiet = quiet + 1 if files == before else 0
            if quiet == QUIET_TICKS:
                raise Stopped

        signal.signal(signal.SIGALRM, tick)
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def run(self, may_stop: bool = False) -> dict[str, Any]:
        files, launches = self.cached_files(), self.launch_count()
        is_whole, returned = False, None
        with contextlib.suppress(Stopped):
            with self.stopped_when_quiet() if may_stop else contextlib.nullcontext():
                start = time.perf_counter()
                returned = self.function(*self.arguments.values())
                self.wait_for(returned)
                is_whole = True
        seconds = time.perf_counter() - start
        launches = self.launch_count() - launches
        if is_whole:
            self.kept[1:] = [(returned, self.arguments)]
        self.upload([] if self.library == "jax" else self.benchmark.reference.changed)
        compiled = self.cached_files() != files
        return {"seconds": seconds, "launches": launches, "whole": is_whole, "compiled": compiled}

    def error(self) -> float:
        return max(self.error_of(*kept) for kept in self.kept)

    def error_of(self, returned: Any, arguments: dict[str, Any]) -> float:
        values = [self.download(value) for value in as_list(returned)]
        read = None if self.library == "jax" else lambda name: self.download(arguments[name])
        return self.benchmark.worst_error(values, read)
