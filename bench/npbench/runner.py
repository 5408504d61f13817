"""Takes the libraries through the benchmarks.

Processes go in waves. All those of a wave start together, then each in turn has the machine to
itself for its timed runs, and then all check their results together.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.npbench.contender import Contender
from bench.npbench.report import Result
from bench.npbench.suite import Benchmark
from bench.worker import RowError, TimeLimitError, Worker

# For anything but a peer's steady run.
TIMEOUT = 60
MOST_RUNS, MOST_COMPILING_RUNS = 20, 3


def summary(error: RowError) -> str:
    return str(error).splitlines()[0][:200]


def prepare(benchmarks: list[Benchmark]) -> dict[str, str]:
    """Makes the missing inputs and references. Returns the errors by benchmark."""

    def work(benchmark: Benchmark) -> str | None:
        arguments = (benchmark.checkout, benchmark.name, benchmark.preset, benchmark.data)
        worker = Worker(Benchmark, arguments, 10 * TIMEOUT)
        try:
            return worker.ask("prepare")
        except RowError as error:
            return f"NumPy's version failed: {summary(error)}"
        finally:
            worker.close()

    missing = [benchmark for benchmark in benchmarks if not benchmark.is_prepared]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = zip(missing, pool.map(work, missing), strict=True)
    return {benchmark.name: error for benchmark, error in errors if error}


@dataclass
class Trial:
    library: str
    benchmark: Benchmark
    result: Result
    # The most seconds for one steady run of a peer, and the seconds after which none is repeated.
    limit: float
    budget: float

    def attempt(self, step: Callable[[Trial], None]) -> None:
        if not self.result.error:
            try:
                step(self)
            except RowError as error:
                self.result.error = summary(error)

    def start(self) -> None:
        self.caches = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        arguments = (self.library, self.benchmark, Path(self.caches.name))
        self.worker = Worker(Contender, arguments, TIMEOUT)
        self.is_compiled = self.worker.ask("start")

    def time(self) -> None:
        result = self.result
        if not self.is_compiled:
            first = self.worker.ask("run", self.library == "cupy")
            if self.library != "jax":
                result.first, result.first_is_bound = first["seconds"], not first["whole"]
        try:
            best = min(self.steady_runs(), key=lambda run: run["seconds"])
            result.steady, result.launches = best["seconds"], best["launches"]
        except TimeLimitError:
            if self.library == "cupola":
                raise
            result.steady, result.steady_is_bound = self.limit, True
            self.worker.close()
        if result.first_is_bound:
            result.first = max(result.first, result.steady)

    def steady_runs(self) -> list[dict[str, Any]]:
        """A run in which a kernel was compiled or loaded does not use up the budget."""
        runs, spent, timeout = [], 0.0, TIMEOUT if self.library == "cupola" else self.limit
        while spent < self.budget and len(runs) < MOST_RUNS:
            runs.append(self.worker.ask("run", timeout=timeout))
            seconds = runs[-1]["seconds"]
            is_loading = self.is_compiled and len(runs) == 1 and seconds < 1
            is_compiling = runs[-1]["compiled"] and len(runs) <= MOST_COMPILING_RUNS
            spent += 0 if is_loading or is_compiling else seconds
        return runs

    def check(self) -> None:
        if self.result.steady is None or self.result.steady_is_bound:
            return
        if error := self.worker.ask("error"):
            self.result.wrong = f"the relative error is {error:.2g}"
        self.result.checked = True

    def finish(self) -> None:
        self.attempt(Trial.check)
        self.worker.process.kill()
        self.worker.close()
        self.caches.cleanup()


def run_wave(trials: list[Trial], timed: Callable[[Trial], None]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda trial: trial.attempt(Trial.start), trials))
        try:
            for trial in trials:
                trial.attempt(Trial.time)
                timed(trial)
        finally:
            list(pool.map(Trial.finish, trials))
